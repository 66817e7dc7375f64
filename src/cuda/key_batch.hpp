#pragma once

#include "cuda/keys.hpp"
#include "cuda/resolver.hpp"

namespace slicekit::cuda {

using KeyBatch = std::array<std::uint64_t, kWritesInThread>;

/// Stands for what lies past the last write. No key has the highest bit.
inline constexpr std::uint64_t kNoKey = ~std::uint64_t{0};

/// The keys of one thread's writes, which are `kThreads` apart.
SLICEKIT_DEVICE KeyBatch keys_of(const Keys& keys, int64_t block, int thread) {
  const Batch<kWritesInThread> batch(keys.addressing, keys.space, block * kWritesInBlock + thread);
  KeyBatch found;
  for (int i = 0; i < kWritesInThread; ++i) {
    const int64_t target =
        batch.is_inside[i] ? batch.dst[i] - keys.first_target : keys.format.targets;
    found[i] = batch.is_present[i] ? keys.format.key(target, batch.first + i * kThreads) : kNoKey;
  }
  return found;
}

}  // namespace slicekit::cuda
