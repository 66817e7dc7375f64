#include "core/arithmetic.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace slicekit {
namespace {

using Kind = DType::Kind;

bool is_unsigned(DType dtype) {
  return dtype.code() >= DType::UInt8 && dtype.code() <= DType::UInt64;
}

DType promoted_integer(DType a, DType b) {
  if (is_unsigned(a) == is_unsigned(b)) return a.size() > b.size() ? a : b;
  if (is_unsigned(a)) std::swap(a, b);
  if (b.size() == 8) return DType::Float64;
  return DType::integer(std::max(a.size(), 2 * b.size()), true);
}

/// Bytes in the narrowest float that holds the type, or each part of it.
int64_t float_size(DType dtype) {
  if (dtype.kind() == Kind::Complex) return dtype.size() / 2;
  return dtype.kind() == Kind::Integer ? 2 * dtype.size() : dtype.size();
}

void require_number(DType dtype) {
  if (dtype.kind() == Kind::Bits)
    fail<TypeError>("elements of ", dtype, " have no arithmetic: they can only be moved");
}

}  // namespace

DType promoted(DType a, DType b) {
  require_number(a);
  require_number(b);
  if (a.kind() < b.kind()) std::swap(a, b);
  if (a == b || b == DType::Bool) return a;
  if (a.kind() == Kind::Integer) return promoted_integer(a, b);
  const int64_t size = std::max(float_size(a), float_size(b));
  if (a.kind() == Kind::Complex) return size > 4 ? DType::Complex128 : DType::Complex64;
  if (size == a.size() && b.kind() == Kind::Integer) return a;
  return size > 4 ? DType::Float64 : DType::Float32;
}

DType accumulator_type(DType dtype) {
  if (dtype.kind() == Kind::Complex) return DType::Complex128;
  return dtype.kind() == Kind::Floating ? DType::Float64 : DType::UInt64;
}

DType sum_type(DType dtype) {
  require_number(dtype);
  return dtype.kind() > Kind::Integer ? dtype : DType::integer(8, !is_unsigned(dtype));
}

void store_identity(byte* element, DType dtype, Reduce reduce) {
  visit_number(dtype, [&]<class T>(T /*type*/) {
    if (reduce == Reduce::Mul) return store(element, convert<T>(1.0));
    if (!compares(reduce)) return store(element, convert<T>(-0.0));
    const bool is_highest = reduce == Reduce::Min;
    const double infinity = (is_highest ? 1 : -1) * std::numeric_limits<double>::infinity();
    if constexpr (std::is_same_v<T, Truth>) {
      store(element, is_highest);
    } else if constexpr (std::is_integral_v<T>) {
      store(element, is_highest ? std::numeric_limits<T>::max() : std::numeric_limits<T>::min());
    } else {
      store(element, convert<T>(Complex<double>{infinity, infinity}));
      // Some float8 types have no infinity. Their largest number lies just below any NaN.
      for (int bits = is_highest ? 0x7f : 0xff; is_nan(convert<double>(load<T>(element))); --bits)
        *element = static_cast<byte>(bits);
    }
  });
}

}  // namespace slicekit
