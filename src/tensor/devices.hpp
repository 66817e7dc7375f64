#pragma once

#include "core/memory.hpp"
#include "cpu/sweep.hpp"
#include "cuda/backend.hpp"

// The only place that chooses between the CPU and a GPU.
namespace slicekit {

/// Where work on `array` is done, and where its results go.
inline Device worker_of(const Array& array) {
  return array.device().is_cuda() ? array.device() : Device{};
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

inline void run_on(Device device, const Nest& nest) {
  if (device.is_cuda()) return cuda::use(device)->run(nest);
  cpu::run(nest);
}

/// Skips whatever lies outside the array. Returns false if there may have been any such thing.
bool run_on(Device device, const TablePlan& plan, const TableOptions& options);
void run_on(Device device, const FlatPlan& plan, byte* out, const byte* a, const byte* b);

/// Fills the C-contiguous `out`: `nest` writes its part, and the rest comes from the contiguous
/// `background`, or is zero if that is null.
void overlay(const Nest& nest, const Array& out, const Array* background);
void paint(const Array& out, const Array* background);

// On a GPU these three wait for it.
MaskTotals count_mask(const Array& mask);
Array list_positions(const Array& mask, const MaskTotals& totals, int axis);

/// Throws the IndexError for the first value of any index array that its mode does not accept.
void check_indices(const Selection& selection);

}  // namespace slicekit
