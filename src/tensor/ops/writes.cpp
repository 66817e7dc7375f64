// set and updated, and their gradients.
#include "core/arithmetic.hpp"
#include "core/text.hpp"
#include "tensor/autograd/backward_context.hpp"
#include "tensor/ops/conversions.hpp"
#include "tensor/ops/index_op.hpp"
#include "tensor/ops/indexing.hpp"
#include "tensor/ops/parts.hpp"
#include "tensor/ops/repeats.hpp"
#include "verbs/operands.hpp"
#include "verbs/views.hpp"

namespace slicekit {
namespace {

// In these rules input 0 is the target and input 1 the value. The target's gradient is the
// result's, changed in place, so that many small writes into a large tensor cost what they touch.

Backward gradient_of_assigning(OpIndex op_index) {
  return [op_index = std::move(op_index)](BackwardContext& context) {
    const Tensor zero(broadcast_zeros({}, context.form().dtype()));
    if (context.wants(1)) context.add_broadcast(1, get_at(context.gradient(), op_index));
    if (!context.wants(0)) return;
    set_at(context.writable_gradient(), op_index, zero);
    context.pass_on(0);
  };
}

Backward gradient_of_adding(OpIndex op_index) {
  return [op_index = std::move(op_index)](BackwardContext& context) {
    if (context.wants(1)) context.add_broadcast(1, get_at(context.gradient(), op_index));
    if (context.wants(0)) context.pass_on(0);
  };
}

/// What a gradient that is not linear keeps, in the type that it is worked out in.
struct Operands {
  Operands(const Tensor& x, const OpIndex& op_index, const Tensor& value, Reduce reduce)
      : before(as_type(get_at(x, op_index), type_for(x.dtype(), value.dtype(), reduce))),
        values(broadcast_to(as_type(value, before.dtype()), Form(before).zeros())) {}

  static DType type_for(DType target, DType value, Reduce reduce) {
    check_types(target, value, reduce);
    return promoted(working_type(target), is_differentiable(value) ? value : target);
  }

  Tensor before;  ///< What the selected elements held.
  Tensor values;  ///< It has the same shape.
};

Backward gradient_of_multiplying(const OpIndex& op_index, const Operands& kept,
                                 bool includes_self) {
  return [=](BackwardContext& context) {
    if (context.wants(1)) {
      const Tensor others = product_of_others(groups_of(context.form(), op_index), kept.values);
      const Tensor part = get_at(context.gradient(), op_index);
      context.add_broadcast(1, (includes_self ? part * kept.before : part) * others);
    }
    if (!context.wants(0)) return;
    const Tensor zero(broadcast_zeros({}, context.form().dtype()));
    set_at(context.writable_gradient(), op_index, includes_self ? kept.values : zero,
           {.reduce = includes_self ? Reduce::Mul : Reduce::None});
    context.pass_on(0);
  };
}

Backward gradient_of_comparing(const OpIndex& op_index, const Operands& kept, Reduce reduce) {
  return [=](BackwardContext& context) {
    const Tensor shares =
        shares_of_extreme(context.form(), op_index, kept.before, kept.values, reduce);
    const Tensor part = get_at(context.gradient(), op_index);
    if (context.wants(1)) context.add_broadcast(1, part * shares[{1}]);
    if (!context.wants(0)) return;
    set_at(context.writable_gradient(), op_index, part * shares[{0}]);
    context.pass_on(0);
  };
}

class WriteOp final : public IndexOp {
 public:
  WriteOp(OpIndex op_index, Effect effect, WriteOptions options)
      : IndexOp(std::move(op_index)), effect_(effect), options_(options) {
    options_.mode = this->op_index().mode();
  }

  Effect effect() const override { return effect_; }

  std::optional<Array> lower(Executor& executor, Arrays inputs) const override {
    const Array& x = inputs[0];
    const Array& value = inputs[1];
    if (!static_view(x) || !options_.include_self) return std::nullopt;
    Array target = effect_ == Effect::Write ? x : executor.copied(x, x.shape(), x.dtype());
    const bool overlaps = extent_of(target).overlaps(extent_of(value));
    executor.copy(*static_view(target),
                  overlaps ? executor.copied(value, value.shape(), value.dtype()) : value,
                  options_.reduce);
    return target;
  }

