#pragma once

#include <span>

#include "core/basics.hpp"

namespace slicekit::cpu {

/// Permutes `kLoaded` bytes of a source row into a vector of a destination row. The vector's last
/// bytes may be rubbish, which the next step overwrites.
struct ShuffleStep {
  static constexpr int64_t kStored = 16;
  static constexpr int64_t kLoaded = 2 * kStored;
  static constexpr std::uint8_t kUnused = 0x80;

  std::int32_t dst;
  std::int32_t src;
  /// For each half of what is loaded and each byte stored, the byte of that half that supplies it.
  std::uint8_t control[2][kStored];
};

/// It asks for the memory of the source row at `next` as it goes.
using StepRunner = void (*)(std::span<const ShuffleStep> steps, byte* dst, const byte* src,
                            const byte* next);

/// Null without the instructions.
StepRunner step_runner();

}  // namespace slicekit::cpu
