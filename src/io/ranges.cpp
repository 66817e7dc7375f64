#include "io/ranges.hpp"

#include <exception>
#include <vector>

#include "cpu/sweep.hpp"
#include "cpu/threads.hpp"
#include "io/gather.hpp"

namespace slicekit::io {
namespace {

/// A system call takes as long as a plain copy takes to read and write this much.
constexpr double kCallCost = 8 * KiB;

/// Pieces in rising order, and the merged ranges that hold them. Together the ranges fit a buffer.
class Batch {
 public:
  explicit Batch(const Pieces& pieces)
      : span_(pieces.span), are_runs_(pieces.are_runs()), merges_(!pieces.are_long_runs()) {}

  /// Returns false if there is no room.
  bool add(Offsets piece) {
    const Range last = range_count_ > 0 ? ranges_[range_count_ - 1] : Range{0, 0};
    const bool joins = range_count_ > 0 && merges_ && piece.src - last.end() < kShortestSkip;
    const int64_t growth = joins ? piece.src + span_ - last.end() : span_;
    if (count_ == kMostPieces || piece.src < latest_ || bytes_ + growth > kLongestRead)
      return false;
    if (!joins) ranges_[range_count_++] = {piece.src, 0};
    ranges_[range_count_ - 1].size += growth;
    bytes_ += growth;
    latest_ = piece.src;
    dst_[count_] = piece.dst;
    src_[count_++] = bytes_ - span_;
    return true;
  }

  void clear() { count_ = range_count_ = bytes_ = latest_ = 0; }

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
  static constexpr int64_t kMostPieces = Gatherer::kMostRanges;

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

template <class Visit>
void for_each_batch(const Pieces& pieces, cpu::Share share, const Visit& visit) {
  Batch batch(pieces);
  pieces.for_each(share.begin(pieces.count()), share.end(pieces.count()), [&](Offsets piece) {
    if (batch.add(piece)) return;
    visit(batch);
    batch.clear();
    batch.add(piece);
  });
  if (batch.bytes() > 0) visit(batch);
}

Nest nest_of(const Pieces& pieces, byte* out) {
  Nest nest(out, out, {DType::UInt8, DType::UInt8});
  simplify(nest, pieces.piece);
  return nest;
}

/// One thread's reading.
class Reader {
 public:
  Reader(const File& file, const Pieces& pieces, byte* out)
      : file_(file),
        gatherer_(file.descriptor()),
        may_gather_(!pieces.are_long_runs()),
        out_(out),
        nest_(nest_of(pieces, out)),
        sweep_(nest_, {.repeats = pieces.count()}) {}

  void read(const Batch& batch) {
    const std::span<const Range> ranges = batch.ranges();
    if (batch.is_one_run()) return pack(ranges, out_ + batch.dst_of(0));
    if (batch.has_plain_ranges() && !gathers(ranges)) {
      for (int i = 0; i < std::ssize(ranges); ++i)
        pack(ranges.subspan(i, 1), out_ + batch.dst_of(i));
      return;
    }
    if (!buffer_) buffer_.emplace(Array::empty({kLongestRead}, DType::UInt8));
    pack(ranges, buffer_->bytes());
    sweep_.run_at_rows(batch.places(nest_.dst, buffer_->bytes() + (nest_.src - out_)));
    sweep_.kernel().finish();
  }

 private:
  bool gathers(std::span<const Range> ranges) const {
    return may_gather_ && Gatherer::suits(ranges);
  }

  void pack(std::span<const Range> ranges, byte* to) {
    if (gathers(ranges)) {
      if (gatherer_.gather(ranges, to)) return;
      may_gather_ = false;
    }
    for (const Range& range : ranges) {
      file_.read(to, range.begin, range.size);
      to += range.size;
    }
  }

  const File& file_;
  Gatherer gatherer_;
  bool may_gather_;
  byte* out_;
  Nest nest_;
  cpu::Sweep sweep_;
  Deferred<Array> buffer_;
};

int threads_for(const Pieces& pieces) {
  const double each = kCallCost + 2 * static_cast<double>(pieces.span);
  const int worthwhile = cpu::threads_for(static_cast<double>(pieces.count()) * each);
  return static_cast<int>(std::min<int64_t>(worthwhile, pieces.count()));
}

}  // namespace

void read_ranges(const File& file, const Pieces& pieces, byte* out) {
  const int threads = threads_for(pieces);
  std::vector<std::exception_ptr> failures(threads);
  cpu::parallel(threads, [&](cpu::Share share) {
    try {
      Reader reader(file, pieces, out);
      for_each_batch(pieces, share, [&](const Batch& batch) { reader.read(batch); });
    } catch (const std::exception&) {
      failures[share.index] = std::current_exception();
    }
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

void count_ranges(const Pieces& pieces, ReadCount& count) {
  for_each_batch(pieces, {}, [&](const Batch& batch) {
    count.ranges += std::ssize(batch.ranges());
    count.bytes += batch.bytes();
  });
}

}  // namespace slicekit::io
