#pragma once

#include "core/basics.hpp"
#include "plan/loops.hpp"
#include "slicekit/verbs.hpp"

namespace slicekit {

/// The longest contiguous run that counts as one word. A longer one is a loop over bytes.
inline constexpr int64_t kMaxWord = 64;

/// What is done to each element.
struct Operation {
  DType dst;
  DType src;
  Reduce reduce = Reduce::None;

  friend bool operator==(const Operation&, const Operation&) = default;

  /// Moves need to know nothing but how many bytes.
  bool is_move() const { return dst == src && reduce == Reduce::None; }
};

/// Nested loops that apply an operation to words. No two iterations write the same byte and none
/// writes a byte that another reads, so they may run in any order and on any thread.
struct Nest {
  Nest(byte* to, const byte* from, Operation what, bool is_from_host = false)
      : dst(to),
        src(from),
        operation(what),
        word(what.dst.size()),
        is_source_on_host(is_from_host) {}

  void shift(Offsets offsets) {
    dst += offsets.dst;
    src += offsets.src;
  }

  int64_t bytes_written() const { return iterations(loops) * word; }

  /// Bytes that a move copies in one piece: a word, or an innermost loop over bytes.
  int64_t run_bytes() const {
    const bool loops_over_bytes = !loops.empty() && loops.back().dst == 1 && loops.back().src == 1;
    return loops_over_bytes ? loops.back().count : word;
  }

  byte* dst;
  const byte* src;
  Operation operation;
  int64_t word;            ///< Bytes that the innermost iteration writes.
  bool is_source_on_host;  ///< For a GPU, that is one element, which it takes as a parameter.
  Loops loops;
};

/// Orders loops that `append_merged` has built so that the destination is written upwards, and
/// merges those that this brings together. Returns where the first iteration has moved to.
Offsets order_and_merge(Loops& loops);

/// `order_and_merge`, and then a move's contiguous run becomes its word.
void simplify(Nest& nest);

/// The same for `loops` of any kind, which replace the nest's own.
void simplify(Nest& nest, const Loops& loops);

}  // namespace slicekit
