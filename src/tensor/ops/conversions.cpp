#include "tensor/ops/conversions.hpp"

#include "core/text.hpp"
#include "tensor/autograd/backward_context.hpp"
#include "verbs/operands.hpp"

namespace slicekit {
namespace {

class CastOp final : public Op {
 public:
  explicit CastOp(DType dtype) : dtype_(dtype) {}

  Array infer(Arrays inputs) const override {
    return Array::placeholder(inputs[0].shape(), dtype_);
  }

  std::optional<Array> lower(Executor& executor, Arrays inputs) const override {
    return executor.copied(inputs[0], inputs[0].shape(), dtype_);
  }

  Backward differentiate(Tensors inputs) const override {
    return [dtype = inputs[0].dtype()](BackwardContext& context) {
      context.add(0, context.gradient().astype(dtype));
    };
  }

  std::string text(Names inputs) const override {
    return joined("astype(", inputs[0], ", ", dtype_, ")");
  }

 private:
  DType dtype_;
};

/// Copies to a device, or to that of its second input.
class TransferOp final : public Op {
 public:
  explicit TransferOp(Device device) : device_(device) {}

  Array infer(Arrays inputs) const override {
    return Array::placeholder(inputs[0].shape(), inputs[0].dtype());
  }
  Array evaluate(Arrays inputs) const override {
    return copy_to(inputs[0], inputs.size() == 1 ? device_ : compute_device(inputs[1]));
  }

  Backward differentiate(Tensors inputs) const override {
    return [form = Form(inputs[0])](BackwardContext& context) {
      context.add(0, moved_like(context.gradient(), form.zeros()));
    };
  }

  std::string text(Names inputs) const override {
    return joined("to(", inputs[0], ", ", inputs.size() == 1 ? device_.name() : inputs[1], ")");
  }

 private:
  Device device_;
};

}  // namespace

Tensor Tensor::astype(DType dtype) const {
  check_types(dtype, this->dtype(), Reduce::None);
  return perform(std::make_shared<CastOp>(dtype), {*this});
}

Tensor Tensor::to(Device device) const {
  return !is_traced() && device == this->device()
             ? *this
             : perform(std::make_shared<TransferOp>(device), {*this});
}

Tensor moved_like(const Tensor& x, const Tensor& like) {
  return perform(std::make_shared<TransferOp>(Device{}), {x, like});
}

}  // namespace slicekit
