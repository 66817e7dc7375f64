#include "io/ranges.hpp"

#include "cpu/strided/tiling.hpp"
#include "io/mapping.hpp"
#include "io/rounds.hpp"

namespace slicekit::io {
namespace {

/// A system call takes as long as a plain copy takes to read and write this much.
constexpr double kCallCost = 8 * KiB;

/// Pieces in rising order, and the merged ranges that hold them. Together the ranges fit a buffer.
class Batch {
 public:
  explicit Batch(const Pieces& pieces)
      : pieces_(pieces),
        span_(pieces.span),
        are_runs_(pieces.are_runs()),
        merges_(!pieces.are_long_runs()) {}

  /// Replaces its pieces with as many of the backlog's first ones as it has room for.
  void fill(Backlog backlog) {
    count_ = range_count_ = bytes_ = latest_ = 0;
    const int64_t most = std::min({backlog.end - backlog.begin, kMostPieces, kMostMoved / span_});
    pieces_.for_each_while(backlog.begin, backlog.begin + most,
                           [&](Offsets piece) { return add(piece); });
  }

  /// Drops the ranges after the first `count`, with their pieces.
  void keep_ranges(int64_t count) {
    while (range_count_ > count) bytes_ -= ranges_[--range_count_].size;
    while (src_[count_ - 1] >= bytes_) --count_;
  }

  int64_t count() const { return count_; }
  std::span<const Range> ranges() const { return {ranges_, static_cast<size_t>(range_count_)}; }
  int64_t bytes() const { return bytes_; }
  int64_t dst_of(int64_t piece) const { return dst_[piece]; }

  /// Each range is a piece, and a piece is a run.
  bool has_plain_ranges() const { return are_runs_ && count_ == range_count_; }

  /// The ranges, one after another, are a run of the result.
  bool is_one_run() const {
    const auto is_apart = [&](int64_t before, int64_t after) { return after != before + span_; };
    return are_runs_ && bytes_ == count_ * span_ &&
           std::adjacent_find(dst_, dst_ + count_, is_apart) == dst_ + count_ &&
           std::adjacent_find(src_, src_ + count_, is_apart) == src_ + count_;
  }

  cpu::Tile places(byte* out, const byte* buffer) const {
    return {out, buffer, {count_}, {}, dst_, src_};
  }

 private:
  static constexpr int64_t kMostPieces = 1024;

  /// Pieces that overlap fit the buffer in any number, but placing them cannot be interrupted.
  static constexpr int64_t kMostMoved = 16 * MiB;

  /// Returns false if there is no room.
  bool add(Offsets piece) {
    const Range last = range_count_ > 0 ? ranges_[range_count_ - 1] : Range{0, 0};
    const bool joins = range_count_ > 0 && merges_ && piece.src - last.end() < kShortestSkip;
    const int64_t growth = joins ? piece.src + span_ - last.end() : span_;
    if (piece.src < latest_ || bytes_ + growth > kLongestRead) return false;
    if (!joins) ranges_[range_count_++] = {piece.src, 0};
    ranges_[range_count_ - 1].size += growth;
    bytes_ += growth;
    latest_ = piece.src;
    dst_[count_] = piece.dst;
    src_[count_++] = bytes_ - span_;
    return true;
  }

  const Pieces& pieces_;
  int64_t span_;
  bool are_runs_;
  bool merges_;
  int64_t count_ = 0;
  int64_t range_count_ = 0;
  int64_t bytes_ = 0;
  int64_t latest_ = 0;
  Range ranges_[kMostPieces];
  int64_t dst_[kMostPieces];
  int64_t src_[kMostPieces];  // In the buffer.
};

/// One thread's reading.
class Reader {
 public:
  Reader(const File& file, const Pieces& pieces, byte* out, const Interrupts& interrupts)
      : file_(file),
        interrupts_(interrupts),
        batch_(pieces),
        out_(out),
        nest_(pieces.nest_at(out)),
        tiling_(nest_, {.repeats = pieces.count()}) {}

  /// Works the backlog off until interrupts are due. It always makes some progress.
  void read(Backlog& backlog) {
    while (!backlog.is_empty()) {
      batch_.fill(backlog);
      read_batch();
      backlog.begin += batch_.count();
      if (interrupts_.are_due()) return;
    }
  }

 private:
  void read_batch() {
    if (batch_.is_one_run()) return pack(out_ + batch_.dst_of(0));
    if (batch_.has_plain_ranges())
      return read_singly([&](int64_t range) { return out_ + batch_.dst_of(range); });
    if (!buffer_) buffer_.emplace(Array::empty({kLongestRead}, DType::UInt8));
    pack(buffer_->bytes());
    tiling_.run_at_rows(batch_.places(nest_.dst, buffer_->bytes() + (nest_.src - out_)));
    tiling_.kernel().finish();
  }

  void pack(byte* to) {
    read_singly([&](int64_t range) { return std::exchange(to, to + batch_.ranges()[range].size); });
  }

  /// Each range may wait for a disk, so the batch is cut short when interrupts are due.
  template <class Target>
  void read_singly(const Target& target_of) {
    const std::span<const Range> ranges = batch_.ranges();
    for (int64_t i = 0; i < std::ssize(ranges); ++i) {
      if (i % 4 == 3 && interrupts_.are_due()) return batch_.keep_ranges(i);
      file_.read(target_of(i), ranges[i].begin, ranges[i].size);
    }
  }

  const File& file_;
  const Interrupts& interrupts_;
  Batch batch_;
  byte* out_;
  Nest nest_;
  cpu::Tiling tiling_;
  Deferred<Array> buffer_;
};

}  // namespace

void read_ranges(const File& file, const Pieces& pieces, byte* out, Interrupts& interrupts) {
  const double cost = kCallCost + 2 * static_cast<double>(pieces.span);
  work_in_rounds(pieces.count(), cost, interrupts,
                 [&](Backlog& backlog) { Reader(file, pieces, out, interrupts).read(backlog); });
}

void count_ranges(const Pieces& pieces, ReadCount& count, Interrupts& interrupts) {
  Batch batch(pieces);
  for (Backlog backlog{0, pieces.count()}; !backlog.is_empty(); backlog.begin += batch.count()) {
    interrupts.check();
    batch.fill(backlog);
    count.ranges += std::ssize(batch.ranges());
    count.bytes += batch.bytes();
  }
}

}  // namespace slicekit::io
