// Arrays in files. `slicekit._files` reads the headers.
#include <nanobind/stl/string.h>

#include "binding/arguments.hpp"
#include "binding/classes.hpp"
#include "binding/errors.hpp"
#include "binding/index.hpp"
#include "binding/value.hpp"
#include "io/read.hpp"

namespace slicekit::python {
namespace {

struct PythonFileArray {
  FileArray array;
  nb::object like;  ///< A NumPy array with the elements' type.
};

void construct(PythonFileArray* self, const File& file, int64_t offset, nb::handle like,
               nb::handle lengths, bool is_fortran) {
  const DType dtype = Operand(like).array().dtype();
  const Shape shape = to_shape(lengths, false);
  Shape slowest_first = shape;
  if (is_fortran) std::ranges::reverse(slowest_first);
  Strides strides = Array::contiguous_strides(slowest_first, dtype);
  if (is_fortran) std::ranges::reverse(strides);
  new (self) PythonFileArray{{file, offset, dtype, shape, strides}, nb::borrow(like)};
}

[[noreturn]] void refuse_traced_index() {
  fail<TypeError>("an array in a file is read at once, so its index cannot be traced; read the ",
                  "part before tracing, or index all of it, x[...]");
}

PythonIndex index_into_file(nb::handle subscript) try {
  return PythonIndex(subscript);
} catch (const NeedsFramework&) {
  refuse_traced_index();
}

nb::object read(const PythonFileArray& self, nb::handle subscript, nb::handle out_object,
                nb::handle mode, nb::handle fill_object) {
  const PythonIndex index = index_into_file(subscript);
  if (index.is_traced()) refuse_traced_index();
  const Operand like(self.like);
  const PythonReadMode options(mode, fill_object, like, index.index());
  if (out_object.is_none()) {
    PythonCaller caller(like);
    return caller.finish(get(self.array, index.index(), options, caller));
  }
  const Operand out(out_object);
  out.check_is_out();
  if (out.needs_fallback_to_write() || is_tensor(out_object)) return nb::none();
  {
    PythonCaller caller(like);
    get(self.array, index.index(), out.array(), options, caller);
  }
  out.note_write();
  return nb::borrow(out_object);
}

std::string describe(const PythonFileArray& self, nb::handle subscript, nb::handle mode) {
  const PythonIndex index(subscript);
  const Operand like(self.like);
  PythonCaller caller(like);
  return explain(self.array, index.index(), to_mode(mode), caller);
}

}  // namespace

void bind_files(nb::module_& module) {
  const auto any = nb::arg().none();
  nb::class_<File>(module, "_File")
      .def(nb::init<int, std::string>())
      .def_static("growing", File::growing)
      .def("fileno", &File::descriptor)
      .def("has_changed", &File::has_changed)
      .def("check", &File::check);
  nb::class_<PythonFileArray>(module, "_FileArray")
      .def("__init__", construct)
      .def("read", read, any, any, any, any,
           "Return None for an `out` that only `set` knows how to write.")
      .def("explain", describe, any, any);
}

}  // namespace slicekit::python
