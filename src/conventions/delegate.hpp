#pragma once

#include <cstdint>
#include <optional>

#include "tensor/program/tracer.hpp"

// How a convention works on arrays that the engine cannot read: those that PyTorch or JAX is
// tracing or differentiating, and those in files. It runs on stand-ins, which are traced tensors
// with the arrays' shapes and types, and checks all that can be told from those. What is left is
// one call of a verb, which a delegate makes on the real arrays.
namespace slicekit {

/// What is left of a convention once its rules have been applied.
struct VerbCall {
  Tensor x;
  Subscript subscript;  ///< Its operands are its placeholders, in order.
  Mode mode;
  std::optional<Tensor> value{};  ///< For `updated`; empty for `get`.
  Reduce reduce = Reduce::None;
  bool unique = false;
};

/// Serves the conventions that this thread calls on its stand-ins, for as long as it lives.
class Delegate : Immovable {
 public:
  Delegate();
  virtual ~Delegate();

  /// Null unless `tensor` is a stand-in.
  static Delegate* of(const Tensor& tensor);

  /// A length that is unknown in the stand-in. The delegate sees to it that the call is not used
  /// with another.
  virtual std::int64_t length_of(const Tensor& tensor, int axis) = 0;

  /// The same for a bound. Throws if its value arrives only later.
  virtual std::int64_t integer_of(const Tensor& bound) = 0;

  /// The elements, if the engine can read them after all.
  virtual std::optional<Array> values_of(const Tensor& tensor) = 0;

  /// A stand-in for a mask of `shape`: the elements of `mask` in C order, and then false.
  virtual Tensor padded(const Tensor& mask, const Shape& shape) = 0;

  virtual void take(VerbCall call) = 0;

 protected:
  Tensor stand_in(const Shape& shape, DType dtype) { return tracer_.input({shape, dtype}); }

  /// Has the views that a convention took of the stand-ins.
  const Listing& listing() const { return listing_; }

 private:
  Listing listing_;
  Tracer tracer_{listing_};
  std::uint64_t trace_ = Tracer::active_id();
  Delegate* outer_;
};

/// The length of an axis. A stand-in's is asked for if it is unknown, and is known from then on.
std::int64_t settled_length(const Tensor& tensor, int axis);
const Shape& settled_shape(const Tensor& tensor);

/// A stand-in's value, and any other bound as it is.
Bound settled(const Bound& bound);

}  // namespace slicekit
