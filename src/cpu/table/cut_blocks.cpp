#include "cpu/table/cut_blocks.hpp"

#include <algorithm>
#include <cstring>

#include "cpu/strided/methods.hpp"
#include "cpu/strided/tiling_cache.hpp"

namespace slicekit::cpu {
namespace {

/// A large block is read in slabs of this size, so that its narrow borders find their lines in the
/// cache.
constexpr int64_t kSlabBytes = 64 * KiB;

/// The pieces of crops have ever new sizes, but their rows all have one of a few kinds.
bool try_running_by_rows(const Nest& piece, const byte* src) {
  const int depth = piece.loops.size();
  if (!piece.operation.is_move() || depth == 0 || depth > kSmallNestDepth ||
      piece.bytes_written() > 2 * kSlabBytes)
    return false;
  const Loop cols = piece.loops.back();
  const Loop rows = depth > 1 ? piece.loops[depth - 2] : Loop{};
  if (cols.count * piece.word < kCacheLine) {
    // Short rows that lie close together are a pattern, which a tiling of its own can shuffle.
    if (depth > 1 && rows.dst < kCacheLine / 2) return false;
    move_small_nest(piece, piece.dst, src);
    return true;
  }
  const Kernel& kernel = row_kernel(piece);
  const Loop planes = depth > 2 ? piece.loops[0] : Loop{};
  for (int64_t i = 0; i < planes.count; ++i)
    kernel({piece.dst + i * planes.dst, src + i * planes.src, rows, cols});
  return true;
}

/// For a short window that drops, if its elements follow each other on both sides. Otherwise zero.
int64_t plain_element_bytes(const TablePlan& plan) {
  if (plan.terms.size() != 1) return 0;
  const Term& term = plan.terms[0];
  const Nest& block = plan.uncut;
  if (term.window_loop != 0 || !drops(term.bounds.mode) || !block.operation.is_move() ||
      block.word > KiB || block.bytes_written() > 2 * kSlabBytes)
    return 0;
  int64_t bytes = block.word;
  for (int i = block.loops.size() - 1; i > 0; bytes *= block.loops[i--].count) {
    const Loop& loop = block.loops[i];
    if (loop.count > 1 && (loop.dst != bytes || loop.src != bytes)) return 0;
  }
  const int64_t dense_step = plan.dense_of({block.loops[0].dst, block.loops[0].src});
  return term.stride == bytes && dense_step == bytes ? bytes : 0;
}

}  // namespace

void CutBlocks::PieceRunner::operator()(const Nest& piece, bool is_inside) const {
  const byte* src = is_inside ? piece.src : fill;
  if (!try_running_by_rows(piece, src)) cpu::run(piece, piece.dst, src);
}

CutBlocks::CutBlocks(const TablePlan& plan, const byte* fill, Ownership owned)
    : plan_(plan),
      runner_{fill},
      cutter_(plan, owned, fill != nullptr, runner_),
      element_bytes_(owned.term < 0 ? plain_element_bytes(plan) : 0) {
  if (element_bytes_ == 0 || fill == nullptr) return;
  fill_bytes_ = plan.uncut.word;
  std::memcpy(fills_.data(), fill, fill_bytes_);
  for (; 2 * fill_bytes_ <= std::ssize(fills_); fill_bytes_ *= 2)
    std::memcpy(fills_.data() + fill_bytes_, fills_.data(), fill_bytes_);
}

void CutBlocks::fill_bytes(byte* dst, int64_t bytes) const {
  for (int64_t done = 0; done < bytes; done += fill_bytes_)
    std::memcpy(dst + done, fills_.data(), std::min(fill_bytes_, bytes - done));
}

/// Most sequences of a padded batch are cut, and cutting would take longer than copying them.
bool CutBlocks::try_copying(int64_t entry, Offsets offsets) const {
  const Term& term = plan_.terms[0];
  const auto [first, step, count] = stretch_at(term, entry);
  if (step != 1) return false;
  const int64_t begin = std::clamp<int64_t>(-first, 0, count);
  const int64_t end = std::clamp(term.bounds.length - first, begin, count);
  byte* const dst = plan_.uncut.dst + offsets.dst;
  if (begin < end) {
    const Offsets at = plan_.oriented(first + begin, begin) * element_bytes_;
    copy_bytes(dst + at.dst, plan_.uncut.src + offsets.src + at.src,
               (end - begin) * element_bytes_);
  }
  if (fill_bytes_ == 0) return true;
  fill_bytes(dst, begin * element_bytes_);
  fill_bytes(dst + end * element_bytes_, (term.bounds.size - end) * element_bytes_);
  return true;
}

void CutBlocks::run(int64_t entry, Offsets offsets) {
  if (element_bytes_ > 0 && try_copying(entry, offsets)) return;
  if (plan_.direction == Direction::Read && plan_.uncut.bytes_written() > 2 * kSlabBytes &&
      !plan_.uncut.loops.empty())
    return read_in_slabs(entry, offsets);
  cutter_.cut(entry, offsets);
}

void CutBlocks::read_in_slabs(int64_t entry, Offsets offsets) const {
  const Loops& loops = plan_.uncut.loops;
  const int64_t bytes = plan_.uncut.bytes_written();
  // Slabs are cut from the first loop whose steps are small enough, and repeated for those before
  // it.
  int along = 0;
  int64_t step_bytes = bytes / loops[0].count;
  while (step_bytes > 2 * kSlabBytes && along + 1 < loops.size())
    step_bytes /= loops[++along].count;
  const int64_t steps = std::max<int64_t>(kSlabBytes / step_bytes, 1);
  Loops slabs(loops.begin(), loops.begin() + along);
  slabs.push_back({ceil_div(loops[along].count, steps)});
  parallel(threads_for(2.0 * static_cast<double>(bytes)), [&](Share share) {
    // The wide pieces go first, because the hardware prefetches their lines, which the others
    // share.
    bool takes_wide = true;
    const auto run_piece = [&](const Nest& piece, bool is_inside) {
      const bool is_wide =
          !piece.loops.empty() && piece.loops.back().count * piece.word >= 4 * kCacheLine;
      if (is_wide == takes_wide) runner_(piece, is_inside);
    };
    Cutter cutter(plan_, {}, runner_.fill != nullptr, run_piece);
    const int64_t end = share.end(iterations(slabs));
    int64_t slab = share.begin(iterations(slabs));
    for (Odometer place(slabs, slab); slab < end; ++slab, place.advance()) {
      for (int i = 0; i < along; ++i) cutter.narrow(i, place.digit(i), place.digit(i) + 1);
      const int64_t first = place.digit(along) * steps;
      cutter.narrow(along, first, std::min(first + steps, loops[along].count));
      for (const bool pass : {true, false}) {
        takes_wide = pass;
        cutter.cut(entry, offsets);
      }
    }
  });
}

}  // namespace slicekit::cpu
