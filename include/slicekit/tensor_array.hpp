#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "slicekit/tensor.hpp"

namespace slicekit {

/// A list of tensors of one type, whose shapes may differ. It keeps a differentiable copy of each.
/// Positions may be traced; the elements must then have one rank, and `size` is not known.
class TensorArray {
 public:
  /// Without `dtype`, the first element sets it.
  explicit TensorArray(std::optional<DType> dtype = std::nullopt) : dtype_(dtype) {}

  void append(const Tensor& element);

  /// Replaces an element, or appends if `position` is `size()`.
  void write(const Bound& position, const Tensor& element);

  /// A copy of an element. A negative position counts from the end.
  Tensor operator[](const Bound& position) const;

  /// The bounds clamp, as Python's do.
  TensorArray operator[](const TensorSlice& slice) const;

  /// Throws RuntimeError if it depends on a traced position.
  std::int64_t size() const;
  std::optional<DType> dtype() const { return dtype_; }
  Device device() const { return slots_.empty() ? Device{} : slots_[0].device(); }

  /// The elements' shape, `kUnknown` where they differ. Empty with no elements, or mixed ranks.
  std::optional<Shape> shape() const;

  Tensor stack(int axis = 0) const;
  Tensor concat(int axis = 0) const;

 private:
  Tensor admit(const Tensor& element) const;
  Tensor range() const;
  void write_traced(const std::optional<Bound>& position, const Tensor& element);

  std::optional<DType> dtype_;
  std::vector<Tensor> slots_;
  std::optional<Tensor> range_;  // The first slot in use and the one after the last, if traced.
};

}  // namespace slicekit
