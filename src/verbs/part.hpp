#pragma once

#include "core/text.hpp"
#include "plan/rows.hpp"
#include "verbs/operands.hpp"

namespace slicekit {

/// The type of a part. `scale` may be null. Throws TypeError if the two cannot be multiplied.
DType part_type(DType x, const DType* scale);

/// Throws ValueError unless a scale of shape `scale` broadcasts to a part's `shape`.
void check_scale_shape(const Shape& scale, const Shape& shape);

/// Runs `work`, and names `side`, unless that is null, in what it finds wrong with an index.
template <class Work>
decltype(auto) on_side(const char* side, const Work& work) try {
  return work();
} catch (const IndexError& error) {
  if (side == nullptr) throw;
  fail<IndexError>("in ", side, ": ", error.what());
} catch (const ValueError& error) {
  if (side == nullptr) throw;
  fail<ValueError>("in ", side, ": ", error.what());
}

inline constexpr const char* kPartSide = "the part's index";
inline constexpr const char* kTargetSide = "the target's index";

/// A part whose operands have been checked, but for the values in its index arrays.
class ResolvedPart : Immovable {
 public:
  /// `part` must outlive this.
  ResolvedPart(const Part& part, Caller& caller);

  /// A placeholder with the part's shape and type.
  const Array& form() const { return form_; }
  Device device() const { return compute_device(x_); }

  /// Those of its product, as a value for `reduce`.
  ProductTypes types(Reduce reduce) const;

  Selected source() { return {&x_, &selection_, fill_ ? fill_->bytes() : nullptr}; }
  Selected scale() const { return {scale_ ? &*scale_ : nullptr}; }

  Check check() const { return check_; }
  void check_indices() const;

  /// A plan takes its fill value from the host.
  bool can_be_planned() const { return !fill_ || fill_->device().is_host(); }

  /// True if it reads any of that memory.
  bool reads(Extent extent) const;

  /// Its values as a new array, for `types.result`.
  Array computed(ProductTypes types) const;

 private:
  const Array& x_;
  Mode mode_;
  Selection selection_;
  Array form_;
  Check check_ = Check::Done;
  std::optional<Array> scale_;
  std::optional<Array> fill_;
};

/// `scale` for work on `device`. A GPU's kernels take it only in the product's type, `working`.
Array scale_on(Device device, const Array& scale, DType working);

/// Plans a transfer, after listing the masks that cannot be drawn as they are.
RowPlan plan_rows(const RowTransfer& transfer);

/// Plans and runs a transfer. Returns false, with nothing written, if the target's device does not
/// take it. `check_indices` is called if any position may have been outside its array.
bool try_running_rows(const RowTransfer& transfer, bool is_deterministic, Check check,
                      FunctionRef<void()> check_indices);

}  // namespace slicekit
