#pragma once

#include "core/reductions.hpp"
#include "verbs/derivatives.hpp"
#include "verbs/executor.hpp"
#include "verbs/products.hpp"

namespace slicekit {

/// The type in which `dtype` meets `other`, unless that holds integers or bools.
DType widened_by(DType dtype, DType other);

/// True if a slice takes all of an axis of the array, as that `axis` of the selection.
/// The index then means the same for any other length of it.
bool takes_whole_axis(const Shape& shape, const Index& index, const Selection& selection, int axis);

/// Which elements of a write have a share in their target's result, and how many share it.
class Shares {
 public:
  /// `shape` is the target's, and `dtype` is what gradients are worked out in.
  Shares(const WriteCall& call, const Shape& shape, DType dtype, Device device, Caller& caller);

  /// True if several elements may share a result, and then each has less than all of it.
  static bool divides(Reduce reduce) { return reduce == Reduce::Mean || compares(reduce); }

  const Ties* ties() const { return ties_ ? &*ties_ : nullptr; }

  /// An array of the target's shape, over the count of each element.
  Array divided(const Array& array);

  /// For a reduction that includes the old values.
  Array own(const Array& gradient);

 private:
  Array quotient(const Array& array, const Array& counts);
  Selection selection() const;
  Shape compact_shape(const Selection& selection) const;
  Shape shape_of_writes(const Selection& selection, bool keeps_windows) const;
  Shape repeating_shape(const Selection& selection) const;
  void keep_counts(const Array& counts);
  void count_values();
  void number_writes();
  void mark_last_writes();
  void count_ties();

  const WriteCall& call_;
  const Shape& shape_;
  DType dtype_;
  Device device_;
  Executor executor_;
  Caller& caller_;
  std::optional<Ties> ties_;
  std::optional<Array> counts_;
  std::optional<Array> own_ties_;
};

}  // namespace slicekit
