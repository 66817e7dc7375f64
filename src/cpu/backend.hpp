#pragma once

#include "cpu/arithmetic.hpp"
#include "cpu/strided/methods.hpp"
#include "cpu/strided/overlay.hpp"
#include "cpu/table/indices.hpp"
#include "cpu/table/masks.hpp"
#include "cpu/table/methods.hpp"

namespace slicekit::cpu {

class Cpu final : public Backend {
 public:
  void upload(byte* dst, const byte* src, int64_t bytes) override { std::memcpy(dst, src, bytes); }
  void download(byte* dst, const byte* src, int64_t bytes) override { upload(dst, src, bytes); }
  void run(const Nest& nest) override { cpu::run(nest); }
  void run(const ArithmeticPlan& plan, byte* out, const byte* a, const byte* b) override {
    cpu::run(plan, out, a, b);
  }
  bool run(const TablePlan& plan, const TableOptions& options) override {
    return cpu::run(plan, options);
  }
  void paint(const Array& out, const byte* background) override { cpu::paint(out, background); }
  void overlay(const Nest& nest, const Array& out, const byte* background) override {
    cpu::overlay(nest, out, background);
  }
  MaskTotals count_mask(const Array& mask) override { return cpu::count_mask(mask); }
  bool are_acceptable(const Array& values, const Bounds& bounds) override {
    return cpu::are_acceptable(values, bounds);
  }
  void list_positions(const Array& mask, const MaskTotals& totals, int axis,
                      int64_t* positions) override {
    cpu::list_positions(mask, totals, axis, positions);
  }
  Description describe(const Nest& nest) override { return cpu::describe(nest); }
  Description describe(const TablePlan& plan) override { return cpu::describe(plan); }
};

}  // namespace slicekit::cpu
