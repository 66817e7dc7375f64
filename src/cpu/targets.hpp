#pragma once

#include <string>
#include <vector>

// Lets tests and benchmarks run the kernels of each instruction set.
namespace slicekit::cpu {

/// The instruction sets that were compiled and that this machine has, best first.
std::vector<std::string> simd_targets();

/// Switches all kernels to one of `simd_targets()`. No call may be running.
void use_simd_target(const std::string& name);

/// How often the choice of kernels has changed. One that was chosen before is then out of date.
inline int simd_target_changes = 0;

}  // namespace slicekit::cpu
