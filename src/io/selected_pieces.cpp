#include "io/selected_pieces.hpp"

#include <vector>

#include "cpu/table/cutter.hpp"
#include "cpu/table/mask_table.hpp"

namespace slicekit::io {
namespace {

/// A table is sorted this many entries at a time, which bounds the memory that it takes.
constexpr size_t kSortedEntries = 1 << 20;

/// Lets the planner for memory plan a file: an address stands for a position in it.
class PieceFinder {
 public:
  PieceFinder(const FileArray& x, const Array& out, Interrupts& interrupts, MappedReader* mapped,
              FunctionRef<void(const Pieces&)> visit)
      : offset_(x.offset()),
        stand_in_(out.bytes(), x.dtype(), x.shape(), x.strides(), Access::ReadOnly),
        out_(out),
        interrupts_(interrupts),
        mapped_(mapped),
        visit_(visit) {}

  void find(const Selection& selection) {
    const Transfer transfer{Direction::Read, stand_in_, selection, out_};
    if (!selection.has_table()) return cut_once(plan_strided(transfer), {});
    const TablePlan plan(transfer);
    if (try_mapping_table(plan)) return;
    entries_.reserve(std::min<size_t>(plan.entries, kSortedEntries + 2 * kLongestBatch));
    cpu::Batch batch;
    if (plan.has_mask()) {
      const cpu::MaskTable mask(plan);
      mask.list(0, mask.chunk_count(), batch, [&] { add(plan, batch); });
    }
    for (int64_t first = 0; !plan.has_mask() && first < plan.entries; first += batch.count) {
      batch.draw(plan.terms, first, std::min(cpu::Batch::kEntries, plan.entries - first), {});
      add(plan, batch);
    }
    flush(plan);
  }

 private:
  static constexpr size_t kLongestBatch = cpu::Batch::kEntries + cpu::kLongestListed;

  void cut(const Nest& nest, Loops around, std::span<const Offsets> entries,
           FunctionRef<void(const Pieces&)> visit) const {
    around.append(nest.loops.begin(), nest.loops.end());
    const Offsets first{nest.dst - out_.bytes(), nest.src - stand_in_.bytes() + offset_};
    cut_into_pieces(first, around, nest.word, entries, visit);
  }

  /// False if `try_read` fails for any form of piece. It is then not asked again.
  bool try_mapping(const Nest& nest, const Loops& around, std::span<const Offsets> entries,
                   FunctionRef<bool(const Pieces&)> try_read) const {
    if (mapped_ == nullptr) return false;
    bool is_done = true;
    cut(nest, around, entries,
        [&](const Pieces& pieces) { is_done = is_done && try_read(pieces); });
    return is_done;
  }

  /// It spares the list of entries, where each has just one piece.
  bool try_mapping_table(const TablePlan& plan) const {
    const Offsets entry;
    const auto try_read = [&](const Pieces& piece) {
      return piece.count() == 1 && mapped_->try_read(piece, plan);
    };
    return !plan.has_mask() && try_mapping(plan.block, plan.outer, {&entry, 1}, try_read);
  }

  void hand_over(const Nest& nest, const Loops& around, std::span<Offsets> entries) const {
    const auto try_read = [&](const Pieces& pieces) { return mapped_->try_read(pieces); };
    if (try_mapping(nest, around, entries, try_read)) return;
    if (!std::ranges::is_sorted(entries, {}, &Offsets::src)) sort(entries);
    cut(nest, around, entries, visit_);
  }

  void cut_once(const Nest& nest, const Loops& around) const {
    Offsets entry;
    hand_over(nest, around, {&entry, 1});
  }

  void add(const TablePlan& plan, const cpu::Batch& batch) {
    interrupts_.check();
    Odometer dense(plan.dense_entries, batch.first);
    const auto read_piece = [&](const Nest& piece, bool /*is_inside*/) {
      cut_once(piece, plan.outer);
    };
    cpu::Cutter cutter(plan, {}, false, read_piece);
    for (int64_t i = 0; i < batch.count; ++i, dense.advance()) {
      const int64_t place = dense.offsets().src;
      if (batch.offsets[i] > cpu::kCut) entries_.push_back({place, batch.offsets[i]});
      if (batch.offsets[i] == cpu::kCut) cutter.cut(batch.first + i, {place, 0});
    }
    if (entries_.size() >= kSortedEntries) flush(plan);
  }

  void flush(const TablePlan& plan) {
    if (entries_.empty()) return;
    hand_over(plan.block, plan.outer, entries_);
    entries_.clear();
  }

  void sort(std::span<Offsets> entries) const {
    std::uint16_t comparisons = 0;
    std::ranges::sort(entries, [&](const Offsets& a, const Offsets& b) {
      if (++comparisons == 0) interrupts_.check();
      return a.src < b.src;
    });
  }

  int64_t offset_;
  Array stand_in_;
  const Array& out_;
  Interrupts& interrupts_;
  MappedReader* mapped_;
  FunctionRef<void(const Pieces&)> visit_;
  std::vector<Offsets> entries_;
};

}  // namespace

void for_selected_pieces(const FileArray& x, const Selection& selection, const Array& out,
                         Interrupts& interrupts, MappedReader* mapped,
                         FunctionRef<void(const Pieces&)> visit) {
  if (std::ranges::count(x.shape(), 0) == 0)
    PieceFinder(x, out, interrupts, mapped, visit).find(selection);
}

}  // namespace slicekit::io
