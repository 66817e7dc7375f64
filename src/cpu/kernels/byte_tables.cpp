// Looks bytes up in a table of at most 256, a vector at a time.
#include <algorithm>

#include "cpu/kernels/direct.hpp"
#include "cpu/kernels/kernel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/byte_tables.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "cpu/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace slicekit::cpu::HWY_NAMESPACE {

#if SLICEKIT_AVX2
namespace {

using Vector = hn::Vec<Bytes>;
using Table = std::array<std::uint8_t, 256>;

#if SLICEKIT_AVX512_VBMI
class VectorTable {
 public:
  HWY_INLINE explicit VectorTable(const Table& table) {
    for (int i = 0; i < 4; ++i) quarters_[i] = load_bytes(&table[64 * i]).raw;
  }

  HWY_INLINE Vector operator()(Vector values) const {
    const __m512i low = _mm512_permutex2var_epi8(quarters_[0], values.raw, quarters_[1]);
    const __m512i high = _mm512_permutex2var_epi8(quarters_[2], values.raw, quarters_[3]);
    return {_mm512_mask_blend_epi8(_mm512_movepi8_mask(values.raw), low, high)};
  }

 private:
  __m512i quarters_[4];
};
#else
/// A shuffle looks up 16 bytes, and gives zero for a negative index. Each half of the table is kept
/// as eight such rows, each as its difference from the row before. An index that falls by 16 for
/// each row then collects the differences up to its own, and no more.
class VectorTable {
 public:
  HWY_INLINE explicit VectorTable(const Table& table) {
    for (int i = 0; i < 16; ++i) {
      rows_[i] = hn::LoadDup128(Bytes(), &table[16 * i]);
      if (i % 8 != 0) rows_[i] = rows_[i] ^ hn::LoadDup128(Bytes(), &table[16 * (i - 1)]);
    }
  }

  HWY_INLINE Vector operator()(Vector values) const {
    Vector index = values & hn::Set(Bytes(), 0x7f);
    Vector low = hn::Zero(Bytes());
    Vector high = low;
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i, index = index - hn::Set(Bytes(), 16)) {
      low = low ^ hn::TableLookupBytesOr0(rows_[i], index);
      high = high ^ hn::TableLookupBytesOr0(rows_[8 + i], index);
    }
    return hn::IfThenElse(hn::TestBit(values, hn::Set(Bytes(), 0x80)), high, low);
  }

 private:
  Vector rows_[16];
};
#endif

int64_t read_byte_table(const DirectRun& shared) {
  const DirectRun run = shared;
  const byte* values = run.arrays[0].values;
  const auto last = static_cast<std::uint8_t>(std::min<int64_t>(run.arrays[0].last_start, 255));
  int64_t done = 0;
  if (run.count >= 4 * kVectorBytes) {
    Table table{};
    std::memcpy(table.data(), run.indexed, last + 1);
    const VectorTable look_up(table);
    const Vector highest = hn::Set(Bytes(), last);
    for (; done + kVectorBytes <= run.count; done += kVectorBytes) {
      __builtin_prefetch(values + done + kPrefetchBytes);
      __builtin_prefetch(run.dense + done + kPrefetchBytes);
      const Vector some = load_bytes(values + done);
      if (last < 255 && !hn::AllTrue(Bytes(), hn::Min(some, highest) == some)) break;
      store_bytes(run.dense + done, look_up(some));
    }
  }
  for (; done < run.count; ++done) {
    auto value = load<std::uint8_t>(values + done);
    // Another thread may change the array, so the compiler must not load the value again.
    asm("" : "+r"(value));
    if (value > last) break;
    run.dense[done] = run.indexed[value];
  }
  return done;
}

}  // namespace

DirectKernel choose_byte_table_reader() { return read_byte_table; }
#else
DirectKernel choose_byte_table_reader() { return nullptr; }
#endif

}  // namespace slicekit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace slicekit::cpu {

HWY_EXPORT(choose_byte_table_reader);

DirectKernel byte_table_reader() { return HWY_DYNAMIC_DISPATCH(choose_byte_table_reader)(); }

}  // namespace slicekit::cpu
#endif
