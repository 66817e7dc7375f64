#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>

#include "slicekit/tensor.hpp"
#include "verbs/executor.hpp"

namespace slicekit {

using Arrays = std::span<const Array>;
using Tensors = std::span<const Tensor>;
using Names = std::span<const std::string>;

class BackwardContext;

/// Sends a result's gradient on to the inputs. It does so with operations on tensors, which is why
/// gradients of any order, and inside programs, need nothing more.
using Backward = std::function<void(BackwardContext&)>;

/// What an operation does with the memory of its first input.
enum class Effect : std::uint8_t {
  Fresh,     ///< Nothing: the result is a new C-contiguous array.
  Constant,  ///< Nothing: the result is memory that must not be written.
  View,      ///< The result is part of it.
  Detach,    ///< The result is all of it, with no history.
  Write,     ///< It is changed, and is the result.
};

/// One operation on tensors. The same object serves to run it, trace it and differentiate it.
class Op : public std::enable_shared_from_this<Op>, Immovable {
 public:
  virtual ~Op() = default;

  virtual Effect effect() const { return Effect::Fresh; }

  /// The result as a placeholder, for inputs that may be placeholders. It throws whatever can
  /// already be known to be wrong.
  virtual Array infer(Arrays inputs) const = 0;

  /// By default, `lower` on an executor that acts at once.
  virtual Array evaluate(Arrays inputs) const;

  /// Does the work as steps of `executor`, without looking at any value; empty if that cannot be
  /// done.
  virtual std::optional<Array> lower(Executor& /*executor*/, Arrays /*inputs*/) const {
    return std::nullopt;
  }

  /// Called before the operation runs, if any input needs a gradient. It copies the values that it
  /// will need, so no later write can make the gradient wrong. Empty if there is no gradient.
  virtual Backward differentiate(Tensors /*inputs*/) const { return nullptr; }

  virtual bool is_product() const { return false; }

  virtual std::string text(Names inputs) const = 0;
};

using OpPointer = std::shared_ptr<const Op>;

/// Runs the operation or, if an input is traced, records it; and notes it for gradients.
Tensor perform(const OpPointer& op, Tensors inputs);

inline Tensor perform(const OpPointer& op, std::initializer_list<Tensor> inputs) {
  return perform(op, Tensors(inputs.begin(), inputs.size()));
}

/// `op.evaluate`, through the wrapper below if the work is long.
Array evaluate_announced(const Op& op, Arrays inputs);

/// A language with a global lock sets this once, to release the lock while `work` runs.
void set_long_work_wrapper(void (*wrapper)(FunctionRef<void()> work));

/// The GPU that any of `inputs` is on, or else the CPU.
Device compute_device(Arrays inputs);

/// What `function` gives for each of `items`.
template <class Items, class Function>
auto mapped(const Items& items, Function function) {
  return std::ranges::to<std::vector>(std::views::transform(items, function));
}

/// `name(a, b, c)`.
std::string call_text(std::string_view name, Names arguments);

inline bool is_differentiable(DType dtype) {
  return dtype.kind() == DType::Kind::Floating || dtype.kind() == DType::Kind::Complex;
}

}  // namespace slicekit
