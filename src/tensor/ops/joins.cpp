#include "tensor/ops/joins.hpp"

#include "core/layout.hpp"
#include "core/text.hpp"
#include "tensor/autograd/backward_context.hpp"
#include "tensor/ops/indexing.hpp"
#include "verbs/integers.hpp"
#include "verbs/views.hpp"

namespace slicekit {
namespace {

/// Where parts lie in their join.
struct Layout {
  /// The lengths that `part` has in the join.
  Shape shape_of(const Shape& part) const {
    Shape shape = part;
    if (how.stacks) shape.insert(how.axis, 1);
    return shape;
  }

  int64_t length_of(const Shape& part) const { return how.stacks ? 1 : part[how.axis]; }

  Index index_of(const Shape& part, int64_t offset) const {
    Index index(how.axis, all);
    index.push_back(how.stacks ? Item(offset) : Slice{offset, offset + length_of(part)});
    return index;
  }

  /// The inputs that are parts and, if the range is known, in use.
  Arrays used(Arrays inputs) const {
    if (!has_range || inputs.back().is_placeholder())
      return inputs.first(inputs.size() - has_range);
    const int64_t begin = integer_in(view_at(inputs.back(), {0}));
    return inputs.subspan(begin, integer_in(view_at(inputs.back(), {1})) - begin);
  }

  Joining how;
  bool has_range;
};

Array joined_placeholder(const Layout& layout, Arrays parts, bool all_are_used) {
  if (parts.empty()) fail<ValueError>("need at least one tensor to join");
  const int axis = layout.how.axis;
  Shape shape = layout.shape_of(parts[0].shape());
  DType dtype = parts[0].dtype();
  for (const Array& part : parts.subspan(1)) {
    Shape next = layout.shape_of(part.shape());
    const bool is_counted = shape[axis] != kUnknown && next[axis] != kUnknown;
    if (is_counted && __builtin_add_overflow(shape[axis], next[axis], &shape[axis]))
      fail<ValueError>("the joined length overflows 64 bits");
    next[axis] = shape[axis] = is_counted ? shape[axis] : kUnknown;
    if (all_are_used && !may_equal(shape, next)) {
      fail<ValueError>("cannot join tensors of shapes ", parts[0].shape(), " and ", part.shape(),
                       " along axis ", axis);
    }
    for (int i = 0; i < shape.size(); ++i) {
      if (shape[i] != next[i]) shape[i] = all_are_used ? std::max(shape[i], next[i]) : kUnknown;
    }
    if (part.dtype() != dtype) dtype = promoted(dtype, part.dtype());
  }
  if (!all_are_used) shape[axis] = kUnknown;
  return Array::placeholder(shape, dtype);
}

std::vector<Tensor> shapes_and_range(Tensors inputs, bool has_range) {
  std::vector<Tensor> saved;
  for (const Tensor& part : inputs.first(inputs.size() - has_range))
    saved.push_back(Form(part).zeros());
  if (has_range) saved.push_back(copy_of(inputs.back()));
  return saved;
}

/// Takes one part back out of a join, where only the run can tell its place. The inputs are the
/// join, and then arrays with the shapes of the join's own inputs.
class PartOp final : public Op {
 public:
  PartOp(Layout layout, int part) : layout_(layout), part_(part) {}

  Array infer(Arrays inputs) const override {
    return Array::placeholder(inputs[1 + part_].shape(), inputs[0].dtype());
  }

  Array evaluate(Arrays inputs) const override {
    const Array& wanted = inputs[1 + part_];
    int64_t offset = 0;
    for (const Array& part : layout_.used(inputs.subspan(1))) {
      if (&part == &wanted) return get(inputs[0], layout_.index_of(part.shape(), offset));
      offset += layout_.length_of(part.shape());
    }
    return copy_to(broadcast_zeros(wanted.shape(), inputs[0].dtype()), compute_device(inputs[0]));
  }

