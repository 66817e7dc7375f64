#pragma once

#include "verbs/derivatives.hpp"

namespace slicekit {

/// The derivatives of a mean or an extreme need arrays of the target's size. Where slices take an
/// axis whole on both sides, as with the columns of rows, they are worked out for one band of that
/// axis at a time, which bounds those arrays.
class Bands {
 public:
  /// `source` is the shape of the part's x, or null if that does not matter.
  Bands(const WriteCall& call, const Shape& target, const Shape* source, DType dtype, Device device,
        Caller& caller);

  int64_t count() const { return ceil_div(length_, width_); }

  /// False if every band has all of that factor, because it is broadcast along the axis.
  bool cuts(Factor factor, const Shape& shape) const { return axis_of(factor, shape) >= 0; }

  /// One band of an array that has the factor's shape.
  Array cut(Factor factor, const Array& array, int64_t band) const;

  /// Calls `work(band, call)` with the write that each band stands for.
  void for_each(FunctionRef<void(int64_t, const WriteCall&)> work) const;

 private:
  void choose_axis(const Shape& target, const Shape* source, Caller& caller);
  int axis_of(Factor factor, const Shape& shape) const;

  const WriteCall& call_;
  int64_t length_ = 1;
  int64_t width_ = 1;
  int target_axis_ = -1;
  int source_axis_ = -1;
  int from_end_ = 0;  // The selection's axes from this one to its last.
};

/// For tests: even small arrays are then cut into bands.
void force_bands(bool forces);

}  // namespace slicekit
