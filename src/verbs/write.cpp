#include "verbs/write.hpp"

#include <cstring>

#include "core/arithmetic.hpp"
#include "cpu/rows/order.hpp"
#include "cpu/table/mirror.hpp"
#include "cpu/table/zones.hpp"

namespace slicekit {
namespace {

/// True for a slice or a mask. An array of one position is planned as a slice, but must be added as
/// a longer one would be. So must a window that could fold, wherever it happens to start.
bool cannot_repeat(const Selection& selection, Mode mode) {
  if (selection.has_table()) return selection.lookups[0].is_mask();
  return selection.table_shape().empty() && !folds(mode);
}

bool is_unique(const Selection& selection, const Shape& shape, const Index& index,
               const WriteOptions& options) {
  return options.unique || cannot_repeat(selection, options.mode) ||
         !may_repeat(shape, index, options.mode);
}

bool has_windows(const Selection& selection) {
  return std::ranges::any_of(selection.lookups,
                             [](const Lookup& lookup) { return lookup.bounds.is_window; });
}

/// One value goes through a lone mask uncounted, unless the reduction needs totals.
bool needs_count(const Array& value, const WriteOptions& options) {
  return value.size() != 1 || !options.include_self || options.reduce == Reduce::Mean;
}

}  // namespace

Write::Write(const Shape& shape, DType dtype, Device device, const Index& index, const Array& value,
             const WriteOptions& options, Caller& caller)
    : selection_(select(shape, index, options.mode, caller, needs_count(value, options))),
      value_(&value),
      device_(device),
      reduce_(options.reduce),
      includes_self_(options.include_self || reduce_ == Reduce::None),
      is_deterministic_(options.deterministic),
      is_unique_(is_unique(selection_, shape, index, options)) {
  check_operands(shape, dtype, caller);
  if (compute_device(value) != device) require_value_on(device, value, "the value");
  if (value.dtype() != dtype && reduce_ != Reduce::Mean) cast_if_reused(dtype);
}

Write::Write(const Shape& shape, DType dtype, Device device, const Index& index,
             ResolvedPart& value, const WriteOptions& options, Caller& caller)
    : selection_(on_side(kTargetSide, [&] { return select(shape, index, options.mode, caller); })),
      value_(&value.form()),
      part_(&value),
      device_(device),
      reduce_(options.reduce),
      includes_self_(options.include_self || reduce_ == Reduce::None),
      is_deterministic_(options.deterministic),
      is_unique_(is_unique(selection_, shape, index, options)),
      names_sides_(true) {
  check_operands(shape, dtype, caller);
  if (value.device() == device) return;
  fail<ValueError>("the part is on ", value.device().name(), ", but the other operands are on ",
                   device.name(), "; move one of them");
}

[[gnu::always_inline]] inline void Write::check_operands(const Shape& shape, DType dtype,
                                                         Caller& caller) {
  check_types(dtype, value_->dtype(), reduce_);
  check_value_shape(value_->shape(), selection_);
  bytes_ = selected_bytes(selection_, dtype);
  caller.expect_work(bytes_);
  if (!selection_.has_table() && part_ == nullptr) return;
  if (is_empty() || std::ranges::contains(shape, 0)) check_indices();
  const auto place = [&] { return place_lookups(selection_, device_); };
  if (selection_.has_table()) check_ = names_sides_ ? on_side(kTargetSide, place) : place();
}

void Write::check_indices() const {
  if (!names_sides_) return slicekit::check_indices(selection_);
  if (part_ != nullptr) part_->check_indices();
  on_side(kTargetSide, [&] { slicekit::check_indices(selection_); });
}

void Write::in_place(const Array& target) {
  if (is_empty()) return;
  const Extent extent = extent_of(target);
  if (part_ != nullptr && part_->reads(extent)) compute_part();
  check_ = check_first(device_, check_of_both(), [&] { check_indices(); });
  const Extent source = part_ ? Extent() : extent_of(*value_);
  if (source.overlaps(extent) && source.overlaps(selected_extent(target, selection_))) {
    if (try_memmove(target)) return;
    replace_value(value_->dtype());
  }
  detach_lookups(selection_, extent);
  into(target);
}

void Write::into(const Array& target, bool is_blank) {
  const bool writes = !is_empty() && target.size() > 0;
  if (writes && goes_by_rows(target) &&
      (try_without_rows(target, is_blank) || try_rows(target, is_blank)))
    return;
  if (is_blank) paint(target, nullptr);
  if (!writes) return;
  if (!includes_self_) forget_old_values(target);
  run(target);
}

/// Narrow floats must be rounded only once. A row plan always can do that, but is not the fastest.
bool Write::try_without_rows(const Array& target, bool is_blank) const {
  const bool is_windowed = has_windows(selection_);
  const bool is_segmented = selection_.has_table() && selection_.lookups[0].is_segments;
  if (!is_plain() || (is_segmented && !is_windowed)) return false;
  const TablePlan plan(transfer(target));
  if (is_windowed && try_whole_windows(plan, target, is_blank)) return true;
  if (is_segmented || !cpu::Mirror::suits(plan, target)) return false;
  const cpu::Mirror mirror(target, carried_type(target.dtype(), value_->dtype(), reduce_),
                           is_blank);
  run(mirror.array());
  mirror.store();
  return true;
}

/// A row plan would make an entry of each element of a window. Windows that are apart are rounded
/// once as they are, and others may go by zones.
bool Write::try_whole_windows(const TablePlan& plan, const Array& target, bool is_blank) const {
  std::optional<cpu::Zones> zones;
  if (cpu::rows::may_repeat(plan)) {
    if (!cpu::Zones::may_suit(plan)) return false;
    if (check_ != Check::Done) check_indices();
    if (!zones.emplace(plan, target).suit()) return false;
  }
  if (is_blank) paint(target, nullptr);
  zones ? zones->run() : run(plan);
  return true;
}

/// A part that the device does not take is computed instead.
bool Write::try_rows(const Array& target, bool is_blank) {
  const bool can_be_planned = part_ == nullptr || part_->can_be_planned();
  if (can_be_planned && try_running_rows(row_transfer(target, is_blank), is_deterministic_,
                                         check_of_both(), [&] { check_indices(); }))
    return true;
  compute_part();
  return false;
}

void Write::run(const Array& target) const {
  if (!selection_.has_table()) return run_on(device_, plan_strided(transfer(target)));
  run(TablePlan(transfer(target)));
}

void Write::run(const TablePlan& plan) const {
  const bool writes_one_value = value_->size() == 1 && reduce_ == Reduce::None;
  const TableOptions options{.is_order_free = writes_one_value || !has_repeats(),
                             .is_deterministic = is_deterministic_,
                             .check = check_,
                             .includes_self = includes_self_};
  if (!run_on(device_, plan, options)) check_indices();
}

bool Write::fuses(const Array& target) {
  if (part_->reads(extent_of(target))) return false;
  return device_.is_host() ||
         (part_->can_be_planned() && takes(device_, plan_rows(row_transfer(target, false))));
}

Check Write::check_of_both() const {
  return check_ == Check::Done && part_ != nullptr ? part_->check() : check_;
}

/// Rows can have totals beside the target, and keep the totals of a run in registers.
bool Write::goes_by_rows(const Array& target) const {
  if (!device_.is_host()) return part_ != nullptr;
  if (!is_plain()) return true;
  if (reduce_ == Reduce::None || !selection_.has_table() || !has_repeats()) return false;
  return is_carried_wide(target.dtype(), reduce_) ||
         (selection_.lookups.size() == 1 && selection_.lookups[0].is_segments);
}

bool Write::are_windows_apart(const Array& target) const {
  return device_.is_host() && has_windows(selection_) &&
         !cpu::rows::may_repeat(TablePlan(transfer(target)));
}

RowTransfer Write::row_transfer(const Array& target, bool is_blank) {
  // A plain write gets here only if `try_whole_windows` has found that its windows may overlap.
  const bool is_unique = is_unique_ || (!is_plain() && are_windows_apart(target));
  RowTransfer rows{.shape = selection_.shape,
                   .operands = {Selected{&target, &selection_}, Selected{value_}},
                   .value = {value_->dtype(), value_->dtype()},
                   .reduce = reduce_,
                   .includes_self = includes_self_,
                   .is_unique = is_unique,
                   .is_blank = is_blank};
  if (part_ == nullptr) return rows;
  rows.operands[kSource] = part_->source();
  rows.operands[kScale] = part_->scale();
  rows.value = part_->types(reduce_);
  return rows;
}

/// A GPU's mean leaves them out itself, unless there is only one value for each target.
void Write::forget_old_values(const Array& target) {
  if (reduce_ == Reduce::Mean) {
    if (!has_repeats() || !selection_.has_table()) reduce_ = Reduce::None;
    return;
  }
  const Array identity = Array::empty({}, target.dtype());
  store_identity(identity.bytes(), identity.dtype(), reduce_);
  const Array* value = std::exchange(value_, &identity);
  const Reduce reduce = std::exchange(reduce_, Reduce::None);
  run(target);
  value_ = value;
  reduce_ = reduce;
  check_ = Check::Done;
}

void Write::overlay(const Array& out, const byte* background) const {
  const Nest nest = plan_strided(transfer(out));
  on(device_, [&](auto& backend) { backend.overlay(nest, out, background); });
}

void Write::compute_part() {
  value_ = &copy_.emplace(part_->computed(part_->types(reduce_)));
  part_ = nullptr;
}

/// A small value that is broadcast is cast once, which also opens the kernels that only move.
void Write::cast_if_reused(DType dtype) {
  const int64_t bytes = without_repeats(*value_).size() * dtype.size();
  if (bytes <= 64 * KiB && bytes < bytes_)
    replace_value(operand_type(dtype, value_->dtype(), reduce_));
}

/// A shift along contiguous memory needs no temporary.
bool Write::try_memmove(const Array& target) const {
  if (selection_.has_table() || !device_.is_host()) return false;
  const Nest nest = plan_strided(transfer(target));
  if (!nest.operation.is_move() || nest.run_bytes() != nest.bytes_written()) return false;
  std::memmove(nest.dst, nest.src, nest.bytes_written());
  return true;
}

}  // namespace slicekit
