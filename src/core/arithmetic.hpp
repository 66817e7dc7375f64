#pragma once

#include "core/reductions.hpp"

// What the arithmetic of tensors does to one element, and in which type.
namespace slicekit {

enum class Binary : std::uint8_t {
  Add,
  Subtract,
  Multiply,
  Divide,
  Less,
  LessEqual,
  Equal,
  NotEqual
};

constexpr bool compares(Binary operation) { return operation >= Binary::Less; }

/// NumPy's `result_type`, for types that are numbers. Two different minifloats meet in float32.
DType promoted(DType a, DType b);

/// The type that a sum of `dtype` has.
DType sum_type(DType dtype);

/// The type in which it is gathered: the widest of its kind.
DType accumulator_type(DType dtype);

/// Stores the element from which a reduction starts when the target's old value does not count.
void store_identity(byte* element, DType dtype, Reduce reduce);

/// A built-in type that holds every value of `T`.
template <class T>
using Working = std::conditional_t<kIsMinifloat<T>, float,
                                   std::conditional_t<std::is_same_v<T, Truth>, std::uint8_t, T>>;

/// Only the engine's own formulas divide, and only int64, float32 and float64. Integers round down,
/// and their divisor must be positive.
template <class T>
[[gnu::always_inline]] constexpr T quotient(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) return a / b;
  if constexpr (std::is_same_v<T, int64_t>) return a / b - (a % b < 0);
  return {};
}

template <Binary kOperation, class T>
[[gnu::always_inline]] constexpr auto evaluate(T a, T b) {
  if constexpr (kOperation == Binary::Add) {
    return combine<Reduce::Add>(a, b);
  } else if constexpr (kOperation == Binary::Multiply) {
    return combine<Reduce::Mul>(a, b);
  } else if constexpr (kOperation == Binary::Divide) {
    return quotient(a, b);
  } else if constexpr (kOperation == Binary::Subtract && std::is_integral_v<T>) {
    return static_cast<T>(static_cast<std::make_unsigned_t<T>>(a) -
                          static_cast<std::make_unsigned_t<T>>(b));
  } else if constexpr (kOperation == Binary::Subtract) {
    return convert<T>(convert<Working<T>>(a) - convert<Working<T>>(b));
  } else {
    const auto p = convert<Working<T>>(a);
    const auto q = convert<Working<T>>(b);
    if constexpr (kOperation == Binary::Less) return is_less(p, q);
    if constexpr (kOperation == Binary::LessEqual)
      return static_cast<bool>(is_less(p, q) | (p == q));
    return (p == q) == (kOperation == Binary::Equal);
  }
}

/// Calls `visitor` with `operation` as a compile-time constant.
template <Binary kCandidate = Binary::Add, class Visitor>
constexpr decltype(auto) visit_binary(Binary operation, const Visitor& visitor) {
  if constexpr (kCandidate != Binary::NotEqual) {
    constexpr auto kNext = static_cast<Binary>(static_cast<int>(kCandidate) + 1);
    if (operation != kCandidate) return visit_binary<kNext>(operation, visitor);
  }
  return visitor(std::integral_constant<Binary, kCandidate>{});
}

}  // namespace slicekit
