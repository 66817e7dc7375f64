#include "io/mapped_reader.hpp"

#include <chrono>

#include "cpu/strided/tiling.hpp"
#include "cpu/table/batch.hpp"

namespace slicekit::io {
namespace {

using namespace std::chrono_literals;

/// So few system calls take no longer than the guard's own.
constexpr int64_t kFewPieces = 2;

/// A longer run is read by the kernel as fast as it could be copied, and with no page faults.
constexpr int64_t kLongestMappedRun = 32 * KiB;

/// A miss of the caches takes as long as a plain copy takes to read and write this much.
constexpr double kMissCost = 128;

constexpr int64_t kFewestInBatch = 8;
constexpr int64_t kMostInBatch = cpu::Batch::kEntries;
constexpr int64_t kMostBatchBytes = MiB;

/// Mapped pages count as the process's memory, so a slice lets go of each stretch of this size.
constexpr int64_t kLongestTrail = 8 * MiB;

/// Tells cached pages from others by their time, which works on any file system. Mapping a cached
/// page takes a few microseconds, and no disk answers in less than twenty.
class Pace {
 public:
  explicit Pace(int64_t span)
      : each_(15us + span * 2ns),
        fewest_(std::clamp<int64_t>(kLongestMappedRun / span, 1, kFewestInBatch)),
        most_(std::clamp<int64_t>(kMostBatchBytes / span, 1, kMostInBatch)) {}

  /// Batches start small, so that a slow disk is noticed early.
  int64_t batch_size() const { return std::min(size_, most_); }

  /// Called after each batch. One or two may be slow just because the thread had to wait.
  bool keeps_up() {
    const auto start = std::exchange(time_, std::chrono::steady_clock::now());
    const bool is_slow = time_ - start > batch_size() * each_;
    slow_batches_ = is_slow ? slow_batches_ + 1 : 0;
    size_ = is_slow ? fewest_ : 4 * batch_size();
    return slow_batches_ < 3 && time_ - start < 30ms;
  }

 private:
  std::chrono::nanoseconds each_;
  int64_t fewest_;
  int64_t most_;
  int64_t size_ = fewest_;
  int slow_batches_ = 0;
  std::chrono::steady_clock::time_point time_ = std::chrono::steady_clock::now();
};

/// The pages that a slice has passed over. Lookups keep theirs, and so does a slice that comes
/// back.
class Trail : Immovable {
 public:
  Trail(const Mapping& mapping, int64_t origin, int64_t span)
      : mapping_(mapping), origin_(origin), span_(span) {}
  ~Trail() {
    if (range_.size >= MiB) mapping_.release(range_);
  }

  void extend(std::span<const int64_t> offsets) {
    int64_t begin = origin_ + std::ranges::min(offsets);
    const int64_t end = origin_ + std::ranges::max(offsets) + span_;
    if (range_.size > 0) begin = std::min(begin, range_.begin);
    range_ = {begin, std::max(end, range_.end()) - begin};
    if (range_.size >= kLongestTrail) mapping_.release(std::exchange(range_, {0, 0}));
  }

 private:
  const Mapping& mapping_;
  int64_t origin_;
  int64_t span_;
  Range range_{0, 0};
};

/// The bytes from the first piece to the last, if they rise.
Range range_of(const Pieces& pieces) {
  Range range{pieces.first.src + pieces.entries[0].src, pieces.span};
  for (const Loops* loops : {&pieces.outer, &pieces.inner}) {
    for (const Loop& loop : *loops) range.size += (loop.count - 1) * loop.src;
  }
  return range;
}

}  // namespace

/// False if the mapping cannot be read safely, or is not worth it for `count` such pieces.
bool MappedReader::try_guarding(const Pieces& pieces, int64_t count) {
  const bool are_few = !guard_ && count <= kFewPieces;
  if (has_given_up_ || are_few || (pieces.are_runs() && pieces.span > kLongestMappedRun))
    return false;
  if (!guard_ && !guard_.emplace(mapping_, end_).is_active()) has_given_up_ = true;
  return !has_given_up_;
}

/// `list(first, count, dst, src)` stores the offsets of some pieces from `pieces.first`, or returns
/// false if it cannot.
template <class List>
bool MappedReader::try_batches(const Pieces& pieces, int64_t count, bool keeps_pages,
                               const List& list) {
  if (!try_guarding(pieces, count)) return false;
  const Nest nest = pieces.nest_at(out_);
  const cpu::Tiling tiling(nest, {.repeats = count});
  const byte* const source = mapping_.address_of(pieces.first.src) + (nest.src - out_);
  std::atomic<bool> is_listed = true;
  const double cost = kMissCost + std::max(tiling.cost(), 2 * static_cast<double>(pieces.span));
  work_in_rounds(count, cost, interrupts_, [&](Backlog& backlog) {
    int64_t dst[kMostInBatch];
    int64_t src[kMostInBatch];
    Trail trail(mapping_, pieces.first.src, pieces.span);
    Pace pace(pieces.span);
    if (!Mapping::can_catch_faults()) has_given_up_ = true;
    do {
      const int64_t size = std::min(pace.batch_size(), backlog.end - backlog.begin);
      if (!list(backlog.begin, size, dst, src)) is_listed = false;
      if (!is_listed || has_given_up_) break;
      tiling.run_at_rows({nest.dst + pieces.first.dst, source, {size}, {}, dst, src});
      if (!keeps_pages) trail.extend({src, static_cast<size_t>(size)});
      backlog.begin += size;
      if (mapping_.is_broken() || (!backlog.is_empty() && !pace.keeps_up())) has_given_up_ = true;
    } while (!backlog.is_empty() && !interrupts_.are_due());
    tiling.kernel().finish();
    if (!is_listed || has_given_up_) backlog = {};
  });
  return is_listed && !has_given_up_;
}

bool MappedReader::try_read(const Pieces& pieces) {
  const bool keeps_pages = pieces.entries.size() > 1 || mapping_.is_revisit(range_of(pieces));
  const auto list = [&](int64_t first, int64_t count, int64_t* dst, int64_t* src) {
    pieces.for_each_while(first, first + count, [&](Offsets piece) {
      *dst++ = piece.dst - pieces.first.dst;
      *src++ = piece.src - pieces.first.src;
      return true;
    });
    return true;
  };
  return try_batches(pieces, pieces.count(), keeps_pages, list);
}

bool MappedReader::try_read(const Pieces& piece, const TablePlan& plan) {
  const auto list = [&](int64_t first, int64_t count, int64_t* dst, int64_t* src) {
    bool expects_plain_values = true;
    cpu::list_steps(plan.dense_entries, first, count, dst);
    return cpu::draw_offsets(plan.terms, first, count, {}, expects_plain_values, src);
  };
  return try_batches(piece, plan.entries, true, list);
}

}  // namespace slicekit::io
