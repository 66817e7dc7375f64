#pragma once

#include "plan/arithmetic.hpp"
#include "slicekit/verbs.hpp"
#include "verbs/devices.hpp"

namespace slicekit {

/// The few steps that arithmetic and static slicing are made of. This class does each at once; a
/// small program's compiler notes them down instead.
class Executor : Immovable {
 public:
  explicit Executor(Device device = {}) : device_(device) {}
  virtual ~Executor() = default;

  virtual Array allocate(const Shape& shape, DType dtype) {
    return allocate_on(device_, shape, dtype);
  }

  /// Writes `src`, broadcast and cast, over `dst`, which it does not overlap.
  void copy(const Array& dst, const Array& src, Reduce reduce = Reduce::None) {
    if (dst.size_in_bytes() > 0) run_copy(dst, src, reduce);
  }

  /// A new C-contiguous array with `array`'s values, broadcast and cast.
  Array copied(const Array& array, const Shape& shape, DType dtype);

  /// `array` itself if it has that type already.
  Array as_type(const Array& array, DType dtype) {
    return array.dtype() == dtype ? array : copied(array, array.shape(), dtype);
  }

  Array binary(Binary operation, const Array& a, const Array& b);

  /// Sums over the axes that broadcasting an array of `shape` would have made or stretched.
  Array sum_to(const Array& array, const Shape& shape);

 private:
  Array as_contiguous(const Array& array, const Shape& shape, DType dtype);

  virtual void run_copy(const Array& dst, const Array& src, Reduce reduce);
  virtual void run_arithmetic(const ArithmeticPlan& plan, const Array& out, const Array& a,
                              const Array& b);

  Device device_;
};

/// The shape and type that `Executor::binary` gives, as a placeholder. Throws what it would.
Array infer_binary(Binary operation, const Array& a, const Array& b);

}  // namespace slicekit
