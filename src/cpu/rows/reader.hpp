#pragma once

#include "cpu/rows/drawer.hpp"
#include "cpu/strided/tiling.hpp"

namespace slicekit::cpu::rows {

/// Where each operand starts, in one iteration of a plan's outer loops.
using Bases = ByRole<byte*>;

/// One thread's buffers, each for a piece: a few contiguous rows of any type.
using Buffers = std::array<byte*, 5>;

/// A piece stays in the first cache. It is one row if that is longer.
inline constexpr int64_t kPieceElements = 2048;

inline int64_t rows_in_piece(int64_t elements) {
  return std::clamp<int64_t>(kPieceElements / elements, 1, Batch::kEntries);
}

/// The tiling that writes a contiguous row of `operation.src` to the target's place for it.
Tiling unpacking(Operation operation, const RowLoops& row);

/// Copies one operand's rows into a contiguous buffer.
class RowReader {
 public:
  RowReader(const Side& side, const RowLoops& row, Role role, DType dtype);

  /// Casts by way of `spare`.
  void read(const Bases& bases, const RowBatch& batch, byte* out, byte* spare) const;

 private:
  void list_numbers(const byte* base, const int64_t* offsets, int64_t count, byte* out) const;
  void read_inside(const byte* base, const int64_t* offsets, int64_t count, byte* out) const;

  const Side& side_;
  Role role_;
  int64_t elements_;
  Loops loops_;
  Tiling tiling_;
  CastFunction cast_;
};

/// The same for the product of an operand and, if it has one, its scale.
class ProductReader {
 public:
  /// The scale's role follows `role`. The product is cast to `dtype` last.
  ProductReader(const RowPlan& plan, const RowLoops& row, Role role, ProductTypes types,
                DType dtype);

  /// It uses the last two buffers.
  void read(const Bases& bases, const RowBatch& batch, byte* out, const Buffers& buffers) const;

 private:
  int64_t elements_;
  ProductTypes types_;
  DType dtype_;
  RowReader source_;
  Deferred<RowReader> scale_;
};

}  // namespace slicekit::cpu::rows
