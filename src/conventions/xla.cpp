#include "conventions/translation.hpp"
#include "index/range.hpp"

namespace slicekit::xla {
namespace {

Item slice_along(int axis, const Lengths& shape, const Given& given) {
  const Known start = given.known(0, axis);
  const Known limit = given.known(1, axis);
  require_between("starts", axis, start, 0, known_length(shape[axis]));
  require_between("limits", axis, limit, start.value_or(0), known_length(shape[axis]));
  require_between("strides", axis, given.known(2, axis), 1, std::nullopt);
  const Item item = slice_of(start, limit, given.known(2, axis));
  // Nothing is clamped, so known bounds give the length on any axis.
  const auto* known = std::get_if<Slice>(&item);
  return known && shape[axis] == kUnknown ? UnknownSlice{range_of(*known, *limit).count} : item;
}

/// Under `Mode::Clip` a window's start is held to the axis, as XLA holds it.
Item block_along(int axis, int64_t length, const Array& start, Known size) {
  require_between("sizes", axis, size, 0, known_length(length));
  return size ? Item(window(start, *size)) : UnknownSlice{};
}

}  // namespace

Tensor slice(const Tensor& x, const Integers& starts, const Integers& limits,
             const std::optional<Integers>& strides) {
  const Integers steps = or_ones(strides, starts);
  require_count("starts", starts, x.rank(), "axis");
  require_count("limits", limits, x.rank(), "axis");
  require_count("strides", steps, x.rank(), "axis");
  return strict_get(
      x, translate("xla.slice", x, {starts, limits, steps}, {}, item_by_item(slice_along)));
}

Tensor dynamic_slice(const Tensor& x, const Integers& starts, const Integers& sizes) {
  require_count("starts", starts, x.rank(), "axis");
  require_count("sizes", sizes, x.rank(), "axis");
  const auto translation = item_by_item([](int axis, const Lengths& shape, const Given& given) {
    return block_along(axis, shape[axis], given.array(0, axis), given.known(1, axis));
  });
  return strict_get(x, translate("xla.dynamic_slice", x, {starts, sizes}, {}, translation),
                    Mode::Clip);
}

Tensor dynamic_update_slice(const Tensor& x, const Tensor& update, const Integers& starts) {
  require_count("starts", starts, x.rank(), "axis");
  if (update.rank() != x.rank())
    fail<ValueError>("the update must have ", x.rank(), " axes, but has shape ", update.shape());
  const auto translation = item_by_item([](int axis, const Lengths& shape, const Given& given) {
    const Known size = known_length(given.shape_of(0)[axis]);
    require_between("the update's shape", axis, size, 0, known_length(shape[axis]));
    return block_along(axis, shape[axis], given.array(0, axis), size);
  });
  const Subscript subscript =
      translate("xla.dynamic_update_slice", x, {starts}, {shape_operand(update)}, translation);
  return strict_updated(x, subscript, update, {.mode = Mode::Clip, .unique = true});
}

}  // namespace slicekit::xla
