#include <bit>

#include "conventions/translation.hpp"

namespace slicekit::tf {
namespace {

Item part_of_axis(int axis, const Lengths& shape, const Given& given) {
  const Known size = given.known(1, axis);
  // A window has the rule for its start that `begin` has, and checks it when the value arrives.
  const bool is_window = size != -1 && given.is_withheld(0, axis);
  const Known begin = is_window ? std::nullopt : given.known(0, axis);
  if (begin == 0 && size == -1) return all;
  const Known length = known_length(shape[axis]);
  require_between("begin", axis, begin, 0, length);
  require_between("size", axis, size, -1,
                  length ? Known(*length - begin.value_or(0)) : std::nullopt);
  if (is_window && size) return window(given.array(0, axis), *size);
  if (begin && length && size) return Slice{begin, size == -1 ? *length : *begin + *size};
  return UnknownSlice{size.value_or(-1) == -1 ? kUnknown : *size};
}

Item strided_entry(const Masks& masks, int entry, const Lengths& /*shape*/, const Given& given) {
  const auto has = [entry](int64_t mask) { return entry < 64 && ((mask >> entry) & 1) != 0; };
  if (has(masks.ellipsis)) return ellipsis;
  if (has(masks.new_axis)) return new_axis;
  const Known stride = given.known(2, entry);
  if (stride == 0) fail<ValueError>("strides[", entry, "] must not be zero");
  if (has(masks.shrink_axis)) {
    require_between("for an axis that is shrunk, strides", entry, stride, 1, std::nullopt);
    if (given.is_withheld(0, entry)) return given.array(0, entry);
    // Only a program has an unknown one, and it translates again. Any position gives the shape.
    return given.known(0, entry).value_or(0);
  }
  const Known begin = has(masks.begin) ? std::nullopt : given.known(0, entry);
  const Known end = has(masks.end) ? std::nullopt : given.known(1, entry);
  if ((!begin && !has(masks.begin)) || (!end && !has(masks.end)) || !stride) return UnknownSlice{};
  return Slice{begin, end, stride};
}

}  // namespace

Tensor slice(const Tensor& x, const Integers& begin, const Integers& size) {
  require_count("begin", begin, x.rank(), "axis");
  require_count("size", size, x.rank(), "axis");
  return strict_get(x, translate("tf.slice", x, {begin, size}, {}, item_by_item(part_of_axis)));
}

Tensor strided_slice(const Tensor& x, const Integers& begin, const Integers& end,
                     const std::optional<Integers>& strides, Masks masks) {
  const Integers steps = or_ones(strides, begin);
  require_count("end", end, begin.size(), "entry of begin");
  require_count("strides", steps, begin.size(), "entry of begin");
  if (std::popcount(static_cast<std::uint64_t>(masks.ellipsis)) > 1) {
    fail<ValueError>("ellipsis_mask may have one bit set at most, but is ", masks.ellipsis);
  }
  return strict_get(x, translate("tf.strided_slice", x, {begin, end, steps}, {},
                                 item_by_item(std::bind_front(strided_entry, masks))));
}

}  // namespace slicekit::tf
