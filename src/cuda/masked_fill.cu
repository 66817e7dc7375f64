// One value through a mask, where the mask and its words are both contiguous.
#include "cuda/actions.hpp"
#include "cuda/methods.hpp"

namespace slicekit::cuda {
namespace {

/// Neighbouring threads take neighbouring words, so that each sector is written at once.
template <class Word>
struct FillWhere {
  static constexpr int kCount = 16;
  static constexpr int kInBlock = kCount * kThreads;

  SLICEKIT_DEVICE void operator()(int64_t block, int thread) const {
    const int64_t first = block * kInBlock + thread;
    const auto left = static_cast<int>(std::min<int64_t>(count - first, +kInBlock));
    std::uint8_t flags[kCount];
    for (int i = 0; i < kCount; ++i)
      flags[i] = i * kThreads < left ? read<std::uint8_t>(mask + first + i * kThreads) : 0;
    for (int i = 0; i < kCount; ++i) {
      if (flags[i] != 0) write(dst + first + i * kThreads, value);
    }
  }

  Word* dst;
  const byte* mask;
  int64_t count;
  Word value;
};

}  // namespace

bool try_masked_fill(const Work& work) {
  if (!work.operation.is_move() || !work.is_constant() || work.flag_entries.size() != 1)
    return false;
  const Loop entries = work.flag_entries[0];
  Work wide = work;
  wide.widen();
  // Only the table is left if each entry has become one word.
  if (wide.axes.size() > 1 || entries.src != 1 || entries.dst != wide.word) return false;
  visit_word(wide.word, [&]<class Word>(Word /*type*/) {
    launch(ceil_div(entries.count, FillWhere<Word>::kInBlock),
           FillWhere<Word>{reinterpret_cast<Word*>(work.dst), work.flags, entries.count,
                           from_bits<Word>(work.source.bits)});
  });
  return true;
}

}  // namespace slicekit::cuda
