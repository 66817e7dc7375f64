#include "verbs/operands.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "plan/structure.hpp"
#include "verbs/devices.hpp"
#include "verbs/stretches.hpp"

namespace slicekit {
namespace {

/// Devices take the offsets as contiguous int64.
void place_segments(Lookup& lookup, Selection& selection, Device device) {
  const Array& offsets = *lookup.array;
  if (!offsets.device().is_host()) require_on(device, offsets, "the array of offsets");
  lookup.array = &selection.substitutes.emplace_front(plain_offsets(offsets));
}

void list_all_stretches(Selection& selection) {
  for (Lookup& lookup : selection.lookups) {
    if (lookup.window != nullptr) list_stretches(lookup, selection);
  }
}

}  // namespace

void list_masks(Selection& selection, const Shape& shape) {
  SmallVector<Lookup, 3> lookups;
  for (const Lookup& lookup : selection.lookups) {
    if (!lookup.is_mask()) lookups.push_back(lookup);
    for (int i = 0; lookup.is_mask() && i < lookup.array->rank(); ++i) {
      const int axis = lookup.bounds.axis + i;
      selection.substitutes.push_front(list_positions(*lookup.array, lookup.totals, i));
      lookups
          .emplace_back(selection.substitutes.front(),
                        Bounds{axis, shape[axis], 1, false, Mode::Clip})
          .axes_after = lookup.axes_after;
    }
  }
  selection.lookups = std::move(lookups);
}

Selection infer(const Shape& shape, const Index& index, Mode mode) {
  Selection selection =
      resolve(shape, index, mode, [](const Array& array) { return count_entries(array); });
  list_all_stretches(selection);
  check_indices(selection);
  return selection;
}

Selection select(const Shape& shape, const Index& index, Mode mode, Caller& caller,
                 bool needs_count) {
  Selection selection = resolve(shape, index, mode, [&](const Array& array) {
    caller.expect_work(array.size());
    const bool is_counted = needs_count || array.size() == 0 || !has_lone_mask(index);
    return is_counted ? count_entries(array) : MaskTotals();
  });
  if (selection.has_unknown_items)
    fail<ValueError>("only shape inference takes an index with placeholders");
  list_all_stretches(selection);
  // A mask's entries broadcast against other arrays, so they must be known by number.
  if (selection.lookups.size() > 1 && std::ranges::any_of(selection.lookups, &Lookup::is_mask)) {
    list_masks(selection, shape);
  }
  return selection;
}

int64_t selected_bytes(const Selection& selection, DType dtype) {
  if (!selection.has_table() || !selection.lookups[0].is_mask() ||
      !selection.lookups[0].totals.empty()) {
    return checked_size(selection.shape, dtype) * dtype.size();
  }
  Shape largest = selection.shape;
  largest[selection.table_begin] = selection.lookups[0].array->size();
  return checked_size(largest, dtype) * dtype.size();
}

Extent selected_extent(const Array& indexed, const Selection& selection) {
  return extent_of(selection.has_table() ? indexed : view_of(indexed, selection));
}

void check_no_shared_elements(const Array& target, const Selection* selection, const char* role) {
  if (!may_overlap_itself(target)) return;
  for (int axis = 0; axis < target.rank(); ++axis) {
    if (target.strides()[axis] == 0 && target.shape()[axis] > 1) {
      fail<ValueError>(role, " is broadcast: its ", target.shape()[axis], " elements along axis ",
                       axis, " share one place in memory; write to a copy");
    }
  }
  if (selection == nullptr || selection->has_table() ||
      may_overlap_itself(view_of(target, *selection))) {
    fail<ValueError>(role, " has shape ", target.shape(),
                     " and strides that interleave, so its elements may "
                     "share memory; write to a copy, or use a window");
  }
}

void check_out(const Array& out, DType dtype, const Shape& shape) {
  if (out.dtype() != dtype)
    fail<TypeError>("out holds ", out.dtype(), ", but the result holds ", dtype);
  if (!may_equal(out.shape(), shape))
    fail<ValueError>("out has shape ", out.shape(), ", but the result has shape ", shape);
  if (out.is_placeholder()) return;
  if (out.access() == Access::ReadOnly) fail<ValueError>("out is read-only");
  check_no_shared_elements(out, nullptr, "out");
}

Array fill_element(ReadMode options, DType dtype) {
  if (options.fill == nullptr) {
    Array zero = Array::empty({}, dtype);
    std::fill_n(zero.bytes(), dtype.size(), byte{0});
    return zero;
  }
  if (options.fill->size() != 1) {
    fail<ValueError>("fill must be one element, but has shape ", options.fill->shape());
  }
  check_types(dtype, options.fill->dtype(), Reduce::None);
  return copy_as(*options.fill, dtype);
}

void check_types(DType target, DType value, Reduce reduce) {
  const bool is_opaque = target.kind() == DType::Kind::Bits;
  if (is_opaque && reduce != Reduce::None)
    fail<TypeError>("cannot reduce elements of ", target, ": they can only be moved");
  if ((is_opaque || value.kind() == DType::Kind::Bits) && target != value)
    fail<TypeError>("cannot cast a value of ", value, " to ", target);
  if (reduce == Reduce::None) return;
  if (reduce == Reduce::Mean && target == DType::Bool)
    fail<TypeError>("bools have no mean; make the target an array of numbers");
  if (value.kind() > target.kind())
    fail<TypeError>("cannot reduce a value of ", value, " into ", target);
}

Array copy_as(const Array& array, DType dtype) {
  const Array distinct = without_repeats(array);
  const Array copy = allocate_on(compute_device(array), distinct.shape(), dtype);
  if (copy.size_in_bytes() > 0) run_on(copy.device(), plan_copy(copy, distinct));
  return broadcast_view(copy, array.shape());
}

Check place_lookups(Selection& selection, Device device) {
  find_structure(selection);
  for (Lookup& lookup : selection.lookups) {
    if (lookup.is_segments) [[unlikely]]
      place_segments(lookup, selection, device);
  }
  const auto is_there = [&](const Lookup& lookup) {
    return compute_device(*lookup.array) == device;
  };
  if (std::ranges::all_of(selection.lookups, is_there)) return Check::AsUsed;
  for (const Lookup& lookup : selection.lookups) {
    if (!lookup.array->device().is_host()) require_on(device, *lookup.array, "an index array");
  }
  // A GPU's kernels cannot tell an element that a window leaves out from a bad position.
  const bool checks_now = std::ranges::none_of(selection.lookups, is_there) ||
                          std::ranges::any_of(selection.lookups, &Lookup::window);
  if (checks_now) check_indices(selection);
  for (Lookup& lookup : selection.lookups) {
    if (is_there(lookup)) continue;
    lookup.array = &selection.substitutes.emplace_front(lookup.bounds.has_stretches
                                                            ? stretches_on(device, *lookup.array)
                                                            : moved_to(*lookup.array, device));
  }
  return checks_now ? Check::Done : Check::AsUsed;
}

Check check_first(Device device, Check check, FunctionRef<void()> check_on_host) {
  if (check == Check::Done) return check;
  // A GPU's kernels check all the arrays with one wait, and sometimes with no launch of their own.
  if (!device.is_host()) return Check::First;
  check_on_host();
  return Check::Done;
}

void detach_lookups(Selection& selection, Extent written) {
  for (Lookup& lookup : selection.lookups) {
    if (!extent_of(*lookup.array).overlaps(written)) continue;
    lookup.array =
        &selection.substitutes.emplace_front(copy_as(*lookup.array, lookup.array->dtype()));
  }
}

}  // namespace slicekit
