#pragma once

#include "core/arithmetic.hpp"
#include "core/means.hpp"
#include "cuda/actions.hpp"
#include "cuda/methods.hpp"

// What casts and reductions do to one word. A reducer reads a `Target` and a `Source`, keeps a
// `Total` in the type that the reduction is carried in, and rounds it when it writes.
namespace slicekit::cuda {

/// Calls `visitor(T{})` for a type that `has_float_kernels`.
template <class Visitor>
void visit_float(DType dtype, const Visitor& visitor) {
  if (dtype == DType::Float32) return visitor(float{});
  dtype == DType::Float16 ? visitor(Half{}) : visitor(BrainFloat{});
}

/// Words of `kCount` floats.
template <class T, int kCount>
struct FloatWords {
  /// Bits, because taking a word apart would wait for its load before the next could start.
  using Word = WordOf<Lanes<T, kCount>>;
  using Floats = std::array<float, kCount>;

  static SLICEKIT_DEVICE Floats floats_of(const Word& word) {
    const Wide bits = to_bits(word);
    Floats floats;
    for (int i = 0; i < kCount; ++i) {
      if constexpr (std::is_same_v<T, float>) {
        floats[i] = std::bit_cast<float>(bits[i]);
      } else if constexpr (std::is_same_v<T, Half>) {
        floats[i] = widened(Half{static_cast<std::uint16_t>(bits[i / 2] >> 16 * (i % 2))});
      } else {
        floats[i] = std::bit_cast<float>(i % 2 == 0 ? bits[i / 2] << 16 : bits[i / 2] & 0xffff0000);
      }
    }
    return floats;
  }

  static SLICEKIT_DEVICE void write_rounded(byte* dst, const Floats& floats) {
    Lanes<T, kCount> value;
    for (int i = 0; i < kCount; ++i) {
      if constexpr (std::is_same_v<T, float>) {
        value[i] = floats[i];
      } else {
        round_into(value[i], floats[i]);
      }
    }
    write(dst, value);
  }
};

/// For a float type on both sides, `kCount` elements at a time.
template <class T, int kCount>
struct FloatReducer : ConstantOrSource {
  using Words = FloatWords<T, kCount>;
  using Target = typename Words::Word;
  using Source = Target;
  using Factor = float;
  using Total = typename Words::Floats;

  static constexpr float kNoFactor = 1;
  static constexpr bool kJoinsTotals = true;  ///< `combined` takes any total, not only one term.

  explicit FloatReducer(const Work& work) : ConstantOrSource(work), reduce(work.operation.reduce) {}

  SLICEKIT_DEVICE Target read_target(const byte* dst) const { return read<Target>(dst); }
  SLICEKIT_DEVICE Source read_source(const byte* src) const {
    return constant_or_read<Source>(src);
  }
  static SLICEKIT_DEVICE Source read_stored(const byte* src) { return read<Source>(src); }
  static SLICEKIT_DEVICE float read_factor(const byte* scale) { return read<float>(scale); }

  SLICEKIT_DEVICE Total of_target(const Target& value) const { return Words::floats_of(value); }
  SLICEKIT_DEVICE Total of_source(const Source& value) const { return Words::floats_of(value); }
  SLICEKIT_DEVICE Total of_product(const Source& value, float factor) const {
    Total total = Words::floats_of(value);
    for (float& element : total) element *= factor;
    return total;
  }

  SLICEKIT_DEVICE Total combined(Total total, const Total& next) const {
    if (reduce == Reduce::None) return next;
    visit_reduce(reduce, [&]<class Constant>(Constant /*reduce*/) {
      for (int i = 0; i < kCount; ++i) total[i] = combine<Constant::value>(total[i], next[i]);
    });
    return total;
  }

  SLICEKIT_DEVICE void write_target(byte* dst, const Total& total) const {
    Words::write_rounded(dst, total);
  }

  Reduce reduce;
};

/// The mean of four floats at a time. Their sums in float64 cannot overflow.
template <class T>
struct FloatMeanReducer : FloatReducer<T, 4> {
  using Base = FloatReducer<T, 4>;
  using Word = typename Base::Source;

  struct Total {
    std::array<double, 4> sums{-0.0, -0.0, -0.0, -0.0};
    int64_t count = 0;
  };

  static constexpr bool kJoinsTotals = false;

  explicit FloatMeanReducer(const Work& work) : Base(work), includes_self(work.includes_self) {}