  Backward differentiate(Tensors inputs) const override {
    const Tensor& x = inputs[0];
    if (!is_differentiable(x.dtype())) return nullptr;
    OpIndex op_index = saved_index(inputs);
    // The derivatives of a part find the winners among repeats with no number for each element.
    if (options_.reduce == Reduce::None && op_index.may_repeat() && !options_.unique) {
      return gradient_of_writing_part(
          {WritingVerb::Updated, options_, OpIndex::everything(), {}, false}, op_index, inputs);
    }
    switch (options_.reduce) {
      case Reduce::None:
        return gradient_of_assigning(std::move(op_index));
      case Reduce::Add:
        return gradient_of_adding(std::move(op_index));
      case Reduce::Mul:
        return gradient_of_multiplying(op_index, Operands(x, op_index, inputs[1], options_.reduce),
                                       options_.include_self);
      case Reduce::Min:
      case Reduce::Max:
        return gradient_of_comparing(op_index, Operands(x, op_index, inputs[1], options_.reduce),
                                     options_.reduce);
      case Reduce::Mean:  // It is written as a part.
        break;
    }
    std::unreachable();
  }

  std::string text(Names inputs) const override {
    return joined(effect_ == Effect::Write ? "set(" : "updated(", inputs[0], "[",
                  op_index().text(operands_in(inputs)), "], ", inputs[1], options_text(options_),
                  ")");
  }

  std::optional<PlainWrite> plain_write() const override {
    return PlainWrite{effect_ == Effect::Write ? WritingVerb::Set : WritingVerb::Updated, options_,
                      0, 1};
  }

  OpPointer without_copy() const override {
    return effect_ == Effect::Fresh ? std::make_shared<WriteOp>(op_index(), Effect::Write, options_)
                                    : nullptr;
  }

 private:
  Array infer_unchecked(Arrays inputs) const override {
    check_write(inputs, inputs[0], inputs[1], options_.reduce);
    return Array::placeholder(inputs[0].shape(), inputs[0].dtype());
  }

  Array evaluate_unchecked(Arrays inputs) const override {
    if (op_index().strictness().needs_exact_value) infer_unchecked(inputs);
    const Index index = op_index().index(inputs[0].shape(), operands_in(inputs));
    return naming_side(inputs, [&] {
      if (effect_ == Effect::Fresh) return updated(inputs[0], index, inputs[1], options_);
      set(inputs[0], index, inputs[1], options_);
      return inputs[0];
    });
  }

  Effect effect_;
  WriteOptions options_;
};

/// The derivatives of a part serve the reductions that have no rule above.
Tensor write_at(WritingVerb verb, const Tensor& x, OpIndex op_index, const Tensor& value,
                WriteOptions options) {
  options.include_self |= options.reduce == Reduce::None;
  if (options.reduce == Reduce::Mean || (!options.include_self && options.reduce != Reduce::Mul))
    return write_part(verb, x, std::move(op_index), {value}, options);
  return perform_at<WriteOp>({x, value}, std::move(op_index),
                             verb == WritingVerb::Set ? Effect::Write : Effect::Fresh, options);
}

}  // namespace

void set_at(const Tensor& x, OpIndex op_index, const Tensor& value, WriteOptions options) {
  write_at(WritingVerb::Set, x, std::move(op_index), value, options);
}

Tensor updated_at(const Tensor& x, OpIndex op_index, const Tensor& value, WriteOptions options) {
  return write_at(WritingVerb::Updated, x, std::move(op_index), value, options);
}

Backward gradient_of_replacing(const Tensor& root, const Tensor& view) {
  return gradient_of_assigning(OpIndex::of_view(root, view));
}

void set(const Tensor& x, const Subscript& subscript, const Tensor& value,
         const WriteOptions& options) {
  set_at(x, OpIndex(subscript, x.shape(), options.mode), value, options);
}

Tensor updated(const Tensor& x, const Subscript& subscript, const Tensor& value,
               const WriteOptions& options) {
  return updated_at(x, OpIndex(subscript, x.shape(), options.mode), value, options);
}

}  // namespace slicekit
