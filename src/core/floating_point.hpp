#pragma once

#include <cfenv>

#include "core/basics.hpp"

namespace slicekit {

/// Whether subnormals are flushed, and how results are rounded, is a state of each thread. This
/// sets it for as long as it lives.
class FloatingPointScope : Immovable {
 public:
  explicit FloatingPointScope(const std::fenv_t* wanted) {
    std::fegetenv(&before_);
    std::fesetenv(wanted);
  }
  ~FloatingPointScope() { std::fesetenv(&before_); }

 private:
  std::fenv_t before_{};
};

}  // namespace slicekit
