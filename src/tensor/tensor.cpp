#include "slicekit/tensor.hpp"

#include "core/text.hpp"
#include "tensor/program/tracer.hpp"
#include "tensor/state.hpp"

namespace slicekit {
namespace {

class DetachOp final : public Op {
 public:
  Effect effect() const override { return Effect::Detach; }
  Array infer(Arrays inputs) const override { return inputs[0]; }
  std::optional<Array> lower(Executor& /*executor*/, Arrays inputs) const override {
    return inputs[0];
  }
  std::string text(Names inputs) const override { return call_text("detach", inputs); }
};

}  // namespace

void make_leaf(const Tensor& tensor) {
  TensorState& state = *tensor.state();
  state.accepts_grad = true;
  if (is_differentiable(tensor.dtype()))
    state.node = state.leaf = make_node(Form(tensor), {}, nullptr);
}

Tensor::Tensor(Array array, bool requires_grad)
    : state_(std::make_shared<TensorState>([&] { return std::move(array); })) {
  state_->born_in = Tracer::active_id();
  if (requires_grad) make_leaf(*this);
}

const Shape& Tensor::shape() const { return state_->array.shape(); }
DType Tensor::dtype() const { return state_->array.dtype(); }
Device Tensor::device() const { return state_->array.device(); }
bool Tensor::requires_grad() const { return state_->accepts_grad || node_of(*this) != nullptr; }
bool Tensor::is_traced() const { return state_->origin().traced_in != 0; }

const Array& Tensor::array() const {
  if (is_traced())
    fail<RuntimeError>("a traced tensor has no values: they arrive only when the program runs");
  return state_->array;
}

Tensor Tensor::detach(bool requires_grad) const {
  Tensor alias = perform(std::make_shared<DetachOp>(), {*this});
  if (requires_grad) make_leaf(alias);
  return alias;
}

std::optional<Tensor> Tensor::grad() const {
  return state_->leaf ? state_->leaf->grad.get() : std::nullopt;
}

void Tensor::clear_grad() const {
  if (state_->leaf) state_->leaf->grad.clear();
}

Array array_or_placeholder(const Tensor& tensor) {
  return tensor.is_traced() ? Array::placeholder(tensor.shape(), tensor.dtype()) : tensor.array();
}

bool is_unreachable_copy(const Tensor& tensor) {
  const std::shared_ptr<TensorState>& state = tensor.state();
  // Whatever else shares the memory, such as an exported array, holds its owner too.
  const bool is_exported = state->array.owner().use_count() > (state->viewed ? 2 : 1);
  return state->root().is_indexed_copy && state.use_count() == 1 &&
         state->viewed.use_count() <= 1 && !is_exported;
}

}  // namespace slicekit
