#include "cpu/rows/masked_copy.hpp"

#include "cpu/backend.hpp"
#include "cpu/rows/drawer.hpp"
#include "cpu/table/masks.hpp"
#include "cpu/threads.hpp"

namespace slicekit::cpu::rows {

MaskedCopy::MaskedCopy(const RowPlan& plan) : plan_(plan) {
  const Side& target = plan.sides[kTarget];
  const Side& source = plan.sides[kSource];
  const bool is_move = plan.transfer.reduce == Reduce::None && !plan.sides[kScale].is_used &&
                       source.dtype == target.dtype;
  if (!is_move || !share_mask(source, target) || !plan.outer.empty()) return;
  const int64_t size = target.dtype.size();
  const auto is_run = [=](const RowLoop& loop) {
    return loop.steps[kTarget] == size && loop.steps[kSource] == size;
  };
  const int64_t word = size * iterations(plan.row);
  const Loop inner = target.mask.loops.back();
  if (std::ranges::all_of(plan.row, is_run) && word <= kMaxWord && inner.dst == word &&
      inner.count >= 64)
    word_ = word;
}

int MaskedCopy::threads() const {
  return threads_for(
      static_cast<double>(iterations(plan_.sides[kTarget].mask.loops) + 3 * plan_.entries * word_));
}

bool MaskedCopy::run() const {
  const Side& target = plan_.sides[kTarget];
  if (plan_.transfer.is_blank) Cpu().paint(*plan_.transfer.operands[kTarget].array, nullptr);
  const int64_t elements = iterations(target.mask.loops);
  const MaskKernel copy = mask_kernel(MaskMove::Copy, word_);
  parallel(threads(), [&](Share share) {
    for_each_mask_piece(target.mask.data, target.mask.loops, share.begin(elements),
                        share.end(elements), elements,
                        [&](const byte* piece, int64_t offset, Loop run) {
                          copy(target.data + offset, plan_.sides[kSource].data + offset, piece,
                               run.count, run.count, word_);
                        });
  });
  return true;
}

}  // namespace slicekit::cpu::rows
