// set and updated, and their gradients.
#include "core/arithmetic.hpp"
#include "core/text.hpp"
#include "tensor/autograd/backward_context.hpp"
#include "tensor/ops/arithmetic.hpp"
#include "tensor/ops/index_op.hpp"
#include "tensor/ops/indexing.hpp"
#include "tensor/ops/repeats.hpp"
#include "verbs/operands.hpp"
#include "verbs/views.hpp"

namespace slicekit {
namespace {

// In these rules input 0 is the target and input 1 the value. The target's gradient is the
// result's, changed in place, so that many small writes into a large tensor cost what they touch.

Backward gradient_of_assigning(Place place, bool has_repeats) {
  return [place = std::move(place), has_repeats](Flow& flow) {
    const Tensor zero(broadcast_zeros({}, flow.form().dtype()));
    if (flow.wants(1)) {
      const Tensor part = get_at(flow.gradient(), place);
      if (has_repeats) set(part, {overwritten(groups_of(flow.form(), place))}, zero);
      flow.add_broadcast(1, part);
    }
    if (!flow.wants(0)) return;
    set_at(flow.writable_gradient(), place, zero);
    flow.pass_on(0);
  };
}

Backward gradient_of_adding(Place place) {
  return [place = std::move(place)](Flow& flow) {
    if (flow.wants(1)) flow.add_broadcast(1, get_at(flow.gradient(), place));
    if (flow.wants(0)) flow.pass_on(0);
  };
}

/// What a gradient that is not linear keeps, in the type that it is worked out in.
struct Operands {
  Operands(const Tensor& x, const Place& place, const Tensor& value, Reduce reduce)
      : before(as_type(get_at(x, place), type_for(x.dtype(), value.dtype(), reduce))),
        values(broadcast_to(as_type(value, before.dtype()), Form(before).zeros())) {}

  static DType type_for(DType target, DType value, Reduce reduce) {
    check_types(target, value, reduce);
    return promoted(working_type(target), is_differentiable(value) ? value : target);
  }

  Tensor before;  ///< What the selected elements held.
  Tensor values;  ///< It has the same shape.
};

Backward gradient_of_multiplying(const Place& place, const Operands& kept) {
  return [=](Flow& flow) {
    if (flow.wants(1)) {
      const Tensor others = product_of_others(groups_of(flow.form(), place), kept.values);
      flow.add_broadcast(1, get_at(flow.gradient(), place) * kept.before * others);
    }
    if (!flow.wants(0)) return;
    set_at(flow.writable_gradient(), place, kept.values, {.reduce = Reduce::Mul});
    flow.pass_on(0);
  };
}

Backward gradient_of_comparing(const Place& place, const Operands& kept, Reduce reduce) {
  return [=](Flow& flow) {
    const Tensor shares =
        shares_of_extreme(groups_of(flow.form(), place), kept.before, kept.values, reduce);
    const Tensor part = get_at(flow.gradient(), place);
    if (flow.wants(1)) flow.add_broadcast(1, part * shares[{1}]);
    if (!flow.wants(0)) return;
    set_at(flow.writable_gradient(), place, part * shares[{0}]);
    flow.pass_on(0);
  };
}

class WriteOp final : public IndexOp {
 public:
  WriteOp(Place place, Effect effect, WriteOptions options)
      : IndexOp(std::move(place)), effect_(effect), options_(options) {
    options_.mode = this->place().mode();
  }

  Effect effect() const override { return effect_; }

  std::optional<Array> lower(Machine& machine, Arrays inputs) const override {
    const Array& x = inputs[0];
    const Array& value = inputs[1];
    if (!static_view(x)) return std::nullopt;
    Array target = effect_ == Effect::Write ? x : machine.copied(x, x.shape(), x.dtype());
    const bool overlaps = extent_of(target).overlaps(extent_of(value));
    machine.copy(*static_view(target),
                 overlaps ? machine.copied(value, value.shape(), value.dtype()) : value,
                 options_.reduce);
    return target;
  }

  Backward differentiate(Tensors inputs) const override {
    const Tensor& x = inputs[0];
    if (!is_differentiable(x.dtype())) return nullptr;
    Place place = saved_place(inputs);
    switch (options_.reduce) {
      case Reduce::None:
        return gradient_of_assigning(place, place.may_repeat() && !options_.unique);
      case Reduce::Add:
        return gradient_of_adding(std::move(place));
      case Reduce::Mul:
        return gradient_of_multiplying(place, Operands(x, place, inputs[1], options_.reduce));
      case Reduce::Min:
      case Reduce::Max:
        return gradient_of_comparing(place, Operands(x, place, inputs[1], options_.reduce),
                                     options_.reduce);
    }
    std::unreachable();
  }

  std::string text(Names inputs) const override {
    return joined(effect_ == Effect::Write ? "set(" : "updated(", inputs[0], "[",
                  place().text(operands_in(inputs)), "], ", inputs[1],
                  options_text(options_.reduce), ")");
  }

  OpPointer without_copy() const override {
    return effect_ == Effect::Fresh ? std::make_shared<WriteOp>(place(), Effect::Write, options_)
                                    : nullptr;
  }

 private:
  Array infer_unchecked(Arrays inputs) const override {
    const DType dtype = inputs[0].dtype();
    if (place().strictness().needs_exact_value && inputs[1].dtype() != dtype) {
      fail<ValueError>("the update must hold ", dtype, ", but holds ", inputs[1].dtype());
    }
    check_types(dtype, inputs[1].dtype(), options_.reduce);
    place().selected(inputs[0].shape(), operands_in(inputs), &inputs[1]);
    return Array::placeholder(inputs[0].shape(), dtype);
  }

  Array evaluate_unchecked(Arrays inputs) const override {
    if (place().strictness().needs_exact_value) infer_unchecked(inputs);
    const Index index = place().index(inputs[0].shape(), operands_in(inputs));
    if (effect_ == Effect::Fresh) return updated(inputs[0], index, inputs[1], options_);
    set(inputs[0], index, inputs[1], options_);
    return inputs[0];
  }

  Effect effect_;
  WriteOptions options_;
};

}  // namespace

void set_at(const Tensor& x, Place place, const Tensor& value, WriteOptions options) {
  perform_at<WriteOp>({x, value}, std::move(place), Effect::Write, options);
}

Tensor updated_at(const Tensor& x, Place place, const Tensor& value, WriteOptions options) {
  return perform_at<WriteOp>({x, value}, std::move(place), Effect::Fresh, options);
}

Backward gradient_of_replacing(const Tensor& root, const Tensor& view) {
  return gradient_of_assigning(Place::of_view(root, view), false);
}

void set(const Tensor& x, const Subscript& subscript, const Tensor& value,
         const WriteOptions& options) {
  set_at(x, Place(subscript, x.shape(), options.mode), value, options);
}

Tensor updated(const Tensor& x, const Subscript& subscript, const Tensor& value,
               const WriteOptions& options) {
  return updated_at(x, Place(subscript, x.shape(), options.mode), value, options);
}

}  // namespace slicekit
