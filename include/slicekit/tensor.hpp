#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "slicekit/array.hpp"
#include "slicekit/index.hpp"
#include "slicekit/verbs.hpp"

namespace slicekit {

class Subscript;
struct TensorState;

/// An array whose operations are recorded, for gradients and for traced programs. Copies of a
/// `Tensor` are the same tensor. Threads may share one only while none of them writes it.
class Tensor {
 public:
  /// Shares the array's memory. Writes through the array itself are not tracked. Integer and bool
  /// tensors accept `requires_grad`, and get no gradient.
  explicit Tensor(Array array, bool requires_grad = false);
  explicit Tensor(std::shared_ptr<TensorState> state) : state_(std::move(state)) {}

  /// While tracing, lengths may be `kUnknown`.
  const Shape& shape() const;
  int rank() const { return shape().size(); }
  DType dtype() const;
  bool requires_grad() const;

  /// True for a tensor inside `trace` whose values arrive only when the program runs.
  bool is_traced() const;

  /// The same memory. Throws RuntimeError for a traced tensor.
  const Array& array() const;

  /// The same memory with no history, as a new leaf if `requires_grad`.
  Tensor detach(bool requires_grad = false) const;

  /// A view for a basic index, and otherwise `get`.
  Tensor operator[](const Subscript& subscript) const;

  Tensor astype(DType dtype) const;

  /// The CPU while tracing.
  Device device() const;

  /// A differentiable copy there, or the tensor itself if it is there already.
  Tensor to(Device device) const;

  /// Of all elements, with no axes. Integers and bools are summed in 64 bits.
  Tensor sum() const;

  /// Adds to the `grad` of each leaf that this depends on. `upstream` is ones by default. The
  /// history stays, so it may be called again.
  void backward(const std::optional<Tensor>& upstream = std::nullopt) const;

  /// What `backward` has added up, for a leaf.
  std::optional<Tensor> grad() const;
  void clear_grad() const;

  const std::shared_ptr<TensorState>& state() const { return state_; }

 private:
  std::shared_ptr<TensorState> state_;
};

/// An integer that may arrive at run time, as a tensor with one element.
class Bound {
 public:
  Bound(std::int64_t value) : value_(value) {}  // NOLINT(*-explicit-*)
  Bound(Tensor tensor);                         // NOLINT(*-explicit-*)

  /// False if it is traced, or on a GPU.
  bool is_on_host() const;

  /// Empty if it is traced.
  std::optional<std::int64_t> known() const;

  /// With no axes.
  Tensor tensor() const;

 private:
  std::variant<std::int64_t, Tensor> value_;
};

struct TensorSlice {
  std::optional<Bound> start{};
  std::optional<Bound> stop{};
  std::optional<Bound> step{};
};

struct TensorWindow {
  Tensor starts;
  std::int64_t size;
  std::optional<Tensor> step{};
  std::optional<Tensor> lengths{};
};

struct TensorAlong {
  Tensor indices;
  std::int64_t axis = -1;
  bool crop = false;
};

struct TensorSegments {
  Tensor offsets;
  std::optional<std::int64_t> total{};
};

/// An index whose parts may be tensors: `{2, TensorSlice{start}, rows}`.
class Subscript {
 public:
  using Entry = std::variant<Item, Tensor, TensorSlice, TensorWindow, TensorSegments, TensorAlong>;

  /// Gives the index for an array's shape and the operands' values. While tracing it is also
  /// called with unknown lengths and placeholders, and answers with `UnknownSlice` where it must.
  using Rule = std::function<Index(const Shape&, std::span<const Array>)>;

  Subscript(Index index) : index_(std::move(index)) {}  // NOLINT(*-explicit-*)
  Subscript(std::initializer_list<Entry> entries) : Subscript(std::vector<Entry>(entries)) {}
  explicit Subscript(const std::vector<Entry>& entries);

  /// `text` is how programs print it, with a `?` for each operand.
  Subscript(std::string text, std::vector<Tensor> operands, Rule rule)
      : text_(std::move(text)), operands_(std::move(operands)), rule_(std::move(rule)) {}

  /// The same, with `check` called on each index that it gives, and on the shape that is indexed.
  Subscript checked_by(std::function<void(const Shape&, const Index&)> check) const;

  Index index_for(const Shape& shape, std::span<const Array> operands) const {
    return rule_ ? rule_(shape, operands) : index_;
  }

  std::string text() const { return rule_ ? text_ : to_string(index_); }
  const std::vector<Tensor>& operands() const { return operands_; }
  const Rule& rule() const { return rule_; }

 private:
  Index index_;
  std::string text_;
  std::vector<Tensor> operands_;
  Rule rule_;
};

/// A `Part` of a tensor. Gradients flow to `x` and to the scale.
struct TensorPart {
  Tensor x;
  Subscript subscript = Index();
  std::optional<Tensor> scale{};
  ReadOptions options{};
};

// The verbs of verbs.hpp, differentiable to any order.
Tensor get(const Tensor& x, const Subscript& subscript, const ReadOptions& options = {});
void set(const Tensor& x, const Subscript& subscript, const Tensor& value,
         const WriteOptions& options = {});
Tensor updated(const Tensor& x, const Subscript& subscript, const Tensor& value,
               const WriteOptions& options = {});
Tensor embed(const Tensor& value, const Shape& shape, const Subscript& subscript,
             const WriteOptions& options = {});

void set(const Tensor& x, const Subscript& subscript, const TensorPart& value,
         const WriteOptions& options = {});
Tensor updated(const Tensor& x, const Subscript& subscript, const TensorPart& value,
               const WriteOptions& options = {});
Tensor embed(const TensorPart& value, const Shape& shape, const Subscript& subscript,
             const WriteOptions& options = {});

// With NumPy's broadcasting and type promotion.
Tensor operator+(const Tensor& a, const Tensor& b);
Tensor operator-(const Tensor& a, const Tensor& b);
Tensor operator*(const Tensor& a, const Tensor& b);
Tensor operator<(const Tensor& a, const Tensor& b);
Tensor operator<=(const Tensor& a, const Tensor& b);
inline Tensor operator>(const Tensor& a, const Tensor& b) { return b < a; }
inline Tensor operator>=(const Tensor& a, const Tensor& b) { return b <= a; }
Tensor equal(const Tensor& a, const Tensor& b);
Tensor not_equal(const Tensor& a, const Tensor& b);

Tensor stack(const std::vector<Tensor>& tensors, int axis = 0);
Tensor concat(const std::vector<Tensor>& tensors, int axis = 0);

/// The gradient of `y` for each of `xs`; zeros for one that `y` does not depend on. `upstream` is
/// ones by default. With `create_graph` the results can be differentiated again.
std::vector<Tensor> grad(const Tensor& y, const std::vector<Tensor>& xs,
                         const std::optional<Tensor>& upstream = std::nullopt,
                         bool create_graph = false);

}  // namespace slicekit
