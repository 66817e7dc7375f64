#include "verbs/part.hpp"

#include "core/reductions.hpp"
#include "verbs/executor.hpp"

namespace slicekit {

DType part_type(DType x, const DType* scale) {
  using Kind = DType::Kind;
  if (scale == nullptr) return x;
  if (x.kind() <= Kind::Integer && scale->kind() == Kind::Floating) return *scale;
  if (x.kind() == Kind::Bits)
    fail<TypeError>("a part of ", x, " cannot have a scale: it can only be moved");
  if (scale->kind() > x.kind())
    fail<TypeError>("a part of ", x, " cannot have a scale of ", *scale);
  return x;
}

void check_scale_shape(const Shape& scale, const Shape& shape) {
  bool fits = scale.size() <= shape.size();
  for (int axis = 0; fits && axis < scale.size(); ++axis)
    fits = may_equal(scale[axis], 1) ||
           may_equal(scale[axis], shape[axis + shape.size() - scale.size()]);
  if (!fits)
    fail<ValueError>("the part's scale has shape ", scale,
                     ", which does not broadcast to the part's shape ", shape);
}

DType Part::dtype() const {
  if (!scale) return x.dtype();
  const DType scale_type = scale->dtype();
  return part_type(x.dtype(), &scale_type);
}

Shape Part::shape() const {
  Shape selected = on_side(kPartSide, [&] { return infer(x.shape(), index, options.mode).shape; });
  if (scale) check_scale_shape(scale->shape(), selected);
  return selected;
}

ResolvedPart::ResolvedPart(const Part& part, Caller& caller)
    : x_(part.x),
      mode_(part.options.mode),
      selection_(on_side(kPartSide, [&] { return select(x_.shape(), part.index, mode_, caller); })),
      form_(Array::placeholder(selection_.shape, part.dtype())) {
  checked_size(selection_.shape, working_type(form_.dtype()));
  if (part.scale) {
    check_scale_shape(part.scale->shape(), selection_.shape);
    scale_ = scale_on(device(), *part.scale, working_type(form_.dtype()));
  }
  if (selection_.reads_fill && part.options.fill) {
    fill_ = fill_element(borrowed(part.options), x_.dtype());
    if (device().is_host()) fill_ = moved_to(*fill_, {});
  }
  if (x_.size() == 0) check_indices();
  if (selection_.has_table())
    check_ = on_side(kPartSide, [&] { return place_lookups(selection_, device()); });
}

ProductTypes ResolvedPart::types(Reduce reduce) const {
  const DType dtype = form_.dtype();
  if (!scale_) return {dtype, dtype};
  const bool is_rounded = reduce == Reduce::None || compares(reduce);
  return {working_type(dtype), is_rounded ? dtype : working_type(dtype)};
}

void ResolvedPart::check_indices() const {
  on_side(kPartSide, [&] { slicekit::check_indices(selection_); });
}

bool ResolvedPart::reads(Extent extent) const {
  const auto is_in = [&](const Lookup& lookup) {
    return extent_of(*lookup.array).overlaps(extent);
  };
  return (extent_of(x_).overlaps(extent) && selected_extent(x_, selection_).overlaps(extent)) ||
         (scale_ && extent_of(*scale_).overlaps(extent)) ||
         std::ranges::any_of(selection_.lookups, is_in);
}

Array ResolvedPart::computed(ProductTypes types) const {
  Executor executor(device());
  Array values = executor.allocate(selection_.shape, x_.dtype());
  on_side(kPartSide,
          [&] { read(x_, selection_, values, {mode_, fill_ ? &*fill_ : nullptr}, check_); });
  values = executor.as_type(values, types.working);
  if (scale_) executor.copy(values, executor.as_type(*scale_, types.working), Reduce::Mul);
  return executor.as_type(values, types.result);
}

Array scale_on(Device device, const Array& scale, DType working) {
  const bool is_ready = device.is_host() || scale.dtype() == working;
  return operand_on(device, is_ready ? scale : copy_as(scale, working), "the part's scale");
}

RowPlan plan_rows(const RowTransfer& transfer) {
  if (!can_draw_masks(transfer)) {
    for (const Selected& operand : transfer.operands) {
      if (operand.selection != nullptr) list_masks(*operand.selection, operand.array->shape());
    }
  }
  return {transfer, transfer.operands[kTarget].array->device().is_host()};
}

bool try_running_rows(const RowTransfer& transfer, bool is_deterministic, Check check,
                      FunctionRef<void()> check_indices) {
  const Device device = compute_device(*transfer.operands[kTarget].array);
  const RowPlan plan = plan_rows(transfer);
  if (!takes(device, plan)) return false;
  const TableOptions options{
      .is_order_free = plan.is_unique, .is_deterministic = is_deterministic, .check = check};
  if (!run_on(device, plan, options)) check_indices();
  return true;
}

}  // namespace slicekit
