// Sums of products. The lanes are the compiler's own vectors, of a fixed width, so that the order
// of the additions does not depend on the instruction set.
#include <algorithm>

#include "core/reductions.hpp"
#include "cpu/kernels/listed_rows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/dots.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace slicekit::cpu::HWY_NAMESPACE {
namespace {

/// The sum of the products in the whole vectors of `bytes`.
template <class T>
HWY_INLINE T dot_of_vectors(const byte* a, const byte* b, int64_t bytes) {
  // NOLINTNEXTLINE(modernize-use-using): an alias would lose the attribute.
  typedef T Vector __attribute__((vector_size(16)));
  const auto product = [=](int64_t i)
                           HWY_ATTR { return load<Vector>(a + i) * load<Vector>(b + i); };
  Vector sums[4] = {};
  int64_t i = 0;
  for (; i + 64 <= bytes; i += 64) {
    for (int k = 0; k < 4; ++k) sums[k] += product(i + 16 * k);
  }
  for (; i + 16 <= bytes; i += 16) sums[0] += product(i);
  const Vector sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  if constexpr (sizeof(T) == 4) {
    return (sum[0] + sum[2]) + (sum[1] + sum[3]);
  } else {
    return sum[0] + sum[1];
  }
}

template <class T>
void dots(byte* sums, const byte* a, const byte* b, const RowPairs& shared) {
  const RowPairs rows = shared;
  const int64_t bytes = rows.width * int64_t{sizeof(T)};
  const int64_t ahead = std::clamp<int64_t>(4 * KiB / (rows.groups.count * bytes), 1, 32);
  const int64_t prefetched = std::min(bytes, 4 * KiB);
  for (int64_t row = 0; row < rows.count; ++row) {
    const int64_t later = std::min(row + ahead, rows.listed - 1);
    const byte* p = a + rows.first_rows[row];
    const byte* q = b + rows.second_rows[row];
    const Offsets lead{rows.first_rows[later] - rows.first_rows[row],
                       rows.second_rows[later] - rows.second_rows[row]};
    for (int64_t group = 0; group < rows.groups.count;
         ++group, p += rows.groups.dst, q += rows.groups.src) {
      for (int64_t i = 0; i < prefetched; i += kCacheLine) {
        __builtin_prefetch(p + lead.dst + i);
        __builtin_prefetch(q + lead.src + i);
      }
      T sum{};
      if constexpr (!kIsComplex<T>) sum = dot_of_vectors<T>(p, q, bytes);
      for (int64_t i = kIsComplex<T> ? 0 : bytes / 16 * 16; i < bytes; i += sizeof(T))
        sum = sum + combine<Reduce::Mul>(load<T>(p + i), load<T>(q + i));
      store(std::exchange(sums, sums + sizeof(T)), sum);
    }
  }
}

}  // namespace

DotKernel choose_dot(DType dtype) {
  if (dtype == DType::Float32) return dots<float>;
  if (dtype == DType::Float64) return dots<double>;
  return dtype == DType::Complex64 ? dots<Complex<float>> : dots<Complex<double>>;
}

}  // namespace slicekit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace slicekit::cpu {

HWY_EXPORT(choose_dot);

DotKernel dot_kernel(DType dtype) { return HWY_DYNAMIC_DISPATCH(choose_dot)(dtype); }

}  // namespace slicekit::cpu
#endif
