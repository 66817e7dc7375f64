#pragma once

#include "cpu/table/row_shuffle.hpp"
#include "plan/backend.hpp"

namespace slicekit::cpu {

/// The method for the commonest tables: index arrays that pick single words along each *row*, which
/// is the innermost loop of the entries. It lists no offset but those of the rows, and hands over
/// to `Batched` at the first value that needs the mode's rules.
class Direct {
 public:
  Direct(const TablePlan& plan, const TableOptions& options);

  bool suits() const { return kernel_ != nullptr; }
  bool run() const;
  Description describe() const;

 private:
  void join_rows();
  bool try_sorting_terms();
  void add_row_term(const Term& term);
  void plan_rows();
  bool is_shuffled() const { return shuffle_ && shuffle_->entries() > 0; }
  void choose_threads();
  int64_t run_rows(int64_t begin, int64_t end) const;
  int64_t run_row(const DirectRun& row, int64_t begin, int64_t end) const;

  const TablePlan& plan_;
  const TableOptions& options_;
  DirectKernel kernel_ = nullptr;
  int threads_ = 1;
  int64_t row_length_ = 0;
  int64_t shared_unit_ = 1;  // Threads take multiples of so many entries.
  DirectRun first_row_{};
  SmallVector<const Term*, DirectRun::kMostArrays> arrays_;  // Those that change along a row.
  SmallVector<Term, 2> row_terms_;  // The others, with a row in place of each entry.
  Deferred<RowShuffle> shuffle_;
};

}  // namespace slicekit::cpu
