#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>

#include "tensor/ops/op.hpp"

namespace slicekit {

/// A tensor's shape and type, without its memory.
class Form {
 public:
  explicit Form(const Tensor& tensor);

  const Shape& shape() const { return shape_; }
  DType dtype() const { return dtype_; }

  /// Zeros that take no memory. This is how a shape reaches an operation, even an unknown one.
  Tensor zeros() const;

 private:
  Shape shape_;
  DType dtype_;
  Device device_;
  std::optional<Tensor> traced_zeros_;
};

/// What `backward` has added up for a leaf. Several threads may add to it at once.
class LeafGradient {
 public:
  std::optional<Tensor> get() const;
  void add(const Tensor& gradient);
  void clear();

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<TensorState> sum_;
};

struct Node;
using NodePointer = std::shared_ptr<Node>;
using Parents = SmallVector<NodePointer, 2>;

/// One value in the history that gradients flow back through. A write makes a new one.
struct Node {
  /// Why its tensor has another node now: a write into it, or into other memory of its root.
  enum class Past : std::uint8_t { Overwritten, Outdated };

  Form form;
  Parents parents;         ///< One for each input; null where it needs no gradient.
  Backward backward;       ///< Empty for a leaf.
  std::uint64_t sequence;  ///< Higher than that of every parent.
  std::uint64_t born_in;   ///< The trace that was active, or zero.
  LeafGradient grad{};
  std::atomic<bool> has_given_gradient = false;
  std::uint64_t stood_for = 0;
  Past past = Past::Overwritten;
};

/// However long a history is, freeing it does not recurse.
NodePointer make_node(Form form, Parents parents, Backward backward);

/// Whether this thread notes operations for gradients.
bool is_recording();

class RecordingScope : Immovable {
 public:
  explicit RecordingScope(bool records);
  ~RecordingScope();

 private:
  bool before_;
};

}  // namespace slicekit
