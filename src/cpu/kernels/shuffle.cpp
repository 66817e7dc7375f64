// Runs the byte shuffles that plan/shuffle.hpp describes.
#include "cpu/kernels/kernel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/shuffle.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "cpu/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace slicekit::cpu::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR

ShuffleUnit unit() { return {}; }
TileFunction choose_shuffler(int /*loads*/) { return nullptr; }

#else
namespace {

constexpr int kUnitBytes = SLICEKIT_AVX512_VBMI ? 64 : 16;
using Unit = hn::FixedTag<std::uint8_t, kUnitBytes>;
using Vector = hn::Vec<Unit>;

/// Adds to `merged` the bytes of `loaded` that `control` picks. Their places in it are still zero.
HWY_INLINE Vector merge(Vector merged, Vector loaded, Vector control) {
#if SLICEKIT_AVX512_VBMI
  const __mmask64 used = _mm512_testn_epi8_mask(control.raw, _mm512_set1_epi8(Shuffle::kUnused));
  return Vector{_mm512_mask_permutexvar_epi8(merged.raw, used, control.raw, loaded.raw)};
#else
  return hn::Or(merged, hn::TableLookupBytesOr0(loaded, control));
#endif
}

/// A shuffle's tables in registers, for steps of `periods` periods.
template <int kLoads>
class Step {
 public:
  HWY_INLINE Step(const Shuffle& shuffle, [[maybe_unused]] int64_t periods)
      : store_offset_(shuffle.store_offset) {
    for (int i = 0; i < kLoads; ++i) {
      load_offset_[i] = shuffle.load_offset[i];
      control_[i] = load_bytes(shuffle.control[i], Unit());
    }
#if SLICEKIT_AVX512
    const Vector limit = hn::Set(Unit(), static_cast<std::uint8_t>(periods));
    stored_ = hn::Lt(load_bytes(shuffle.store_period, Unit()), limit);
    for (int i = 0; i < kLoads; ++i) {
      loaded_[i] = hn::Lt(load_bytes(shuffle.load_period[i], Unit()), limit);
    }
#endif
  }

  HWY_INLINE void operator()(byte* dst, const byte* src) const {
    Vector merged = hn::Zero(Unit());
    for (int i = 0; i < kLoads; ++i) merged = merge(merged, load_part(src, i), control_[i]);
#if SLICEKIT_AVX512
    hn::BlendedStore(merged, stored_, Unit(), reinterpret_cast<std::uint8_t*>(dst + store_offset_));
#else
    store_bytes(dst + store_offset_, merged);
#endif
  }

  /// Two steps, which AVX2 permutes in the two halves of one vector.
  HWY_INLINE void twice(byte* dst, const byte* src, Loop steps) const {
#if SLICEKIT_AVX2 && !SLICEKIT_AVX512
    auto merged = hn::Zero(Bytes());
    for (int i = 0; i < kLoads; ++i) {
      const auto loaded = hn::Combine(Bytes(), load_part(src + steps.src, i), load_part(src, i));
      const auto control = hn::Combine(Bytes(), control_[i], control_[i]);
      merged = hn::Or(merged, hn::TableLookupBytesOr0(loaded, control));
    }
    store_bytes(dst + store_offset_, hn::LowerHalf(Unit(), merged));
    store_bytes(dst + steps.dst + store_offset_, hn::UpperHalf(Unit(), merged));
#else
    (*this)(dst, src);
    (*this)(dst + steps.dst, src + steps.src);
#endif
  }

  HWY_INLINE void prefetch(const byte* dst, const byte* src) const {
    __builtin_prefetch(dst + store_offset_);
    for (int i = 0; i < kLoads; ++i) __builtin_prefetch(src + load_offset_[i]);
  }

 private:
  HWY_INLINE Vector load_part(const byte* src, int i) const {
    const auto* from = reinterpret_cast<const std::uint8_t*>(src + load_offset_[i]);
#if SLICEKIT_AVX512
    return hn::MaskedLoad(loaded_[i], Unit(), from);
#else
    return hn::LoadU(Unit(), from);
#endif
  }

