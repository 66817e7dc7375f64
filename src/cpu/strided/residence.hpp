#pragma once

#include "cpu/kernels/kernel.hpp"

namespace slicekit::cpu {

/// Of an output, from the bytes that a call writes and those that it reads.
Residence residence_of(int64_t written, int64_t read);

/// For tests: even small outputs then bypass the caches.
void force_streaming(bool forces);

}  // namespace slicekit::cpu
