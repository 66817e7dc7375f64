#pragma once

#include <bit>
#include <complex>
#include <cstdint>
#include <string>
#include <type_traits>

namespace slicekit {

/// The type of an array's elements. Every type can be moved; all but `Opaque` can also be cast
/// and reduced.
class DType {
 public:
  enum Code : std::uint8_t {
    Bool,
    Int8,
    Int16,
    Int32,
    Int64,
    UInt8,
    UInt16,
    UInt32,
    UInt64,
    Float8E4M3FN,
    Float8E4M3FNUZ,
    Float8E5M2,
    Float8E5M2FNUZ,
    Float16,
    BFloat16,
    Float32,
    Float64,
    Complex64,
    Complex128,
    Opaque,
  };

  /// In the order in which a reduction may convert: each kind holds the ones before it.
  enum class Kind : std::uint8_t { Boolean, Integer, Floating, Complex, Bits };

  constexpr DType(Code code) : size_(size_of(code)), code_(code) {}  // NOLINT(*-explicit-*)

  /// Any other type of fixed width, such as a record, a date or a string. Types of one size are
  /// told apart by a `tag` of the caller's choice.
  static constexpr DType opaque(std::uint32_t size, std::uint16_t tag = 0) {
    DType dtype(Opaque);
    dtype.size_ = size;
    dtype.tag_ = tag;
    return dtype;
  }

  /// The type that stands for `T`: opaque unless `T` is a built-in number or a `std::complex`.
  template <class T>
  static constexpr DType of() {
    using U = std::remove_cv_t<T>;
    static_assert(std::is_trivially_copyable_v<U>, "elements are moved as bits");
    if constexpr (std::is_same_v<U, bool>) return Bool;
    if constexpr (std::is_same_v<U, float>) return Float32;
    if constexpr (std::is_same_v<U, double>) return Float64;
    if constexpr (std::is_same_v<U, std::complex<float>>) return Complex64;
    if constexpr (std::is_same_v<U, std::complex<double>>) return Complex128;
    if constexpr (std::is_integral_v<U> && sizeof(U) <= 8) {
      return integer(sizeof(U), std::is_signed_v<U>);
    }
    return opaque(sizeof(U));
  }

  /// `size` is 1, 2, 4 or 8 bytes.
  static constexpr DType integer(unsigned size, bool is_signed) {
    return static_cast<Code>((is_signed ? Int8 : UInt8) + std::countr_zero(size));
  }

  constexpr Code code() const { return code_; }

  constexpr std::uint16_t tag() const { return tag_; }

  /// Bytes in one element.
  constexpr std::int64_t size() const { return size_; }

  constexpr Kind kind() const {
    if (code_ == Bool) return Kind::Boolean;
    if (code_ <= UInt64) return Kind::Integer;
    if (code_ <= Float64) return Kind::Floating;
    return code_ == Opaque ? Kind::Bits : Kind::Complex;
  }

  /// NumPy's name, such as "float32".
  std::string name() const;

  friend constexpr bool operator==(DType, DType) = default;

 private:
  // Not a table, which code on a GPU could not read.
  static constexpr std::uint32_t size_of(Code code) {
    if (code >= Int8 && code <= UInt64) return 1U << (code - Int8) % 4;
    if (code <= Float8E5M2FNUZ) return 1;
    if (code <= BFloat16) return 2;
    if (code <= Float32) return 4;
    return code <= Complex64 ? 8 : code == Complex128 ? 16 : 0;
  }

  std::uint32_t size_;
  std::uint16_t tag_ = 0;
  Code code_;
};

}  // namespace slicekit
