#include <bit>

#include "conventions/translation.hpp"

namespace slicekit::tf {
namespace {

Item part_of_axis(int axis, Known length, Known begin, Known size) {
  require_between("begin", axis, begin, 0, length);
  require_between("size", axis, size, -1,
                  length ? Known(*length - begin.value_or(0)) : std::nullopt);
  if (begin && length && size) return Slice{begin, size == -1 ? *length : *begin + *size};
  return UnknownSlice{size.value_or(-1) == -1 ? kUnknown : *size};
}

Item strided_entry(int entry, const Masks& masks, Known begin, Known end, Known stride) {
  const auto has = [entry](int64_t mask) { return entry < 64 && ((mask >> entry) & 1) != 0; };
  if (has(masks.ellipsis)) return ellipsis;
  if (has(masks.new_axis)) return new_axis;
  if (stride == 0) fail<ValueError>("strides[", entry, "] must not be zero");
  if (has(masks.shrink_axis)) {
    require_between("for an axis that is shrunk, strides", entry, stride, 1, std::nullopt);
    return begin.value_or(0);  // Any position gives the shape.
  }
  if ((!begin && !has(masks.begin)) || (!end && !has(masks.end)) || !stride) return UnknownSlice{};
  return Slice{has(masks.begin) ? std::nullopt : begin, has(masks.end) ? std::nullopt : end,
               stride};
}

}  // namespace

Tensor slice(const Tensor& x, const Integers& begin, const Integers& size) {
  require_count("begin", begin, x.rank(), "axis");
  require_count("size", size, x.rank(), "axis");
  return strict_get(
      x, translate("tf.slice", {begin, size}, {}, [](const Shape& shape, const Given& given) {
        Index index;
        for (int axis = 0; axis < shape.size(); ++axis) {
          index.push_back(part_of_axis(axis, known_length(shape[axis]), given.known(0, axis),
                                       given.known(1, axis)));
        }
        return index;
      }));
}

Tensor strided_slice(const Tensor& x, const Integers& begin, const Integers& end,
                     const std::optional<Integers>& strides, Masks masks) {
  const Integers steps = or_ones(strides, begin);
  require_count("end", end, begin.size(), "entry of begin");
  require_count("strides", steps, begin.size(), "entry of begin");
  if (std::popcount(static_cast<std::uint64_t>(masks.ellipsis)) > 1) {
    fail<ValueError>("ellipsis_mask may have one bit set at most, but is ", masks.ellipsis);
  }
  return strict_get(
      x, translate("tf.strided_slice", {begin, end, steps}, {},
                   [masks](const Shape& /*shape*/, const Given& given) {
                     Index index;
                     for (int i = 0; i < given.count(0); ++i)
                       index.push_back(strided_entry(i, masks, given.known(0, i), given.known(1, i),
                                                     given.known(2, i)));
                     return index;
                   }));
}

}  // namespace slicekit::tf
