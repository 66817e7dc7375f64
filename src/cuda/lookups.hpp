#pragma once

#include <cstdlib>
#include <limits>

#include "cuda/table.hpp"

// The kernels for a table plan.
namespace slicekit::cuda {

template <class Word>
struct Gather {
  SLICEKIT_KERNEL_CODE void operator()(int64_t item) const {
    const Spot spot = table.spot(item);
    if (spot.is_inside) {
      at<Word>(table.dst + spot.dense) = at<Word>(table.src + spot.indexed);
    } else if (fill != nullptr) {
      at<Word>(table.dst + spot.dense) =
          at<Word>(fill + words_in_element.divide(item).remainder * sizeof(Word));
    }
  }

  Table table;
  const byte* fill;
  Divisor words_in_element;
};

/// For entries whose order does not matter.
template <class Action>
struct Scatter {
  SLICEKIT_KERNEL_CODE void operator()(int64_t item) const {
    const Spot spot = table.spot(item);
    if (spot.is_inside) action(table.dst + spot.indexed, table.src + spot.dense);
  }

  Table table;
  Action action;
};

template <class T>
struct AddAtomically {
  SLICEKIT_KERNEL_CODE void operator()(byte* dst, const byte* src) const {
    atomic_add(&at<T>(dst), at<T>(src));
  }
};

/// Many values for few targets: each block sums its share in shared memory, and then adds the
/// totals.
template <class T>
struct AddThroughShared {
  static constexpr int kPhases = 3;
  static constexpr int64_t kBins = 32 * KiB / sizeof(T);
  static constexpr int64_t kItemsInBlock = 4 * kBins;

  struct Shared {
    T bins[kBins];
  };

  SLICEKIT_KERNEL_CODE void operator()(int phase, int64_t block, int thread, Shared& shared) const {
    if (phase == 1) {
      const int64_t end = (block + 1) * kItemsInBlock < items ? (block + 1) * kItemsInBlock : items;
      for (int64_t item = block * kItemsInBlock + thread; item < end; item += kThreads) {
        const Spot spot = table.spot(item);
        if (spot.is_inside)
          atomic_add(&shared.bins[(spot.indexed - lowest) / int64_t{sizeof(T)}],
                     at<T>(table.src + spot.dense));
      }
      return;
    }
    for (int64_t bin = thread; bin < bins; bin += kThreads) {
      if (phase == 0) shared.bins[bin] = 0;
      // An empty bin may lie outside the selection, where nothing may be written.
      if (shared.bins[bin] != 0)
        atomic_add(&at<T>(table.dst + lowest + bin * int64_t{sizeof(T)}), shared.bins[bin]);
    }
  }

  Table table;
  int64_t items;
  int64_t lowest;
  int64_t bins;
};

/// What is sorted by target: entries, or each of their words where windows can overlap in part.
struct Units {
  static constexpr int64_t kOutside = std::numeric_limits<int64_t>::max();

  SLICEKIT_KERNEL_CODE Spot spot(int64_t outer, int64_t unit, int64_t word) const {
    const Divisor::Result split = in_entry.divide(unit);
    return table.spot(outer, split.quotient, split.remainder + word);
  }

  Table table;
  Divisor count;
  Divisor in_entry;
  Divisor words;  ///< In each.
};

struct ListTargets {
  SLICEKIT_KERNEL_CODE void operator()(int64_t unit) const {
    const Spot spot = units.spot(0, unit, 0);
    targets[unit] = spot.is_inside ? spot.indexed : Units::kOutside;
    numbers[unit] = unit;
  }

  Units units;
  int64_t* targets;
  int64_t* numbers;
};

/// One thread takes all the units with one target, in the index's order; of moves, only the last.
template <class Action>
struct ScatterInOrder {
  SLICEKIT_KERNEL_CODE void operator()(int64_t item) const {
    const Divisor::Result word = units.words.divide(item);
    const Divisor::Result place = units.count.divide(word.quotient);
    const int64_t target = targets[place.remainder];
    const int64_t neighbour = place.remainder + (reduces ? -1 : 1);
    if (target == Units::kOutside ||
        (neighbour >= 0 && neighbour < units.count.value() && targets[neighbour] == target))
      return;
    byte* dst = units.table.dst +
                units.spot(place.quotient, numbers[place.remainder], word.remainder).indexed;
    const auto apply_all = [&](byte* total) {
      for (int64_t i = place.remainder; i < units.count.value() && targets[i] == target; ++i)
        action(total,
               units.table.src + units.spot(place.quotient, numbers[i], word.remainder).dense);
    };
    if (held_as == stored_as) return apply_all(dst);
    alignas(kWidestWord) byte total[kWidestWord];
    write_number(held_as, total, read_number(stored_as, dst));
    apply_all(total);
    write_number(stored_as, dst, read_number(held_as, total));
  }

