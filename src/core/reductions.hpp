#pragma once

#include <type_traits>
#include <utility>

#include "core/elements.hpp"
#include "slicekit/verbs.hpp"

// What a reduction does to one element. Results are those of NumPy's `ufunc.at`.
namespace slicekit {

/// Stored programs hold their numbers, so a new one goes last.
inline constexpr Reduce kReductions[] = {Reduce::Add, Reduce::Mul, Reduce::Min, Reduce::Max,
                                         Reduce::Mean};

struct ReduceTraits {
  const char* name;
  bool compares;  ///< Its result is one of its operands, so it never rounds.
};

/// No switch over Reduce has a default, so the compiler points at each when a reduction is added.
constexpr ReduceTraits traits_of(Reduce reduce) {
  switch (reduce) {
    case Reduce::None:
      return {"", false};
    case Reduce::Add:
      return {"add", false};
    case Reduce::Mul:
      return {"mul", false};
    case Reduce::Min:
      return {"min", true};
    case Reduce::Max:
      return {"max", true};
    case Reduce::Mean:
      return {"mean", false};
  }
  __builtin_unreachable();
}

constexpr const char* name_of(Reduce reduce) { return traits_of(reduce).name; }
constexpr bool compares(Reduce reduce) { return traits_of(reduce).compares; }

template <class A, class B>
[[gnu::always_inline]] constexpr bool is_less(A a, B b) {
  if constexpr (kIsComplex<A>) {
    return a.real() < b.real() || (a.real() == b.real() && a.imag() < b.imag());
  } else if constexpr (std::is_integral_v<A>) {
    return std::cmp_less(a, b);
  } else {
    return a < b;
  }
}

template <class T>
[[gnu::always_inline]] constexpr bool is_nan(T value) {
  return value != value;  // NOLINT(misc-redundant-expression): it also covers complex numbers.
}

/// `target` combined with `value`. A `Value` wider than `T` is used at its own precision.
template <Reduce kReduce, class T, class Value>
[[gnu::always_inline]] constexpr T combine(T target, Value value) {
  if constexpr (std::is_same_v<T, Truth>) {
    const bool a = target.byte != 0;
    const bool b = value.byte != 0;
    return {static_cast<std::uint8_t>(kReduce == Reduce::Add || kReduce == Reduce::Max ? a | b
                                                                                       : a & b)};
  } else if constexpr (kIsMinifloat<Value>) {
    return combine<kReduce>(target, value.to_float());
  } else if constexpr (!std::is_same_v<T, Value> && !std::is_integral_v<T>) {
    return convert<T>(combine<kReduce>(convert<Value>(target), value));
  } else if constexpr (compares(kReduce)) {
    const bool beaten = kReduce == Reduce::Min ? is_less(value, target) : is_less(target, value);
    return (beaten | is_nan(value)) & !is_nan(target) ? static_cast<T>(value) : target;
  } else if constexpr (std::is_integral_v<T>) {
    using Wrapping = std::make_unsigned_t<decltype(+target)>;
    const auto a = static_cast<Wrapping>(target);
    const auto b = static_cast<Wrapping>(value);
    return static_cast<T>(kReduce == Reduce::Add ? a + b : a * b);
  } else if constexpr (kIsComplex<T> && kReduce == Reduce::Mul) {
    // std::complex would call a routine that recovers infinities, which NumPy does not.
    return {target.real() * value.real() - target.imag() * value.imag(),
            target.real() * value.imag() + target.imag() * value.real()};
  } else if constexpr (kReduce == Reduce::Add) {
    return target + value;
  } else {
    static_assert(kReduce == Reduce::Mul, "a new reduction needs its arithmetic here");
    return target * value;
  }
}

/// Calls `visitor` with `reduce`, as a compile-time constant. It is neither `None` nor `Mean`,
/// which is no series of steps on the target, and has its arithmetic in means.hpp.
template <class Visitor>
constexpr decltype(auto) visit_reduce(Reduce reduce, const Visitor& visitor) {
  switch (reduce) {
    case Reduce::Add:
      return visitor(std::integral_constant<Reduce, Reduce::Add>{});
    case Reduce::Mul:
      return visitor(std::integral_constant<Reduce, Reduce::Mul>{});
    case Reduce::Min:
      return visitor(std::integral_constant<Reduce, Reduce::Min>{});
    case Reduce::Max:
      return visitor(std::integral_constant<Reduce, Reduce::Max>{});
    case Reduce::None:
    case Reduce::Mean:
      break;
  }
  __builtin_unreachable();
}

/// Calls `visitor(reduce, T{}, Operand{})` with the types of a target and of an operand that
/// `operand_type` has named for it.
template <class Visitor>
constexpr void visit_reduction(DType target, DType operand, Reduce reduce, const Visitor& visitor) {
  visit_reduce(reduce, [&]<class Constant>(Constant constant) {
    visit_number(target, [&]<class T>(T type) {
      constexpr bool kCompares = compares(Constant::value);
      if (operand == target) return visitor(constant, type, type);
      if constexpr (std::is_integral_v<T> && kCompares) {
        if (operand == DType::Int64) return visitor(constant, type, int64_t{});
        visitor(constant, type, std::uint64_t{});
      } else if constexpr (kIsComplex<T>) {
        visitor(constant, type, Complex<double>{});
      } else if constexpr (kIsMinifloat<T> && (!kCompares || sizeof(T) == 1)) {
        if (operand == DType::Float32) return visitor(constant, type, float{});
        visitor(constant, type, double{});
      } else if constexpr (std::is_floating_point_v<T> && !kCompares) {
        visitor(constant, type, double{});
      }
    });
  });
}

constexpr bool is_narrow_float(DType dtype) {
  return dtype.kind() == DType::Kind::Floating && dtype.size() < 4;
}

constexpr bool is_float8(DType dtype) { return is_narrow_float(dtype) && dtype.size() == 1; }

/// The type in which arithmetic on `dtype` is done.
constexpr DType working_type(DType dtype) {
  return is_narrow_float(dtype) ? DType::Float32 : dtype;
}

/// True if a target that is written several times must be held in the working type of its operands
/// meanwhile, and rounded once. In bfloat16, a sum of ones would stop at 256.
constexpr bool is_carried_wide(DType target, Reduce reduce) {
  return is_narrow_float(target) && reduce != Reduce::None && !compares(reduce);
}

/// The type that a value is cast to before it is written into, or combined with, `target`. It is
/// wider than `target` where casting the value down first could change the answer.
constexpr DType operand_type(DType target, DType value, Reduce reduce) {
  using Kind = DType::Kind;
  if (reduce == Reduce::None || target == value || value.kind() == Kind::Boolean) return target;
  if (target.kind() == Kind::Integer) {
    // Sums and products wrap, so for them the order of cast and reduction makes no difference.
    if (!compares(reduce)) return target;
    return value == DType::UInt64 ? DType::UInt64 : DType::Int64;
  }
  // Rounding keeps real numbers in order, but for the float8 types that overflow into NaN.
  if (compares(reduce) && target.kind() == Kind::Floating && !is_float8(target)) return target;
  const bool needs_double = value == DType::Float64 || value == DType::Complex128 ||
                            (value.kind() == Kind::Integer && value.size() >= 4);
  if (target.kind() == Kind::Complex) return needs_double ? DType::Complex128 : target;
  return needs_double || target == DType::Float64 ? DType::Float64 : DType::Float32;
}

/// The type that holds a target which `is_carried_wide`.
constexpr DType carried_type(DType target, DType value, Reduce reduce) {
  return working_type(operand_type(target, value, reduce));
}

}  // namespace slicekit
