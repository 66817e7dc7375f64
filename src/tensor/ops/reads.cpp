// Views, get and embed.
#include "core/text.hpp"
#include "tensor/autograd/backward_context.hpp"
#include "tensor/ops/index_op.hpp"
#include "tensor/ops/indexing.hpp"
#include "tensor/state.hpp"
#include "verbs/operands.hpp"
#include "verbs/views.hpp"

namespace slicekit {
namespace {

class ReadOp final : public IndexOp {
 public:
  ReadOp(OpIndex op_index, Effect effect, std::optional<Array> fill)
      : IndexOp(std::move(op_index)), effect_(effect), fill_(std::move(fill)) {}

  Effect effect() const override { return effect_; }

  std::optional<Array> lower(Executor& executor, Arrays inputs) const override {
    std::optional<Array> view = static_view(inputs[0]);
    return view && effect_ == Effect::Fresh ? executor.copied(*view, view->shape(), view->dtype())
                                            : view;
  }

  Backward differentiate(Tensors inputs) const override {
    return
        [op_index = saved_index(inputs)](BackwardContext& context) { context.add_at(0, op_index); };
  }

  std::string text(Names inputs) const override {
    const std::string part = joined(inputs[0], "[", op_index().text(operands_in(inputs)), "]");
    return effect_ == Effect::View ? part : joined("get(", part, options_text(), ")");
  }

  std::optional<ReadOptions> read_options() const override {
    return effect_ == Effect::Fresh ? std::optional(ReadOptions{op_index().mode(), fill_})
                                    : std::nullopt;
  }

  OpPointer without_copy() const override {
    return effect_ == Effect::Fresh && op_index().is_basic()
               ? std::make_shared<ReadOp>(op_index(), Effect::View, std::nullopt)
               : nullptr;
  }

 private:
  Array infer_unchecked(Arrays inputs) const override {
    return Array::placeholder(op_index().selected(inputs[0].shape(), operands_in(inputs)),
                              inputs[0].dtype());
  }

  Array evaluate_unchecked(Arrays inputs) const override {
    const Index index = op_index().index(inputs[0].shape(), operands_in(inputs));
    if (effect_ == Effect::View) return view_at(inputs[0], index);
    Caller caller;
    return naming_side(inputs, [&] {
      return get(inputs[0], index, {op_index().mode(), fill_ ? &*fill_ : nullptr}, caller);
    });
  }

  Effect effect_;
  std::optional<Array> fill_;
};

/// Its inputs are the value, and an array with the result's shape.
class EmbedOp final : public IndexOp {
 public:
  EmbedOp(OpIndex op_index, WriteOptions options)
      : IndexOp(std::move(op_index)), options_(options) {
    options_.mode = this->op_index().mode();
  }

  std::optional<Array> lower(Executor& executor, Arrays inputs) const override {
    if (!static_view(inputs[1])) return std::nullopt;
    Array result = executor.copied(broadcast_zeros({}, inputs[0].dtype()), inputs[1].shape(),
                                   inputs[0].dtype());
    executor.copy(*static_view(result), inputs[0]);
    return result;
  }

  Backward differentiate(Tensors inputs) const override {
    return [op_index = saved_index(inputs)](BackwardContext& context) {
      if (context.wants(0)) context.add_broadcast(0, get_at(context.gradient(), op_index));
    };
  }

  std::string text(Names inputs) const override {
    return joined("embed(", inputs[0], ", like ", inputs[1], ", [",
                  op_index().text(operands_in(inputs)), "]", options_text(), ")");
  }

  std::optional<PlainWrite> plain_write() const override {
    return PlainWrite{WritingVerb::Embed, options_, 1, 0};
  }

 private:
  Array infer_unchecked(Arrays inputs) const override {
    op_index().selected(inputs[1].shape(), operands_in(inputs), inputs.data());
    return Array::placeholder(inputs[1].shape(), inputs[0].dtype());
  }

  Array evaluate_unchecked(Arrays inputs) const override {
    const Shape& shape = inputs[1].shape();
    return embed(operand_on(compute_device(inputs.first(2)), inputs[0], "the value"), shape,
                 op_index().index(shape, operands_in(inputs)), options_);
  }

  WriteOptions options_;
};

}  // namespace

Tensor get_at(const Tensor& x, OpIndex op_index, const std::optional<Array>& fill) {
  return perform_at<ReadOp>({x}, std::move(op_index), Effect::Fresh, owned_fill(fill));
}

Tensor embed_at(const Tensor& value, const Tensor& like, OpIndex op_index, WriteOptions options) {
  return perform_at<EmbedOp>({value, like}, std::move(op_index), options);
}

Tensor copy_of(const Tensor& x) { return get_at(x, OpIndex::everything()); }

Tensor broadcast_to(const Tensor& value, const Tensor& like) {
  return embed_at(value, like, OpIndex::everything());
}

OpPointer static_read(const Index& index, Effect effect) {
  return std::make_shared<ReadOp>(OpIndex(index, {}, Mode::Raise), effect, std::nullopt);
}

Backward gradient_of_viewing(const Tensor& root, const Tensor& view) {
  return [op_index = OpIndex::of_view(root, view)](BackwardContext& context) {
    context.add_at(0, op_index);
  };
}

Tensor get(const Tensor& x, const Subscript& subscript, const ReadOptions& options) {
  Tensor result = get_at(x, OpIndex(subscript, x.shape(), options.mode), options.fill);
  result.state()->is_indexed_copy = true;
  return result;
}

Tensor embed(const Tensor& value, const Shape& shape, const Subscript& subscript,
             const WriteOptions& options) {
  if (options.reduce != Reduce::None && options.reduce != Reduce::Add)
    return embed(TensorPart{value}, shape, subscript, options);
  return embed_at(value, Tensor(broadcast_zeros(shape, value.dtype())),
                  OpIndex(subscript, shape, options.mode), options);
}

Tensor Tensor::operator[](const Subscript& subscript) const {
  OpIndex op_index(subscript, shape(), Mode::Raise);
  return op_index.is_basic()
             ? perform_at<ReadOp>({*this}, std::move(op_index), Effect::View, std::nullopt)
             : get(*this, subscript);
}

}  // namespace slicekit
