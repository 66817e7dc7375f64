#pragma once

#include "core/elements.hpp"
#include "cpu/kernels/kernel.hpp"

namespace slicekit::cpu {

template <class To, class From>
[[gnu::noinline]] void cast_elements(byte* __restrict dst, const byte* __restrict src,
                                     int64_t src_stride, int64_t count) {
  // The constant stride lets the compiler vectorise; for the rarer types that is not worth its
  // size.
  if (std::is_arithmetic_v<To> && std::is_arithmetic_v<From> && src_stride == sizeof(From)) {
    for (int64_t i = 0; i < count; ++i) {
      store(dst + i * sizeof(To), convert<To>(load<From>(src + i * sizeof(From))));
    }
    return;
  }
  for (int64_t i = 0; i < count; ++i) {
    store(dst + i * sizeof(To), convert<To>(load<From>(src + i * src_stride)));
  }
}

/// Null for a pair that is not compiled for each instruction set.
CastFunction vector_cast(DType to, DType from);

}  // namespace slicekit::cpu
