#pragma once

#include <limits>

#include "core/elements.hpp"

// The sums behind a mean, which cannot overflow. One that is value-initialised is empty.
namespace slicekit {

template <class T>
struct MeanSum {
  static_assert(std::is_integral_v<T>);

  constexpr void add(T value) { total += value; }

  /// It rounds down.
  constexpr T mean(int64_t count) const {
    const __int128_t truncated = total / count;
    return static_cast<T>(truncated - (truncated * count > total));
  }

  __int128_t total = 0;
};

/// The shrunk sum serves only where the plain one has overflowed, because it loses tiny terms.
template <>
struct MeanSum<double> {
  constexpr void add(double value) {
    plain += value;
    shrunk += value * 0x1p-64;
  }

  constexpr double mean(int64_t count) const {
    constexpr double kLargest = std::numeric_limits<double>::max();
    const auto is_finite = [](double sum) { return sum >= -kLargest && sum <= kLargest; };
    if (is_finite(plain) || !is_finite(shrunk))
      return (is_finite(plain) ? plain : shrunk) / static_cast<double>(count);
    const double grown = shrunk / static_cast<double>(count) * 0x1p64;
    return is_finite(grown) ? grown : grown > 0 ? kLargest : -kLargest;
  }

  double plain = -0.0;
  double shrunk = -0.0;
};

template <>
struct MeanSum<Complex<double>> {
  constexpr void add(Complex<double> value) {
    real.add(value.real());
    imaginary.add(value.imag());
  }

  constexpr Complex<double> mean(int64_t count) const {
    return {real.mean(count), imaginary.mean(count)};
  }

  MeanSum<double> real;
  MeanSum<double> imaginary;
};

/// The widest type of `target`'s kind that holds each `value`, as a mean takes its terms.
constexpr DType mean_term_type(DType target, DType value) {
  if (target.kind() == DType::Kind::Complex) return DType::Complex128;
  if (target.kind() == DType::Kind::Floating) return DType::Float64;
  return value == DType::UInt64 ? DType::UInt64 : DType::Int64;
}

/// Calls `visitor(T{})` for a type that `mean_term_type` gives.
template <class Visitor>
constexpr decltype(auto) visit_mean_term(DType dtype, const Visitor& visitor) {
  if (dtype == DType::Complex128) return visitor(Complex<double>{});
  if (dtype == DType::Float64) return visitor(double{});
  if (dtype == DType::UInt64) return visitor(std::uint64_t{});
  return visitor(int64_t{});
}

}  // namespace slicekit
