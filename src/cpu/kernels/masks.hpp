#pragma once

#include "core/basics.hpp"

// Kernels for contiguous pieces of a mask, in which any byte but zero is true.
namespace slicekit::cpu {

int64_t count_true(const byte* mask, int64_t count);

/// The most elements that `list_true` takes at once.
inline constexpr int64_t kLongestListed = 1024;

/// Stores `first + i * stride` for each true element `i`, and returns how many there were.
int64_t list_true(const byte* mask, int64_t count, int64_t first, int64_t stride, int64_t* offsets);

enum class MaskMove : std::uint8_t {
  Compress,  ///< From the source's words where the mask is true, to consecutive ones.
  Expand,    ///< From consecutive words, to the destination's where the mask is true.
  Fill,      ///< From one word, to the destination's where the mask is true.
  Copy,  ///< From the source's words where the mask is true, to the same ones of the destination.
};

/// Returns how many words it moved. That is at most `room`, even if the mask has changed since it
/// was counted.
using MaskKernel = int64_t (*)(byte* dst, const byte* src, const byte* mask, int64_t count,
                               int64_t room, int64_t word);

inline constexpr int64_t kLongestMaskedWord = 16;

/// Null if the target has no vector instructions for this move and word. There is always one for
/// a copy, of up to `kMaxWord` bytes.
MaskKernel mask_kernel(MaskMove move, int64_t word);

}  // namespace slicekit::cpu
