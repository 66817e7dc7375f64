#pragma once

#include "cuda/tiles.hpp"

namespace slicekit::cuda {

/// For rows of a few words, which have little to share: a thread resolves its own.
template <class Action, int kCount = 4>
struct Direct {
  SLICEKIT_DEVICE void operator()(int64_t block, int thread) const {
    const Batch<kCount> found(words.lookups, words.space, block * kCount * kThreads + thread);
    typename Action::Value values[kCount];
    for (int i = 0; i < kCount; ++i) {
      if (found.is_inside[i])
        values[i] = action.load(words.dst + found.dst[i], words.src + found.src[i]);
    }
    for (int i = 0; i < kCount; ++i) {
      if (found.is_inside[i]) action.store(words.dst + found.dst[i], values[i]);
    }
    if constexpr (Action::kFills) {
      for (int i = 0; i < kCount && words.fill.size > 0; ++i) {
        if (found.is_present[i] && !found.is_inside[i])
          write_fill<typename Action::Unit>(words.fill, words.dst + found.dst[i]);
      }
    }
  }

  Action action;
  Words words;
};

/// The words for `Direct`, if the work's rows are a few words or it is too small for tiles to pay.
inline std::optional<Words> direct_words(const Work& work, const Partition& partition) {
  const bool suits = work.count() <= kFewWords || partition.column_count() <= 4;
  return suits ? Words::of(work) : std::nullopt;
}

template <class Action>
void run_words(const Work& work, const Partition& partition, const Action& action) {
  const std::optional<Words> words = direct_words(work, partition);
  if (!words) return run_tiles(work, partition, action);
  launch(ceil_div(work.count(), 4 * kThreads), Direct<Action>{action, *words});
}

}  // namespace slicekit::cuda
