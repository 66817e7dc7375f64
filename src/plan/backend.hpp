#pragma once

#include <string>

#include "plan/arithmetic.hpp"
#include "plan/rows.hpp"

namespace slicekit {

/// How a plan would run, for people.
struct Description {
  std::string kernel;
  int threads = 0;  ///< Zero on a GPU.
};

/// All that the rest of the library asks of a device. The arrays, and the pointers in plans, are in
/// its memory. A GPU queues the work on the current stream, and waits only where that is said.
class Backend {
 public:
  /// The host's bytes may change as soon as these return. A small upload does not wait.
  virtual void upload(byte* dst, const byte* src, int64_t bytes) = 0;
  virtual void download(byte* dst, const byte* src, int64_t bytes) = 0;

  virtual void run(const Nest& nest) = 0;
  virtual void run(const ArithmeticPlan& plan, byte* out, const byte* a, const byte* b) = 0;

  /// Skips whatever lies outside the array. Returns false if there may have been any such thing.
  virtual bool run(const TablePlan& plan, const TableOptions& options) = 0;

  /// False for a plan whose product is better computed first. The CPU takes them all.
  virtual bool takes(const RowPlan& plan) = 0;

  /// As for a table. The plan has its own fill value, and says whether it includes old values.
  virtual bool run(const RowPlan& plan, const TableOptions& options) = 0;

  /// Fills the C-contiguous `out` from `background`, which has its layout, or with zeros for null.
  virtual void paint(const Array& out, const byte* background) = 0;

  /// `paint` and then `run`, in one pass where that is faster.
  virtual void overlay(const Nest& nest, const Array& out, const byte* background) = 0;

  /// These two wait. Values are acceptable if `Mode::Raise` would take them all.
  virtual MaskTotals count_mask(const Array& mask) = 0;
  virtual bool are_acceptable(const Array& values, const Bounds& bounds) = 0;

  /// Stores the position on `axis` of each true element of a counted mask, which has some.
  virtual void list_positions(const Array& mask, const MaskTotals& totals, int axis,
                              int64_t* positions) = 0;

  virtual Description describe(const Nest& nest) = 0;
  virtual Description describe(const TablePlan& plan) = 0;
  virtual Description describe(const RowPlan& plan) = 0;

 protected:
  ~Backend() = default;
};

}  // namespace slicekit
