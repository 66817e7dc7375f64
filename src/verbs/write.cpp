// set, updated and embed.
#include <cstring>

#include "core/reductions.hpp"
#include "core/text.hpp"
#include "verbs/operands.hpp"

namespace slicekit {
namespace {

/// True for a slice or a mask. An array of one position is planned as a slice, but must be added as
/// a longer one would be.
bool cannot_repeat(const Selection& selection) {
  return selection.has_table() ? selection.lookups[0].is_mask() : selection.table_shape().empty();
}

/// A write whose operands have been checked, but for the values in its index arrays.
class Write {
 public:
  Write(const Shape& shape, DType dtype, Device device, const Index& index, const Array& value,
        const WriteOptions& options, Caller& caller)
      : selection_(select(shape, index, options.mode, caller, value.size() != 1)),
        value_(&value),
        device_(device),
        reduce_(options.reduce),
        is_deterministic_(options.deterministic),
        is_unique_(options.unique || cannot_repeat(selection_) ||
                   !may_repeat(index, options.mode)) {
    check_types(dtype, value.dtype(), reduce_);
    check_value_shape(value.shape(), selection_);
    bytes_ = selected_bytes(selection_, dtype);
    caller.expect_work(bytes_);
    if (selection_.has_table()) {
      if (is_empty() || std::ranges::contains(shape, 0)) check_indices(selection_);
      check_ = place_lookups(selection_, device);
    }
    if (compute_device(value) != device) require_value_on(device, value, "the value");
    if (value.dtype() != dtype) cast_if_reused(dtype);
  }

  const Selection& selection() const { return selection_; }
  bool is_empty() const { return bytes_ == 0; }

  bool has_repeats() const { return !is_unique_; }

  void set_reduce(Reduce reduce) { reduce_ = reduce; }

  void in_place(const Array& target) {
    if (is_empty()) return;
    if (selection_.has_table()) check_ = check_first(selection_, device_, check_);
    const Extent extent = extent_of(target);
    const Extent source = extent_of(*value_);
    if (source.overlaps(extent) && source.overlaps(selected_extent(target, selection_))) {
      if (try_memmove(target)) return;
      replace_value(value_->dtype());
    }
    detach_lookups(selection_, extent);
    into(target);
  }

  /// `target` overlaps no operand. Indices that have not been checked are so as they are used,
  /// which suits a new target: nobody sees it if the call fails.
  void into(const Array& target) {
    if (is_empty()) return;
    if (!selection_.has_table()) return run_on(device_, plan_strided(transfer(target)));
    if (target.size() == 0) return;
    const bool writes_one_value = value_->size() == 1 && reduce_ == Reduce::None;
    const TableOptions options{.is_order_free = writes_one_value || !has_repeats(),
                               .is_deterministic = is_deterministic_,
                               .check = check_};
    if (!run_on(device_, TablePlan(transfer(target)), options)) check_indices(selection_);
  }

  bool can_overlay() const { return !is_empty() && !selection_.has_table(); }

  void overlay(const Array& out, const byte* background) const {
    const Nest nest = plan_strided(transfer(out));
    on(device_, [&](auto& backend) { backend.overlay(nest, out, background); });
  }

 private:
  Transfer transfer(const Array& target) const {
    return {Direction::Write, target, selection_, *value_, reduce_};
  }

  void replace_value(DType dtype) { value_ = &copy_.emplace(copy_as(*value_, dtype)); }

  /// A small value that is broadcast is cast once, which also opens the kernels that only move.
  void cast_if_reused(DType dtype) {
    const int64_t bytes = without_repeats(*value_).size() * dtype.size();
    if (bytes <= 64 * KiB && bytes < bytes_)
      replace_value(operand_type(dtype, value_->dtype(), reduce_));
  }

  /// A shift along contiguous memory needs no temporary.
  bool try_memmove(const Array& target) const {
    if (selection_.has_table() || !device_.is_host()) return false;
    const Nest nest = plan_strided(transfer(target));
    if (!nest.operation.is_move() || nest.run_bytes() != nest.bytes_written()) return false;
    std::memmove(nest.dst, nest.src, nest.bytes_written());
    return true;
  }

  Selection selection_;
  const Array* value_;
  Deferred<Array> copy_;
  Device device_;
  Reduce reduce_;
  bool is_deterministic_;
  bool is_unique_;
  Check check_ = Check::Done;
  int64_t bytes_;
};

/// Fresh pages cost several times what clearing a cached block does, but only where they are used.
bool stays_mostly_zero(const Shape& shape, DType dtype, const Selection& selection) {
  const int64_t pages = checked_size(shape, dtype) * dtype.size() / kHugePage;
  return pages >= 8 &&
         8 * pages_touched(Array::contiguous_strides(shape, dtype), selection, kHugePage) <=
             static_cast<double>(pages);
}

}  // namespace

void set(const Array& x, const Index& index, const Array& value, const WriteOptions& options,
         Caller& caller) {
  if (x.access() == Access::ReadOnly) fail<ValueError>("assignment destination is read-only");
  Write write(x.shape(), x.dtype(), compute_device(x), index, value, options, caller);
  check_no_shared_elements(x, &write.selection(), "assignment destination");
  write.in_place(x);
}

Array updated(const Array& x, const Index& index, const Array& value, const WriteOptions& options,
              Caller& caller) {
  Write write(x.shape(), x.dtype(), compute_device(x), index, value, options, caller);
  Array out = caller.allocate(x.shape(), x.dtype(), compute_device(x), Contents::Any);
  if (out.size_in_bytes() == 0) return out;
  caller.expect_work(out.size_in_bytes());
  if (write.can_overlay() && is_contiguous(x)) {
    write.overlay(out, x.bytes());
    return out;
  }
  if (is_contiguous(x)) {
    paint(out, x.bytes());
  } else {
    run_on(compute_device(x), plan_copy(out, x));
  }
  write.into(out);
  return out;
}

Array embed(const Array& value, const Shape& shape, const Index& index, const WriteOptions& options,
            Caller& caller) {
  if (options.reduce != Reduce::None && options.reduce != Reduce::Add)
    fail<ValueError>("embed can only add");
  const DType dtype = value.dtype();
  checked_size(shape, dtype);
  Write write(shape, dtype, compute_device(value), index, value,
              {Reduce::None, options.mode, options.unique, options.deterministic}, caller);
  if (write.has_repeats()) {
    check_types(dtype, dtype, Reduce::Add);
    write.set_reduce(Reduce::Add);
  }
  const bool is_lazy =
      value.device().is_host() && stays_mostly_zero(shape, dtype, write.selection());
  Array out = caller.allocate(shape, dtype, compute_device(value),
                              is_lazy ? Contents::LazyZeros : Contents::Any);
  if (out.size_in_bytes() == 0) return out;
  caller.expect_work(out.size_in_bytes());
  if (write.can_overlay() && !is_lazy) {
    write.overlay(out, nullptr);
  } else {
    if (!is_lazy) paint(out, nullptr);
    write.into(out);
  }
  return out;
}

void set(const Array& x, const Index& index, const Array& value, const WriteOptions& options) {
  Caller caller;
  set(x, index, value, options, caller);
}

Array updated(const Array& x, const Index& index, const Array& value, const WriteOptions& options) {
  Caller caller;
  return updated(x, index, value, options, caller);
}

Array embed(const Array& value, const Shape& shape, const Index& index,
            const WriteOptions& options) {
  Caller caller;
  return embed(value, shape, index, options, caller);
}

}  // namespace slicekit
