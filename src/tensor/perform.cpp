// The one path that every operation on tensors takes.
#include <algorithm>

#include "core/text.hpp"
#include "index/items.hpp"
#include "tensor/ops/indexing.hpp"
#include "tensor/program/tracer.hpp"
#include "tensor/state.hpp"
#include "verbs/operands.hpp"
#include "verbs/views.hpp"

namespace slicekit {
namespace {

Tensor root_of(const Tensor& tensor) {
  return tensor.state()->viewed ? Tensor(tensor.state()->viewed) : tensor;
}

/// A write through another root has changed the memory, and left no trace in this root's history.
void note_untracked_write(const Tensor& root) {
  TensorState& state = *root.state();
  if (!state.node || state.node == state.leaf) return;
  state.node = make_node(Form(root), {state.node}, [](BackwardContext& /*context*/) {
    fail<RuntimeError>(
        "the gradient passes through a tensor that was overwritten through detach() or another "
        "Tensor of the same memory; write through the tensor itself, or into a copy");
  });
}

/// Marks the tensor's node as one of its past values, so that `grad` can tell when it is asked for
/// one.
void retire_node(TensorState& state, Node::Past past) {
  if (!state.node) return;
  if (state.identity == 0) state.identity = state.node->sequence + 1;
  state.node->stood_for = state.identity;
  state.node->past = past;
}

void make_view(TensorState& view, const Tensor& of) {
  view.viewed = of.state()->viewed ? of.state()->viewed : of.state();
  view.seen_writes = view.origin().writes;
}

void make_alias(TensorState& alias, const Tensor& of) {
  const Tensor root = root_of(of);
  alias.aliased = root.state()->aliased ? root.state()->aliased : root.state();
  alias.seen_writes = alias.origin().writes;
}

/// Flattened, because calls would be a tenth of its time.
[[gnu::flatten]] Tensor unrecorded_view(const Tensor& of, const Index& index) {
  auto view = std::make_shared<TensorState>([&] { return view_at(of.state()->array, index); });
  make_view(*view, of);
  return Tensor(std::move(view));
}

Tensor compute(const OpPointer& op, Tensors inputs) {
  if (std::ranges::any_of(inputs, &Tensor::is_traced)) return Tracer::active().record(op, inputs);
  SmallVector<Array, 3> arrays;
  for (const Tensor& input : inputs) arrays.emplace_back(input.state()->array);
  if (op->effect() != Effect::Write) return Tensor(evaluate_announced(*op, arrays));
  evaluate_announced(*op, arrays);
  return inputs[0];
}

void check_target(const Tensor& target) {
  TensorState& state = *target.state();
  // The place of a view is worked out from its address, which needs the whole to be unambiguous.
  if (!target.is_traced())
    check_no_shared_elements(state.origin().array, nullptr, "assignment destination");
  if (Tracer::active_id() != 0 && state.origin().born_in != Tracer::active_id()) {
    fail<ValueError>(
        "a tensor that a traced function captures is a constant, and cannot be written; pass it as "
        "an input");
  }
  if (is_recording() && state.root().leaf && state.root().leaf->has_given_gradient) {
    fail<RuntimeError>(
        "this tensor has a gradient already, and later ones would be for the values that it had "
        "before this write; to change a parameter, write through tensor.detach()");
  }
}

NodePointer node_for(const Tensor& result, Parents parents, Backward backward) {
  if (!backward || !is_differentiable(result.dtype())) return nullptr;
  return make_node(Form(result), std::move(parents), std::move(backward));
}

/// The history's new nodes are made before the write, so that nothing can fail after it.
Tensor perform_write(const OpPointer& op, Tensors inputs, Parents parents, Backward backward) {
  const Tensor& target = inputs[0];
  TensorState& state = *target.state();
  const Tensor root = root_of(target);
  const NodePointer written = node_for(target, std::move(parents), std::move(backward));
  NodePointer replaced;
  if (written && state.viewed)
    replaced = node_for(root, {root.state()->node, written}, gradient_of_replacing(root, target));
  Tensor result = compute(op, inputs);
  for (const auto& [owner, node] : {std::pair(&state, written), {root.state().get(), replaced}}) {
    if (!node) continue;
    retire_node(*owner, Node::Past::Overwritten);
    owner->node = node;
  }
  state.seen_writes = state.root().seen_writes = ++state.origin().writes;
  return result;
}

}  // namespace

NodePointer node_of(const Tensor& tensor) {
  TensorState& state = *tensor.state();
  const std::uint64_t writes = state.origin().writes;
  if (state.seen_writes == writes) return state.node;
  const Tensor root = root_of(tensor);
  if (std::exchange(root.state()->seen_writes, writes) != writes) note_untracked_write(root);
  state.seen_writes = writes;
  if (state.viewed && root.state()->node) {
    retire_node(state, Node::Past::Outdated);
    state.node = make_node(Form(tensor), {root.state()->node}, gradient_of_viewing(root, tensor));
  }
  return state.node;
}

Tensor perform(const OpPointer& op, Tensors inputs) {
  const Effect effect = op->effect();
  if (effect == Effect::Write) check_target(inputs[0]);
  Parents parents;
  for (const Tensor& input : inputs) parents.push_back(is_recording() ? node_of(input) : nullptr);
  const bool has_history =
      std::ranges::any_of(parents, [](const NodePointer& parent) { return parent != nullptr; });
  Backward backward = has_history ? op->differentiate(inputs) : nullptr;
  if (effect == Effect::Write)
    return perform_write(op, inputs, std::move(parents), std::move(backward));
  Tensor result = compute(op, inputs);
  if (effect == Effect::View && result.is_traced() && !inputs[0].is_traced()) {
    result.state()->born_in = 0;  // A view of a constant is a constant.
  } else if (effect == Effect::View) {
    make_view(*result.state(), inputs[0]);
  }
  if (effect == Effect::Detach) make_alias(*result.state(), inputs[0]);
  result.state()->node = node_for(result, std::move(parents), std::move(backward));
  return result;
}

Tensor indexed(const Tensor& tensor, const Index& index) {
  TensorState& state = *tensor.state();
  if (state.root().node || state.origin().traced_in != 0 || !is_basic(index))
    return tensor[Subscript(index)];
  return unrecorded_view(tensor, index);
}

}  // namespace slicekit
