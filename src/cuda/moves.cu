#include "cuda/moves.hpp"

#include "cuda/direct.hpp"
#include "cuda/methods.hpp"

namespace slicekit::cuda {
namespace {

/// A run whose ends are cut must be so long that they are a small part of it.
constexpr int64_t kShortestShiftedRun = 128;

enum class Method : std::uint8_t { Words, Packed, Realigned };

struct Choice {
  Method method;
  Partition partition;
};

bool is_run(const Work& work, const Partition& partition) {
  return partition.is_contiguous(work, &Loop::dst) && partition.is_contiguous(work, &Loop::src);
}

/// What both ends of every row are aligned to in the destination.
int64_t end_alignment(const Work& work, const Partition& partition) {
  const int64_t bytes = partition.column_count() * work.word;
  return std::min(bytes & -bytes, partition.row_alignment(work));
}

/// True if narrower units fit the rows exactly, and the ends of wide ones would cost more.
bool takes_halves(const Work& work, const Partition& partition) {
  return !work.is_constant() && end_alignment(work, partition) == kWidestWord / 2 &&
         partition.column_count() * work.word < 4 * kShortestShiftedRun;
}

bool can_realign(const Work& work, const Partition& partition) {
  return is_run(work, partition) &&
         (end_alignment(work, partition) == kWidestWord || takes_halves(work, partition) ||
          partition.column_count() * work.word >= kShortestShiftedRun);
}

bool can_pack(const Work& work, const Partition& partition) {
  const int64_t bytes = partition.column_count() * work.word;
  return !work.is_constant() && work.flags == nullptr &&
         partition.is_contiguous(work, &Loop::dst) && partition.row_alignment(work) >= 4 &&
         (bytes % 4 == 0 || bytes >= kShortestShiftedRun);
}

/// The work comes in single bytes, and leaves in the words of the method.
Choice choose(Work& work) {
  work.widen(4);
  if (work.word < 4 && work.count() > kFewWords) {
    Partition runs(work, kWidestWord, 1);
    if (can_realign(work, runs)) return {Method::Realigned, std::move(runs)};
  }
  work.widen();
  Partition partition(work, std::max<int64_t>(work.word, 4));
  const bool packs = work.word < 4 && work.count() > kFewWords && can_pack(work, partition);
  return {packs ? Method::Packed : Method::Words, std::move(partition)};
}

}  // namespace

void move(Work& work) {
  const Choice choice = choose(work);
  const Partition& partition = choice.partition;
  switch (choice.method) {
    case Method::Words:
      return visit_word(work.word, [&]<class Word>(Word /*type*/) {
        if (!work.is_constant()) return run_words(work, partition, Move<Word>());
        run_words(work, partition, WriteConstant<Word>{{}, work.source.bits});
      });
    case Method::Packed:
      if (work.word == 2) return run_tiles(work, partition, Pack<std::uint16_t>());
      return run_tiles(work, partition, Pack<std::uint8_t>());
    case Method::Realigned:
      if (takes_halves(work, partition))
        return run_tiles(work, partition, Realign<std::uint64_t, Move<std::uint8_t>>());
      return run_tiles(work, partition, Realign<>{{}, MoveAny<std::uint8_t>(work)},
                       partition.row_alignment(work) < kWidestWord);
  }
}

const char* name_of_move(Work& work) {
  const Choice choice = choose(work);
  switch (choice.method) {
    case Method::Words:
      return direct_words(work, choice.partition) ? "direct, word by word" : "tiles of words";
    case Method::Packed:
      return "tiles of packed words";
    case Method::Realigned:
      return "tiles of realigned runs";
  }
  __builtin_unreachable();
}

}  // namespace slicekit::cuda
