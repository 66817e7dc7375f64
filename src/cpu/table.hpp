#pragma once

#include <string>

#include "plan/plan.hpp"

namespace slicekit::cpu {

/// Skips whatever lies outside the array. Returns false if there was any such thing.
bool run(const TablePlan& plan, const TableOptions& options);

/// How a plan would run, for people.
struct Description {
  std::string kernel;
  int threads;
};

Description describe(const TablePlan& plan);
Description describe(const Nest& nest);

}  // namespace slicekit::cpu
