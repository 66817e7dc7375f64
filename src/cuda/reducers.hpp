#pragma once

#include "core/arithmetic.hpp"
#include "core/means.hpp"
#include "cuda/actions.hpp"

// What casts and reductions do to one word. A reducer reads a `Target` and a `Source`, keeps a
// `Total` in the type that the reduction is carried in, and rounds it when it writes.
namespace slicekit::cuda {

/// For a float type on both sides, `kCount` elements at a time.
template <class T, int kCount>
struct FloatReducer : ConstantOrSource {
  /// Bits, because taking a word apart would wait for its load before the next could start.
  using Target = WordOf<Lanes<T, kCount>>;
  using Source = Target;
  using Total = std::array<float, kCount>;

  explicit FloatReducer(const Work& work) : ConstantOrSource(work), reduce(work.operation.reduce) {}

  SLICEKIT_DEVICE Target read_target(const byte* dst) const { return read<Target>(dst); }
  SLICEKIT_DEVICE Source read_source(const byte* src) const {
    return constant_or_read<Source>(src);
  }

  SLICEKIT_DEVICE Total of_source(const Source& value) const { return of_target(value); }
  SLICEKIT_DEVICE Total of_target(const Target& value) const {
    const Wide bits = to_bits(value);
    Total total;
    for (int i = 0; i < kCount; ++i) {
      if constexpr (std::is_same_v<T, float>) {
        total[i] = std::bit_cast<float>(bits[i]);
      } else if constexpr (std::is_same_v<T, Half>) {
        total[i] = widened(Half{static_cast<std::uint16_t>(bits[i / 2] >> 16 * (i % 2))});
      } else {
        total[i] = std::bit_cast<float>(i % 2 == 0 ? bits[i / 2] << 16 : bits[i / 2] & 0xffff0000);
      }
    }
    return total;
  }

  SLICEKIT_DEVICE Total combined(Total total, const Total& next) const {
    visit_reduce(reduce, [&]<class Constant>(Constant /*reduce*/) {
      for (int i = 0; i < kCount; ++i) total[i] = combine<Constant::value>(total[i], next[i]);
    });
    return total;
  }

  SLICEKIT_DEVICE void write_target(byte* dst, const Total& total) const {
    Lanes<T, kCount> value;
    for (int i = 0; i < kCount; ++i) {
      if constexpr (std::is_same_v<T, float>) {
        value[i] = total[i];
      } else {
        round_into(value[i], total[i]);
      }
    }
    write(dst, value);
  }

  Reduce reduce;
};

/// A complex number is aligned only to its parts.
SLICEKIT_DEVICE Wide read_number(DType dtype, const byte* address) {
  if (dtype == DType::Complex128)
    return to_bits(Complex<double>{read<double>(address), read<double>(address + 8)});
  if (dtype == DType::Complex64)
    return {read<std::uint32_t>(address), read<std::uint32_t>(address + 4)};
  return visit_word(dtype.size(), [&]<class T>(T /*type*/) { return to_bits(read<T>(address)); });
}

SLICEKIT_DEVICE void write_number(DType dtype, byte* address, const Wide& bits) {
  const bool is_complex = dtype.kind() == DType::Kind::Complex;
  visit_word(dtype.size() >> is_complex, [&]<class Part>(Part /*type*/) {
    if constexpr (sizeof(Part) < sizeof(Wide)) write(address, from_bits<Part>(bits));
    if constexpr (sizeof(Part) == 4 || sizeof(Part) == 8) {
      if (is_complex) write(address + sizeof(Part), from_bits<Lanes<Part, 2>>(bits)[1]);
    }
  });
}

/// Every cast goes through the widest type of its source's kind, which holds it exactly. A case for
/// each pair of types would make the library many times larger.
SLICEKIT_OUTLINED Wide cast_number(DType to, DType from, Wide bits) {
  bits = visit_number(from, [&]<class T>(T /*type*/) {
    using Widest = std::conditional_t<std::is_integral_v<Working<T>>, int64_t, Complex<double>>;
    return to_bits(convert<Widest>(from_bits<T>(bits)));
  });
  return visit_number(to, [&]<class T>(T /*type*/) {
    if (from == DType::UInt64) return to_bits(convert<T>(from_bits<std::uint64_t>(bits)));
    if (from.kind() <= DType::Kind::Integer) return to_bits(convert<T>(from_bits<int64_t>(bits)));
    return to_bits(convert<T>(from_bits<Complex<double>>(bits)));
  });
}

SLICEKIT_OUTLINED Wide reduce_numbers(Reduce reduce, DType held, DType operand, Wide total,
                                      Wide next) {
  visit_reduction(
      held, operand, reduce, [&]<class Constant, class T, class Operand>(Constant, T, Operand) {
        total = to_bits(combine<Constant::value>(from_bits<T>(total), from_bits<Operand>(next)));
      });
  return total;
}

/// For any types, which are told apart at run time by branches that all threads take alike.
struct AnyReducer : ConstantOrSource {
  using Target = Wide;
  using Source = Wide;
  using Total = Wide;

