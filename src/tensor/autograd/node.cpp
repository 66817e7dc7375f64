#include "tensor/autograd/node.hpp"

#include <atomic>
#include <utility>

#include "core/layout.hpp"
#include "core/release.hpp"
#include "tensor/ops/op.hpp"
#include "tensor/program/tracer.hpp"
#include "tensor/state.hpp"
#include "verbs/views.hpp"

namespace slicekit {
namespace {

thread_local bool recording = true;

/// `Form::zeros`, for a shape that is known only when the program runs.
class ZerosLikeOp final : public Op {
 public:
  Effect effect() const override { return Effect::Constant; }
  Array infer(Arrays inputs) const override { return inputs[0]; }
  Array evaluate(Arrays inputs) const override {
    return moved_to(broadcast_zeros(inputs[0].shape(), inputs[0].dtype()),
                    compute_device(inputs[0]));
  }
  std::string text(Names inputs) const override { return call_text("zeros_like", inputs); }
};

}  // namespace

Form::Form(const Tensor& tensor)
    : shape_(tensor.shape()),
      dtype_(tensor.dtype()),
      device_(compute_device(tensor.state()->array)) {
  if (!is_known(shape_)) traced_zeros_ = perform(std::make_shared<ZerosLikeOp>(), {tensor});
}

Tensor Form::zeros() const {
  return traced_zeros_ ? *traced_zeros_
                       : Tensor(moved_to(broadcast_zeros(shape_, dtype_), device_));
}

std::optional<Tensor> LeafGradient::get() const {
  const std::scoped_lock lock(mutex_);
  return sum_ ? std::optional(Tensor(sum_)) : std::nullopt;
}

// Adding or freeing a tensor may wait for a language's global lock, so neither is done under the
// mutex. If another thread has changed the sum meanwhile, the addition is done again.
void LeafGradient::add(const Tensor& gradient) {
  for (;;) {
    const std::optional<Tensor> before = get();
    const Tensor after = before ? *before + gradient : gradient;
    const std::scoped_lock lock(mutex_);
    if (sum_ != (before ? before->state() : nullptr)) continue;
    sum_ = after.state();
    return;
  }
}

void LeafGradient::clear() {
  std::shared_ptr<TensorState> before;
  const std::scoped_lock lock(mutex_);
  before.swap(sum_);
}

NodePointer make_node(Form form, Parents parents, Backward backward) {
  static std::atomic<std::uint64_t> count = 0;
  const std::uint64_t sequence = count.fetch_add(1, std::memory_order_relaxed);
  return {new Chained<Node>{{std::move(form), std::move(parents), std::move(backward), sequence,
                             Tracer::active_id()}},
          Chained<Node>::release};
}

bool is_recording() { return recording; }

RecordingScope::RecordingScope(bool records) : before_(std::exchange(recording, records)) {}
RecordingScope::~RecordingScope() { recording = before_; }

}  // namespace slicekit
