#pragma once

#include <array>

#include "verbs/caller.hpp"

// The derivatives of a write with a part, for any reduction but `Mul`.
//
// Each selected element e has a share in its target's result: one in a sum, one over the count in a
// mean, and for an assignment or an extreme, an equal share if it won and otherwise none. With g
// for the result's gradient, all derivatives of any order are those of one sum of products:
//
//     sum over e of  share[e] * g[index][e] * source[part's index][e] * scale[e]
//
// It is linear in each of its three factors, so its derivative by one is the same sum without that.
namespace slicekit {

enum class Factor : std::uint8_t { Target, Source, Scale };

/// A call of a writing verb. Only `Min` and `Max` read the elements of `x` and of the part.
struct WriteCall {
  const Array* x;  ///< Null for `embed`, whose options must not include the old values.
  const Index& index;
  const Part& part;
  WriteOptions options;
};

struct Contraction {
  /// In the order of `Factor`. A part with no scale has none. The one that is wanted is a
  /// placeholder, with the result's shape and type.
  std::array<std::optional<Array>, 3> factors;
  Factor wanted;
  /// The source reads the part's fill outside its array. A gradient or a tangent reads zero.
  bool source_has_fill;
};

/// On the host it needs no temporary of the selection's size.
Array contract(const WriteCall& call, const Contraction& contraction, Caller& caller);

/// `gradient` times the share that each element of `x` has in its own result.
Array own_share(const WriteCall& call, const Array& gradient, Caller& caller);

}  // namespace slicekit
