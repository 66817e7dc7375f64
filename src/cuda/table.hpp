#pragma once

#include "cuda/addressing.hpp"
#include "cuda/numbers.hpp"
#include "plan/plan.hpp"

// A table plan as a kernel's parameter. An item is one word of one entry of one outer iteration.
namespace slicekit::cuda {

/// An index array, read where it lies.
struct IndexValues {
  SLICEKIT_KERNEL_CODE int64_t at_entry(int64_t entry) const {
    const byte* address = data + digits.at(entry).src;
    return visit_integer(dtype, [&]<class T>(T /*type*/) { return bounds.widen(at<T>(address)); });
  }

  const byte* data = nullptr;
  DType dtype = DType::Int64;
  Bounds bounds{};
  Digits digits{};
};

struct MaskValues {
  SLICEKIT_KERNEL_CODE int64_t operator()(int64_t element) const {
    return data[digits.at(element).src] != byte{0};
  }

  const byte* data = nullptr;
  Digits digits{};
};

struct MaskOffsets {
  SLICEKIT_KERNEL_CODE int64_t operator()(int64_t element) const { return digits.at(element).dst; }

  Digits digits;
};

struct Spot {
  int64_t indexed;
  int64_t dense;
  bool is_inside;
};

struct Table {
  static constexpr int kMaxTerms = 8;

  struct Term {
    IndexValues values;
    int64_t stride = 0;
    /// For a window that an edge may cut: the words in a step along it, and its size. Otherwise
    /// ones.
    Divisor words_in_step;
    Divisor steps;
  };

  /// Adds the term's offset. Returns false if any of its positions is outside.
  SLICEKIT_KERNEL_CODE bool add_term(const Term& term, int64_t entry, int64_t word,
                                     int64_t& offset) const {
    const Bounds& bounds = term.values.bounds;
    int64_t position = bounds.start_of(term.values.at_entry(entry));
    if (position >= bounds.length) return false;
    if (cuts_windows) {
      position = bounds.position(
          position, term.steps.divide(term.words_in_step.divide(word).quotient).remainder);
    }
    if (position < 0 || position > (cuts_windows ? bounds.length - 1 : bounds.last_start()))
      return false;
    offset += position * term.stride;
    return true;
  }

  SLICEKIT_KERNEL_CODE Spot spot(int64_t outer_item, int64_t entry, int64_t word) const {
    const Offsets around = outer.at(outer_item);
    const Offsets within = block.at(word);
    const int64_t dst = around.dst + within.dst;
    const int64_t src = around.src + within.src;
    Spot found{reads ? src : dst, (reads ? dst : src) + dense_entries.at(entry).src, true};
    if (listed != nullptr) found.indexed += listed[entry];
    if (mask.data != nullptr) {
      found.indexed += mask.digits.at(entry).dst;
      found.is_inside = mask(entry) != 0;
    }
    for (int i = 0; i < term_count && found.is_inside; ++i)
      found.is_inside = add_term(terms[i], entry, word, found.indexed);
    return found;
  }

  SLICEKIT_KERNEL_CODE Spot spot(int64_t item) const {
    const Divisor::Result word = words.divide(item);
    const Divisor::Result entry = entries.divide(word.quotient);
    return spot(entry.quotient, entry.remainder, word.remainder);
  }

  int64_t items() const { return outer_count * entries.value() * words.value(); }

  byte* dst = nullptr;
  const byte* src = nullptr;
  bool reads = false;
  bool cuts_windows = false;
  int64_t outer_count = 1;
  Divisor entries;
  Divisor words;
  Digits outer;
  Digits dense_entries;
  Digits block;
  const int64_t* listed = nullptr;  ///< The offsets of a counted mask's true elements.
  MaskValues mask;                  ///< One that was not counted: each element is an entry.
  int term_count = 0;
  Term terms[kMaxTerms];
};

/// The plan's block, in words that every entry's address allows. Where an edge may cut a window,
/// its loop stays apart, and the term adds its steps.
inline Nest block_of(const TablePlan& plan, bool cuts_windows, const byte* fill) {
  Alignment alignment;
  alignment.add(plan.outer);
  for (const Loop& loop : plan.dense_entries) alignment.add(loop.src);
  for (const Loop& loop : plan.mask.loops) alignment.add(loop.dst);
  for (const slicekit::Term& term : plan.terms) alignment.add(term.stride);
  if (!cuts_windows && fill == nullptr) {
    Nest block = plan.block;
    cut_into_words(block, alignment);
    return block;
  }
  Nest block = plan.uncut;
  block.loops.push_back({1, 0, 0});  // So that no loop over one-byte elements is taken for a run.
  cut_into_words(block, alignment);
  return block;
}

inline void add_terms(Table& table, const TablePlan& plan, Loops& block) {
  if (plan.terms.size() > Table::kMaxTerms) {
    fail<ValueError>("on a GPU an index can have ", Table::kMaxTerms,
                     " arrays and windows, but has ", plan.terms.size());
  }
  for (const slicekit::Term& source : plan.terms) {
    Table::Term& term = table.terms[table.term_count++];
    term.values = {source.data, source.dtype, source.bounds, Digits(source.loops)};
    term.stride = source.stride;
    if (!table.cuts_windows || !source.bounds.is_window) continue;
    term.words_in_step =
        Divisor(iterations(Loops(block.begin() + source.window_loop + 1, block.end())));
    term.steps = Divisor(source.bounds.size);
    (table.reads ? block[source.window_loop].src : block[source.window_loop].dst) = 0;
  }
}

inline bool cuts_windows(const TablePlan& plan) {
  return plan.has_windows() && std::ranges::any_of(plan.terms, [](const slicekit::Term& term) {
           return slicekit::cuts_windows(term.bounds.mode);
         });
}

/// `block` is from `block_of`. A counted mask's `listed` is left to the caller.
inline Table table_of(const TablePlan& plan, Nest block) {
  Table table;
  table.dst = block.dst;
  table.src = block.src;
  table.reads = plan.direction == Direction::Read;
  table.cuts_windows = cuts_windows(plan);
  table.outer_count = iterations(plan.outer);
  table.outer = Digits(plan.outer);
  table.words = Divisor(iterations(block.loops));
  table.entries = Divisor(plan.entries == kUnknown ? iterations(plan.mask.loops) : plan.entries);
  if (plan.entries == kUnknown) {
    table.mask = {plan.mask.data, Digits(plan.mask.loops)};
  } else {
    table.dense_entries = Digits(plan.dense_entries);
  }
  add_terms(table, plan, block.loops);
  Loops merged;
  for (const Loop& loop : block.loops) append_merged(merged, loop);
  table.block = Digits(merged);
  return table;
}

}  // namespace slicekit::cuda
