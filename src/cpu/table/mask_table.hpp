#pragma once

#include "cpu/table/batch.hpp"
#include "cpu/table/masks.hpp"
#include "plan/plan.hpp"

namespace slicekit::cpu {

/// A plan's lone mask, which is run a range of its chunks at a time.
class MaskTable {
 public:
  explicit MaskTable(const TablePlan& plan);

  int64_t elements() const { return elements_; }
  int64_t chunk_count() const { return chunks_.count(); }

  /// True if the words and the values are contiguous, and `move` can do the work with no list.
  bool has_vector_kernel() const { return kernel_ != nullptr; }

  /// Lists all the entries in the empty `batch`, if they fit and that is the best way to take them.
  bool try_listing_once(Batch& batch) const;

  void move(int64_t begin, int64_t end, Offsets outer) const;

  /// Lists the entries of chunks `begin` to `end` in `batch`, and calls `use` whenever it is full
  /// and at the end.
  void list(int64_t begin, int64_t end, Batch& batch, FunctionRef<void()> use) const;

 private:
  int64_t entries_before(int64_t chunk) const;

  const TablePlan& plan_;
  int64_t elements_;
  MaskChunks chunks_;
  int64_t word_;
  MaskKernel kernel_;
};

}  // namespace slicekit::cpu
