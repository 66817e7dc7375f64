#pragma once

#include "plan/backend.hpp"

namespace slicekit::cpu {

/// The method for any table: its offsets are drawn a batch at a time, on each thread.
struct Batched {
  bool run() const;
  Description describe() const;

  const TablePlan& plan;
  const TableOptions& options;
};

}  // namespace slicekit::cpu
