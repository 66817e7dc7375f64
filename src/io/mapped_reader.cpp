#include "io/mapped_reader.hpp"

#include <chrono>

#include "cpu/strided/tiling.hpp"

namespace slicekit::io {
namespace {

using namespace std::chrono_literals;

/// So few system calls take no longer than the guard's own.
constexpr int64_t kFewPieces = 2;

/// A longer run is read by the kernel as fast as it could be copied, and with no page faults.
constexpr int64_t kLongestMappedRun = 32 * KiB;

/// A miss of the caches takes as long as a plain copy takes to read and write this much.
constexpr double kMissCost = 256;

constexpr int64_t kFewestInBatch = 8;
constexpr int64_t kMostInBatch = 512;
constexpr int64_t kMostBatchBytes = MiB;

/// Mapped pages count as the process's memory, so a slice lets go of each stretch of this size.
constexpr int64_t kLongestTrail = 8 * MiB;

/// Tells cached pages from others by their time, which works on any file system. Mapping a cached
/// page takes a few microseconds, and no disk answers in less than twenty.
class Pace {
 public:
  explicit Pace(int64_t span)
      : each_(15us + span * 2ns),
        most_(std::clamp<int64_t>(kMostBatchBytes / span, 1, kMostInBatch)) {}

  /// Batches start small, so that a slow disk is noticed early.
  int64_t batch_size() const { return std::min(size_, most_); }

  /// Called after each batch. One or two may be slow just because the thread had to wait.
  bool keeps_up() {
    const auto start = std::exchange(time_, std::chrono::steady_clock::now());
    const bool is_slow = time_ - start > batch_size() * each_;
    slow_batches_ = is_slow ? slow_batches_ + 1 : 0;
    size_ = is_slow ? kFewestInBatch : 4 * batch_size();
    return slow_batches_ < 3;
  }

 private:
  std::chrono::nanoseconds each_;
  int64_t most_;
  int64_t size_ = kFewestInBatch;
  int slow_batches_ = 0;
  std::chrono::steady_clock::time_point time_ = std::chrono::steady_clock::now();
};

/// The pages that a slice has passed over. A lookup keeps its own, which the next one will need.
class Trail : Immovable {
 public:
  explicit Trail(const Mapping& mapping) : mapping_(mapping) {}
  ~Trail() {
    if (range_.size >= MiB) mapping_.release(range_);
  }

  void extend(int64_t begin, int64_t end) {
    if (range_.size > 0) begin = std::min(begin, range_.begin);
    range_ = {begin, std::max(end, range_.end()) - begin};
    if (range_.size >= kLongestTrail) mapping_.release(std::exchange(range_, {0, 0}));
  }

 private:
  const Mapping& mapping_;
  Range range_{0, 0};
};

}  // namespace

bool MappedReader::try_read(const Pieces& pieces) {
  const bool are_few = !guard_ && pieces.count() <= kFewPieces && pieces.are_runs();
  if (has_given_up_ || are_few || (pieces.are_runs() && pieces.span > kLongestMappedRun))
    return false;
  if (!guard_ && !guard_.emplace(mapping_).is_active()) has_given_up_ = true;
  if (has_given_up_) return false;
  const double cost = kMissCost + 2 * static_cast<double>(pieces.span);
  work_in_rounds(pieces.count(), cost, interrupts_, [&](Backlog& backlog) {
    if (!try_copy(pieces, backlog)) has_given_up_ = true;
    if (has_given_up_) backlog = {};
  });
  return !has_given_up_;
}

bool MappedReader::try_copy(const Pieces& pieces, Backlog& backlog) const {
  const Nest nest = pieces.nest_at(out_);
  const cpu::Tiling tiling(nest, {.repeats = pieces.count()});
  const int64_t origin = pieces.first.src + pieces.entries[0].src;
  const byte* const source = mapping_.address_of(origin) + (nest.src - out_);
  int64_t dst[kMostInBatch];
  int64_t src[kMostInBatch];
  Trail trail(mapping_);
  Pace pace(pieces.span);
  while (!backlog.is_empty() && !has_given_up_) {
    const int64_t count = std::min(pace.batch_size(), backlog.end - backlog.begin);
    pieces.for_each_while(backlog.begin, backlog.begin + count, [&, i = 0](Offsets piece) mutable {
      dst[i] = piece.dst;
      src[i++] = piece.src - origin;
      return true;
    });
    tiling.run_at_rows({nest.dst, source, {count}, {}, dst, src});
    tiling.kernel().finish();
    backlog.begin += count;
    if (pieces.entries.size() == 1) {
      const auto [lowest, highest] = std::ranges::minmax(std::span(src, count));
      trail.extend(origin + lowest, origin + highest + pieces.span);
    }
    if (mapping_.is_broken() || (!backlog.is_empty() && !pace.keeps_up())) return false;
    if (interrupts_.are_due()) break;
  }
  return true;
}

}  // namespace slicekit::io
