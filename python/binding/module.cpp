#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "binding/classes.hpp"
#include "binding/errors.hpp"
#include "binding/index.hpp"
#include "binding/part.hpp"
#include "binding/tensor_object.hpp"
#include "core/block_cache.hpp"
#include "docstrings.hpp"
#include "slicekit/resources.hpp"
#include "verbs/testing.hpp"

NB_MODULE(_core, module) {
  using namespace slicekit;
  using namespace slicekit::python;
  using nb::arg;

  nb::set_leak_warnings(false);  // Tensor's class, and so its methods, live for ever.
  check_cache_setting();
  become_gpu_caller();
  import_numpy();
  import_item_classes();
  import_part_class();
  bind_verbs(module);
  bind_errors(module);
  bind_tensor(module);
  bind_tensor_array(module);
  bind_programs(module);
  bind_conventions(module);
  bind_files(module);
  bind_resolution(module);
  bind_derivatives(module);
  bind_aten(module);
  bind_traceable(module);
  bind_xla_handlers(module);

  module.attr("__version__") = SLICEKIT_VERSION;
  module.def(
      "parse_index", [](std::string_view text) { return to_python(parse_index(text)); },
      arg("text"), doc::parse_index);
  module.def(
      "format_index", [](nb::handle index) { return to_string(PythonIndex(index).index()); },
      arg("index").none(), doc::format_index);
  module.def("set_num_threads", set_num_threads, arg("n"), doc::set_num_threads);
  module.def("get_num_threads", get_num_threads, doc::get_num_threads);
  module.def("release_memory", release_memory, doc::release_memory);
  module.def("set_cache_limit", set_cache_limit, arg("bytes"), doc::set_cache_limit);
  module.def("_force_threads", testing::force_threads);
  module.def("_force_streaming", testing::force_streaming);
  module.def("_force_bands", testing::force_bands);
  module.def("_count_of_teams", testing::count_of_teams);
  module.def("_simd_targets", testing::simd_targets);
  module.def("_use_simd_target", testing::use_simd_target);
}
