#include "conventions/translation.hpp"

namespace slicekit::oneflow {
namespace {

void check_bounds(const Slice& slice, int axis, int64_t length) {
  if (length == kUnknown) return;
  require_between("start", axis, slice.start, -length, length - 1);
  require_between("stop", axis, slice.stop, -length - 1, length);
}

/// A delegate's bounds cannot be checked later, so it is asked now for all that they need.
TensorSlice settled_slice(TensorSlice slice, const Tensor& x, int axis) {
  if (Delegate::of(x) == nullptr) return slice;
  if (slice.start || slice.stop) settled_length(x, axis);
  for (std::optional<Bound>* bound : {&slice.start, &slice.stop, &slice.step}) {
    if (*bound) *bound = settled(**bound);
  }
  return slice;
}

Subscript subscript_of(const std::vector<TensorSlice>& slices, const Tensor& x) {
  if (std::ssize(slices) > x.rank())
    fail<ValueError>("there are ", slices.size(), " slices for ", x.rank(), " axes");
  std::vector<Subscript::Entry> entries;
  entries.reserve(slices.size());
  for (int axis = 0; axis < std::ssize(slices); ++axis)
    entries.emplace_back(settled_slice(slices[axis], x, axis));
  return Subscript(entries).checked_by([](const Shape& shape, const Index& index) {
    for (int axis = 0; axis < index.size(); ++axis) {
      if (const auto* slice = std::get_if<Slice>(&index[axis]))
        check_bounds(*slice, axis, shape[axis]);
    }
  });
}

}  // namespace

Tensor slice(const Tensor& x, const std::vector<TensorSlice>& slices) {
  return strict_get(x, subscript_of(slices, x));
}

Tensor slice_update(const Tensor& x, const Tensor& update, const std::vector<TensorSlice>& slices) {
  return strict_updated(x, subscript_of(slices, x), update);
}

}  // namespace slicekit::oneflow
