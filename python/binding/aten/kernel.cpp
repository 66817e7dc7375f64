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

/// Adds its life to a total, without that of others within it: PyTorch's kernels call operators
/// too.
class Stopwatch : Immovable {
 public:
  explicit Stopwatch(double& total) : total_(total), outer_(std::exchange(innermost, this)) {}
  ~Stopwatch() {
    const double life = std::chrono::duration<double>(Clock::now() - start_).count();
    total_ += life - inner_seconds_;
    innermost = outer_;
    if (outer_ != nullptr) outer_->inner_seconds_ += life;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static inline thread_local Stopwatch* innermost = nullptr;

  double& total_;
  Stopwatch* outer_;
  double inner_seconds_ = 0;
  Clock::time_point start_ = Clock::now();
};

struct Kernel {
  Kernel(std::string_view name, nb::object own_kernel, nb::object in_python)
      : native(reading_kernel(name) ? reading_kernel(name) : writing_kernel(name)),
        original(std::move(own_kernel)),
        general(std::move(in_python)) {}

  nb::object operator()(const nb::args& arguments, const nb::kwargs& named) {
    const Stopwatch stopwatch(seconds);
    nb::object result = attempt(arguments, named);
    if (nb::isinstance<nb::str>(result)) {
      reasons[result] = reasons.get(result, nb::int_(0)) + nb::int_(1);
      result = call(original, arguments, named);
    } else {
      ++taken;
    }
    return result;
  }

  /// The result, or the reason for leaving the call to PyTorch.
  nb::object attempt(const nb::args& arguments, const nb::kwargs& named) const {
    nb::object result = attempt_natively(arguments, named);
    return result ? result : call(general, nb::make_tuple(takes_everything) + arguments, named);
  }

  /// The same, or null for a call that is for the kernel in Python. No signal handler runs here, so
  /// every error is about the call.
  nb::object attempt_natively(const nb::args& arguments, const nb::kwargs& named) const try {
    Invocation invocation(arguments, named, takes_everything);
    if (native != nullptr && native(invocation)) return invocation.finish();
    if (!takes_everything && borrow(invocation.x()).size() < kFewestForPython)
      return nb::str("small");
    return {};
  } catch (const Declined& declined) {
    return nb::str(declined.reason);
  } catch (const Error&) {
    return nb::str(kInvalid);
  } catch (const nb::python_error&) {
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
      .def(nb::init<std::string_view, nb::object, nb::object>())
      .def("__call__", &Kernel::operator())
      .def("attempt", &Kernel::attempt)
      .def_rw("takes_everything", &Kernel::takes_everything)
      .def_ro("taken", &Kernel::taken)
      .def_ro("seconds", &Kernel::seconds)
      .def_ro("reasons", &Kernel::reasons);
  module.attr("_no_gain") = aten::kNoGain;
  module.attr("_invalid") = aten::kInvalid;
  module.def("_view_of_tensor", aten::view_of_tensor);
}
