#include "graph/node.hpp"

#include <atomic>
#include <utility>

#include "core/layout.hpp"
#include "graph/ops/arithmetic.hpp"
#include "graph/state.hpp"
#include "graph/tracer.hpp"
#include "tensor/views.hpp"

namespace slicekit {
namespace {

thread_local bool recording = true;

struct QueuedNode : Node {
  QueuedNode* next = nullptr;
};

/// Deleting a node releases its parents. Those wait in a list for the outermost call to reach them.
void delete_node(QueuedNode* node) {
  thread_local QueuedNode* waiting = nullptr;
  thread_local bool is_deleting = false;
  node->next = std::exchange(waiting, node);
  if (std::exchange(is_deleting, true)) return;
  while (waiting != nullptr) delete std::exchange(waiting, waiting->next);
  is_deleting = false;
}

}  // namespace

Form::Form(const Tensor& tensor)
    : shape_(tensor.shape()), dtype_(tensor.dtype()), device_(worker_of(tensor.state()->array)) {
  if (!is_known(shape_)) traced_zeros_ = traced_zeros_like(tensor);
}

Tensor Form::zeros() const {
  return traced_zeros_ ? *traced_zeros_
                       : Tensor(moved_to(broadcast_zeros(shape_, dtype_), device_));
}

NodePointer make_node(Form form, Parents parents, Backward backward) {
  static std::atomic<std::uint64_t> count = 0;
  const std::uint64_t sequence = count.fetch_add(1, std::memory_order_relaxed);
  return {new QueuedNode{{std::move(form), std::move(parents), std::move(backward), sequence,
                          Tracer::active_id()}},
          delete_node};
}

bool is_recording() { return recording; }

RecordingScope::RecordingScope(bool records) : before_(std::exchange(recording, records)) {}
RecordingScope::~RecordingScope() { recording = before_; }

}  // namespace slicekit
