#pragma once

#include "plan/backend.hpp"

namespace slicekit::cpu {

/// The method for any table: its offsets are drawn a batch at a time, on each thread.
struct Batched {
  bool run() const;
  Description describe() const;

  /// Runs only some entries, which are counted through all outer iterations, on this thread.
  bool run(int64_t begin, int64_t end) const;

  const TablePlan& plan;
  const TableOptions& options;
};

}  // namespace slicekit::cpu