  explicit AnyReducer(const Work& work)
      : ConstantOrSource(work),
        operation(work.operation),
        operand(operand_type(operation.dst, operation.src, operation.reduce)),
        held(operation.dst) {
    if (is_carried_wide(operation.dst, operation.reduce)) held = operand = working_type(operand);
  }

  static SLICEKIT_DEVICE Wide cast(DType to, DType from, const Wide& bits) {
    return to == from ? bits : cast_number(to, from, bits);
  }

  SLICEKIT_DEVICE Wide read_target(const byte* dst) const {
    return operation.reduce == Reduce::None ? Wide{} : read_number(operation.dst, dst);
  }
  SLICEKIT_DEVICE Wide read_source(const byte* src) const {
    return is_constant ? constant : read_number(operation.src, src);
  }

  SLICEKIT_DEVICE Wide of_source(const Wide& bits) const {
    return cast(operand, operation.src, bits);
  }
  SLICEKIT_DEVICE Wide of_target(const Wide& bits) const { return cast(held, operation.dst, bits); }

  SLICEKIT_DEVICE Wide combined(const Wide& total, const Wide& next) const {
    if (operation.reduce == Reduce::None) return next;
    return reduce_numbers(operation.reduce, held, operand, total, next);
  }

  SLICEKIT_DEVICE void write_target(byte* dst, const Wide& total) const {
    write_number(operation.dst, dst, cast(operation.dst, held, total));
  }

  Operation operation;
  DType operand;
  DType held;
};

/// A mean whose terms are int64, or else complex numbers, which hold any real one exactly.
template <class Term>
struct MeanReducer : AnyReducer {
  struct Total {
    MeanSum<Term> sum;
    int64_t count = 0;
  };

  explicit MeanReducer(const Work& work) : AnyReducer(work), includes_self(work.includes_self) {}

  SLICEKIT_DEVICE Total of_term(DType dtype, const Wide& bits) const {
    Total total{{}, 1};
    if constexpr (!kIsComplex<Term>) {
      if (dtype == DType::UInt64) return {{from_bits<std::uint64_t>(bits)}, 1};
    }
    total.sum.add(from_bits<Term>(cast(term, dtype, bits)));
    return total;
  }

  // Kernels take a reducer's own type, so these hide the base's on purpose.
  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method)
  SLICEKIT_DEVICE Total of_source(const Wide& bits) const { return of_term(operation.src, bits); }
  SLICEKIT_DEVICE Total of_target(const Wide& bits) const {
    return includes_self ? of_term(operation.dst, bits) : Total{};
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

  /// `next` is one term.
  SLICEKIT_DEVICE Total combined(Total total, const Total& next) const {
    if constexpr (kIsComplex<Term>) {
      total.sum.add({next.sum.real.plain, next.sum.imaginary.plain});
    } else {
      total.sum.total += next.sum.total;
    }
    ++total.count;
    return total;
  }

  SLICEKIT_DEVICE void write_target(byte* dst, const Total& total) const {
    write_number(operation.dst, dst,
                 cast(operation.dst, term, to_bits(total.sum.mean(total.count))));
  }

  DType term = DType::of<Term>();
  bool includes_self;
};

/// Calls `visitor` with the reducer for the work, whose word it may widen.
template <class Visitor>
void visit_reducer(Work& work, const Visitor& visitor) {
  const auto with = [&]<class T>(T /*type*/) {
    work.widen(kWidestWord);
    if (work.word == kWidestWord) return visitor(FloatReducer<T, kWidestWord / sizeof(T)>(work));
    visitor(FloatReducer<T, 1>(work));
  };
  const DType dtype = work.operation.dst;
  if (work.operation.reduce == Reduce::Mean) {
    if (dtype.kind() == DType::Kind::Integer) return visitor(MeanReducer<int64_t>(work));
    return visitor(MeanReducer<Complex<double>>(work));
  }
  if (dtype != work.operation.src) return visitor(AnyReducer(work));
  if (dtype == DType::Float32) return with(float{});
  if (dtype == DType::Float16) return with(Half{});
  if (dtype == DType::BFloat16) return with(BrainFloat{});
  visitor(AnyReducer(work));
}

}  // namespace slicekit::cuda
