#include "tensor/program/tracer.hpp"

#include <atomic>
#include <utility>

#include "core/text.hpp"
#include "tensor/ops/indexing.hpp"
#include "tensor/state.hpp"
#include "verbs/operands.hpp"
#include "verbs/views.hpp"

namespace slicekit {
namespace {

thread_local Tracer* active_tracer = nullptr;

[[noreturn]] void reject_stray_tensor() {
  fail<RuntimeError>(
      "a traced tensor was used outside the trace, or the thread, that made it; return it from the "
      "function instead");
}

bool is_own_and_writable(const TensorState& origin) {
  return origin.born_in == Tracer::active_id() && origin.array.access() == Access::ReadWrite &&
         !may_overlap_itself(origin.array);
}

class ConstantOp final : public Op {
 public:
  explicit ConstantOp(const Array& array) : array_(copy_as(moved_to(array, {}), array.dtype())) {}

  Effect effect() const override { return Effect::Constant; }
  Array infer(Arrays /*inputs*/) const override {
    return Array::placeholder(array_.shape(), array_.dtype());
  }
  std::optional<Array> lower(Executor& /*executor*/, Arrays /*inputs*/) const override {
    return array_;
  }

  std::string text(Names /*inputs*/) const override {
    const Array distinct = without_repeats(array_);
    if (distinct.size() != 1 || array_.dtype().kind() > DType::Kind::Floating)
      return "constant(...)";
    return joined("constant(", *copy_as(distinct, DType::Float64).data<double>(), ")");
  }

 private:
  Array array_;
};

}  // namespace

int Listing::add(OpPointer op, std::vector<int> inputs, Array result, bool is_recorded) {
  const auto value = static_cast<int>(values.size());
  values.push_back(std::move(result));
  instructions.push_back({std::move(op), std::move(inputs), value, is_recorded});
  return value;
}

Tracer::Tracer(Listing& listing) : listing_(listing), outer_(std::exchange(active_tracer, this)) {
  static std::atomic<std::uint64_t> count = 0;
  id_ = ++count;
}

Tracer::~Tracer() { active_tracer = outer_; }

Tracer& Tracer::active() {
  if (active_tracer == nullptr) reject_stray_tensor();
  return *active_tracer;
}

std::uint64_t Tracer::active_id() { return active_tracer ? active_tracer->id_ : 0; }

Tensor Tracer::tensor_for(int value) const {
  Tensor tensor(listing_.values[value]);
  tensor.state()->value = value;
  tensor.state()->traced_in = id_;
  return tensor;
}

Tensor Tracer::input(const Spec& spec) {
  if (spec.bounded && !is_known(spec.shape)) {
    fail<ValueError>("input ", listing_.values.size(),
                     " is bounded, so all its lengths must be given, but its shape is ",
                     spec.shape);
  }
  const Array given = Array::placeholder(spec.shape, spec.dtype);
  listing_.values.push_back(
      spec.bounded ? Array::placeholder(Shape(given.rank(), kUnknown), spec.dtype) : given);
  return tensor_for(static_cast<int>(listing_.values.size()) - 1);
}

int Tracer::add_constant(const Array& array) {
  const auto op = std::make_shared<ConstantOp>(array);
  return listing_.add(op, {}, op->infer({}));
}

int Tracer::value_of(const Tensor& tensor) {
  TensorState& state = *tensor.state();
  if (!tensor.is_traced()) return add_constant(state.array);
  const TensorState& origin = state.origin();
  if (origin.traced_in != id_) reject_stray_tensor();
  if (state.value != kNoValue) return state.value;
  // It shares memory that was adopted after it was made.
  const Array placeholder = array_or_placeholder(tensor);
  if (state.array.size() == 0)
    return state.value = listing_.add(static_read({}, Effect::Fresh), {add_constant(state.array)},
                                      placeholder);
  return state.value =
             listing_.add(static_read(index_of_view(origin.array, state.array), Effect::View),
                          {origin.value}, placeholder);
}

/// Something traced may be written into a tensor that the function made, so each run needs its own.
void Tracer::adopt(const Tensor& tensor) {
  TensorState& origin = tensor.state()->origin();
  if (origin.array.access() == Access::ReadOnly)
    fail<ValueError>("assignment destination is read-only");
  const int constant = add_constant(origin.array);
  origin.value =
      listing_.add(static_read({}, Effect::Fresh), {constant}, listing_.values[constant]);
  origin.traced_in = id_;
}

Tensor Tracer::record(const OpPointer& op, Tensors inputs) {
  Array result = op->infer(mapped(inputs, array_or_placeholder));
  const bool writes = op->effect() == Effect::Write;
  const bool may_write_later =
      op->effect() == Effect::View && is_own_and_writable(inputs[0].state()->origin());
  if ((writes || may_write_later) && !inputs[0].is_traced()) adopt(inputs[0]);
  std::vector<int> values = mapped(inputs, [&](const Tensor& input) { return value_of(input); });
  const int value = listing_.add(op, std::move(values), std::move(result), is_recording());
  return writes ? inputs[0] : tensor_for(value);
}

}  // namespace slicekit
