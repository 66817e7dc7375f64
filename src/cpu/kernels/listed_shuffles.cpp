#include "cpu/kernels/listed_shuffles.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/listed_shuffles.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "cpu/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace slicekit::cpu::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR
StepRunner choose_step_runner() { return nullptr; }
#else
namespace {

void run_steps(std::span<const ShuffleStep> steps, byte* dst, const byte* src, const byte* next) {
  const hn::FixedTag<std::uint8_t, ShuffleStep::kStored> d;
#pragma GCC unroll 2
  for (const ShuffleStep& step : steps) {
    __builtin_prefetch(next + step.src);
    const auto low = load_bytes(src + step.src, d);
    const auto high = load_bytes(src + step.src + ShuffleStep::kStored, d);
    store_bytes(dst + step.dst, hn::TableLookupBytesOr0(low, load_bytes(step.control[0], d)) |
                                    hn::TableLookupBytesOr0(high, load_bytes(step.control[1], d)));
  }
}

}  // namespace

StepRunner choose_step_runner() { return run_steps; }
#endif

}  // namespace slicekit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace slicekit::cpu {

HWY_EXPORT(choose_step_runner);

StepRunner step_runner() { return HWY_DYNAMIC_DISPATCH(choose_step_runner)(); }

}  // namespace slicekit::cpu
#endif
