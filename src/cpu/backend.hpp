#pragma once

#include "cpu/rows/methods.hpp"
#include "cpu/strided/methods.hpp"

namespace slicekit::cpu {

/// Each method is defined beside the code that does its work. Sums have the same bits for any
/// number of threads.
class Cpu final : public Backend {
 public:
  void upload(byte* dst, const byte* src, int64_t bytes) override { std::memcpy(dst, src, bytes); }
  void download(byte* dst, const byte* src, int64_t bytes) override { upload(dst, src, bytes); }
  void run(const Nest& nest) override { cpu::run(nest); }
  void run(const ArithmeticPlan& plan, byte* out, const byte* a, const byte* b) override;
  bool run(const TablePlan& plan, const TableOptions& options) override;
  bool takes(const RowPlan& /*plan*/) override { return true; }
  bool run(const RowPlan& plan, const TableOptions& /*options*/) override {
    return rows::run(plan);
  }
  void paint(const Array& out, const byte* background) override;
  void overlay(const Nest& nest, const Array& out, const byte* background) override;
  MaskTotals count_mask(const Array& mask) override;
  bool are_acceptable(const Array& array, const Bounds& bounds) override;
  void list_positions(const Array& mask, const MaskTotals& totals, int axis,
                      int64_t* listed) override;
  Description describe(const Nest& nest) override;
  Description describe(const TablePlan& plan) override;
  Description describe(const RowPlan& plan) override { return rows::describe(plan); }
};

}  // namespace slicekit::cpu
