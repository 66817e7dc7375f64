#pragma once

#include "plan/backend.hpp"
#include "plan/rows.hpp"

namespace slicekit::cpu::rows {

/// The method for one mask over the contiguous words of two arrays. It needs no list of offsets.
class MaskedCopy {
 public:
  explicit MaskedCopy(const RowPlan& plan);

  bool suits() const { return word_ > 0; }
  bool run() const;
  Description describe() const { return {"masked copy", threads()}; }

 private:
  int threads() const;

  const RowPlan& plan_;
  int64_t word_ = 0;
};

}  // namespace slicekit::cpu::rows
