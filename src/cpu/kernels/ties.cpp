#include "cpu/kernels/ties.hpp"

#include "core/arithmetic.hpp"

namespace slicekit::cpu {
namespace {

template <class T>
void find(const byte* rivals, const byte* extremes, int64_t count, byte* __restrict ties) {
  for (int64_t i = 0; i < count; ++i) {
    const auto rival = convert<Working<T>>(load<T>(rivals + i * sizeof(T)));
    const auto extreme = convert<Working<T>>(load<T>(extremes + i * sizeof(T)));
    ties[i] = static_cast<byte>((rival == extreme) | is_nan(rival));
  }
}

template <class Bits>
void keep(byte* __restrict values, const byte* __restrict ties, int64_t count) {
  for (int64_t i = 0; i < count; ++i, values += sizeof(Bits))
    store<Bits>(values, load<Bits>(values) & -static_cast<Bits>(ties[i]));
}

}  // namespace

void find_ties(DType dtype, const byte* rivals, const byte* extremes, int64_t count, byte* ties) {
  visit_number(dtype, [&]<class T>(T /*type*/) { find<T>(rivals, extremes, count, ties); });
}

void keep_ties(int64_t size, byte* values, const byte* ties, int64_t count) {
  if (size == 4) return keep<std::uint32_t>(values, ties, count);
  if (size == 8) return keep<std::uint64_t>(values, ties, count);
  keep<__uint128_t>(values, ties, count);
}

}  // namespace slicekit::cpu
