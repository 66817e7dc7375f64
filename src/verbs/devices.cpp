#include "verbs/devices.hpp"

#include <algorithm>

#include "core/gpu_caller.hpp"
#include "core/layout.hpp"
#include "core/text.hpp"
#include "index/item_checks.hpp"

namespace slicekit {
namespace {

/// A C-contiguous copy on `device` of an array that has elements.
Array transferred(const Array& array, Device device) {
  const Device from = compute_device(array);
  if (!from.is_host() && !device.is_host()) return transferred(transferred(array, {}), device);
  Array result = allocate_on(device, array.shape(), array.dtype());
  const Array packed =
      is_contiguous(array) ? array : allocate_on(from, array.shape(), array.dtype());
  if (!is_contiguous(array)) run_on(from, plan_copy(packed, array));
  const int64_t bytes = packed.size_in_bytes();
  if (device.is_host()) {
    on(from, [&](auto& backend) { backend.download(result.bytes(), packed.bytes(), bytes); });
  } else {
    on(device, [&](auto& backend) { backend.upload(result.bytes(), packed.bytes(), bytes); });
  }
  return result;
}

/// Those that lie past the axis must be empty.
void check_segments(const Array& offsets, const Bounds& bounds) {
  if (offsets.size() - 1 <= bounds.length) return;
  const Array on_host = host_offsets(offsets);
  const std::span<const int64_t> values(on_host.data<int64_t>(), on_host.size());
  const auto rise = std::ranges::adjacent_find(values.subspan(bounds.length), std::less());
  if (rise != values.end()) bounds.reject(rise - values.begin());
}

}  // namespace

Array allocate_on(Device device, const Shape& shape, DType dtype, Contents contents) {
  if (device.kind == Device::Cpu) return allocate_array(shape, dtype, contents);
  const Strides strides = Array::contiguous_strides(shape, dtype);
  const int64_t bytes = checked_size(shape, dtype) * dtype.size();
  const cuda::GpuScope gpu(device);
  std::shared_ptr<void> block = device.is_cuda() ? gpu_caller().allocate(shape, dtype) : nullptr;
  if (block.use_count() == 0) block = gpu->allocate(bytes, device.kind);
  return {block.get(), dtype, shape, strides, Access::ReadWrite, block, device};
}

Array moved_to(const Array& array, Device device) {
  if (array.device() == device || array.is_placeholder()) return array;
  if (array.size_in_bytes() == 0) return allocate_on(device, array.shape(), array.dtype());
  return broadcast_view(transferred(without_repeats(array), device), array.shape());
}

void require_on(Device device, const Array& array, const char* role) {
  if (compute_device(array) == device) return;
  fail<ValueError>(role, " is on ", array.device().name(), ", but the other operands are on ",
                   device.name(), "; move one of them");
}

void require_value_on(Device device, const Array& array, const char* role) {
  if (!array.device().is_host() || without_repeats(array).size() > 1)
    require_on(device, array, role);
}

Array operand_on(Device device, const Array& array, const char* role) {
  require_value_on(device, array, role);
  return compute_device(array) == device ? array : moved_to(array, device);
}

Array plain_offsets(const Array& offsets) {
  const bool is_aligned = align_up(offsets.bytes(), sizeof(int64_t)) == offsets.bytes();
  if (offsets.dtype() == DType::Int64 && is_contiguous(offsets) && is_aligned) return offsets;
  Array copy = allocate_on(compute_device(offsets), offsets.shape(), DType::Int64);
  run_on(copy.device(), plan_copy(copy, offsets));
  return copy;
}

Array host_offsets(const Array& offsets) {
  return plain_offsets(offsets.device().is_host() ? offsets : moved_to(offsets, {}));
}

MaskTotals count_entries(const Array& array) {
  if (array.dtype() == DType::Bool)
    return on(array.device(), [&](auto& backend) { return backend.count_mask(array); });
  const Array offsets = host_offsets(array);
  const std::span<const int64_t> values(offsets.data<int64_t>(), offsets.size());
  check_offsets(values);
  return {values.back()};
}

Array list_positions(const Array& mask, const MaskTotals& totals, int axis) {
  Array positions = allocate_on(compute_device(mask), {totals.back()}, DType::Int64);
  if (positions.size() == 0) return positions;
  on(mask.device(),
     [&](auto& backend) { backend.list_positions(mask, totals, axis, positions.data<int64_t>()); });
  return positions;
}

void check_indices(const Selection& selection) {
  for (const Lookup& lookup : selection.lookups) {
    // A GPU's offsets may not have been looked at yet.
    if (lookup.is_segments && !lookup.totals.empty() && !lookup.array->device().is_host())
      check_total(lookup.totals[0], count_entries(*lookup.array)[0]);
  }
  // As in NumPy, values that broadcast to nothing are never looked at.
  if (std::ranges::contains(selection.table_shape(), 0)) return;
  for (const Lookup& lookup : selection.lookups) {
    const Array& array = *lookup.array;
    const Bounds& bounds = lookup.bounds;
    if (lookup.is_mask() || lookup.window != nullptr || bounds.length == kUnknown ||
        array.is_placeholder())
      continue;
    if (bounds.mode != Mode::Raise && !bounds.admits_nothing()) continue;
    if (lookup.is_segments) {
      check_segments(array, bounds);
      continue;
    }
    const Array values = without_repeats(array);
    if (!on(values.device(), [&](auto& backend) { return backend.are_acceptable(values, bounds); }))
      cpu::reject_first_unacceptable(moved_to(values, {}), bounds);
  }
}

}  // namespace slicekit
