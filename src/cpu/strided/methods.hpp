#pragma once

#include "plan/backend.hpp"

namespace slicekit::cpu {

/// Runs a nest once, at these addresses or at its own.
void run(const Nest& nest, byte* dst, const byte* src);
inline void run(const Nest& nest) { run(nest, nest.dst, nest.src); }

}  // namespace slicekit::cpu
