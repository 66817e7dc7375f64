#pragma once

#include <algorithm>
#include <cstring>

#include "core/basics.hpp"

namespace slicekit::cpu::rows {

/// Clears one thread's part of a blank target in step with its ascending rows, so that the memory
/// is passed over once. By default it has no part, and does nothing.
class Painter {
 public:
  Painter() = default;
  Painter(byte* begin, byte* end) : done_(begin), end_(end) {}

  void paint_to(byte* place) {
    byte* begin = done_;
    skip_to(place);
    if (done_ > begin) std::memset(begin, 0, done_ - begin);
  }

  /// Paints up to a row, which its caller will write whole.
  void leave_out(byte* row, int64_t bytes) {
    paint_to(row);
    skip_to(row + bytes);
  }

  void finish() { paint_to(end_); }

 private:
  void skip_to(byte* place) { done_ = std::clamp(place, done_, end_, std::less()); }

  byte* done_ = nullptr;
  byte* end_ = nullptr;
};

}  // namespace slicekit::cpu::rows
