#pragma once

#include <array>
#include <vector>

#include "plan/plan.hpp"

// The general form of a write, in which every operand may have a table of its own:
// `target[i] = reduce(target[i], source[j] * scale[k])`. README.md has an example.
namespace slicekit {

/// The operands. The last three serve gradients: an element counts only where the product of the
/// two rivals ties with the extreme.
enum Role : std::uint8_t { kTarget, kSource, kScale, kRival, kRivalScale, kExtreme, kRoles };

template <class T>
using ByRole = std::array<T, kRoles>;

/// An array of int64 with a different number at each element, which takes no memory. Only the CPU's
/// row plans can read it, and only whole.
Array unstored_numbers(const Shape& shape);

/// The selected part of an array. Without a selection it is all of the array.
struct Selected {
  const Shape& shape() const { return selection ? selection->shape : array->shape(); }

  const Array* array = nullptr;  ///< Null for a role that is not used.
  Selection* selection = nullptr;
  const byte* fill = nullptr;  ///< The element that lies outside the array, or null for zero.
};

/// The types of a product. It is worked out in the first, and then rounded to the second.
struct ProductTypes {
  DType working = DType::Bool;
  DType result = DType::Bool;
};

/// The operands broadcast to `shape`, which is not empty. Where the target does, its elements
/// repeat. It overlaps no other operand.
struct RowTransfer {
  /// True if each value can go straight into the target, so that only the order of the rows
  /// matters.
  bool works_in_target() const;

  Shape shape;
  ByRole<Selected> operands;
  ProductTypes value;
  ProductTypes rival{};
  Reduce reduce = Reduce::None;
  bool includes_self = true;
  bool is_unique = false;  ///< The target's selection has no element twice.
  bool is_blank = false;   ///< The target is contiguous, and is yet to be filled with zeros.
};

/// `count` steps, of so many bytes in each operand.
struct RowLoop {
  int64_t count = 1;
  ByRole<int64_t> steps{};
};

using RowLoops = SmallVector<RowLoop, 8>;

/// Where one operand's row is at each entry: at the sum of `steps` and of the terms or the mask.
struct Side {
  bool is_used = false;
  bool has_numbers = false;  ///< Each element's value is its address, where nothing may be read.
  byte* data = nullptr;
  DType dtype = DType::Bool;
  const byte* fill = nullptr;
  Loops steps;  ///< The offset is the source's.
  std::vector<Term> terms;
  MaskTerm mask;
};

/// For each iteration of `outer`, for each entry in order, combine the rows. Two rows of the target
/// are either the same or apart, and no two outer iterations share one, but see `rows_overlap`.
struct RowPlan {
  /// A mask must be counted, and must be the only lookup unless `can_draw_masks`.
  RowPlan(const RowTransfer& what, bool is_for_host);

  const RowTransfer& transfer;
  ByRole<Side> sides;
  int64_t entries = 1;
  int64_t window_elements = 1;  ///< The entries that come from each of the target's own.
  bool is_unique;
  /// They are windows, and must each be finished before the next.
  bool rows_overlap = false;
  /// Such windows have been cut, so each entry must go through all outer iterations in its turn.
  bool pieces_overlap = false;

  RowLoops outer;
  RowLoops row;
  /// The last elements of a row that have one target, and are summed first. One if there are none.
  int64_t summed = 1;
  /// A long row is cut. The last outer loop then goes from piece to piece, and in its last
  /// iteration the row's first loop has this count. Zero if all the pieces are alike.
  int64_t last_piece = 0;
};

/// False if a mask must be listed first, because there are more entries than it has true elements.
bool can_draw_masks(const RowTransfer& transfer);

int64_t iterations(const RowLoops& loops);

/// The loops of a row that the target has.
RowLoops without_summed(RowLoops row);

/// The loops of `role` as the source, with a contiguous row of elements of `size` as the
/// destination.
Loops packing(const RowLoops& row, Role role, int64_t size);

}  // namespace slicekit
