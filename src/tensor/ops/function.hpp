#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tensor/ops/op.hpp"

namespace slicekit {

/// An operation with no gradient, whose result's shape and type the caller knows.
class FunctionOp final : public Op {
 public:
  FunctionOp(std::string name, Array result, std::function<Array(Arrays)> function)
      : name_(std::move(name)), result_(std::move(result)), function_(std::move(function)) {}

  Array infer(Arrays /*inputs*/) const override { return result_; }
  Array evaluate(Arrays inputs) const override { return function_(inputs); }
  std::string text(Names inputs) const override { return call_text(name_, inputs); }

 private:
  std::string name_;
  Array result_;
  std::function<Array(Arrays)> function_;
};

/// `function` must return a new contiguous array.
inline Tensor perform_function(std::string name, const Shape& shape, DType dtype,
                               const std::vector<Tensor>& inputs,
                               std::function<Array(Arrays)> function) {
  return perform(std::make_shared<FunctionOp>(std::move(name), Array::placeholder(shape, dtype),
                                              std::move(function)),
                 inputs);
}

}  // namespace slicekit
