#include "conventions/translation.hpp"

namespace slicekit::oneflow {
namespace {

void check_bounds(const Slice& slice, int axis, int64_t length) {
  if (length == kUnknown) return;
  require_between("start", axis, slice.start, -length, length - 1);
  require_between("stop", axis, slice.stop, -length - 1, length);
}

Subscript subscript_of(const std::vector<TensorSlice>& slices, int rank) {
  if (std::ssize(slices) > rank)
    fail<ValueError>("there are ", slices.size(), " slices for ", rank, " axes");
  const Subscript plain(std::vector<Subscript::Entry>(slices.begin(), slices.end()));
  return plain.checked_by([](const Shape& shape, const Index& index) {
    for (int axis = 0; axis < index.size(); ++axis) {
      if (const auto* slice = std::get_if<Slice>(&index[axis]))
        check_bounds(*slice, axis, shape[axis]);
    }
  });
}

}  // namespace

Tensor slice(const Tensor& x, const std::vector<TensorSlice>& slices) {
  return strict_get(x, subscript_of(slices, x.rank()));
}

Tensor slice_update(const Tensor& x, const Tensor& update, const std::vector<TensorSlice>& slices) {
  return strict_updated(x, subscript_of(slices, x.rank()), update);
}

}  // namespace slicekit::oneflow
