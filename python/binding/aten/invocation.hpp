#pragma once

#include "binding/python.hpp"
#include "verbs/caller.hpp"

// Kernels that stand in for PyTorch's own on the CPU. Each accepts only what ATen accepts. Anything
// else, and whatever the engine refuses, goes to PyTorch, which then raises its own error.
namespace slicekit::python::aten {

/// The call is left to PyTorch. Nothing has been written.
struct Declined : std::exception {
  explicit Declined(const char* why) : reason(why) {}

  const char* reason;
};

inline constexpr const char* kInvalid = "arguments that PyTorch may refuse";
inline constexpr const char* kNoGain = "PyTorch is as fast";
inline constexpr const char* kElementType = "element type";

inline void require(bool condition, const char* reason = kInvalid) {
  if (!condition) throw Declined(reason);
}

/// A tensor's bits. A write leaves the version counter to PyTorch, which raises it afterwards.
Array borrow(nb::handle tensor);
Array borrow(nb::handle tensor, DType dtype);

/// For a new result. A large one is as a rule on fresh pages, and small ones take longer to come.
void ask_for_huge_pages(const Array& array);

/// True if even its axes of length one have the strides of C order.
bool has_c_strides(nb::handle tensor);

/// `x[:, ..., item]`, with the item on that axis.
Index at_axis(int axis, Item item);

/// The axis that `dim` names among `rank`.
int axis_of(nb::handle dim, int rank);

/// One call of an operator: its arguments as the schema has them, and its result.
class Invocation final : public Caller {
 public:
  Invocation(nb::handle arguments, nb::handle named, bool takes_everything)
      : arguments_(arguments), named_(named), takes_everything_(takes_everything) {}

  /// Both are null for an argument that has its default.
  nb::handle operator[](Py_ssize_t position) const;
  nb::handle operator[](const char* name) const;

  nb::handle x() const { return PyTuple_GET_ITEM(arguments_.ptr(), 0); }
  int axis(Py_ssize_t position, int rank) const { return axis_of((*this)[position], rank); }

  /// Integers from zero up to `length`. They have been checked, so `Mode::Clip` will do for them.
  Array positions(Py_ssize_t position, int64_t length, bool takes_int32 = true) const;

  /// A scalar, or a tensor with no axes, as PyTorch would convert it.
  Array element(Py_ssize_t position, DType dtype) const;

  /// Leaves the call unless the engine is faster, or is too soon done for that to matter.
  void require_gain(bool is_faster, int64_t elements) const;

  bool maps_zeros() const override { return false; }

  /// The result is a tensor with the first argument's type, from PyTorch's own allocator.
  Array allocate(const Shape& shape, DType dtype, Device device, Contents contents) override;

  /// The same for one that has been made in another way.
  Array adopt(nb::object result);

  /// The result, or else the first argument.
  nb::object finish();

 private:
  void begin_long_work() override { gil_.release(); }

  nb::handle arguments_;
  nb::handle named_;
  bool takes_everything_;
  nb::object result_;
  Gil gil_;  // It is last, so that it is taken before the result is destroyed.
};

/// Returns false, having done nothing, for a call that the operator's Python kernel must lay out.
using NativeKernel = bool (*)(Invocation&);

/// Null for a name that is not among the operators that read, or that write.
NativeKernel reading_kernel(std::string_view name);
NativeKernel writing_kernel(std::string_view name);

/// For `gather` and `scatter`, whose loop within a contiguous row is as plain as the engine's.
void require_gain_along(const Invocation& call, const Array& x, int axis);

/// The list of index arrays and masks that `index` and `index_put` take.
Index items_of(nb::handle indices);

}  // namespace slicekit::python::aten