  int64_t store_offset_;
  int64_t load_offset_[kLoads];
  Vector control_[kLoads];
#if SLICEKIT_AVX512
  hn::Mask<Unit> stored_;
  hn::Mask<Unit> loaded_[kLoads];
#endif
};

/// Takes `steps` whole steps along a row, and asks for the memory at `ahead` from each.
template <int kLoads>
HWY_INLINE void walk(const Step<kLoads>& step, byte* dst, const byte* src, Loop steps,
                     Offsets ahead) {
  constexpr int kStepsInLine = kCacheLine / kUnitBytes;
  const bool spans_lines = kLoads > 1 && kStepsInLine > 1 && std::abs(steps.src) > kUnitBytes;
  int64_t left = steps.count;
  for (; left >= kStepsInLine; left -= kStepsInLine) {
    step.prefetch(dst + ahead.dst, src + ahead.src);
    if (kStepsInLine == 1) step(dst, src);
    if (spans_lines) __builtin_prefetch(src + ahead.src + kStepsInLine / 2 * steps.src);
    for (int i = 0; i + 1 < kStepsInLine; i += 2)
      step.twice(dst + i * steps.dst, src + i * steps.src, steps);
    dst += kStepsInLine * steps.dst;
    src += kStepsInLine * steps.src;
  }
  for (; left > 0; --left, dst += steps.dst, src += steps.src) step(dst, src);
}

/// Further along a long row, or the same place in a later row. Rows that interleave in the source
/// have fetched each other's memory, so they look to the next tile.
HWY_INLINE Offsets prefetch_offsets(const Tile& tile, int64_t row, Loop steps) {
  constexpr int64_t kSteps = kPrefetchBytes / kUnitBytes / 2;
  if (steps.count > 4 * kSteps) return {kSteps * steps.dst, kSteps * steps.src};
  if (!tile.has_listed_rows() && std::abs(tile.rows.src) < std::abs(tile.cols.src))
    return {steps.count * steps.dst, steps.count * steps.src};
  const Ahead ahead = tile.ahead_of(row, std::min(steps.count * kUnitBytes, kPrefetchBytes));
  return {ahead.dst - tile.dst_row(row), ahead.src - tile.src_row(row)};
}

#if SLICEKIT_AVX512
template <int kLoads>
HWY_INLINE void walk_cached(const Step<kLoads>& whole, const Step<kLoads>& partial,
                            const Tile& tile, Loop steps, int64_t rest) {
  for (int64_t row = 0; row < tile.rows.count; ++row) {
    byte* dst = tile.dst_row(row);
    const byte* src = tile.src_row(row);
    for (int64_t left = steps.count; left > 0; --left, dst += steps.dst, src += steps.src)
      whole(dst, src);
    if (rest > 0) partial(dst, src);
  }
}

template <int kLoads>
void shuffle_tile(const Kernel& kernel, const Tile& shared) {
  const Tile tile = shared;
  const int64_t periods = kernel.shuffle.periods;
  const Loop steps{tile.cols.count / periods, periods * tile.cols.dst, periods * tile.cols.src};
  const int64_t rest = tile.cols.count % periods;
  const Step<kLoads> whole(kernel.shuffle, periods);
  const Step<kLoads> partial(kernel.shuffle, rest);
  if (kernel.residence == Residence::NearCache)
    return walk_cached(whole, partial, tile, steps, rest);
  for (int64_t row = 0; row < tile.rows.count; ++row) {
    byte* dst = tile.dst_row(row);
    const byte* src = tile.src_row(row);
    walk(whole, dst, src, steps, prefetch_offsets(tile, row, steps));
    if (rest > 0) partial(dst + steps.count * steps.dst, src + steps.count * steps.src);
  }
}

#else

/// Moves the periods from `first` on in every row, word by word.
HWY_INLINE void finish_rows(const Kernel& kernel, const Tile& tile, int64_t first) {
  if (first == tile.cols.count) return;
  const TileFunction move_words = word_mover(kernel.word);
  const Tile rest = tile.some_cols(first, tile.cols.count - first);
  for (int i = 0; i < kernel.pattern.count; ++i) {
    Tile words = rest;
    words.dst += kernel.pattern.dst[i];
    words.src += kernel.pattern.src[i];
    move_words(kernel, words);
  }
}

/// Whole vectors are loaded and stored, so the last step stays `reach` periods from the row's end.
template <int kLoads>
void shuffle_tile(const Kernel& kernel, const Tile& shared) {
  constexpr int64_t kFewSteps = 16;
  const Tile tile = shared;
  const int64_t periods = kernel.shuffle.periods;
  const int64_t last = tile.cols.count - kernel.shuffle.reach;
  // Listed rows may overlap, so each of those is finished before the next is begun.
  const bool are_apart = tile.dst_rows == nullptr;
  if (last < 0) {
    const int64_t at_once = are_apart ? tile.rows.count : 1;
    for (int64_t row = 0; row < tile.rows.count; row += at_once)
      finish_rows(kernel, tile.some_rows(row, at_once), 0);
    return;
  }
  const int64_t covered = last + periods;
  const Loop steps{ceil_div(last, periods), periods * tile.cols.dst, periods * tile.cols.src};
  const Step<kLoads> step(kernel.shuffle, periods);
  const bool is_cached = kernel.residence == Residence::NearCache && steps.count < kFewSteps;
  for (int64_t row = 0; row < tile.rows.count; ++row) {
    byte* dst = tile.dst_row(row);
    const byte* src = tile.src_row(row);
    if (is_cached) {
      for (int64_t i = 0; i < steps.count; ++i) step(dst + i * steps.dst, src + i * steps.src);
    } else {
      walk(step, dst, src, steps, prefetch_offsets(tile, row, steps));
    }
    step(dst + last * tile.cols.dst, src + last * tile.cols.src);
    if (!are_apart) finish_rows(kernel, tile.some_rows(row, 1), covered);
  }
  if (are_apart) finish_rows(kernel, tile, covered);
}

#endif

}  // namespace

ShuffleUnit unit() { return {kUnitBytes, SLICEKIT_AVX512}; }

TileFunction choose_shuffler(int loads) {
  static constexpr TileFunction kByLoads[Shuffle::kMaxLoads] = {
      shuffle_tile<1>, shuffle_tile<2>, shuffle_tile<3>, shuffle_tile<4>,
      shuffle_tile<5>, shuffle_tile<6>, shuffle_tile<7>, shuffle_tile<8>};
  return kByLoads[loads - 1];
}

#endif

}  // namespace slicekit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace slicekit::cpu {

HWY_EXPORT(unit);
HWY_EXPORT(choose_shuffler);

ShuffleUnit shuffle_unit() { return HWY_DYNAMIC_DISPATCH(unit)(); }
TileFunction shuffler(int loads) { return HWY_DYNAMIC_DISPATCH(choose_shuffler)(loads); }

}  // namespace slicekit::cpu
#endif
