// How a tiling chooses its kernel and its tiles.
#include "cpu/strided/tiling.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "core/reductions.hpp"
#include "cpu/strided/residence.hpp"

namespace slicekit::cpu {
namespace {

/// Up to this many words are moved before a shuffle's tables could be worked out.
constexpr int64_t kFewWords = 512;

/// Moving one word on its own takes as long as a plain copy takes to read and write this much.
constexpr int64_t kWordCost = 24;

/// A kernel takes longer to start than to run a loop of fewer words.
constexpr int64_t kLongLoop = 16;

constexpr int64_t kTileBytes = 64 * KiB;
constexpr int64_t kSmallTileBytes = 16 * KiB;

/// How much of a stream a tile may pass over and still find it in the first cache on its next row.
constexpr int64_t kRevisitedBytes = 8 * KiB;

/// Bytes of memory that one step of `stride` pulls through the cache.
int64_t bytes_per_step(int64_t stride, int64_t word) {
  return std::max(word, std::min(std::abs(stride), kCacheLine));
}

TileFunction halves_or(TileFunction other, const Operation& operation) {
  const TileFunction halves = half_adder(operation.dst, operation.src, operation.reduce);
  return halves ? halves : other;
}

}  // namespace

Tiling::Tiling(const Nest& nest, const TilingOptions& options) : kernel_(nest), grid_(nest.loops) {
  const int64_t words = iterations(grid_) * (options.listed ? options.listed->count : 1);
  words_ = words * options.repeats;
  if (options.listed == nullptr && !options.is_kept && words_ <= kFewWords) {
    if (!try_runs()) use_word_by_word();
    cols_ = take_innermost();
    rows_ = take_innermost();
    cost_ = static_cast<double>(words * 2 * kernel_.word);
  } else {
    kernel_.residence = residence_of(words_ * kernel_.word, bytes_read());
    if (options.small_tiles) kernel_.residence = std::min(kernel_.residence, Residence::FarCache);
    choose(options);
    const int64_t word = kernel_.word;
    const int64_t period = is_shuffle_ ? kernel_.pattern.count : 1;
    const int64_t step = bytes_per_step(cols_.dst, word * period) +
                         bytes_per_step(is_in_order_ ? cols_.src : 0, word * period);
    const int64_t columns = words / period;
    cost_ = static_cast<double>(columns) *
            static_cast<double>(is_vector_ ? step : std::max(step, kWordCost));
  }
  is_one_row_ = grid_.empty() && rows_.count == 1 && !rows_are_listed_;
  if (words > kFewWords || rows_position_ >= 0)
    cut_into_tiles(options.small_tiles ? kSmallTileBytes : kTileBytes);
  if (!kernel_.operation.is_move()) add_cast();
}

void Tiling::choose(const TilingOptions& options) {
  use_word_by_word();
  if (options.listed != nullptr) {
    kernel_.pattern = *options.listed;
    if (!try_shuffle(grid_.size() - 1, options)) return list_pattern();
  } else if (try_transposer()) {
    return;
  } else if (try_runs() || !try_shuffles(options)) {
    if (!is_vector_ && try_short_loops_as_rows()) return;
    cols_ = take_innermost();
  }
  if (options.small_tiles || !try_longer_rows()) take_rows();
}

Loop Tiling::take_loop(int position) {
  const Loop loop = grid_[position];
  grid_.erase(position);
  return loop;
}

Loop Tiling::take_innermost() {
  if (grid_.empty()) return {};
  const Loop loop = grid_.back();
  grid_.pop_back();
  return loop;
}

/// The loop with the shortest step through the source, or -1.
int Tiling::nearest_in_source() const {
  int nearest = -1;
  for (int i = 0; i < grid_.size(); ++i) {
    const int64_t step = std::abs(grid_[i].src);
    if (step != 0 && (nearest < 0 || step <= std::abs(grid_[nearest].src))) nearest = i;
  }
  return nearest;
}

/// About how much of the source one run pulls through the cache. Repeats do not count, because the
/// rows of a table may well be the same few.
int64_t Tiling::bytes_read() const {
  const int nearest = nearest_in_source();
  int64_t bytes = nearest < 0 ? 0 : bytes_per_step(grid_[nearest].src, kernel_.word);
  for (const Loop& loop : grid_) {
    if (loop.src != 0 && __builtin_mul_overflow(bytes, loop.count, &bytes))
      return std::numeric_limits<int64_t>::max();
  }
  return bytes;
}

void Tiling::use(TileFunction function, const char* name) {
  kernel_.run = function;
  kernel_.name = name;
  is_vector_ = true;
}

void Tiling::use_word_by_word() {
  const auto [dst, src, reduce] = kernel_.operation;
  if (reduce == Reduce::None) {
    use(word_mover(kernel_.word), "word by word");
  } else {
    use(halves_or(reducer(dst, operand_type(dst, src, reduce), reduce), kernel_.operation),
        "reduce word by word");
  }
  is_vector_ = false;
}

/// Puts a cast in front of the kernel, if the source is not of the type that it takes.
void Tiling::add_cast() {
  const auto [dst, src, reduce] = kernel_.operation;
  const DType operand = operand_type(dst, src, reduce);
  if (operand == src || kernel_.run == half_adder(dst, src, reduce)) return;
  kernel_.cast = cast_function(operand, src);
  kernel_.last_step = std::exchange(kernel_.run, cast_tile);
}

bool Tiling::try_runs() {
  const int64_t word = kernel_.word;
  if (grid_.empty() || grid_.back().count * word < kCacheLine) return false;
  const int64_t step = grid_.back().src;
  const auto [dst, src, reduce] = kernel_.operation;
  if (reduce != Reduce::None) {
    const bool is_contiguous = grid_.back().dst == word && (step == src.size() || step == 0);
    TileFunction function = run_reducer(dst, operand_type(dst, src, reduce), reduce, is_contiguous);
    if (step != 0) function = halves_or(function, kernel_.operation);
    if (function != nullptr) use(function, "reduce runs");
  } else if (grid_.back().dst != word) {
    return false;
  } else if (dst == src && step == word) {
    use(run_copier(), "copy runs");
  } else if (dst == src && step == 0) {
    use(run_filler(word), "fill runs");
  }
  return is_vector_;
}

bool Tiling::try_transposer() {
  const int64_t word = kernel_.word;
  const int nearest = nearest_in_source();
  const auto [dst, src, reduce] = kernel_.operation;
  if (dst != src || nearest < 0 || nearest == grid_.size() - 1) return false;
  if (std::abs(grid_[nearest].src) != word || grid_.back().dst != word || grid_.back().src == 0)
    return false;
  if (grid_[nearest].count * grid_.back().count <= Pattern::kCapacity) return false;
  const TileFunction function = transposer(word, grid_[nearest].count, grid_.back().count);
  if (function == nullptr) return false;
  use(function, "transpose");
  if (reduce != Reduce::None) {
    kernel_.first_step = function;
    kernel_.last_step = halves_or(run_reducer(dst, src, reduce, true), kernel_.operation);
    if (kernel_.last_step == nullptr || grid_.back().count * word < kCacheLine) {
      use_word_by_word();
      return false;
    }
    use(reduce_transposed, "transpose and reduce");
  }
  cols_ = take_innermost();
  rows_ = take_loop(nearest);
  row_block_ = col_block_ = std::min<int64_t>(KiB / word, 256);
  is_in_order_ = false;
  if (reduce == Reduce::None && kernel_.residence == Residence::Memory) stream_transposed();
  return true;
}

/// No line of the destination is then read, so tiles are as tall as suits the source: a page.
void Tiling::stream_transposed() {
  const TileFunction function = streaming_transposer(kernel_.word);
  if (function == nullptr || rows_.dst % kCacheLine != 0) return;
  kernel_.run = function;
  row_block_ = 4 * KiB / kernel_.word;
}

/// Tries the kernel's pattern with the loop at `repeat`, which then replaces all from there on.
bool Tiling::try_shuffle(int repeat, const TilingOptions& options) {
  const int64_t words = options.is_kept ? std::numeric_limits<int64_t>::max() : words_;
  const ShuffleJob job{kernel_.pattern, kernel_.word, grid_[repeat], words, options.may_zero_gaps};
  if (!kernel_.operation.is_move() || !plan_shuffle(job, shuffle_unit(), kernel_.shuffle)) {
    return false;
  }
  use(shuffler(kernel_.shuffle.loads), "byte shuffle");
  is_shuffle_ = true;
  cols_ = grid_[repeat];
  grid_.truncate(repeat);
  return true;
}

/// Prefers the longest period that one vector holds, because that gives the longest rows.
bool Tiling::try_shuffles(const TilingOptions& options) {
  if (grid_.empty()) return false;
  int repeat = grid_.size() - 1;
  // A window that is longer than its axis has more words than the stride around it has room for.
  for (int64_t words = 1; repeat > 0 && grid_[repeat - 1].dst <= Shuffle::kMaxBytes; --repeat) {
    words *= grid_[repeat].count;
    if (words > Pattern::kCapacity) break;
  }
  for (; repeat < grid_.size(); ++repeat) {
    kernel_.pattern.assign(grid_, repeat + 1);
    if (try_shuffle(repeat, options)) return true;
  }
  return false;
}

/// Where tiles would be tiny, the short loops that step inside a long one become listed rows, so
/// that the kernel's own loop is the long one.
bool Tiling::try_short_loops_as_rows() {
  int64_t long_count = 5;
  for (const Loop& loop : grid_) long_count = std::max(long_count, std::min(loop.count, kLongLoop));
  int along = grid_.size() - 1;
  while (along >= 0 && grid_[along].count < long_count) --along;
  if (along < 0 || along == grid_.size() - 1) return false;
  Loops rest;
  Loops listed;
  for (int i = 0; i < along; ++i) {
    const bool reads_inside = grid_[i].count < long_count && grid_[i].src != 0 &&
                              std::abs(grid_[i].src) < std::abs(grid_[along].src);
    (reads_inside ? listed : rest).push_back(grid_[i]);
  }
  const bool is_in_order = listed.empty();
  listed.append(grid_.begin() + along + 1, grid_.end());
  // One loop of five or more words is better walked in order, unless all is in the cache anyway.
  const bool is_cached = words_ * kernel_.word <= kTileBytes;
  if (iterations(listed) > (listed.size() == 1 && !is_cached ? 4 : Pattern::kCapacity))
    return false;
  kernel_.pattern.assign(listed, 0);
  rest.push_back(grid_[along]);
  grid_ = rest;
  is_in_order_ = is_in_order;
  list_rows();
  return true;
}

/// Short loops inside a long one join the pattern, for the same reason.
void Tiling::list_pattern() {
  int along = grid_.size() - 1;
  int64_t rows = kernel_.pattern.count;
  while (along >= 0 && grid_[along].count < kLongLoop && rows <= kLongLoop)
    rows *= grid_[along--].count;
  if (along >= 0 && rows <= kLongLoop) {
    while (grid_.size() > along + 1) kernel_.pattern.repeat(take_innermost());
  }
  list_rows();
}

void Tiling::list_rows() {
  rows_are_listed_ = true;
  cols_ = take_innermost();
  rows_ = {kernel_.pattern.count};
  row_block_ = rows_.count;
  col_block_ = kRevisitedBytes /
               (bytes_per_step(cols_.dst, kernel_.word) + bytes_per_step(cols_.src, kernel_.word));
}

/// A tile of a few short rows is mostly overhead. A longer loop from further out then gives the
/// rows, a block at a time, so that the short loops inside it find the block in the cache.
bool Tiling::try_longer_rows() {
  const int64_t columns = is_vector_ ? cols_.count * cols_.dst / kCacheLine + 1 : cols_.count;
  if (grid_.size() < 2 || grid_.back().count * columns >= 64) return false;
  int best = grid_.size() - 1;
  int64_t best_rows = grid_.back().count;
  int64_t inside = std::max(cols_.count * bytes_per_step(cols_.dst, kernel_.word),
                            cols_.count * bytes_per_step(cols_.src, kernel_.word));
  for (int i = grid_.size() - 2; i >= 0; --i) {
    inside *= grid_[i + 1].count;
    const int64_t rows = std::min(grid_[i].count, kSmallTileBytes / inside);
    if (rows < 2 * best_rows) continue;
    best = i;
    best_rows = rows;
  }
  if (best == grid_.size() - 1) return false;
  rows_ = take_loop(best);
  rows_position_ = best;
  row_block_ = best_rows;
  col_block_ = cols_.count;
  is_in_order_ = false;
  return true;
}

/// If another loop reads the source more closely than the columns do, tiles are made of those two.
void Tiling::take_rows() {
  const int nearest = nearest_in_source();
  if (nearest < 0 ||
      std::abs(grid_[nearest].src) >= std::min(std::abs(cols_.src), kCacheLine * 2)) {
    rows_ = take_innermost();
    return;
  }
  rows_ = take_loop(nearest);
  row_block_ = 64;
  col_block_ = std::max<int64_t>(32, kRevisitedBytes / std::abs(cols_.src));
  is_in_order_ = false;
}

void Tiling::cut_into_tiles(int64_t tile_bytes) {
  if (col_block_ == 0) {
    const int64_t step =
        std::max(bytes_per_step(cols_.dst, kernel_.word), bytes_per_step(cols_.src, kernel_.word));
    if (cols_.count * step * rows_.count <= tile_bytes) return;
    // Rows are cut only when they are far too long, since each cut restarts the prefetching.
    col_block_ = cols_.count * step <= 2 * tile_bytes ? cols_.count : tile_bytes / step;
    row_block_ = std::max<int64_t>(1, tile_bytes / (col_block_ * step));
  }
  if (is_shuffle_ && col_block_ < cols_.count)
    col_block_ = round_up(col_block_, kernel_.shuffle.periods);
  if (rows_position_ < 0) rows_position_ = grid_.size();
  grid_.insert(rows_position_,
               {ceil_div(rows_.count, row_block_), row_block_ * rows_.dst, row_block_ * rows_.src});
  grid_.push_back(
      {ceil_div(cols_.count, col_block_), col_block_ * cols_.dst, col_block_ * cols_.src});
  is_cut_ = true;
}

}  // namespace slicekit::cpu
