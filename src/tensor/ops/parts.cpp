// The writing verbs with a part.
#include "tensor/ops/parts.hpp"

#include "tensor/ops/conversions.hpp"
#include "tensor/ops/indexing.hpp"
#include "tensor/program/tracer.hpp"
#include "verbs/part.hpp"
#include "verbs/views.hpp"

namespace slicekit {
namespace {

class PartWriteOp final : public IndexOp {
 public:
  PartWriteOp(OpIndex op_index, PartWrite write, bool was_product = false)
      : IndexOp(std::move(op_index)), write_(std::move(write)), was_product_(was_product) {
    write_.options.mode = this->op_index().mode();
  }

  Effect effect() const override {
    return write_.verb == WritingVerb::Set ? Effect::Write : Effect::Fresh;
  }

  Backward differentiate(Tensors inputs) const override {
    if (!is_differentiable(inputs[0].dtype())) return nullptr;
    return gradient_of_writing_part(write_, saved_index(inputs), inputs);
  }

  std::string text(Names inputs) const override {
    const Mode mode = write_.source.mode();
    const std::string value =
        is_plain()
            ? inputs[1]
            : joined("part(", inputs[1], "[", write_.source.text(write_.source_operands(inputs)),
                     "]", write_.has_scale ? ", scale=" + inputs[2] : "",
                     mode == Mode::Raise ? "" : joined(", mode=", name_of(mode)), ")");
    const std::string index = joined("[", op_index().text(operands_in(inputs)), "]");
    const std::string call = write_.verb == WritingVerb::Embed
                                 ? joined("embed(", value, ", like ", inputs[0], ", ", index)
                                 : joined(write_.verb == WritingVerb::Set ? "set(" : "updated(",
                                          inputs[0], index, ", ", value);
    return joined(call, options_text(write_.options), ")");
  }

  OpPointer without_copy() const override {
    if (write_.verb != WritingVerb::Updated) return nullptr;
    PartWrite in_place = write_;
    in_place.verb = WritingVerb::Set;
    return std::make_shared<PartWriteOp>(op_index(), std::move(in_place), was_product_);
  }

  std::optional<PlainWrite> plain_write() const override {
    return is_plain() ? std::optional(PlainWrite{write_.verb, write_.options, 0, 1}) : std::nullopt;
  }

 private:
  bool is_plain() const { return write_.source.is_everything() && !write_.has_scale; }

  Array infer_unchecked(Arrays inputs) const override {
    const Part part = write_.part(inputs);
    const Shape shape = was_product_ ? stretched(part) : part.shape();
    check_write(inputs, inputs[0], Array::placeholder(shape, part.dtype()), write_.options.reduce);
    return Array::placeholder(inputs[0].shape(), inputs[0].dtype());
  }

  Array evaluate_unchecked(Arrays inputs) const override {
    if (op_index().strictness().needs_exact_value) infer_unchecked(inputs);
    const Part part = write_.part(inputs);
    if (is_plain())
      return write(inputs, operand_on(compute_device(inputs.first(2)), part.x, "the value"));
    try {
      return write(inputs, part);
    } catch (const ValueError&) {
      if (!was_product_ || !part.scale) throw;
    }
    Executor executor(compute_device(inputs));
    return write(inputs, executor.binary(Binary::Multiply, get(part.x, part.index, part.options),
                                         *part.scale));
  }

  static Shape stretched(const Part& part) {
    const Array values =
        Array::placeholder(Part{part.x, part.index, {}, part.options}.shape(), part.x.dtype());
    return part.scale ? infer_binary(Binary::Multiply, values, *part.scale).shape()
                      : values.shape();
  }

  template <class Value>
  Array write(Arrays inputs, const Value& value) const {
    const Array& x = inputs[0];
    const Index index = op_index().index(x.shape(), operands_in(inputs));
    if (write_.verb == WritingVerb::Embed) return embed(value, x.shape(), index, write_.options);
    if (write_.verb == WritingVerb::Updated) return updated(x, index, value, write_.options);
    set(x, index, value, write_.options);
    return x;
  }

  PartWrite write_;
  bool was_product_;
};

DType dtype_of(const TensorPart& part) {
  const DType scale = part.scale ? part.scale->dtype() : DType::Bool;
  return part_type(part.x.dtype(), part.scale ? &scale : nullptr);
}

OpIndex target_index(const Subscript& subscript, const Shape& shape, const WriteOptions& options) {
  return {subscript, shape, options.mode, {.side = kTargetSide}};
}

/// A product's gradient needs each of its factors anyway, so the part is computed.
Tensor multiply_by(WritingVerb verb, const Tensor& x, OpIndex op_index, const TensorPart& part,
                   WriteOptions options) {
  Tensor value = get_at(
      part.x, OpIndex(part.subscript, part.x.shape(), part.options.mode, {.side = kPartSide}),
      part.options.fill);
  if (part.scale) {
    check_scale_shape(part.scale->shape(), value.shape());
    const DType dtype = working_type(dtype_of(part));
    value = as_type(value, dtype) * as_type(*part.scale, dtype);
  }
  if (verb == WritingVerb::Set) return set_at(x, std::move(op_index), value, options), x;
  options.include_self &= verb != WritingVerb::Embed;
  return updated_at(verb == WritingVerb::Embed ? moved_like(x, value) : x, std::move(op_index),
                    value, options);
}

}  // namespace

Tensor write_part(WritingVerb verb, const Tensor& x, OpIndex op_index, const TensorPart& value,
                  const WriteOptions& options) {
  if (options.reduce == Reduce::Mul)
    return multiply_by(verb, x, std::move(op_index), value, options);
  PartWrite write{verb, options, OpIndex(value.subscript, value.x.shape(), value.options.mode),
                  owned_fill(value.options.fill), value.scale.has_value()};
  SmallVector<Tensor, 4> inputs{x, value.x};
  if (value.scale) inputs.push_back(*value.scale);
  for (Tensor& operand : write.source.take_operands()) inputs.push_back(std::move(operand));
  if (Tracer::active_id() != 0) write.source = write.source.kept();
  return perform_at<PartWriteOp>(std::move(inputs), std::move(op_index), write);
}

OpPointer fused_write(OpIndex op_index, PartWrite write) {
  return std::make_shared<PartWriteOp>(std::move(op_index), std::move(write), true);
}

void set(const Tensor& x, const Subscript& subscript, const TensorPart& value,
         const WriteOptions& options) {
  write_part(WritingVerb::Set, x, target_index(subscript, x.shape(), options), value, options);
}

Tensor updated(const Tensor& x, const Subscript& subscript, const TensorPart& value,
               const WriteOptions& options) {
  return write_part(WritingVerb::Updated, x, target_index(subscript, x.shape(), options), value,
                    options);
}

Tensor embed(const TensorPart& value, const Shape& shape, const Subscript& subscript,
             const WriteOptions& options) {
  return write_part(WritingVerb::Embed, Tensor(broadcast_zeros(shape, dtype_of(value))),
                    target_index(subscript, shape, options), value, options);
}

}  // namespace slicekit