  Units units;
  const int64_t* targets;
  const int64_t* numbers;
  bool reduces;
  DType stored_as;
  DType held_as;  ///< The target's type while `action` works on it.
  Action action;
};

inline void scatter_in_order(const Table& table, const Nest& block, bool has_windows) {
  const int64_t in_entry = has_windows ? table.words.value() : 1;
  const int64_t count = table.entries.value() * in_entry;
  const Units units{table, Divisor(count), Divisor(in_entry),
                    Divisor(table.words.value() / in_entry)};
  const Buffer<int64_t> buffer(4 * count);
  int64_t* const unsorted = buffer.data();
  int64_t* const sorted = unsorted + 2 * count;
  for_each_item(count, ListTargets{units, unsorted, unsorted + count});
  sort_pairs(unsorted, unsorted + count, count, sorted, sorted + count);
  const auto [dst, src, reduce] = block.operation;
  Nest held = block;
  if (is_carried_wide(dst, reduce))
    held.operation.dst = working_type(operand_type(dst, src, reduce));
  visit_action(held, [&]<class Action>(Action action) {
    for_each_item(table.items(),
                  ScatterInOrder<Action>{units, sorted, sorted + count, reduce != Reduce::None, dst,
                                         held.operation.dst, action});
  });
}

template <class T>
void add_in_any_order(const Table& table, const TablePlan& plan, const Nest& block) {
  int64_t lowest = 0;
  int64_t highest = 0;
  const auto reach = [&](int64_t bytes) { (bytes < 0 ? lowest : highest) += bytes; };
  for (const Loop& loop : plan.outer) reach((loop.count - 1) * loop.dst);
  for (const Loop& loop : block.loops) reach((loop.count - 1) * loop.dst);
  for (const Term& term : plan.terms) reach((term.bounds.length - 1) * term.stride);
  using Shared = AddThroughShared<T>;
  const int64_t bins = (highest - lowest) / int64_t{sizeof(T)} + 1;
  if (bins > Shared::kBins || table.items() < 16 * bins)
    return for_each_item(table.items(), Scatter<AddAtomically<T>>{table, {}});
  for_each_block(ceil_div(table.items(), Shared::kItemsInBlock),
                 Shared{table, table.items(), lowest, bins});
}

inline bool try_atomic_sums(const Table& table, const TablePlan& plan, const Nest& block,
                            bool is_deterministic) {
  const auto [dst, src, reduce] = block.operation;
  if (reduce != Reduce::Add || dst != src || dst.size() < 4) return false;
  if (dst.kind() == DType::Kind::Integer) {
    (dst.size() == 4 ? add_in_any_order<unsigned>
                     : add_in_any_order<unsigned long long>)(table, plan, block);
    return true;
  }
  if (dst.kind() != DType::Kind::Floating || is_deterministic) return false;
  (dst.size() == 4 ? add_in_any_order<float> : add_in_any_order<double>)(table, plan, block);
  return true;
}

inline void run_table(const TablePlan& plan, const TableOptions& options) {
  const Nest block = block_of(plan, cuts_windows(plan), options.fill);
  Table table = table_of(plan, block);
  Deferred<Buffer<int64_t>> listed;
  if (plan.has_mask() && plan.entries != kUnknown) {
    const Digits digits(plan.mask.loops);
    int64_t* offsets = listed.emplace(plan.entries).data();
    select_items(iterations(plan.mask.loops), MaskValues{plan.mask.data, digits},
                 MaskOffsets{digits}, offsets);
    table.listed = offsets;
  }
  if (table.reads) {
    const Divisor words_in_element(std::max<int64_t>(block.operation.dst.size() / block.word, 1));
    visit_word(block.word, [&]<class Word>(Word /*type*/) {
      for_each_item(table.items(), Gather<Word>{table, options.fill, words_in_element});
    });
  } else if (options.is_order_free) {
    visit_action(block, [&]<class Action>(Action action) {
      for_each_item(table.items(), Scatter<Action>{table, action});
    });
  } else if (!try_atomic_sums(table, plan, block, options.is_deterministic)) {
    scatter_in_order(table, block, plan.has_windows());
  }
}

}  // namespace slicekit::cuda
