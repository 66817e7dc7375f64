#pragma once

#include "binding/python.hpp"

namespace slicekit::python {

void bind_verbs(nb::module_& module);
void bind_programs(nb::module_& module);
void bind_tensor_array(nb::module_& module);
void bind_conventions(nb::module_& module);
void bind_files(nb::module_& module);
void bind_resolution(nb::module_& module);
void bind_derivatives(nb::module_& module);
void bind_aten(nb::module_& module);
void bind_traceable(nb::module_& module);
void bind_xla_handlers(nb::module_& module);

}  // namespace slicekit::python
