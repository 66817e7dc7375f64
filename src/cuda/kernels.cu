#include "cuda/kernels.hpp"

#include <cstring>

#include "cuda/flat.hpp"
#include "cuda/lookups.hpp"
#include "cuda/strided.hpp"

namespace slicekit::cuda {
namespace {

/// A few bytes travel as a kernel's parameter, which neither waits nor spoils a graph's capture.
struct WriteBytes {
  static constexpr int64_t kMost = KiB;

  SLICEKIT_KERNEL_CODE void operator()(int64_t item) const { dst[item] = bytes[item]; }

  byte* dst;
  byte bytes[kMost];
};

struct IsRejected {
  SLICEKIT_KERNEL_CODE int64_t operator()(int64_t entry) const {
    const int64_t value = values.at_entry(entry);
    return value < values.bounds.lowest_value() || value > values.bounds.last_start();
  }

  IndexValues values;
};

template <class Test>
int64_t count_and_wait(int64_t count, const Test& test) {
  const Buffer<int64_t> total(1);
  count_items(count, test, total.data());
  int64_t found = 0;
  copy_and_wait(&found, total.data(), sizeof(found));
  return found;
}

}  // namespace

void upload(byte* dst, const byte* src, int64_t bytes) {
  if (bytes > WriteBytes::kMost) return copy_and_wait(dst, src, bytes);
  WriteBytes kernel{dst, {}};
  std::memcpy(kernel.bytes, src, bytes);
  for_each_item(bytes, kernel);
}

void download(byte* dst, const byte* src, int64_t bytes) { copy_and_wait(dst, src, bytes); }

void run(const Nest& nest) { run_nest(nest); }
bool run(const TablePlan& plan, const TableOptions& options) {
  run_table(plan, options);
  return false;
}
void run(const FlatPlan& plan, byte* out, const byte* a, const byte* b) {
  run_flat(plan, out, a, b);
}

void paint(const Array& out, const byte* background) {
  if (background == nullptr) return clear(out.bytes(), out.size_in_bytes());
  Nest nest(out.bytes(), background, {DType::UInt8, DType::UInt8});
  simplify(nest, {{out.size_in_bytes(), 1, 1}});
  run_nest(nest);
}

void overlay(const Nest& nest, const Array& out, const byte* background) {
  paint(out, background);
  run_nest(nest);
}

MaskTotals count_mask(const Array& mask) {
  if (mask.size() == 0) return {0};
  return {count_and_wait(mask.size(), MaskValues{mask.bytes(), Digits(loops_over(mask))})};
}

bool are_acceptable(const Array& values, const Bounds& bounds) {
  return count_and_wait(values.size(), IsRejected{{values.bytes(), values.dtype(), bounds,
                                                   Digits(loops_over(values))}}) == 0;
}

void list_positions(const Array& mask, const MaskTotals& /*totals*/, int axis, int64_t* positions) {
  const Digits digits(position_loops(mask, axis));
  select_items(mask.size(), MaskValues{mask.bytes(), digits}, MaskOffsets{digits}, positions);
}

Description describe(const Nest& /*nest*/) { return {"strided copy"}; }
Description describe(const TablePlan& /*plan*/) { return {"gather"}; }

}  // namespace slicekit::cuda
