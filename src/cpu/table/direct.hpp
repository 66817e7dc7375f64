#pragma once

#include "cpu/kernels/direct.hpp"
#include "plan/backend.hpp"

namespace slicekit::cpu {

/// The method for the commonest table, one index array that picks single words. It needs no list of
/// offsets, but hands over to `Batched` at the first value that needs the mode's rules.
class Direct {
 public:
  Direct(const TablePlan& plan, const TableOptions& options);

  bool suits() const { return kernel_ != nullptr; }
  bool run() const;
  Description describe() const { return {"direct gather", threads_}; }

 private:
  const TablePlan& plan_;
  const TableOptions& options_;
  DirectKernel kernel_;
  int threads_ = 1;
};

}  // namespace slicekit::cpu
