#pragma once

#include <cstdint>
#include <memory>

#include "tensor/autograd/node.hpp"

namespace slicekit {

inline constexpr int kNoValue = -1;

/// A tensor is a root, with a history of its own, or a view of one. Roots that share memory, as
/// `detach` makes them, share an origin: the tensor that first held it.
struct TensorState {
  /// Takes a function so that the array is built in its place: views are made in the time of a
  /// copy.
  template <class MakeArray>
  explicit TensorState(const MakeArray& make_array) : array(make_array()) {}

  TensorState& root() { return viewed ? *viewed : *this; }
  TensorState& origin() { return root().aliased ? *root().aliased : root(); }

  Array array;                           ///< Only its layout means anything once it is traced.
  std::shared_ptr<TensorState> viewed;   ///< A view's root.
  std::shared_ptr<TensorState> aliased;  ///< A root's origin, unless it is its own.
  NodePointer node;                      ///< The present value, if that needs a gradient.
  NodePointer leaf;                      ///< The first one, for a tensor made with `requires_grad`.
  std::uint64_t seen_writes = 0;         ///< How many writes `node` accounts for.
  std::uint64_t identity = 0;            ///< What its past nodes know it by, if it has any.
  int value = kNoValue;                  ///< Its number in the trace.
  bool accepts_grad = false;             ///< It was made with `requires_grad`, whatever its type.

  // Of an origin only.
  bool is_indexed_copy = false;
  std::uint64_t writes = 0;
  std::uint64_t born_in = 0;    ///< The trace that was active, or zero.
  std::uint64_t traced_in = 0;  ///< The trace that has its values, or zero.
};

/// The tensor's present value in the history, or null if it needs no gradient.
NodePointer node_of(const Tensor& tensor);

/// Makes a new root require a gradient.
void make_leaf(const Tensor& tensor);

/// The array or, for a traced tensor, its placeholder.
Array array_or_placeholder(const Tensor& tensor);

/// `tensor[index]` for a plain index. It is the quick way to a view.
Tensor indexed(const Tensor& tensor, const Index& index);

/// True if the tensor is, or is a view of, a copy that indexing made and that nothing else holds.
bool is_unreachable_copy(const Tensor& tensor);

}  // namespace slicekit
