// set and updated, and their gradients.
#include "core/arithmetic.hpp"
#include "core/text.hpp"
#include "graph/flow.hpp"
#include "graph/ops/arithmetic.hpp"
#include "graph/ops/index_op.hpp"
#include "graph/ops/indexing.hpp"
#include "graph/ops/repeats.hpp"
#include "tensor/operands.hpp"
#include "tensor/views.hpp"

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

/// `before` is what the place held, and `factors` has its shape.
Backward gradient_of_multiplying(Place place, const Tensor& before, const Tensor& factors) {
  return [place = std::move(place), before, factors](Flow& flow) {
    if (flow.wants(1)) {
      const Tensor others = product_of_others(groups_of(flow.form(), place), factors);
      flow.add_broadcast(1, get_at(flow.gradient(), place) * before * others);
    }
    if (!flow.wants(0)) return;
    set_at(flow.writable_gradient(), place, factors, {.reduce = Reduce::Mul});
    flow.pass_on(0);
  };
}

Backward gradient_of_comparing(Place place, const Tensor& before, const Tensor& values,
                               Reduce reduce) {
  return [place = std::move(place), before, values, reduce](Flow& flow) {
    const Tensor shares = shares_of_extreme(groups_of(flow.form(), place), before, values, reduce);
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
    if (options_.reduce == Reduce::None)
      return gradient_of_assigning(place, place.may_repeat() && !options_.unique);
    if (options_.reduce == Reduce::Add) return gradient_of_adding(std::move(place));
    check_types(x.dtype(), inputs[1].dtype(), options_.reduce);
    const Tensor& value = inputs[1];
    const DType dtype = promoted(working_type(x.dtype()),
                                 is_differentiable(value.dtype()) ? value.dtype() : x.dtype());
    const Tensor before = as_type(get_at(x, place), dtype);
    const Tensor values = broadcast_to(as_type(value, dtype), Form(before).zeros());
    if (options_.reduce == Reduce::Mul)
      return gradient_of_multiplying(std::move(place), before, values);
    return gradient_of_comparing(std::move(place), before, values, options_.reduce);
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
