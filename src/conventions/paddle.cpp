#include <algorithm>

#include "conventions/translation.hpp"

#include "index/range.hpp"

namespace slicekit::paddle {
namespace {

/// The axes from the front. Each may stand once.
std::vector<int> distinct_axes(const std::vector<int64_t>& axes, int rank, bool clamps) {
  if (axes.empty()) fail<ValueError>("axes must not be empty");
  if (rank == 0) fail<ValueError>("a tensor with no axes cannot be sliced");
  std::vector<int> found;
  for (const int64_t axis : axes) {
    const int next = checked_axis(clamps ? std::clamp<int64_t>(axis, -rank, rank - 1) : axis, rank);
    if (std::ranges::contains(found, next)) fail<ValueError>("axes names axis ", next, " twice");
    found.push_back(next);
  }
  return found;
}

Item one_position(const Item& item, int axis, int64_t length) {
  const auto* slice = std::get_if<Slice>(&item);
  // Only a program has unknowns here, and it translates again. Any position gives the shape.
  if (slice == nullptr || length == kUnknown) return 0;
  const Range range = range_of(*slice, length);
  if (range.count != 1)
    fail<ValueError>("decrease_axis names axis ", axis, ", whose length is ", range.count,
                     " and not 1");
  return range.start;
}

Tensor sliced(const Tensor& x, const std::vector<int>& axes, const std::vector<Integers>& bounds,
              const std::vector<int>& dropped) {
  require_count("starts", bounds[0], axes.size(), "of axes");
  require_count("ends", bounds[1], axes.size(), "of axes");
  require_count("strides", bounds[2], axes.size(), "of axes");
  return strict_get(x, translate("paddle.slice", x, bounds, {},
                                 [axes, dropped](const Lengths& shape, const Given& given) {
                                   Index index(shape.size(), all);
                                   for (int i = 0; i < given.count(0); ++i)
                                     index[axes[i]] = slice_of(given.known(0, i), given.known(1, i),
                                                               given.known(2, i));
                                   for (const int axis : dropped)
                                     index[axis] = one_position(index[axis], axis, shape[axis]);
                                   return index;
                                 }));
}

}  // namespace

Tensor slice(const Tensor& x, const std::vector<int64_t>& axes, const Integers& starts,
             const Integers& ends, const std::vector<int64_t>& decrease_axis) {
  const std::vector<int> dropped =
      decrease_axis.empty() ? std::vector<int>() : distinct_axes(decrease_axis, x.rank(), false);
  return sliced(x, distinct_axes(axes, x.rank(), true),
                {starts, ends, or_ones(std::nullopt, starts)}, dropped);
}

Tensor strided_slice(const Tensor& x, const std::vector<int64_t>& axes, const Integers& starts,
                     const Integers& ends, const Integers& strides) {
  return sliced(x, distinct_axes(axes, x.rank(), false), {starts, ends, strides}, {});
}

Tensor getitem(const Tensor& x, const Subscript& index) {
  for (const Item& item : inferable_index(index, x.shape())) {
    const auto* array = std::get_if<Array>(&item);
    if (array != nullptr && array->dtype().kind() > DType::Kind::Integer)
      fail<ValueError>("an index cannot hold ", array->dtype());
  }
  return get(x, index);
}

}  // namespace slicekit::paddle
