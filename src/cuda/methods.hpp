#pragma once

#include "cuda/keys.hpp"
#include "cuda/runtime.hpp"
#include "cuda/work.hpp"
#include "plan/arithmetic.hpp"

// The families of kernels, among which backend.cpp and table_call.cpp choose.
namespace slicekit::cuda {

// `Backend` describes these.
void upload(byte* dst, const byte* src, int64_t bytes);
void run(const ArithmeticPlan& plan, byte* out, const byte* a, const byte* b);
MaskTotals count_mask(const Array& mask);

/// The types whose reductions have kernels of their own.
constexpr bool has_float_kernels(DType dtype) {
  return dtype == DType::Float32 || dtype == DType::Float16 || dtype == DType::BFloat16;
}

// For words that may be written in any order.
void move(Work& work);
void compute(Work& work);
const char* name_of_move(Work& work);

inline void run_in_any_order(Work& work) { work.operation.is_move() ? move(work) : compute(work); }

/// The loop of a slice along which only the source is contiguous, if there is a long one.
std::optional<int> transposed_axis(const Work& work);
void transpose(const Work& work, int axis);

/// Returns false, and does nothing, if painting `out` first would be faster.
bool try_overlay(Work& work, const Array& out, const byte* background);

/// Sets `rejected`. Unless `listed` is null, it gets each entry's destination, or `kOutside`.
void resolve_entries(const Work& work, int64_t* listed);

/// Stores the segment of each entry. Sets `rejected`, unless that is null, for bad offsets.
void list_segments(const Term& term, int64_t total, int64_t* positions, int64_t* rejected);

/// Stores the sum along each row of the source times the scale, which have one float type.
void sum_dots(const RowPlan& plan, const Listed& first, const Listed& second);

/// True for sums that atomic additions can do, and should.
bool suits_atomics(const Work& work, bool is_deterministic);
void add_atomically(Work& work);

/// Gives the work flags that only the last write to each target has. They last while the result
/// does. It sets `rejected`.
std::shared_ptr<void> flag_last_writes(Work& work);

/// The seams between rounds of so many keys each, of which there must be several. It sets
/// `rejected`.
Buffer<Seam> find_seams(const Keys& keys, int64_t round);

/// Returns false to be given no more.
using UseKeys = FunctionRef<bool(SortedKeys)>;

/// Gives `use` the keys of the writes, sorted by target: once, or else for each round.
/// It sets `rejected` first.
void sort_writes(const Work& work, bool is_sorted, UseKeys use);
void reduce_in_order(Work work, SortedKeys sorted, bool is_deterministic);

/// Returns false, and does nothing, unless a counted mask's rows are so short that one kernel
/// should find and move them. Without `launches` it only answers.
bool try_compact(Work work, const MaskTerm& mask, bool launches = true);

/// Returns false, and does nothing, unless a constant goes through a contiguous mask onto
/// contiguous words.
bool try_masked_fill(const Work& work);

/// Stores the destination's offset in `mask.loops` of each true element, less `lowest`.
void list_offsets(const MaskTerm& mask, int64_t lowest, int64_t* offsets);

}  // namespace slicekit::cuda
