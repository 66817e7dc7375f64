#pragma once

#include "cpu/kernels/direct.hpp"
#include "cpu/kernels/masks.hpp"

namespace slicekit {

/// Short rows of x at one short list of positions, or under one small mask. NumPy is done with
/// these before a plan could be made, so they go straight to the direct kernel. It does not suit an
/// index with any position that needs a mode's rules.
class ShortLookup {
 public:
  /// Both arrays are C-contiguous, on the host, and outlive this.
  ShortLookup(const Array& x, const Array& index);

  bool suits() const { return run_.word > 0; }

  /// Of the selection.
  const Shape& shape() const { return shape_; }

  // These return false if the general way is needed after all.
  bool read(byte* out) const { return run(Direction::Read, x_.bytes(), out, run_.word); }

  /// `target` has x's layout. The value is C-contiguous, and of x's type.
  bool write(byte* target, const Array& value) const;

 private:
  bool run(Direction direction, byte* indexed, byte* dense, int64_t dense_stride) const;

  const Array& x_;
  Shape shape_;
  cpu::DirectRun run_{};
  int64_t listed_[cpu::kLongestListed / 2];
};

/// What `explain` says of a call that takes this way.
std::string explain(const Array& x, const ShortLookup& lookup);

}  // namespace slicekit
