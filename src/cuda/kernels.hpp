#pragma once

#include "plan/backend.hpp"

// `Backend`'s work, as kernels on the current GPU and stream.
namespace slicekit::cuda {

void upload(byte* dst, const byte* src, int64_t bytes);

void run(const Nest& nest);
void run(const ArithmeticPlan& plan, byte* out, const byte* a, const byte* b);
bool run(const TablePlan& plan, const TableOptions& options);

void paint(const Array& out, const byte* background);
void overlay(const Nest& nest, const Array& out, const byte* background);

MaskTotals count_mask(const Array& mask);
bool are_acceptable(const Array& values, const Bounds& bounds);
void list_positions(const Array& mask, const MaskTotals& totals, int axis, int64_t* positions);

Description describe(const Nest& nest);
Description describe(const TablePlan& plan);

}  // namespace slicekit::cuda
