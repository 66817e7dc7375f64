#include "tensor/ops/arithmetic.hpp"

#include "core/layout.hpp"
#include "tensor/autograd/backward_context.hpp"
#include "tensor/ops/conversions.hpp"
#include "tensor/ops/indexing.hpp"
#include "tensor/state.hpp"
#include "verbs/views.hpp"

namespace slicekit {
namespace {

Backward gradient_of_product(const Tensor& a, const Tensor& b) {
  // Each factor is needed only for the other's gradient.
  const auto saved = [](const Tensor& factor, const Tensor& other) {
    return node_of(other) ? std::optional(copy_of(factor)) : std::nullopt;
  };
  return [others = std::array{saved(b, a), saved(a, b)}](BackwardContext& context) {
    for (const int input : {0, 1}) {
      if (context.wants(input)) context.add_broadcast(input, context.gradient() * *others[input]);
    }
  };
}

class BinaryOp final : public Op {
 public:
  explicit BinaryOp(Binary operation) : operation_(operation) {}

  bool is_product() const override { return operation_ == Binary::Multiply; }

  Array infer(Arrays inputs) const override {
    return infer_binary(operation_, inputs[0], inputs[1]);
  }

  std::optional<Array> lower(Executor& executor, Arrays inputs) const override {
    return executor.binary(operation_, inputs[0], inputs[1]);
  }

  Backward differentiate(Tensors inputs) const override {
    if (compares(operation_)) return nullptr;
    if (operation_ == Binary::Multiply) return gradient_of_product(inputs[0], inputs[1]);
    return [subtracts = operation_ == Binary::Subtract](BackwardContext& context) {
      const Tensor& gradient = context.gradient();
      if (context.wants(0)) context.add_broadcast(0, gradient, false);
      if (!context.wants(1)) return;
      context.add_broadcast(
          1, subtracts ? Tensor(broadcast_zeros({}, gradient.dtype())) - gradient : gradient,
          subtracts);
    };
  }

  std::string text(Names inputs) const override {
    static constexpr const char* kSigns[] = {" + ", " - ",  " * ",  " / ",
                                             " < ", " <= ", " == ", " != "};
    return inputs[0] + kSigns[static_cast<int>(operation_)] + inputs[1];
  }

 private:
  Binary operation_;
};

/// Sums to the shape of its second input, or to no axes if it has none.
class SumOp final : public Op {
 public:
  Array infer(Arrays inputs) const override {
    return Array::placeholder(shape_for(inputs), sum_type(inputs[0].dtype()));
  }

  std::optional<Array> lower(Executor& executor, Arrays inputs) const override {
    return executor.sum_to(inputs[0], shape_for(inputs));
  }

  Backward differentiate(Tensors inputs) const override {
    return [form = Form(inputs[0])](BackwardContext& context) {
      const Tensor& gradient = context.gradient();
      if (gradient.rank() > 0 || is_recording() || gradient.is_traced() ||
          !is_known(form.shape())) {
        return context.add(0, broadcast_to(gradient, form.zeros()));
      }
      // One number that nothing will differentiate can be spread without a copy.
      context.add_broadcast(
          0, Tensor(gradient.array().with_layout(0, form.shape(), Strides(form.shape().size(), 0))),
          false);
    };
  }

  std::string text(Names inputs) const override {
    return call_text(inputs.size() == 1 ? "sum" : "sum_to", inputs);
  }

 private:
  static Shape shape_for(Arrays inputs) { return inputs.size() == 1 ? Shape() : inputs[1].shape(); }
};

Tensor binary(Binary operation, const Tensor& a, const Tensor& b);

/// No type holds both uint64 and a signed integer, so the sign is looked at first.
Tensor compare_across_signs(Binary operation, const Tensor& a, const Tensor& b) {
  const Tensor& signed_one = a.dtype() == DType::UInt64 ? b : a;
  const Tensor zero(broadcast_zeros({}, signed_one.dtype()));
  const Tensor as_unsigned =
      binary(operation, as_type(a, DType::UInt64), as_type(b, DType::UInt64));
  const bool holds_if_negative =
      operation == Binary::NotEqual || (operation != Binary::Equal && &signed_one == &a);
  return holds_if_negative ? as_unsigned + (signed_one < zero) : as_unsigned * (signed_one >= zero);
}

Tensor binary(Binary operation, const Tensor& a, const Tensor& b) {
  const bool are_integers =
      a.dtype().kind() == DType::Kind::Integer && b.dtype().kind() == DType::Kind::Integer;
  if (compares(operation) && are_integers && promoted(a.dtype(), b.dtype()) == DType::Float64)
    return compare_across_signs(operation, a, b);
  return perform(std::make_shared<BinaryOp>(operation), {a, b});
}

}  // namespace

Tensor operator+(const Tensor& a, const Tensor& b) { return binary(Binary::Add, a, b); }
Tensor operator-(const Tensor& a, const Tensor& b) { return binary(Binary::Subtract, a, b); }
Tensor operator*(const Tensor& a, const Tensor& b) { return binary(Binary::Multiply, a, b); }
Tensor operator<(const Tensor& a, const Tensor& b) { return binary(Binary::Less, a, b); }
Tensor operator<=(const Tensor& a, const Tensor& b) { return binary(Binary::LessEqual, a, b); }
Tensor equal(const Tensor& a, const Tensor& b) { return binary(Binary::Equal, a, b); }
Tensor not_equal(const Tensor& a, const Tensor& b) { return binary(Binary::NotEqual, a, b); }

Tensor Tensor::sum() const { return perform(std::make_shared<SumOp>(), {*this}); }

Tensor sum_to(const Tensor& x, const Tensor& like) {
  return perform(std::make_shared<SumOp>(), {x, like});
}

}  // namespace slicekit
