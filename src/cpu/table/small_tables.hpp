#pragma once

#include "cpu/table/batch.hpp"
#include "plan/backend.hpp"

namespace slicekit::cpu {

/// The method for a move that is over before threads and kernels could be chosen for it.
class SmallTable {
 public:
  explicit SmallTable(const TablePlan& plan);

  bool suits() const { return suits_; }
  bool run() const;
  static Description describe() { return {"small move, at listed offsets", 1}; }

 private:
  bool try_listing_mask(int64_t most_entries);
  void move_words() const;

  const TablePlan& plan_;
  bool suits_ = false;
  Batch batch_;
};

}  // namespace slicekit::cpu
