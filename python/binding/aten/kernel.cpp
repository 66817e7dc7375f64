// What PyTorch's dispatcher calls in place of one of its kernels.
#include <nanobind/stl/string_view.h>

#include <chrono>

#include "binding/aten/invocation.hpp"
#include "binding/classes.hpp"
#include "binding/numpy_arrays.hpp"

namespace slicekit::python::aten {
namespace {

/// A kernel in Python takes tens of microseconds.
constexpr int64_t kFewestForPython = 128 * KiB;

struct Kernel {
  Kernel(std::string_view name, nb::object own_kernel, nb::object in_python)
      : native(reading_kernel(name) ? reading_kernel(name) : writing_kernel(name)),
        original(std::move(own_kernel)),
        general(std::move(in_python)) {}

  nb::object operator()(const nb::args& arguments, const nb::kwargs& named) {
    const auto start = std::chrono::steady_clock::now();
    nb::object result = attempt(arguments, named);
    if (nb::isinstance<nb::str>(result)) {
      reasons[result] = reasons.get(result, nb::int_(0)) + nb::int_(1);
      result = call(original, arguments, named);
    } else {
      ++taken;
    }
    seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return result;
  }

  /// The result, or the reason for leaving the call to PyTorch.
  nb::object attempt(const nb::args& arguments, const nb::kwargs& named) const try {
    Invocation invocation(arguments, named, takes_everything);
    if (native != nullptr && native(invocation)) return invocation.finish();
    if (!takes_everything && borrow(invocation.x()).size() < kFewestForPython)
      return nb::str("small");
    return call(general, arguments, named);
  } catch (const Declined& declined) {
    return nb::str(declined.reason);
  } catch (const Error&) {
    return nb::str(kInvalid);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    return nb::str(kInvalid);
  }

  static nb::object call(nb::handle function, nb::handle arguments, nb::handle named) {
    return checked(entering_python(
        [&] { return PyObject_Call(function.ptr(), arguments.ptr(), named.ptr()); }));
  }

  NativeKernel native;
  nb::object original;
  nb::object general;  ///< For what `native` cannot lay out, or for every call if that is null.
  bool takes_everything = false;
  int64_t taken = 0;
  double seconds = 0;
  nb::dict reasons;  ///< How many calls each has left to PyTorch.
};

/// For the kernels in Python.
nb::object view_of_tensor(nb::handle tensor, bool is_new) try {
  const Array array = borrow(tensor);
  if (is_new) ask_for_huge_pages(array);
  return ndarray_over(array, tensor);
} catch (const Declined& declined) {
  throw TypeError(declined.reason);
}

}  // namespace
}  // namespace slicekit::python::aten

void slicekit::python::bind_aten(nb::module_& module) {
  using aten::Kernel;
  nb::class_<Kernel>(module, "_AtenKernel")
      .def(nb::init<std::string_view, nb::object, nb::object>(), nb::arg(), nb::arg(),
           nb::arg().none())
      .def("__call__", &Kernel::operator())
      .def("attempt", &Kernel::attempt)
      .def_rw("takes_everything", &Kernel::takes_everything)
      .def_ro("taken", &Kernel::taken)
      .def_ro("seconds", &Kernel::seconds)
      .def_ro("reasons", &Kernel::reasons);
  module.def("_view_of_tensor", aten::view_of_tensor);
}
