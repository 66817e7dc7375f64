#pragma once

#include <optional>

#include "cuda/formulas.hpp"
#include "cuda/runtime.hpp"
#include "cuda/words.hpp"
#include "plan/rows.hpp"

// One form for slices and tables, from which the host lays out each kernel.
namespace slicekit::cuda {

inline constexpr int kNoWindow = -1;

/// A loop, or all the entries of the table.
struct Axis {
  Loop loop;
  bool is_table = false;
  int window = kNoWindow;  ///< The term along whose window it goes.
  int64_t elements = 1;    ///< Of that window, in each step.
  int64_t flag = 0;        ///< Its stride in `Work::flags`.
  int64_t words = 0;       ///< For the pieces of a loop that was cut: the words in each.
  int64_t scale = 0;       ///< Its stride in `Work::scale`.
};

using Axes = SmallVector<Axis, 12>;

/// True for the axes along which a target can come again: the table, and windows, which overlap.
inline bool may_repeat(const Axis& axis) { return axis.is_table || axis.window != kNoWindow; }

int64_t count_of(std::span<const Axis> axes);

/// Each axis has the stride that `stride_of` gives, but the table has one side of `entries`.
Steps steps_of(std::span<const Axis> axes, FunctionRef<int64_t(const Axis&)> stride_of,
               const Loops& entries, int64_t Loop::* side);

/// The `stride_of` of an array that only the table moves.
inline constexpr auto stands_still = [](const Axis& /*axis*/) { return int64_t{0}; };

/// One element that stands for many.
struct Constant {
  Wide bits{};                    ///< Repeated to fill them, if it came from the host.
  const byte* address = nullptr;  ///< Otherwise.
  int64_t size = 0;               ///< Zero if there is none.
};

/// In a list of offsets, an entry that lies outside its array.
inline constexpr int64_t kOutside = std::numeric_limits<int64_t>::min();

/// The table of a part's source.
struct Listed {
  const int64_t* offsets = nullptr;  ///< Null if there is no table.
  int64_t repeats = 1;               ///< So many entries in a row share one.
  int64_t strides = 0;               ///< The bits that they may have.
  Wide fill{};
};

/// A factor for each word of the source.
struct Scale {
  const byte* data = nullptr;  ///< Null if there is none.
  int64_t step = 0;            ///< From each entry to the next.
  ProductTypes types;          ///< It has the working type itself.
};

/// One element from the host, of 1, 2, 4, 8 or 16 bytes, repeated to fill the widest word.
Wide repeated(const byte* element, int64_t size);

/// Axes around one word. A source that is one element on the host becomes `source`, and then has
/// the destination's strides, so that words can widen.
struct Work {
  explicit Work(const Nest& nest);

  /// With `keeps_windows`, each window's loop stays an axis of its own.
  Work(const TablePlan& plan, bool keeps_windows);

  /// A write from a source with a table of its own. The target's mask is left out.
  Work(const RowPlan& plan, const Listed& table, bool takes_runs);

  /// Only the entries of a table.
  Work(std::span<const Term> lookups, int64_t count);

  int64_t count() const { return count_of(axes); }
  bool is_constant() const { return source.size > 0; }

  /// True if an edge of the array can pass through the axis.
  bool is_cut(const Axis& axis) const {
    return axis.window != kNoWindow && cuts_windows(terms[axis.window].bounds.mode);
  }

  /// True if a term or a flag changes along the axis.
  bool is_looked_up(const Axis& axis) const {
    return axis.is_table || axis.flag != 0 || is_cut(axis);
  }

  /// What the addresses of all words are multiples of, if the last `skipped` axes are left out.
  int64_t alignment(int skipped = 0) const;

  /// Takes as much of a contiguous innermost axis into the word as alignment allows, if that makes
  /// it at least `least` bytes.
  void widen(int64_t least = 1, int64_t most = kWidestWord);

  /// Makes a read give `element`, which may be on the host, for what lies outside the array.
  /// Returns false if kernels cannot repeat it.
  bool try_fill(const byte* element, bool is_on_host);

  /// A read's destination, to be written from one element at `element` on the GPU.
  Work filling(const byte* element) const;

  /// The strides of one side along `some` of the axes.
  Steps steps(std::span<const Axis> some, int64_t Loop::* side) const;

  /// From an iteration of some axes to the number of its offset in `listed`.
  Steps listed_steps(std::span<const Axis> some) const;

  byte* dst;
  const byte* src;
  Operation operation;
  int64_t word;
  bool reads = false;         ///< The terms move the source, and not the destination.
  bool includes_self = true;  ///< A mean counts the old value.
  /// Only `reduce_in_order` may do it. Then `includes_self` holds for every reduction.
  bool needs_runs = false;
  int64_t window_elements = 1;  ///< The writes that come from each entry of the target's index.
  Axes axes;
  Loops entries;  ///< The table's own strides on the two sides.
  SmallVector<Term, 3> terms;
  const byte* flags = nullptr;  ///< Only words whose flag is set are written.
  Loops flag_entries;           ///< Read `flags`, as the source, entry by entry.
  Constant source;
  Constant fill;
  Listed listed;
  Scale scale;
  int64_t* rejected = nullptr;  ///< Set to one if a term has a value that `Mode::Raise` refuses.
  std::shared_ptr<void> uploaded;

 private:
  void add_axis(Axis axis);
  void finish(const Nest& nest);
  void take_host_source();

  int64_t mask_strides_ = 0;  // Their bits together.
};

}  // namespace slicekit::cuda
