#include "tensor/devices.hpp"

#include <algorithm>

#include "core/layout.hpp"
#include "core/text.hpp"
#include "cpu/flat.hpp"
#include "cpu/indices.hpp"
#include "cpu/masks.hpp"
#include "cpu/overlay.hpp"
#include "cpu/table.hpp"
#include "tensor/views.hpp"

namespace slicekit {
namespace {

/// A C-contiguous copy on `device` of an array that has elements.
Array transferred(const Array& array, Device device) {
  const Device from = worker_of(array);
  if (from.is_cuda() && device.is_cuda()) return transferred(transferred(array, {}), device);
  Array result = allocate_on(device, array.shape(), array.dtype());
  if (!from.is_cuda() && !device.is_cuda()) {
    cpu::run(plan_copy(result, array));
    return result;
  }
  const Array packed =
      is_contiguous(array) ? array : allocate_on(from, array.shape(), array.dtype());
  if (!is_contiguous(array)) run_on(from, plan_copy(packed, array));
  if (device.is_cuda()) {
    cuda::use(device)->upload(result.bytes(), packed.bytes(), packed.size_in_bytes());
  } else {
    cuda::use(from)->download(result.bytes(), packed.bytes(), packed.size_in_bytes());
  }
  return result;
}

}  // namespace

Array allocate_on(Device device, const Shape& shape, DType dtype, Contents contents) {
  if (device.kind == Device::Cpu) return allocate_array(shape, dtype, contents);
  const Strides strides = Array::contiguous_strides(shape, dtype);
  const std::shared_ptr<void> block =
      cuda::use(device)->allocate(checked_size(shape, dtype) * dtype.size(), device.kind);
  return {block.get(), dtype, shape, strides, Access::ReadWrite, block, device};
}

Array moved_to(const Array& array, Device device) {
  if (array.device() == device || array.is_placeholder()) return array;
  if (array.size_in_bytes() == 0) return allocate_on(device, array.shape(), array.dtype());
  return broadcast_view(transferred(without_repeats(array), device), array.shape());
}

void require_on(Device device, const Array& array, const char* role) {
  if (worker_of(array) == device) return;
  fail<ValueError>(role, " is on ", array.device().name(), ", but the other operands are on ",
                   device.name(), "; move one of them");
}

Array operand_on(Device device, const Array& array, const char* role) {
  if (device.is_cuda() && !array.device().is_cuda() && without_repeats(array).size() <= 1)
    return moved_to(array, device);
  require_on(device, array, role);
  return array;
}

bool run_on(Device device, const TablePlan& plan, const TableOptions& options) {
  if (!device.is_cuda()) return cpu::run(plan, options);
  cuda::use(device)->run(plan, options);
  return false;
}

void run_on(Device device, const FlatPlan& plan, byte* out, const byte* a, const byte* b) {
  if (device.is_cuda()) return cuda::use(device)->run(plan, out, a, b);
  cpu::run(plan, out, a, b);
}

void overlay(const Nest& nest, const Array& out, const Array* background) {
  if (!out.device().is_cuda())
    return cpu::overlay(nest, out, background ? background->bytes() : nullptr);
  paint(out, background);
  run_on(out.device(), nest);
}

void paint(const Array& out, const Array* background) {
  if (!out.device().is_cuda()) return cpu::paint(out, background ? background->bytes() : nullptr);
  const Array source =
      background ? *background : moved_to(broadcast_zeros({}, out.dtype()), out.device());
  run_on(out.device(), plan_copy(out, source));
}

MaskTotals count_mask(const Array& mask) {
  return mask.device().is_cuda() ? MaskTotals{cuda::use(mask.device())->count_true(mask)}
                                 : cpu::count_mask(mask);
}

Array list_positions(const Array& mask, const MaskTotals& totals, int axis) {
  if (!mask.device().is_cuda()) return cpu::list_positions(mask, totals, axis);
  Array positions = allocate_on(mask.device(), {totals.back()}, DType::Int64);
  if (positions.size() > 0) cuda::use(mask.device())->list_positions(mask, axis, positions);
  return positions;
}

void check_indices(const Selection& selection) {
  // As in NumPy, values that broadcast to nothing are never looked at.
  if (std::ranges::count(selection.table_shape(), 0) > 0) return;
  for (const Lookup& lookup : selection.lookups) {
    const Array& array = *lookup.array;
    const Bounds& bounds = lookup.bounds;
    if (lookup.is_mask() || bounds.length == kUnknown || array.is_placeholder()) continue;
    if (bounds.mode != Mode::Raise && !bounds.admits_nothing()) continue;
    if (!array.device().is_cuda()) {
      cpu::check_values(array, bounds);
    } else if (!cuda::use(array.device())->are_acceptable(without_repeats(array), bounds)) {
      cpu::check_values(moved_to(array, {}), bounds);  // To name the first bad value.
    }
  }
}

}  // namespace slicekit