  // Kernels take a reducer's own type, so these hide the base's on purpose.
  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method)
  SLICEKIT_DEVICE Total of_product(const Word& value, float factor) const {
    const auto terms = Base::of_product(value, factor);
    return {{terms[0], terms[1], terms[2], terms[3]}, 1};
  }
  SLICEKIT_DEVICE Total of_target(const Word& value) const {
    return includes_self ? of_product(value, 1) : Total{};
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

  SLICEKIT_DEVICE Total combined(Total total, const Total& next) const {
    for (int i = 0; i < 4; ++i) total.sums[i] += next.sums[i];
    ++total.count;
    return total;
  }

  SLICEKIT_DEVICE void write_target(byte* dst, const Total& total) const {
    Lanes<T, 4> means;
    for (int i = 0; i < 4; ++i)
      means[i] = convert<T>(total.sums[i] / static_cast<double>(total.count));
    write(dst, means);
  }

  bool includes_self;
};

/// Keeps the bits of the last write.
struct LastReducer {
  using Target = Wide;
  using Source = Wide;
  using Factor = bool;
  using Total = Wide;

  static constexpr bool kNoFactor = false;
  static constexpr bool kJoinsTotals = false;

  static SLICEKIT_DEVICE Wide read_target(const byte* /*dst*/) { return {}; }
  static SLICEKIT_DEVICE Wide read_stored(const byte* src) { return read<Wide>(src); }
  static SLICEKIT_DEVICE bool read_factor(const byte* /*scale*/) { return kNoFactor; }
  static SLICEKIT_DEVICE Wide of_target(const Wide& bits) { return bits; }
  static SLICEKIT_DEVICE Wide of_product(const Wide& bits, bool /*factor*/) { return bits; }
  static SLICEKIT_DEVICE Wide combined(const Wide& /*total*/, const Wide& next) { return next; }
  static SLICEKIT_DEVICE void write_target(byte* dst, const Wide& total) { write(dst, total); }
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
  using Factor = const byte*;  ///< It is read late, because there are no registers to keep it in.
  using Total = Wide;

  static constexpr const byte* kNoFactor = nullptr;
  static constexpr bool kJoinsTotals = true;

  explicit AnyReducer(const Work& work)
      : ConstantOrSource(work),
        operation(work.operation),
        product(work.scale.data ? work.scale.types : ProductTypes{operation.src, operation.src}),
        operand(operand_type(operation.dst, product.result, operation.reduce)),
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
    return is_constant ? constant : read_stored(src);
  }
  SLICEKIT_DEVICE Wide read_stored(const byte* src) const {
    return read_number(operation.src, src);
  }

  static SLICEKIT_DEVICE Factor read_factor(const byte* scale) { return scale; }

  SLICEKIT_DEVICE Wide scaled(const Wide& bits, Factor factor) const {
    if (factor == kNoFactor) return bits;
    const DType working = product.working;
    const Wide value = cast(working, operation.src, bits);
    return cast(product.result, working,
                reduce_numbers(Reduce::Mul, working, working, value, read_number(working, factor)));
  }

  SLICEKIT_DEVICE Wide of_source(const Wide& bits) const {
    return cast(operand, product.result, bits);
  }
  SLICEKIT_DEVICE Wide of_product(const Wide& bits, Factor factor) const {
    return of_source(scaled(bits, factor));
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
  ProductTypes product;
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

  static constexpr bool kJoinsTotals = false;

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
  SLICEKIT_DEVICE Total of_source(const Wide& bits) const { return of_term(product.result, bits); }
  SLICEKIT_DEVICE Total of_product(const Wide& bits, Factor factor) const {
    return of_source(scaled(bits, factor));
  }
  SLICEKIT_DEVICE Total of_target(const Wide& bits) const {
    return includes_self ? of_term(operation.dst, bits) : Total{};
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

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

  DType term = kIsComplex<Term> ? DType::Complex128 : DType::Int64;
  bool includes_self;
};

/// True if both sides have one type with kernels of its own, and any product is a float32.
inline bool has_plain_floats(const Work& work) {
  const DType dtype = work.operation.dst;
  return has_float_kernels(dtype) && work.operation.src == dtype &&
         (work.scale.data == nullptr || work.scale.types.working == DType::Float32);
}

/// Calls `visitor` with the reducer for the work, whose word it may widen.
template <class Visitor>
void visit_reducer(Work& work, const Visitor& visitor) {
  const DType dtype = work.operation.dst;
  if (work.operation.reduce == Reduce::Mean) {
    if (dtype.kind() == DType::Kind::Integer) return visitor(MeanReducer<int64_t>(work));
    return visitor(MeanReducer<Complex<double>>(work));
  }
  if (!has_plain_floats(work)) return visitor(AnyReducer(work));
  work.widen(kWidestWord);
  visit_float(dtype, [&]<class T>(T /*type*/) {
    if (work.word == kWidestWord) return visitor(FloatReducer<T, kWidestWord / sizeof(T)>(work));
    visitor(FloatReducer<T, 1>(work));
  });
}

}  // namespace slicekit::cuda
