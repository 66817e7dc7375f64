// Walks a history backwards.
#include <algorithm>
#include <unordered_map>
#include <vector>

#include "core/layout.hpp"
#include "core/text.hpp"
#include "tensor/autograd/backward_context.hpp"
#include "tensor/ops/conversions.hpp"
#include "tensor/ops/indexing.hpp"
#include "tensor/program/tracer.hpp"
#include "tensor/state.hpp"

namespace slicekit {
namespace {

/// Ones, or `upstream`, as a new tensor like `y`.
Tensor new_gradient(const Tensor& y, const std::optional<Tensor>& upstream) {
  const Tensor zeros = Form(y).zeros();
  if (!upstream) return broadcast_to(Tensor(Array::scalar(true)).astype(y.dtype()), zeros);
  if (upstream->rank() > 0 && !may_equal(upstream->shape(), y.shape())) {
    fail<ValueError>("the upstream gradient has shape ", upstream->shape(),
                     ", but the tensor has shape ", y.shape());
  }
  const bool is_elsewhere =
      !upstream->is_traced() && upstream->device().is_host() != y.device().is_host();
  return broadcast_to(
      as_type(is_elsewhere ? upstream->to(compute_device(y.state()->array)) : *upstream, y.dtype()),
      zeros);
}

/// The caller's own tensor serves if it is like `y`. It is then copied only if it must be written.
GradientSum first_gradient(const Tensor& y, const std::optional<Tensor>& upstream) {
  const bool is_alike = upstream && !upstream->is_traced() && !y.is_traced() &&
                        upstream->shape() == y.shape() && upstream->dtype() == y.dtype() &&
                        upstream->device() == y.device();
  return {is_alike ? *upstream : new_gradient(y, upstream), !is_alike};
}

class BackwardPass {
 public:
  /// Finds all that `last` depends on. `is_target` says whose gradients are to be kept.
  BackwardPass(const NodePointer& last, FunctionRef<bool(const Node&)> is_target) : last_(last) {
    if (last) discover(last.get());
    for (size_t i = 0; i < order_.size(); ++i) {
      for (const NodePointer& parent : order_[i]->parents) discover(parent.get());
    }
    std::ranges::sort(order_, {}, &Node::sequence);
    for (const Node* node : order_) {
      GradientSum& gathered = gathered_[node];
      gathered.is_target = is_target(*node);
      gathered.is_needed =
          gathered.is_target || std::ranges::any_of(node->parents, [&](const NodePointer& parent) {
            return needed(parent) != nullptr;
          });
    }
  }

  void run(const GradientSum& first) {
    gathered_[last_.get()].add(*first.sum, first.is_owned);
    for (const Node* node : std::views::reverse(order_)) step(*node);
  }

  /// The target's gradient, in memory of its own, if any has reached it.
  std::optional<Tensor> take(Node& target) {
    if (target.born_in == Tracer::active_id()) target.has_given_gradient = true;
    const auto found = gathered_.find(&target);
    if (found == gathered_.end() || !found->second.sum) return std::nullopt;
    const DType dtype = target.form.dtype();
    if (found->second.sum->dtype() != dtype) return found->second.sum->astype(dtype);
    Tensor gradient = found->second.own();
    found->second.is_owned = false;  // It may be asked for twice.
    return gradient;
  }

  const std::vector<Node*>& nodes() const { return order_; }

 private:
  void discover(Node* node) {
    if (node != nullptr && gathered_.try_emplace(node).second) order_.push_back(node);
  }

  GradientSum* needed(const NodePointer& node) {
    GradientSum* gathered = node ? &gathered_[node.get()] : nullptr;
    return gathered && gathered->is_needed ? gathered : nullptr;
  }

  void step(const Node& node) {
    GradientSum& own = gathered_[&node];
    if (!own.sum || !node.backward) return;
    SmallVector<GradientSum*, 4> parents;
    for (const NodePointer& parent : node.parents) parents.push_back(needed(parent));
    if (std::ranges::count(parents, nullptr) == parents.size()) return;
    GradientSum lent = own.is_target ? GradientSum{own.sum} : std::exchange(own, {});
    own.is_owned = false;
    BackwardContext context(node, lent, parents);
    node.backward(context);
  }

  NodePointer last_;
  std::vector<Node*> order_;
  std::unordered_map<const Node*, GradientSum> gathered_;
};

/// True if the gradient of the tensor's present value would leave out a use that seems to be of it.
bool uses_past_value(const BackwardPass& pass, const TensorState& state, bool uses_present) {
  return !state.leaf && state.identity != 0 &&
         std::ranges::any_of(pass.nodes(), [&](const Node* node) {
           return node->stood_for == state.identity &&
                  (!uses_present || node->past == Node::Past::Outdated);
         });
}

/// A tensor made with `requires_grad` stands for the values that it was made with.
NodePointer target_of(const Tensor& tensor) {
  return tensor.state()->leaf ? tensor.state()->leaf : node_of(tensor);
}

}  // namespace

void Tensor::backward(const std::optional<Tensor>& upstream) const {
  const NodePointer last = node_of(*this);
  if (!last) return;
  const RecordingScope unrecorded(false);
  // What a traced function captures is a constant, and must not be left holding a traced gradient.
  const auto is_leaf = [](const Node& node) {
    return !node.backward && (Tracer::active_id() == 0 || node.born_in == Tracer::active_id());
  };
  BackwardPass pass(last, is_leaf);
  pass.run(first_gradient(*this, upstream));
  for (Node* node : pass.nodes()) {
    const std::optional<Tensor> gradient = is_leaf(*node) ? pass.take(*node) : std::nullopt;
    if (gradient) node->grad.add(*gradient);
  }
}

std::vector<Tensor> grad(const Tensor& y, const std::vector<Tensor>& xs,
                         const std::optional<Tensor>& upstream, bool create_graph) {
  std::vector<NodePointer> targets;
  for (const Tensor& x : xs) {
    if (is_differentiable(x.dtype()) && !x.requires_grad()) {
      fail<RuntimeError>("input ", targets.size(),
                         " does not require a gradient, so nothing was recorded for it; make it "
                         "with requires_grad");
    }
    targets.push_back(target_of(x));
  }
  std::vector<NodePointer> sorted = targets;
  std::ranges::sort(sorted);
  const NodePointer last = node_of(y);
  const RecordingScope scope(create_graph);
  BackwardPass pass(last, [&](const Node& node) {
    return std::ranges::binary_search(sorted, &node, {}, &NodePointer::get);
  });
  if (last) pass.run(first_gradient(y, upstream));
  std::vector<Tensor> gradients;
  for (size_t i = 0; i < xs.size(); ++i) {
    const std::optional<Tensor> gradient = targets[i] ? pass.take(*targets[i]) : std::nullopt;
    if (uses_past_value(pass, *xs[i].state(), gradient.has_value())) {
      fail<RuntimeError>("y was computed from input ", i,
                         " before a write into its memory, so its gradient there is not that of "
                         "its present values; ask for that of a copy");
    }
    gradients.push_back(gradient ? *gradient : copy_of(Form(xs[i]).zeros()));
  }
  return gradients;
}

}  // namespace slicekit
