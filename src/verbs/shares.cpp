#include "verbs/shares.hpp"

#include <utility>

#include "core/arithmetic.hpp"
#include "verbs/integers.hpp"
#include "verbs/views.hpp"
#include "verbs/write.hpp"

namespace slicekit {
namespace {

DType real_type(DType dtype) {
  return dtype == DType::Float64 || dtype == DType::Complex128 ? DType::Float64 : DType::Float32;
}

bool has_window_on(const Shape& shape, const Index& index, int axis) {
  const Shape axes = first_axes(index, shape.size());
  for (int item = 0; item < axes.size(); ++item) {
    if (axes[item] == axis && std::holds_alternative<Window>(index[item])) return true;
  }
  return false;
}

}  // namespace

DType widened_by(DType dtype, DType other) {
  return other.kind() >= DType::Kind::Floating ? promoted(dtype, working_type(other)) : dtype;
}

bool takes_whole_axis(const Shape& shape, const Index& index, const Selection& selection,
                      int axis) {
  const Walk walk = selection.walks[axis];
  return walk.axis != kNoAxis && !selection.is_in_table(axis) &&
         selection.shape[axis] == shape[walk.axis] && !has_window_on(shape, index, walk.axis);
}

Shares::Shares(const WriteCall& call, const Shape& shape, DType dtype, Device device,
               Caller& caller)
    : call_(call),
      shape_(shape),
      dtype_(dtype),
      device_(device),
      executor_(device),
      caller_(caller) {
  const WriteOptions& options = call.options;
  caller.expect_work(checked_size(shape, dtype) * dtype.size());
  if (options.reduce == Reduce::Mean) {
    count_values();
  } else if (compares(options.reduce)) {
    count_ties();
  } else if (options.reduce == Reduce::None && !options.unique &&
             may_repeat(shape, call.index, options.mode)) {
    device.is_host() ? number_writes() : mark_last_writes();
  }
}

Array Shares::divided(const Array& array) {
  if (!counts_) return array;
  // Arithmetic copies its operands to one shape and type, so the host does it in blocks.
  const int64_t blocks = device_.is_host() ? array.size() * dtype_.size() / MiB : 1;
  if (blocks <= 1) return quotient(array, *counts_);
  const Array counts = broadcast_view(*counts_, array.shape());
  Array result = executor_.allocate(array.shape(), dtype_);
  const int64_t length = array.shape()[0];
  const int64_t step = std::max<int64_t>(length / blocks, 1);
  for (int64_t start = 0; start < length; start += step) {
    const Index block{Slice{start, start + step}};
    executor_.copy(view_at(result, block), quotient(view_at(array, block), view_at(counts, block)));
  }
  return result;
}

Array Shares::own(const Array& gradient) {
  if (!own_ties_) return divided(gradient);
  return divided(updated(gradient,
                         {executor_.binary(Binary::Equal, *own_ties_, Array::scalar(false))},
                         Array::scalar(0.0F)));
}

Array Shares::quotient(const Array& array, const Array& counts) {
  const Array wide = executor_.as_type(array, dtype_);
  if (dtype_.kind() != DType::Kind::Complex) return executor_.binary(Binary::Divide, wide, counts);
  return executor_.binary(Binary::Multiply, wide,
                          executor_.binary(Binary::Divide, Array::scalar(1.0F), counts));
}

Selection Shares::selection() const {
  return select(shape_, call_.index, call_.options.mode, caller_);
}

/// The target's shape with a length of one for each axis that a slice takes all of. Nothing about
/// the entries changes along those, and the index means the same there.
Shape Shares::compact_shape(const Selection& selection) const {
  Shape shape = shape_;
  for (int axis = 0; axis < selection.shape.size(); ++axis) {
    const int walked = selection.walks[axis].axis;
    if (takes_whole_axis(shape_, call_.index, selection, axis))
      shape[walked] = std::min<int64_t>(shape_[walked], 1);
  }
  return shape;
}

/// A target that nothing counts for keeps its gradient whole.
void Shares::keep_counts(const Array& counts) {
  executor_.copy(counts, Array::scalar(true), Reduce::Max);
  counts_ = executor_.as_type(counts, real_type(dtype_));
}

void Shares::count_values() {
  const Array counts = executor_.copied(Array::scalar(call_.options.include_self),
                                        compact_shape(selection()), DType::Int64);
  set(counts, call_.index, Array::scalar<int64_t>(1), {Reduce::Add, call_.options.mode});
  keep_counts(counts);
}

/// The selection's shape with a length of one along slices, and along windows unless they are kept.
Shape Shares::shape_of_writes(const Selection& selection, bool keeps_windows) const {
  Shape lengths = selection.shape;
  for (int axis = 0; axis < lengths.size(); ++axis) {
    const int walked = selection.walks[axis].axis;
    if (walked != kNoAxis && !selection.is_in_table(axis) &&
        !(keeps_windows && has_window_on(shape_, call_.index, walked)))
      lengths[axis] = 1;
  }
  return lengths;
}

/// A window repeats a target by itself only if it folds.
Shape Shares::repeating_shape(const Selection& selection) const {
  return shape_of_writes(selection, folds(call_.options.mode));
}

/// Each write that may share its target has a number. They are written faster if they are stored,
/// which they are unless there are more of them than an array of the index has elements.
void Shares::number_writes() {
  const Selection selected = selection();
  const Shape lengths = repeating_shape(selected);
  const int64_t count = checked_size(lengths, DType::Bool);
  const auto is_as_long = [&](const Lookup& lookup) { return lookup.array->size() >= count; };
  const bool are_stored =
      std::ranges::any_of(selected.lookups, is_as_long) && std::in_range<std::int32_t>(count);
  const Array numbers = are_stored ? numbers_of<std::int32_t>(lengths) : unstored_numbers(lengths);
  const Array last = executor_.allocate(compact_shape(selected), numbers.dtype());
  const WriteOptions options{.mode = call_.options.mode};
  if (are_stored) {
    set(last, call_.index, numbers, options, caller_);
  } else {
    const Part whole{numbers};
    ResolvedPart value(whole, caller_);
    Write(last.shape(), last.dtype(), device_, call_.index, value, options, caller_).into(last);
  }
  ties_ = {{numbers}, {broadcast_view(last, shape_), call_.index, {}, {call_.options.mode}}};
}

/// A GPU finds the last writes as it does for the assignment itself.
void Shares::mark_last_writes() {
  Selection selected = selection();
  if (!selected.has_table() || std::ranges::contains(selected.shape, 0) ||
      std::ranges::contains(shape_, 0))
    return;
  place_lookups(selected, device_);
  const Array are_last = executor_.allocate(shape_of_writes(selected, true), DType::Bool);
  const Array target = layout_only(compact_shape(selected), DType::Bool);
  slicekit::mark_last_writes(device_, TablePlan({Direction::Write, target, selected, are_last}));
  ties_ = {{are_last}, {moved_to(Array::scalar(true), device_)}};
}

void Shares::count_ties() {
  const WriteOptions& options = call_.options;
  const DType dtype =
      widened_by(call_.x ? working_type(call_.x->dtype()) : DType::Float32, call_.part.dtype());
  const Array extremes =
      executor_.copied(options.include_self ? *call_.x : Array::scalar(0.0F), shape_, dtype);
  set(extremes, call_.index, call_.part, options, caller_);
  ties_ = {call_.part, {extremes, call_.index, {}, {options.mode}}};

  const bool is_exact_in_float =
      checked_size(repeating_shape(selection()), DType::Bool) < (1 << 24);
  const Array counts =
      executor_.allocate(shape_, is_exact_in_float ? DType::Float32 : DType::Float64);
  const Array one = moved_to(Array::scalar(1.0F), device_);
  sum_products({{counts, call_.index, {}, {options.mode}},
                options.unique,
                {one},
                {},
                &*ties_,
                counts.dtype()},
               caller_);
  if (options.include_self)
    executor_.copy(counts, own_ties_.emplace(ties_of(*call_.x, extremes)), Reduce::Add);
  keep_counts(counts);
}

}  // namespace slicekit
