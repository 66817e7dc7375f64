#include "conventions/onnx_mean.hpp"

#include <bit>

#include "conventions/translation.hpp"
#include "tensor/autograd/backward_context.hpp"
#include "tensor/autograd/node.hpp"
#include "tensor/ops/function.hpp"

namespace slicekit::onnx {
namespace {

/// Divides by counts, which have no gradient.
class DivideOp final : public Op {
 public:
  Array infer(Arrays inputs) const override {
    return infer_binary(Binary::Divide, inputs[0], inputs[1]);
  }

  std::optional<Array> lower(Executor& executor, Arrays inputs) const override {
    return executor.binary(Binary::Divide, inputs[0], inputs[1]);
  }

  Backward differentiate(Tensors inputs) const override {
    return [op = shared_from_this(), counts = inputs[1]](BackwardContext& context) {
      context.add(0, context.gradient() * perform(op, {Tensor(Array::scalar(1.0)), counts}));
    };
  }

  std::string text(Names inputs) const override { return call_text("divide", inputs); }
};

Tensor divided(const Tensor& sums, const Tensor& counts) {
  return perform(std::make_shared<DivideOp>(), {sums, counts});
}

/// Counting has checked the positions. Those that pass mean the same when they wrap, and that mode
/// does not wait for a GPU again.
Tensor summed(const Tensor& data, const Subscript& subscript, const Tensor& updates) {
  return updated(data, subscript, updates,
                 {.reduce = Reduce::Add, .mode = Mode::Wrap, .deterministic = true});
}

/// The `width` bytes from `offset` on in each integer, as int64. The highest digit has the sign.
Tensor digits_of(const Tensor& integers, int offset, int width) {
  static_assert(std::endian::native == std::endian::little);
  const DType dtype = integers.dtype();
  if (width >= dtype.size()) return integers.astype(DType::Int64);
  const bool is_signed =
      offset + width == dtype.size() && (dtype == DType::Int64 || dtype == DType::Int32);
  const DType digit = width == 4 ? (is_signed ? DType::Int32 : DType::UInt32)
                                 : (is_signed ? DType::Int16 : DType::UInt16);
  const auto read = [=](Arrays inputs) {
    const Array& whole = inputs[0];
    const Array part(whole.bytes() + offset, digit, whole.shape(), whole.strides(),
                     Access::ReadOnly, whole.owner(), whole.device());
    return Executor(compute_device(whole)).copied(part, part.shape(), DType::Int64);
  };
  return perform_function(joined("digits_from_byte_", offset), integers.shape(), DType::Int64,
                          {integers}, read);
}

/// Long division, which rounds down and is exact although no type can hold the sums. The digits are
/// so short that int64 holds a remainder and the sum of the next digits.
Tensor integer_means(const Tensor& data, const Subscript& subscript, const Tensor& updates,
                     const Tensor& counts) {
  const int64_t most = Array::placeholder(updates.shape(), updates.dtype()).size();
  const int width = most != kUnknown && most < (1 << 30) ? 4 : 2;
  const Tensor base(Array::scalar(int64_t{1} << (8 * width)));
  const auto sums_at = [&](int offset) {
    return summed(digits_of(data, offset, width), subscript, digits_of(updates, offset, width));
  };
  int offset = std::max<int>(data.dtype().size() - width, 0);
  Tensor sums = sums_at(offset);
  Tensor digits = divided(sums, counts);
  Tensor means = digits;
  while ((offset -= width) >= 0) {
    sums = (sums - digits * counts) * base + sums_at(offset);
    digits = divided(sums, counts);
    means = means * base + digits;
  }
  return means;
}

}  // namespace

Tensor scatter_mean(const Tensor& data, const Subscript& subscript, const Tensor& updates) {
  const DType dtype = data.dtype();
  const bool is_integer = dtype.kind() == DType::Kind::Integer;
  if (!is_integer && dtype.kind() != DType::Kind::Floating)
    fail<ValueError>("there is no mean of ", dtype);
  if (updates.dtype() != dtype)
    fail<ValueError>("the update must hold ", dtype, ", but holds ", updates.dtype());
  if (Delegate* delegate = Delegate::of(data)) {
    Tensor sums = strict_updated(data, subscript, updates, {.reduce = Reduce::Add});
    delegate->take({data, subscript, Mode::Raise, updates, Reduce::Add, false, true});
    return sums;
  }
  const auto ones_like = [](const Tensor& like) {
    return broadcast_to(Tensor(Array::scalar<int64_t>(1)), Form(like).zeros());
  };
  const Tensor counts =
      strict_updated(ones_like(data), subscript, ones_like(updates), {.reduce = Reduce::Add});
  if (is_integer) return integer_means(data, subscript, updates, counts).astype(dtype);
  return divided(summed(data.astype(DType::Float64), subscript, updates), counts).astype(dtype);
}

}  // namespace slicekit::onnx
