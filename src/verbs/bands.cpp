#include "verbs/bands.hpp"

#include <atomic>

#include "core/reductions.hpp"
#include "verbs/operands.hpp"
#include "verbs/shares.hpp"
#include "verbs/views.hpp"

namespace slicekit {
namespace {

constexpr int64_t kMostScratch = 16 * MiB;

/// Each band takes a pass over the index, which would outweigh shorter rows.
constexpr int64_t kNarrowestBand = 2 * kCacheLine;

std::atomic<bool> is_forced = false;

bool can_cut(const Shape& shape, const Index& index, const Selection& selection, int axis) {
  return selection.walks[axis].step == 1 && takes_whole_axis(shape, index, selection, axis);
}

}  // namespace

void force_bands(bool forces) { is_forced = forces; }

Bands::Bands(const WriteCall& call, const Shape& target, const Shape* source, DType dtype,
             Device device, Caller& caller)
    : call_(call) {
  // An extreme has its values and their counts, besides the gradient that is divided.
  const int64_t most = compares(call.options.reduce) ? kMostScratch / 3 : kMostScratch;
  const int64_t wanted = is_forced ? 3 : ceil_div(checked_size(target, dtype) * dtype.size(), most);
  if (wanted <= 1 || !Shares::divides(call.options.reduce) || !device.is_host()) return;
  choose_axis(target, source, caller);
  const int64_t line =
      target_axis_ == target.size() - 1 && !is_forced ? kNarrowestBand / dtype.size() : 1;
  width_ = std::max(length_ / wanted / line, int64_t{1}) * line;
}

/// The longest that will do.
void Bands::choose_axis(const Shape& target, const Shape* source, Caller& caller) {
  const Part& part = call_.part;
  const Selection written = select(target, call_.index, call_.options.mode, caller);
  const Selection read =
      source ? select(*source, part.index, part.options.mode, caller) : Selection();
  for (int axis = 0; axis < written.shape.size(); ++axis) {
    const int own = axis + read.shape.size() - written.shape.size();
    const bool is_broadcast = own < 0 || read.shape[own] == 1;
    if (written.shape[axis] <= length_ || !can_cut(target, call_.index, written, axis) ||
        !(is_broadcast || can_cut(*source, part.index, read, own)))
      continue;
    length_ = written.shape[axis];
    target_axis_ = written.walks[axis].axis;
    source_axis_ = is_broadcast ? -1 : read.walks[own].axis;
    from_end_ = written.shape.size() - axis;
  }
}

int Bands::axis_of(Factor factor, const Shape& shape) const {
  if (count() == 1) return -1;
  if (factor != Factor::Scale) return factor == Factor::Target ? target_axis_ : source_axis_;
  const int axis = shape.size() - from_end_;
  return axis >= 0 && shape[axis] > 1 ? axis : -1;
}

Array Bands::cut(Factor factor, const Array& array, int64_t band) const {
  const int axis = axis_of(factor, array.shape());
  if (axis < 0) return array;
  Index index(axis, Slice());
  index.emplace_back(Slice{band * width_, (band + 1) * width_});
  return view_at(array, index);
}

void Bands::for_each(FunctionRef<void(int64_t, const WriteCall&)> work) const {
  // Only an extreme reads the write's own arrays.
  if (count() == 1 || !compares(call_.options.reduce)) {
    for (int64_t band = 0; band < count(); ++band) work(band, call_);
    return;
  }
  for (int64_t band = 0; band < count(); ++band) {
    Part part = call_.part;
    part.x = cut(Factor::Source, part.x, band);
    if (part.scale) part.scale = cut(Factor::Scale, *part.scale, band);
    const auto x = call_.x ? std::optional(cut(Factor::Target, *call_.x, band)) : std::nullopt;
    work(band, {x ? &*x : nullptr, call_.index, part, call_.options});
  }
}

}  // namespace slicekit