  Backward differentiate(Tensors inputs) const override {
    return [layout = layout_, part = part_,
            saved = std::vector(inputs.begin() + 1, inputs.end())](BackwardContext& context) {
      std::vector<Tensor> parts(saved.begin(), saved.end() - layout.has_range);
      parts[part] = context.gradient();
      context.add(0, join(parts, layout.how,
                          layout.has_range ? std::optional(saved.back()) : std::nullopt));
    };
  }

  std::string text(Names inputs) const override {
    return call_text(joined("part_", part_), inputs);
  }

 private:
  Layout layout_;
  int part_;
};

class JoinOp final : public Op {
 public:
  explicit JoinOp(Layout layout) : layout_(layout) {}

  Array infer(Arrays inputs) const override {
    return joined_placeholder(layout_, layout_.used(inputs),
                              !layout_.has_range || !inputs.back().is_placeholder());
  }

  Array evaluate(Arrays inputs) const override {
    Executor executor(compute_device(inputs.first(inputs.size() - layout_.has_range)));
    return copy_parts(executor, inputs);
  }

  std::optional<Array> lower(Executor& executor, Arrays inputs) const override {
    return layout_.has_range ? std::nullopt : std::optional(copy_parts(executor, inputs));
  }

  Backward differentiate(Tensors inputs) const override {
    return [layout = layout_,
            saved = shapes_and_range(inputs, layout_.has_range)](BackwardContext& context) {
      int64_t offset = layout.has_range ? kUnknown : 0;
      for (int part = 0; part < std::ssize(saved) - layout.has_range; ++part) {
        const Shape& shape = saved[part].shape();
        if (layout.length_of(shape) == kUnknown) offset = kUnknown;
        if (context.wants(part) && offset != kUnknown) {
          context.add(part, get(context.gradient(), layout.index_of(shape, offset)));
        } else if (context.wants(part)) {
          std::vector<Tensor> all_inputs = saved;
          all_inputs.insert(all_inputs.begin(), context.gradient());
          context.add(part, perform(std::make_shared<PartOp>(layout, part), all_inputs));
        }
        if (offset != kUnknown) offset += layout.length_of(shape);
      }
    };
  }

  std::string text(Names inputs) const override {
    std::vector<std::string> arguments(inputs.begin(), inputs.end());
    if (layout_.has_range) arguments.back() = "range=" + arguments.back();
    arguments.push_back(joined("axis=", layout_.how.axis));
    return call_text(layout_.how.stacks ? "stack" : "concat", arguments);
  }

 private:
  Array copy_parts(Executor& executor, Arrays inputs) const {
    const Array form = infer(inputs);
    Array result = executor.allocate(form.shape(), form.dtype());
    int64_t offset = 0;
    for (const Array& part : layout_.used(inputs)) {
      executor.copy(view_at(result, layout_.index_of(part.shape(), offset)), part);
      offset += layout_.length_of(part.shape());
    }
    return result;
  }

  Layout layout_;
};

}  // namespace

int checked_axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank)
    fail<ValueError>("axis ", axis, " is out of bounds for ", rank, " axes");
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Tensor join(std::vector<Tensor> parts, Joining how, const std::optional<Tensor>& range) {
  if (parts.empty()) fail<ValueError>("need at least one tensor to join");
  for (const Tensor& part : parts) {
    if (part.rank() != parts[0].rank())
      fail<ValueError>("cannot join tensors of shapes ", parts[0].shape(), " and ", part.shape());
  }
  how.axis = checked_axis(how.axis, parts[0].rank() + how.stacks);
  if (range) parts.push_back(*range);
  return perform(std::make_shared<JoinOp>(Layout{how, range.has_value()}), parts);
}

Tensor stack(const std::vector<Tensor>& tensors, int axis) { return join(tensors, {axis, true}); }
Tensor concat(const std::vector<Tensor>& tensors, int axis) { return join(tensors, {axis, false}); }

}  // namespace slicekit
