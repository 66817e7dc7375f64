#include "cpu/targets.hpp"

#include <hwy/targets.h>

#include "core/text.hpp"

namespace slicekit::cpu {
namespace {

/// Asked once, because Highway reports only the forced target after one has been forced.
const std::vector<int64_t>& available_targets() {
  static const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  return targets;
}

}  // namespace

std::vector<std::string> simd_targets() {
  std::vector<std::string> names;
  for (const int64_t target : available_targets()) names.emplace_back(hwy::TargetName(target));
  return names;
}

void use_simd_target(const std::string& name) {
  ++simd_target_changes;
  for (const int64_t target : available_targets()) {
    if (name == hwy::TargetName(target)) return hwy::SetSupportedTargetsForTest(target);
  }
  fail<ValueError>("this machine has no SIMD target named ", name);
}

}  // namespace slicekit::cpu
