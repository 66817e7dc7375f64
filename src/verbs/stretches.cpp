#include "verbs/stretches.hpp"

#include <algorithm>

#include "core/layout.hpp"
#include "core/text.hpp"
#include "verbs/devices.hpp"

namespace slicekit {
namespace {

/// As contiguous int64 on the host, with each broadcast axis cut to length one.
std::optional<Array> values_of(const std::optional<Array>& array, const Bounds& bounds) {
  if (!array || array->is_placeholder()) return std::nullopt;
  return cpu::widened(moved_to(without_repeats(*array), {}), bounds);
}

std::span<const int64_t> span_of(const std::optional<Array>& values) {
  return values ? std::span(values->data<int64_t>(), values->size()) : std::span<int64_t>();
}

void check_values(std::span<const int64_t> steps, std::span<const int64_t> lengths,
                  const Bounds& bounds) {
  if (std::ranges::contains(steps, 0))
    fail<ValueError>("a window's step cannot be zero, but is 0 for axis ", bounds.axis);
  for (const int64_t length : lengths) {
    if (length >= 0 && length <= bounds.size) continue;
    fail<ValueError>("a window's lengths must be from 0 to its size, ", bounds.size,
                     ", but one for axis ", bounds.axis, " is ", length);
  }
}

constexpr DType kStretchType = DType::opaque(sizeof(Stretch));

/// A lookup sees stretches as the array of their first fields.
Array seen_as(DType dtype, const Array& array) {
  return {array.bytes(),     dtype,         array.shape(), array.strides(),
          Access::ReadWrite, array.owner(), array.device()};
}

}  // namespace

void list_stretches(Lookup& lookup, Selection& selection) {
  const Window& window = *lookup.window;
  Bounds& bounds = lookup.bounds;
  const Bounds plain{bounds.axis, 0, 1, false, Mode::Drop};
  const std::optional<Array> steps = values_of(window.step, plain);
  const std::optional<Array> lengths = values_of(window.lengths, plain);
  check_values(span_of(steps), span_of(lengths), bounds);
  if (selection.has_unknown_items || bounds.length == kUnknown ||
      std::ranges::contains(selection.table_shape(), 0))
    return;

  const Array fields[] = {*values_of(window.starts, bounds),
                          steps.value_or(Array::scalar<int64_t>(1)),
                          lengths.value_or(Array::scalar<int64_t>(-1))};
  Shape shape;
  for (const Array& field : fields) broadcast_into(shape, field.shape());
  const Array listed = seen_as(DType::Int64, Array::empty(shape, kStretchType));
  for (int i = 0; i < 3; ++i)
    run_on({}, plan_copy(listed.with_layout(8 * i, shape, listed.strides()), fields[i]));
  for (Stretch& stretch : std::span(reinterpret_cast<Stretch*>(listed.bytes()), listed.size()))
    stretch = bounds.stretch_of(stretch.first, stretch.step, stretch.count);

  lookup.array = &selection.substitutes.emplace_front(listed);
  bounds.has_stretches = true;
  if (!cuts_windows(bounds.mode)) bounds.mode = Mode::Drop;
}

Array stretches_of(const Lookup& lookup) {
  const Array values = lookup.is_segments ? cpu::list_segments(host_offsets(*lookup.array))
                       : lookup.bounds.has_stretches ? *lookup.array
                                                     : moved_to(*lookup.array, {});
  Shape shape = values.shape();
  for (int i = 0; i < lookup.axes_after; ++i) shape.push_back(1);
  shape.push_back(3);
  Array stretches = Array::empty(shape, DType::Int64);
  Term term(values.bytes(), values.dtype(), lookup.bounds, 0);
  term.loops = loops_over(values);
  if (values.size() > 0)
    cpu::fetch_stretches(term, 0, values.size(), reinterpret_cast<Stretch*>(stretches.bytes()));
  return stretches;
}

Array stretches_on(Device device, const Array& stretches) {
  return seen_as(DType::Int64, moved_to(seen_as(kStretchType, stretches), device));
}

}  // namespace slicekit
