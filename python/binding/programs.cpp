// Spec, trace and Program.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "binding/arguments.hpp"
#include "binding/classes.hpp"
#include "binding/tensors.hpp"
#include "binding/value.hpp"
#include "docstrings.hpp"
#include "slicekit/program.hpp"
#include "tensor/ops/op.hpp"

namespace slicekit::python {
namespace {

using nb::arg;

/// A program, and the form in which its function returned.
struct PythonProgram {
  template <class Results, class Convert>
  nb::object packed(const Results& results, const Convert& convert) const {
    if (!returns_tuple) return results.empty() ? nb::none() : convert(results[0]);
    nb::list objects;
    auto result = results.begin();
    for (const bool is_none : nones) objects.append(is_none ? nb::none() : convert(*result++));
    return nb::tuple(objects);
  }

  Program program;
  bool returns_tuple;
  std::vector<bool> nones;  ///< For each place in the tuple, whether it holds None.
};

PythonProgram trace_function(nb::handle function, const nb::args& given) {
  std::vector<Spec> specs;
  for (const nb::handle spec : given) {
    if (!nb::isinstance<Spec>(spec))
      fail<TypeError>("input ", specs.size(), " must be described by a Spec, but is a ",
                      class_name(spec));
    specs.push_back(nb::cast<Spec>(spec));
  }
  bool returns_tuple = false;
  std::vector<bool> nones;
  Program program = trace(
      [&](const std::vector<Tensor>& inputs) {
        const nb::object result = Callback{function}(*nb::cast(mapped(inputs, wrap)));
        returns_tuple = PyTuple_Check(result.ptr()) || PyList_Check(result.ptr());
        std::vector<Tensor> outputs;
        for (const nb::handle output : returns_tuple ? nb::tuple(result) : nb::make_tuple(result)) {
          nones.push_back(output.is_none());
          if (!output.is_none()) outputs.push_back(to_tensor(output));
        }
        return outputs;
      },
      specs);
  return {std::move(program), returns_tuple, std::move(nones)};
}

/// One of Python's numbers takes its Spec's type, if that is of its kind or a higher one.
Tensor input_tensor(nb::handle object, const std::vector<Spec>& specs, size_t position) {
  if (!python_number_type(object) || position >= specs.size()) return to_tensor(object);
  return to_value(object, specs[position].dtype, Reduce::Add);
}

nb::object call_on_tensors(const PythonProgram& self, const nb::args& arguments, nb::handle like) {
  const CallOn call(like);
  std::vector<Tensor> inputs;
  for (const nb::handle object : arguments)
    inputs.push_back(input_tensor(object, self.program.specs(), inputs.size()));
  const std::vector<Tensor> outputs = self.program(inputs);
  for (int i = 0; i < std::ssize(inputs); ++i) {
    if (self.program.writes_input(i)) note_write(inputs[i]);
  }
  return self.packed(outputs, [&](const Tensor& output) { return result_like(like, output); });
}

nb::object call(const PythonProgram& self, const nb::args& arguments) {
  nb::handle like = Py_None;
  SmallVector<Array, 4> arrays;
  for (const nb::handle object : arguments) {
    if (is_tensor(object) || (like.is_none() && Operand::is_array(object))) like = object;
    if (PyArray_CheckExact(object.ptr()) &&
        arrays.emplace_back(borrow_ndarray(object)).dtype().code() == DType::Opaque)
      arrays.pop_back();
  }
  // NumPy's arrays of numbers need no tensor around them.
  if (static_cast<size_t>(arrays.size()) != arguments.size())
    return call_on_tensors(self, arguments, like);
  return self.packed(self.program(std::span<const Array>(arrays)), share_as_ndarray);
}

std::vector<nb::tuple> shapes_of(const PythonProgram& self) {
  return mapped(self.program.shapes(), [](const Shape& shape) { return to_python(shape); });
}

std::string text_of(const Spec& spec) {
  return joined("Spec(", spec.shape, ", ", spec.dtype,
                spec.requires_grad ? ", requires_grad=True" : "",
                spec.bounded ? ", bounded=True" : "", ")");
}

}  // namespace

void bind_programs(nb::module_& module) {
  nb::class_<Spec>(module, "Spec", doc::Spec)
      .def(
          "__init__",
          [](Spec* self, nb::handle shape, nb::handle dtype, bool requires_grad, bool bounded) {
            new (self) Spec{to_shape(shape, true), to_dtype(dtype), requires_grad, bounded};
          },
          arg("shape"), arg("dtype"), nb::kw_only(), arg("requires_grad") = false,
          arg("bounded") = false)
      .def_prop_ro(
          "shape", [](const Spec& self) { return to_python(self.shape); }, doc::Spec_shape)
      .def_prop_ro(
          "dtype", [](const Spec& self) { return nb::borrow(numpy_dtype_of(self.dtype)); },
          doc::Spec_dtype)
      .def_ro("requires_grad", &Spec::requires_grad, doc::Spec_requires_grad)
      .def_ro("bounded", &Spec::bounded, doc::Spec_bounded)
      .def("__repr__", text_of);
  nb::class_<PythonProgram>(module, "Program", doc::Program)
      .def("__call__", call, doc::Program_call)
      .def_prop_ro("shapes", shapes_of, doc::Program_shapes)
      .def("__repr__", [](const PythonProgram& self) { return to_string(self.program); });
  module.def("trace", trace_function, arg("fn"), arg("specs"), doc::trace);
}

}  // namespace slicekit::python
