#pragma once

#include SLICEKIT_LAUNCH_HEADER
#include "core/arithmetic.hpp"
#include "cuda/words.hpp"

// What kernels do to one element. Types are told apart at run time, by branches that all threads
// take alike: a kernel for each pair of types would multiply the library's size for little gain.
namespace slicekit::cuda {

template <class T>
constexpr const T& at(const byte* address) {
  return *reinterpret_cast<const T*>(address);
}

template <class T>
constexpr T& at(byte* address) {
  return *reinterpret_cast<T*>(address);
}

/// Holds any number exactly.
struct Number {
  enum Form : std::uint8_t { Signed, Unsigned, Real, Pair };

  Form form = Signed;
  int64_t integer = 0;
  Complex<double> pair{};

  template <class T>
  constexpr T as() const {
    if (form == Signed) return convert<T>(integer);
    if (form == Unsigned) return convert<T>(static_cast<std::uint64_t>(integer));
    return form == Real ? convert<T>(pair.real()) : convert<T>(pair);
  }
};

SLICEKIT_KERNEL_CODE inline Number read_number(DType dtype, const byte* address) {
  return visit_number(dtype, [address]<class T>(T /*type*/) {
    if constexpr (std::is_integral_v<Working<T>>) {
      return Number{std::is_same_v<T, std::uint64_t> ? Number::Unsigned : Number::Signed,
                    convert<int64_t>(at<T>(address))};
    } else {
      return Number{kIsComplex<T> ? Number::Pair : Number::Real, 0,
                    convert<Complex<double>>(at<T>(address))};
    }
  });
}

SLICEKIT_KERNEL_CODE inline void write_number(DType dtype, byte* address, const Number& number) {
  visit_number(dtype, [&]<class T>(T /*type*/) { at<T>(address) = number.as<T>(); });
}

/// Moves one word.
template <class Word>
struct Move {
  SLICEKIT_KERNEL_CODE void operator()(byte* dst, const byte* src) const {
    at<Word>(dst) = at<Word>(src);
  }
};

/// Casts or reduces one element, as the CPU does.
struct Compute {
  explicit Compute(Operation what)
      : operation(what), operand(operand_type(what.dst, what.src, what.reduce)) {}

  SLICEKIT_KERNEL_CODE void operator()(byte* dst, const byte* src) const {
    alignas(16) byte cast[16];
    if (operand != operation.src || operation.reduce == Reduce::None) {
      write_number(operand, operation.reduce == Reduce::None ? dst : cast,
                   read_number(operation.src, src));
      src = cast;
    }
    if (operation.reduce == Reduce::None) return;
    visit_reduction(operation.dst, operand, operation.reduce,
                    [=]<class Constant, class T, class Operand>(Constant, T, Operand) {
                      at<T>(dst) = combine<Constant::value>(at<T>(dst), at<Operand>(src));
                    });
  }

  Operation operation;
  DType operand;
};

/// Calls `visitor` with what a nest does to each word.
template <class Visitor>
void visit_action(const Nest& nest, const Visitor& visitor) {
  if (!nest.operation.is_move()) return visitor(Compute(nest.operation));
  visit_word(nest.word, [&]<class Word>(Word /*type*/) { visitor(Move<Word>{}); });
}

}  // namespace slicekit::cuda
