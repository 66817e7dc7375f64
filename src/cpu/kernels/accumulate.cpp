// Gathers, scales and reduces rows in one pass. A row is taken a block of columns at a time, so
// that the block's totals fit in registers.
#include <algorithm>

#include "core/reductions.hpp"
#include "cpu/kernels/listed_rows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/accumulate.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "cpu/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace slicekit::cpu::HWY_NAMESPACE {

#if SLICEKIT_AVX2
namespace {

constexpr int kMostVectors = 8;

/// Some columns of runs `begin` to `end`.
struct Block {
  byte* dst;
  const byte* src;
  const byte* scales;
  int64_t width;
  int64_t begin;
  int64_t end;
  int64_t ahead;  ///< How many rows later the one is that is prefetched.
};

template <Reduce kReduce, class V>
HWY_INLINE V combine_vectors(V total, V value) {
  if constexpr (kReduce == Reduce::Add) {
    return total + value;
  } else {
    const auto stays = kReduce == Reduce::Min ? total <= value : value <= total;
    return hn::IfThenElse(hn::AndNot(stays, total == total), value,
                          total);  // NOLINT(misc-redundant-expression)
  }
}

/// As an integer sum, because a position that is only prefetched has not been checked.
template <int64_t kMostBytes>
HWY_INLINE void prefetch_bytes(const byte* base, std::uint64_t offset, int64_t bytes) {
  const auto* first = reinterpret_cast<const char*>(reinterpret_cast<std::uintptr_t>(base) +
                                                    offset);  // NOLINT(*-int-to-ptr)
  for (int64_t i = 0; i < kMostBytes; i += kCacheLine) __builtin_prefetch(first + i);
  if (kMostBytes > 8) __builtin_prefetch(first + bytes - 1);
}

/// The last vectors are counted back from the block's end. Where they overlap the others, both work
/// out the same totals, so no width needs a mask.
template <class Total, class Source, Reduce kReduce, int kLanes, int kVectors>
HWY_NOINLINE bool accumulate_block(const Accumulation& job, const Block& shared) {
  using Product = std::conditional_t<std::is_same_v<Source, double>, double, float>;
  const hn::FixedTag<Total, kLanes> totals;
  const hn::FixedTag<Product, kLanes> products;
  const Block block = shared;
  const Runs runs = job.runs;
  const Positions positions = job.positions;
  const int64_t scale_step = job.scales.row_step;
  const int64_t overlap = kLanes * kVectors - block.width;
  const auto column = [=](int k) {
    return k * kLanes - (k < kVectors - std::min(2, kVectors / 2) ? 0 : overlap);
  };
  const int64_t first = block.begin == 0 ? 0 : runs.ends[block.begin - 1] - runs.first_entry;
  const byte* entry = positions.values + 8 * first;
  const byte* scales = block.scales + first * scale_step;
  for (int64_t run = block.begin; run < block.end; ++run) {
    byte* dst = block.dst + runs.targets[run];
    prefetch_bytes<sizeof(Total) * kLanes * kVectors>(
        block.dst, runs.targets[std::min(run + block.ahead, runs.listed - 1)],
        sizeof(Total) * block.width);
    hn::Vec<decltype(totals)> sums[kVectors];
#pragma GCC unroll 8
    for (int k = 0; k < kVectors; ++k)
      sums[k] = runs.start ? hn::Set(totals, load<Total>(runs.start))
                           : load_bytes(dst + sizeof(Total) * column(k), totals);
    const int64_t end = runs.ends[run] - runs.first_entry;
    const int64_t lead = 8 * std::min(block.ahead, positions.listed - end);
    for (const byte* stop = positions.values + 8 * end; entry < stop;
         entry += 8, scales += scale_step) {
      prefetch_bytes<sizeof(Source) * kLanes * kVectors>(
          block.src, load<std::uint64_t>(entry + lead) * positions.stride,
          sizeof(Source) * block.width);
      auto position = load<std::uint64_t>(entry);
      // Another thread may change the array, so the compiler must not load the value again.
      asm("" : "+r"(position));
      if (position > positions.last) [[unlikely]]
        return false;
      const byte* src = block.src + static_cast<int64_t>(position * positions.stride);
      const auto scale = hn::Set(products, load<Product>(scales));
#pragma GCC unroll 8
      for (int k = 0; k < kVectors; ++k) {
        const auto product = load_wide<Source>(src + sizeof(Source) * column(k), products) * scale;
        if constexpr (std::is_same_v<Total, Product>) {
          sums[k] = combine_vectors<kReduce>(sums[k], product);
        } else {
          sums[k] = sums[k] + hn::PromoteTo(totals, product);
        }
      }
    }
#pragma GCC unroll 8
    for (int k = 0; k < kVectors; ++k) store_bytes(dst + sizeof(Total) * column(k), sums[k]);
  }
  return true;
}

using BlockKernel = bool (*)(const Accumulation&, const Block&);

template <class Total, class Source, Reduce kReduce, int kLanes = kVectorBytes / sizeof(Total)>
BlockKernel block_kernel(int64_t width) {
  if constexpr (kLanes == 1) {
    return accumulate_block<Total, Source, kReduce, 1, 1>;
  } else {
    if (width < kLanes) return block_kernel<Total, Source, kReduce, kLanes / 2>(width);
    if constexpr (kLanes * sizeof(Total) == kVectorBytes) {
      if (width > 6 * kLanes) return accumulate_block<Total, Source, kReduce, kLanes, 8>;
      if (width > 4 * kLanes) return accumulate_block<Total, Source, kReduce, kLanes, 6>;
      if (width > 2 * kLanes) return accumulate_block<Total, Source, kReduce, kLanes, 4>;
    }
    return accumulate_block<Total, Source, kReduce, kLanes, 2>;
  }
}

/// The blocks of a row are taken soon after one another, a band of runs at a time.
template <class Total, class Source, Reduce kReduce>
bool accumulate(const Accumulation& job) {
  constexpr int64_t kWidest = kMostVectors * kVectorBytes / sizeof(Total);
  const Runs& runs = job.runs;
  const int64_t elements = job.groups.count * job.width;
  const int64_t row_bytes = elements * int64_t{sizeof(Source)};
  const int64_t ahead = std::clamp<int64_t>(5 * KiB / row_bytes, 4, 32);
  const bool is_one_block = job.groups.count == 1 && job.width <= kWidest;
  for (int64_t begin = 0, end = 0; begin < runs.count; begin = end) {
    const int64_t limit = runs.ends[begin] + std::max<int64_t>(16, ahead) - 1;
    for (end = is_one_block ? runs.count : begin + 1; end < runs.count && runs.ends[end] <= limit;)
      ++end;
    for (int64_t group = 0; group < job.groups.count; ++group) {
      for (int64_t column = 0; column < job.width; column += kWidest) {
        const int64_t width = std::min(kWidest, job.width - column);
        const Block block{job.dst + group * job.groups.dst + column * sizeof(Total),
                          job.src + group * job.groups.src + column * sizeof(Source),
                          job.scales.data + group * job.scales.group_step,
                          width,
                          begin,
                          end,
                          ahead};
        if (!block_kernel<Total, Source, kReduce>(width)(job, block)) return false;
      }
    }
  }
  return true;
}

template <class Source>
AccumulateKernel accumulate_from(DType dst, Reduce reduce) {
  using Working = std::conditional_t<std::is_same_v<Source, double>, double, float>;
  if (dst == DType::Float64 && reduce == Reduce::Add)
    return accumulate<double, Source, Reduce::Add>;
  if (dst != DType::of<Working>()) return nullptr;
  if (reduce == Reduce::Add) return accumulate<Working, Source, Reduce::Add>;
  if (reduce == Reduce::Min) return accumulate<Working, Source, Reduce::Min>;
  return reduce == Reduce::Max ? accumulate<Working, Source, Reduce::Max> : nullptr;
}

}  // namespace

AccumulateKernel choose_accumulate(DType dst, DType src, Reduce reduce) {
  if (src == DType::Float32) return accumulate_from<float>(dst, reduce);
  if (src == DType::Float64) return accumulate_from<double>(dst, reduce);
  if (src == DType::Float16) return accumulate_from<Half>(dst, reduce);
  return src == DType::BFloat16 ? accumulate_from<BrainFloat>(dst, reduce) : nullptr;
}
#else
AccumulateKernel choose_accumulate(DType /*dst*/, DType /*src*/, Reduce /*reduce*/) {
  return nullptr;
}
#endif

}  // namespace slicekit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace slicekit::cpu {

HWY_EXPORT(choose_accumulate);

AccumulateKernel accumulate_kernel(DType dst, DType src, Reduce reduce) {
  return HWY_DYNAMIC_DISPATCH(choose_accumulate)(dst, src, reduce);
}

}  // namespace slicekit::cpu
#endif
