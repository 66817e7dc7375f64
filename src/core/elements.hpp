#pragma once

#include <complex>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include "core/basics.hpp"
#include "core/minifloat.hpp"
#include "slicekit/dtype.hpp"

// The C++ type behind each DType, and NumPy's casts between them.
namespace slicekit {

/// Any byte but zero is true, which `bool` would make undefined.
struct Truth {
  std::uint8_t byte;
};

/// Laid out as `std::complex` is, which a GPU cannot use.
template <class T>
struct Complex {
  using value_type = T;

  constexpr T real() const { return parts[0]; }
  constexpr T imag() const { return parts[1]; }

  friend constexpr Complex operator+(Complex a, Complex b) {
    return {a.real() + b.real(), a.imag() + b.imag()};
  }
  friend constexpr Complex operator-(Complex a, Complex b) {
    return {a.real() - b.real(), a.imag() - b.imag()};
  }
  friend constexpr bool operator==(Complex a, Complex b) {
    return a.real() == b.real() && a.imag() == b.imag();
  }

  T parts[2];
};

template <class T>
inline constexpr bool kIsComplex<Complex<T>> = true;

/// Calls `visitor(T{})` for the type of an integer `dtype`.
template <class Visitor>
constexpr decltype(auto) visit_integer(DType dtype, const Visitor& visitor) {
  switch (dtype.code()) {
    case DType::Int8:
      return visitor(std::int8_t{});
    case DType::Int16:
      return visitor(std::int16_t{});
    case DType::Int32:
      return visitor(std::int32_t{});
    case DType::UInt8:
      return visitor(std::uint8_t{});
    case DType::UInt16:
      return visitor(std::uint16_t{});
    case DType::UInt32:
      return visitor(std::uint32_t{});
    case DType::UInt64:
      return visitor(std::uint64_t{});
    default:
      return visitor(std::int64_t{});
  }
}

/// Calls `visitor(T{})` for the type of any `dtype` that is not opaque.
template <class Visitor>
constexpr decltype(auto) visit_number(DType dtype, const Visitor& visitor) {
  switch (dtype.code()) {
    case DType::Bool:
      return visitor(Truth{});
    case DType::Float8E4M3FN:
      return visitor(Minifloat<4, 3, Specials::Finite>{});
    case DType::Float8E4M3FNUZ:
      return visitor(Minifloat<4, 3, Specials::UnsignedZero>{});
    case DType::Float8E5M2:
      return visitor(Minifloat<5, 2>{});
    case DType::Float8E5M2FNUZ:
      return visitor(Minifloat<5, 2, Specials::UnsignedZero>{});
    case DType::Float16:
      return visitor(Half{});
    case DType::BFloat16:
      return visitor(BrainFloat{});
    case DType::Float32:
      return visitor(float{});
    case DType::Float64:
      return visitor(double{});
    case DType::Complex64:
      return visitor(Complex<float>{});
    case DType::Complex128:
      return visitor(Complex<double>{});
    default:
      return visit_integer(dtype, visitor);
  }
}

/// Truncates. C++ leaves a value that does not fit undefined; this gives what NumPy gives on x86.
template <class To, class From>
[[gnu::always_inline]] constexpr To truncate_float(From value) {
  using Via = std::conditional_t<(sizeof(To) < 4 || std::is_same_v<To, int>), int, int64_t>;
  constexpr Via kLowest = std::numeric_limits<Via>::min();
  constexpr From kLimit = -static_cast<From>(kLowest);
  if constexpr (std::is_same_v<To, std::uint64_t>) {
    if (value >= kLimit) return value < 2 * kLimit ? static_cast<To>(value) : 0;
  }
  const From fitting = value > -kLimit && value < kLimit ? value : -kLimit;
  return static_cast<To>(static_cast<Via>(fitting));
}

template <class To, class From>
[[gnu::always_inline]] constexpr To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (std::is_same_v<From, Truth>) {
    return convert<To>(static_cast<std::uint8_t>(value.byte != 0));
  } else if constexpr (kIsMinifloat<From>) {
    return convert<To>(value.to_float());
  } else if constexpr (std::is_same_v<To, Truth>) {
    return {value != From{}};
  } else if constexpr (kIsComplex<From> && !kIsComplex<To>) {
    return convert<To>(value.real());
  } else if constexpr (kIsComplex<From>) {
    return {static_cast<typename To::value_type>(value.real()),
            static_cast<typename To::value_type>(value.imag())};
  } else if constexpr (kIsComplex<To>) {
    return {static_cast<typename To::value_type>(value), 0};
  } else if constexpr (kIsMinifloat<To> && (std::is_same_v<From, float> || sizeof(From) <= 2)) {
    return To::from(static_cast<float>(value));
  } else if constexpr (kIsMinifloat<To>) {
    return To::from(round_to_odd(value));
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    return truncate_float<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace slicekit
