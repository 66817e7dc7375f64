#include "cpu/wide/row_kernels.hpp"

#include "core/reductions.hpp"

namespace slicekit::cpu::wide {
namespace {

constexpr int64_t kPieceBytes = 16 * KiB;

/// A row's loops, with `side` of it as the source and a contiguous row of `size` as the
/// destination.
Loops packing(const Nest& row, int64_t Loop::* side, int64_t size) {
  Loops loops = row.loops;
  for (int i = loops.size() - 1; i >= 0; --i) {
    loops[i] = {loops[i].count, size, loops[i].*side};
    size *= loops[i].count;
  }
  return loops;
}

Loops reversed(Loops loops) {
  for (Loop& loop : loops) std::swap(loop.dst, loop.src);
  return loops;
}

/// The loops step upwards in the destination, so simplifying them moves neither side's start.
Tiling tiling_of(Operation operation, const Loops& loops) {
  Nest nest(nullptr, nullptr, operation);
  simplify(nest, loops);
  // So many repeats choose kernels that prefetch their rows, but do not bypass the caches.
  return Tiling(nest, {.repeats = 1 + MiB / nest.bytes_written()});
}

void run(const Tiling& tiling, const Tile& places) {
  tiling.run_at_rows(places);
  tiling.kernel().finish();
}

}  // namespace

RowKernels::RowKernels(const Nest& row)
    : row_(row),
      working_(
          working_type(operand_type(row.operation.dst, row.operation.src, row.operation.reduce))),
      elements_(iterations(row.loops)),
      rows_in_piece_(std::max<int64_t>(kPieceBytes / row_bytes(), 1)),
      read_targets_(
          tiling_of({row.operation.dst, row.operation.dst}, packing(row, &Loop::dst, row.word))),
      write_targets_(tiling_of({row.operation.dst, row.operation.dst},
                               reversed(packing(row, &Loop::dst, row.word)))),
      combine_(tiling_of({working_, row.operation.src, row.operation.reduce},
                         packing(row, &Loop::src, working_.size()))),
      widen_targets_(cast_function(working_, row.operation.dst)),
      narrow_targets_(cast_function(row.operation.dst, working_)) {}

template <class Visit>
void RowKernels::for_each_piece(std::span<const int64_t> offsets, const Visit& visit) const {
  for (int64_t first = 0; first < std::ssize(offsets); first += rows_in_piece_)
    visit(first, std::min(rows_in_piece_, std::ssize(offsets) - first));
}

void RowKernels::widen(Offsets outer, std::span<const int64_t> targets, byte* totals,
                       byte* staging) const {
  for_each_piece(targets, [&](int64_t first, int64_t count) {
    for (int64_t i = 0; i < count; ++i)
      __builtin_prefetch(row_.dst + outer.dst + targets[first + i]);
    run(read_targets_, {staging,
                        row_.dst + outer.dst,
                        {count, elements_ * row_.word, 0},
                        {},
                        nullptr,
                        &targets[first]});
    widen_targets_(totals + first * row_bytes(), staging, row_.word, count * elements_);
  });
}

void RowKernels::narrow(Offsets outer, std::span<const int64_t> targets, const byte* totals,
                        byte* staging) const {
  for_each_piece(targets, [&](int64_t first, int64_t count) {
    narrow_targets_(staging, totals + first * row_bytes(), working_.size(), count * elements_);
    for (int64_t i = 0; i < count; ++i)
      __builtin_prefetch(row_.dst + outer.dst + targets[first + i]);
    run(write_targets_,
        {row_.dst + outer.dst, staging, {count, 0, elements_ * row_.word}, {}, &targets[first]});
  });
}

void RowKernels::combine(Offsets outer, const RowBatch& rows, const int64_t* places,
                         byte* totals) const {
  run(combine_, {totals,
                 row_.src + outer.src + rows.src_first,
                 {rows.count, 0, rows.src_step},
                 {},
                 places,
                 rows.src});
}

}  // namespace slicekit::cpu::wide
