
#include "conventions/translation.hpp"
#include "verbs/integers.hpp"
#include "verbs/views.hpp"

namespace slicekit::onnx {
namespace {

void require_integers(const Tensor& indices) {
  if (indices.dtype().kind() != DType::Kind::Integer)
    fail<ValueError>("indices must be integers, but hold ", indices.dtype());
}

/// 0, 1, 2, ... along `axis`, to broadcast against an array of `rank` axes.
Array counting(int64_t length, int axis, int rank) {
  Shape shape(rank, 1);
  shape[axis] = length;
  return length == kUnknown ? Array::placeholder(shape, DType::Int64) : numbers_on({}, shape);
}

Index sliced_axes(const Lengths& shape, const Given& given) {
  Index index(shape.size(), all);
  std::vector<bool> is_sliced(shape.size());
  for (int i = 0; i < given.count(0); ++i) {
    if (!given.known(2, i))
      return Index(shape.size(), UnknownSlice{});  // NOLINT(*-braced-init-list)
    const int axis = checked_axis(*given.known(2, i), shape.size());
    if (is_sliced[axis]) fail<ValueError>("axes names axis ", axis, " twice");
    is_sliced[axis] = true;
    Known start = given.known(0, i);
    const Known step = given.known(3, i);
    // Going backwards, a start before the axis is held to its first element; in NumPy it is past
    // the end.
    const bool counts_back = step.value_or(1) < 0 && start.value_or(0) < -1;
    if (counts_back && shape[axis] != kUnknown && start < -shape[axis]) start = 0;
    index[axis] = slice_of(start, given.known(1, i), step);
  }
  return index;
}

Subscript elements_along(const Tensor& data, const Tensor& indices, int axis) {
  require_integers(indices);
  if (indices.rank() != data.rank())
    fail<ValueError>("indices must have ", data.rank(), " axes, but have shape ", indices.shape());
  return translate(
      "elements", data, {}, {indices},
      [along = checked_axis(axis, data.rank())](const Lengths& shape, const Given& given) {
        const Shape& lengths = given.shape_of(0);
        for (int i = 0; i < shape.size(); ++i) {
          if (i != along)
            require_between("the shape of indices", i, known_length(lengths[i]), 0,
                            known_length(shape[i]));
        }
        return Index{Along{given.part_of(0), along, true}};
      });
}

Subscript coordinates(const Tensor& data, const Tensor& indices, int batch_dims) {
  require_integers(indices);
  if (batch_dims < 0 || batch_dims >= std::min(data.rank(), indices.rank())) {
    fail<ValueError>("batch_dims is ", batch_dims,
                     ", but must be from 0 to less than the ranks of data and indices, ",
                     data.rank(), " and ", indices.rank());
  }
  const int64_t depth = settled_length(indices, indices.rank() - 1);
  if (depth < 1 || depth > data.rank() - batch_dims) {
    fail<ValueError>("the last axis of indices must have a known length from 1 to ",
                     data.rank() - batch_dims, ", but their shape is ", indices.shape());
  }
  return translate("coordinates", data, {}, {indices},
                   [batch_dims, depth](const Lengths& shape, const Given& given) {
                     const Shape& lengths = given.shape_of(0);
                     Index index;
                     for (int axis = 0; axis < batch_dims; ++axis) {
                       if (!may_equal(lengths[axis], shape[axis]))
                         fail<ValueError>("data of shape ", shape.whole(), " and indices of shape ",
                                          lengths, " differ on batch axis ", axis);
                       index.emplace_back(counting(lengths[axis], axis, lengths.size() - 1));
                     }
                     for (int64_t i = 0; i < depth; ++i)
                       index.emplace_back(given.part_of(0, {ellipsis, i}));
                     return index;
                   });
}

Tensor scatter(const Tensor& data, const Subscript& subscript, const Tensor& updates,
               Reduction reduction) {
  const DType::Kind kind = data.dtype().kind();
  if (reduction == Reduction::Mean && kind != DType::Kind::Integer && kind != DType::Kind::Floating)
    fail<ValueError>("there is no mean of ", data.dtype());
  static_assert(static_cast<int>(Reduction::Mean) == static_cast<int>(Reduce::Mean));
  return strict_updated(data, subscript, updates, {.reduce = static_cast<Reduce>(reduction)});
}

/// The condition as a mask of `shape`. It is false where the condition is too short.
Array fitted(const Given& given, const Shape& shape) {
  const Array condition = given.values_of(0);
  if (condition.is_placeholder() || !is_known(shape)) return given.padded(0, shape);
  const int64_t size = checked_size(shape, DType::Bool);
  if (slicekit::shape({kUnknown}, {view_at(condition, {Slice{size}})})[0] > 0) {
    fail<ValueError>("the condition selects beyond the ", size, " elements that there are");
  }
  const Array cut = view_at(condition, {Slice{0, size}});
  return reshaped(embed(cut, {size}, {Slice{0, condition.size()}}), shape);
}

}  // namespace

Tensor slice(const Tensor& data, const Integers& starts, const Integers& ends,
             const std::optional<Integers>& axes, const std::optional<Integers>& steps) {
  Integers leading{};
  for (int64_t axis = 0; axis < std::ssize(starts); ++axis) leading.emplace_back(axis);
  const std::vector<Integers> lists{starts, ends, axes.value_or(leading), or_ones(steps, starts)};
  require_count("ends", lists[1], starts.size(), "start");
  require_count("axes", lists[2], starts.size(), "start");
  require_count("steps", lists[3], starts.size(), "start");
  return strict_get(data, translate("onnx.slice", data, lists, {}, sliced_axes));
}

Tensor gather(const Tensor& data, const Tensor& indices, int axis) {
  require_integers(indices);
  std::vector<Subscript::Entry> entries(checked_axis(axis, data.rank()), all);
  entries.emplace_back(indices);
  return strict_get(data, Subscript(entries));
}

Tensor gather_elements(const Tensor& data, const Tensor& indices, int axis) {
  return strict_get(data, elements_along(data, indices, axis));
}

Tensor gather_nd(const Tensor& data, const Tensor& indices, int batch_dims) {
  return strict_get(data, coordinates(data, indices, batch_dims));
}

Tensor scatter_elements(const Tensor& data, const Tensor& indices, const Tensor& updates, int axis,
                        Reduction reduction) {
  return scatter(data, elements_along(data, indices, axis), updates, reduction);
}

Tensor scatter_nd(const Tensor& data, const Tensor& indices, const Tensor& updates,
                  Reduction reduction) {
  return scatter(data, coordinates(data, indices, 0), updates, reduction);
}

Tensor compress(const Tensor& input, const Tensor& condition, std::optional<int> axis) {
  if (condition.dtype() != DType::Bool || condition.rank() != 1) {
    fail<ValueError>("the condition must be bools along one axis, but is ", condition.dtype(),
                     " with shape ", condition.shape());
  }
  const int along = checked_axis(axis.value_or(0), input.rank());
  return strict_get(
      input,
      translate("onnx.compress", input, {}, {condition},
                [along, flattens = !axis](const Lengths& shape, const Given& given) {
                  Index index(along, all);
                  index.emplace_back(fitted(given, flattens ? shape.whole() : Shape{shape[along]}));
                  return index;
                }));
}

Tensor tensor_scatter(const Tensor& past_cache, const Tensor& update,
                      const std::optional<Tensor>& write_indices, int axis, bool circular) {
  const int along = checked_axis(axis, past_cache.rank());
  if (along == 0) fail<ValueError>("axis must not be the batch axis, 0");
  if (update.rank() != past_cache.rank())
    fail<ValueError>("the update must have ", past_cache.rank(), " axes, but has shape ",
                     update.shape());
  std::vector<Tensor> tensors{shape_operand(update),
                              write_indices.value_or(Tensor(Array::scalar(0)))};
  require_integers(tensors[1]);
  const auto translation = [along, has_starts = write_indices.has_value()](const Lengths& shape,
                                                                           const Given& given) {
    const int64_t size = given.shape_of(0)[along];
    require_between("the update's shape", along, known_length(size), 0, known_length(shape[along]));
    if (has_starts && !may_equal(given.shape_of(1), {shape[0]})) {
      fail<ValueError>("write_indices must have shape ", Shape{shape[0]}, ", but have shape ",
                       given.shape_of(1));
    }
    Index index(along, all);
    index[0] = counting(shape[0], 0, 1);
    index.push_back(size == kUnknown ? Item(UnknownSlice{}) : window(given.part_of(1), size));
    return index;
  };
  return strict_updated(past_cache,
                        translate("onnx.tensor_scatter", past_cache, {}, tensors, translation),
                        update, {.mode = circular ? Mode::Wrap : Mode::Raise, .unique = true});
}

}  // namespace slicekit::onnx
