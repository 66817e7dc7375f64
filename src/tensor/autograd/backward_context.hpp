#pragma once

#include <optional>

#include "tensor/autograd/node.hpp"
#include "tensor/ops/op_index.hpp"

namespace slicekit {

/// The gradient that has reached one node so far. It has the node's type, or the working type of a
/// narrow float, so that a sum of many gradients is rounded only once.
struct GradientSum {
  /// Adds a tensor of the node's shape, and of either type.
  void add(const Tensor& gradient, bool is_fresh);

  /// The sum, in memory that nothing else sees and that may therefore be written.
  const Tensor& own();

  /// The same in the working type, for more to be added.
  const Tensor& total();

  std::optional<Tensor> sum;
  bool is_owned = false;
  bool is_needed = false;  ///< It leads to something whose gradient was asked for.
  bool is_target = false;
};

/// What a `Backward` works with: the result's gradient, and where to send those of the inputs.
class BackwardContext {
 public:
  BackwardContext(const Node& node, GradientSum& own, std::span<GradientSum* const> parents)
      : node_(node), own_(own), parents_(parents) {}

  const Tensor& gradient() const { return *own_.sum; }

  /// The gradient, to be changed in place before `pass_on`.
  const Tensor& writable_gradient() { return own_.own(); }

  const Form& form() const { return node_.form; }
  bool wants(int input) const { return parents_[input] != nullptr; }

  /// Gives the gradient itself to an input of the same shape and type. It must be the last use.
  void pass_on(int input) { parents_[input]->add(gradient(), own_.is_owned); }

  /// `gradient` is a new tensor of the input's shape.
  void add(int input, const Tensor& gradient);

  /// `gradient` has the shape that the input was broadcast to.
  void add_broadcast(int input, const Tensor& gradient, bool is_fresh = true);

  /// The input's gradient is zero but for the result's at `op_index`. Nothing larger than that is
  /// touched, once the input has a buffer.
  void add_at(int input, const OpIndex& op_index, bool is_unique = false);

 private:
  bool suits(int input, const Tensor& gradient) const;
  const Form& form_of(int input) const { return node_.parents[input]->form; }

  const Node& node_;
  GradientSum& own_;
  std::span<GradientSum* const> parents_;
};

}  // namespace slicekit
