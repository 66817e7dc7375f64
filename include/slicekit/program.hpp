#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "slicekit/tensor.hpp"

namespace slicekit {

/// What one input of a program is like.
struct Spec {
  Shape shape;  ///< A length may be `kUnknown`.
  DType dtype;
  bool requires_grad = false;
  /// The input may have any shape of this rank with no more elements than `shape` has.
  bool bounded = false;
};

struct Listing;

/// A traced function. It is immutable, and may run on several threads at once.
class Program {
 public:
  explicit Program(std::shared_ptr<const Listing> listing) : listing_(std::move(listing)) {}

  /// Returns new arrays, and writes the inputs that the function assigns into. Throws ValueError,
  /// naming the input, if one does not fit its `Spec`.
  std::vector<Array> operator()(std::span<const Array> inputs) const;

  /// The same, and differentiable and traceable like any operation on tensors.
  std::vector<Tensor> operator()(const std::vector<Tensor>& inputs) const;

  const std::vector<Spec>& specs() const;

  /// One for each output, with `kUnknown` for a length that depends on the inputs.
  std::vector<Shape> shapes() const;

  bool writes_input(int position) const;

  const Listing& listing() const { return *listing_; }

 private:
  std::shared_ptr<const Listing> listing_;
};

/// Calls `function` once, with tensors that have no data, and records what it does. Tensors that
/// it captures are constants.
Program trace(const std::function<std::vector<Tensor>(const std::vector<Tensor>&)>& function,
              const std::vector<Spec>& specs);

/// A line for each operation, after slices have been fused.
std::string to_string(const Program& program);

}  // namespace slicekit
