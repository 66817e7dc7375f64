#pragma once

#include "cuda/work.hpp"

// The families of kernels, among which kernels.cpp chooses.
namespace slicekit::cuda {

// For words that may be written in any order.
void move(Work& work);
void compute(Work& work);
const char* name_of_move(Work& work);

/// The loop of a slice along which only the source is contiguous, if there is a long one.
std::optional<int> transposed_axis(const Work& work);
void transpose(const Work& work, int axis);

/// Returns false, and does nothing, if painting `out` first would be faster.
bool try_overlay(Work& work, const Array& out, const byte* background);

/// Sets `rejected`, and writes nothing else.
void check_terms(const Work& work);

/// True for sums that atomic additions can do, and should.
bool suits_atomics(const Work& work, bool is_deterministic);
void add_atomically(Work& work);

/// Gives the work flags that only the last write to each target has. They last while the result
/// does. It sets `rejected`.
std::shared_ptr<void> flag_last_writes(Work& work);

/// The entries sorted by target, which also sets `rejected`, and then reduced in that order.
class OrderedReduction {
 public:
  explicit OrderedReduction(const Work& work);
  void run(Work& work, bool is_deterministic) const;

 private:
  Buffer<std::uint64_t> memory_;
  const std::uint64_t* sorted_;
};

/// True if a counted mask's rows are so short that one kernel should find and move them.
bool suits_compaction(const Work& work, const MaskTerm& mask);
void compact(const Work& work, const MaskTerm& mask);

/// Returns false, and does nothing, unless a constant goes through a contiguous mask onto
/// contiguous words.
bool try_masked_fill(const Work& work);

/// Stores the destination's offset in `mask.loops` of each true element, less `lowest`.
void list_offsets(const MaskTerm& mask, int64_t lowest, int64_t* offsets);

}  // namespace slicekit::cuda
