#pragma once

#include "core/memory.hpp"
#include "cpu/backend.hpp"
#include "cpu/table/indices.hpp"
#include "cuda/backend.hpp"

// The only place that chooses between the CPU and a GPU.
namespace slicekit {

/// Where work on `array` is done, and where its results go.
inline Device compute_device(const Array& array) {
  return array.device().is_host() ? Device{} : array.device();
}

/// Calls `use` with the device's `Backend`. The CPU's calls stay direct, because small slices would
/// notice virtual ones.
template <class Use>
decltype(auto) on(Device device, const Use& use) {
  if (device.is_cuda()) return use(*cuda::use(device));
  cpu::Cpu cpu;
  return use(cpu);
}

Array allocate_on(Device device, const Shape& shape, DType dtype,
                  Contents contents = Contents::Any);

/// `array` itself if it is there already. Axes that it broadcasts stay broadcast.
Array moved_to(const Array& array, Device device);

/// `array`, for work on `device`. One value goes along from the host; for more, this throws
/// ValueError.
Array operand_on(Device device, const Array& array, const char* role);

/// Throws ValueError unless `array` is where work on `device` can use it.
void require_on(Device device, const Array& array, const char* role);

/// The same for the source of a write, which may also be one element on the host.
void require_value_on(Device device, const Array& array, const char* role);

/// `Backend::run`, for any kind of plan.
template <class... Arguments>
auto run_on(Device device, const Arguments&... arguments) {
  return on(device, [&](auto& backend) { return backend.run(arguments...); });
}

/// `Backend::takes`.
inline bool takes(Device device, const RowPlan& plan) {
  return on(device, [&](auto& backend) { return backend.takes(plan); });
}

/// `Backend::paint`.
inline void paint(const Array& out, const byte* background) {
  on(out.device(), [&](auto& backend) { backend.paint(out, background); });
}

/// `Gpu::mark_last_writes`.
inline void mark_last_writes(Device gpu, const TablePlan& plan) {
  cuda::use(gpu)->mark_last_writes(plan);
}

/// The offsets of segments as contiguous int64, where they are.
Array plain_offsets(const Array& offsets);

// On a GPU these wait for it.

/// As `resolve` asks.
MaskTotals count_entries(const Array& array);
Array list_positions(const Array& mask, const MaskTotals& totals, int axis);

/// `plain_offsets` on the host.
Array host_offsets(const Array& offsets);

/// Throws the IndexError for the first value of any index array that its mode does not accept.
void check_indices(const Selection& selection);

}  // namespace slicekit
