#pragma once

#include "verbs/caller.hpp"

namespace slicekit {

/// Only the elements count where `rival`, with its scale, equals `extreme` or is a NaN.
struct Ties {
  Part rival;
  Part extreme;
};

/// All the parts broadcast together. Only a rival may have a scale.
struct Products {
  Part target;  ///< Of a new array. Where it is broadcast, the products are summed.
  bool is_unique;
  Part first;
  std::optional<Part> second;
  const Ties* ties;
  DType dtype;  ///< Of each product: float32 or wider.
  bool is_deterministic = false;
  bool is_blank = true;  ///< The target's array is contiguous, and is first set to zeros.
};

/// Adds the products to the target's selection.
void sum_products(const Products& products, Caller& caller);

/// True where `rivals` equal `extremes` or are NaN, which makes an extreme a NaN too.
Array ties_of(const Array& rivals, const Array& extremes);

}  // namespace slicekit
