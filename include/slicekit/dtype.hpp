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

  constexpr DType(Code code) : bits_(size_of(code) << 32 | code) {}  // NOLINT(*-explicit-*)

  /// Any other type of fixed width, such as a record, a date or a string. Types of one size are
  /// told apart by a `tag` of the caller's choice.
  static constexpr DType opaque(std::uint32_t size, std::uint16_t tag = 0) {
    DType dtype(Opaque);
    dtype.bits_ |= std::uint64_t{size} << 32 | std::uint64_t{tag} << 16;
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

  constexpr Code code() const { return static_cast<Code>(bits_ & 0xff); }

  constexpr std::uint16_t tag() const { return static_cast<std::uint16_t>(bits_ >> 16); }

  /// Bytes in one element.
  constexpr std::int64_t size() const { return static_cast<std::int64_t>(bits_ >> 32); }

  constexpr Kind kind() const {
    if (code() == Bool) return Kind::Boolean;
    if (code() <= UInt64) return Kind::Integer;
    if (code() <= Float64) return Kind::Floating;
    return code() == Opaque ? Kind::Bits : Kind::Complex;
  }

  /// NumPy's name, such as "float32", or the one that an opaque type was given.
  std::string name() const;

  /// Gives this opaque type a name, which messages then use.
  void set_name(std::string name) const;

  friend constexpr bool operator==(DType, DType) = default;

 private:
  // Each hexadecimal digit is the logarithm of one type's size. Code on a GPU could not read a
  // table.
  static constexpr std::uint64_t size_of(Code code) {
    const std::uint64_t digits =
        code < Float64 ? 0x2110000321032100 >> 4 * code : 0x433 >> 4 * (code - Float64);
    return code == Opaque ? 0 : std::uint64_t{1} << (digits & 15);
  }

  // The size, the tag and the code in one word, which stays in a register.
  std::uint64_t bits_;
};

}  // namespace slicekit
