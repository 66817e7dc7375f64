#include "cpu/strided/residence.hpp"

#include <atomic>

#include "cpu/targets.hpp"

namespace slicekit::cpu {
namespace {

/// About what a process can count on in the last cache, which it shares with others.
constexpr int64_t kFarCacheBytes = 24 * MiB;

/// A smaller output is worth keeping for whoever reads it next, however large its source is.
constexpr int64_t kFewestStreamed = 4 * MiB;

std::atomic<bool> streaming_is_forced = false;

}  // namespace

Residence residence_of(int64_t written, int64_t read) {
  if (streaming_is_forced.load(std::memory_order_relaxed)) return Residence::Memory;
  if (written <= 512 * KiB) return Residence::NearCache;
  const bool overflows = written >= kFewestStreamed && read >= kFarCacheBytes - written;
  return overflows ? Residence::Memory : Residence::FarCache;
}

void force_streaming(bool forces) {
  // The tilings that are kept must be made again, as they are for another instruction set.
  if (streaming_is_forced.exchange(forces) != forces) ++simd_target_changes;
}

}  // namespace slicekit::cpu
