#include "cpu/rows/numbering.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "core/text.hpp"

namespace slicekit::cpu::rows {
namespace {

/// A table with this many times more places than offsets is still cheaper than hashing them.
constexpr int64_t kSparsestDirect = 16;
constexpr int64_t kCachedPlaces = 1 << 17;

}  // namespace

Numbering::Numbering(std::span<const Term> terms, const Loops& steps, int64_t entries,
                     int64_t lookups) {
  int64_t highest = 0;
  std::uint64_t strides = std::uint64_t{1} << 62;
  const auto add = [&](int64_t count, int64_t stride) {
    const int64_t reach = std::max<int64_t>(count - 1, 0) * stride;
    (reach < 0 ? lowest_ : highest) += reach;
    if (reach != 0) strides |= stride;
  };
  for (const Term& term : terms) add(term.bounds.length, term.stride);
  for (const Loop& loop : steps) add(loop.count, loop.src);
  shift_ = std::countr_zero(strides);
  possible_ = ((highest - lowest_) >> shift_) + 1;
  const bool is_dense = possible_ <= std::max(kSparsestDirect * entries, lookups);
  // Windows may all be in one place, so room for them is made as they come, unless they could
  // cover every target.
  most_in_table_ = possible_ <= lookups ? possible_ : entries;
  offsets_.resize(most_in_table_ + 1);
  rebuild(is_dense ? possible_ : 3 * most_in_table_);
}

void Numbering::look_up(const int64_t* offsets, int64_t count, int64_t scale, int64_t* numbers) {
  make_room(count);
  int64_t* const distinct = offsets_.data();
  auto known = static_cast<std::uint32_t>(count_);
  // Whether an offset is new cannot be foreseen, so there is no branch on it.
  const auto note = [&](int64_t i, std::uint32_t& place) {
    const bool is_new = place == 0;
    distinct[known] = offsets[i];
    known += is_new;
    place |= known & -std::uint32_t{is_new};
    numbers[i] = (place - 1) * scale;
  };
  if (is_direct_) {
    std::uint32_t* const table = table_.data();
    const int64_t lowest = lowest_;
    const int shift = shift_;
    const auto place_of = [=](int64_t i) { return table + ((offsets[i] - lowest) >> shift); };
    for (int64_t i = 0; possible_ > kCachedPlaces && i < count; ++i)
      __builtin_prefetch(place_of(i));
    if (count_ == possible_) {
      for (int64_t i = 0; i < count; ++i) numbers[i] = (*place_of(i) - 1) * scale;
      return;
    }
    for (int64_t i = 0; i < count; ++i) note(i, *place_of(i));
  } else {
    for (int64_t i = 0; i < count; ++i)
      __builtin_prefetch(&table_[numbers[i] = home_of(offsets[i])]);
    for (int64_t i = 0; i < count; ++i) note(i, find(offsets[i], numbers[i]));
  }
  count_ = known;
}

void Numbering::make_room(int64_t more) {
  const int64_t needed = std::min(count_ + more, possible_);
  if (needed >= std::numeric_limits<std::uint32_t>::max())
    fail<MemoryError>("one call can reduce into at most 2^32 rows in this way");
  if (needed >= std::ssize(offsets_)) offsets_.resize(std::min(2 * needed, possible_) + 1);
  if (!is_direct_ && 2 * needed > std::ssize(table_)) rebuild(4 * needed);
}

void Numbering::rebuild(int64_t capacity) {
  const std::uint64_t places = std::bit_ceil<std::uint64_t>(std::max<int64_t>(capacity, 2));
  is_direct_ = std::cmp_less_equal(possible_, places);
  hash_shift_ = std::countl_zero(places) + 1;
  table_.assign(is_direct_ ? possible_ : places, 0);
  for (int64_t i = 0; i < count_; ++i) find(offsets_[i], home_of(offsets_[i])) = i + 1;
}

std::uint64_t Numbering::home_of(int64_t offset) const {
  const std::uint64_t key = (offset - lowest_) >> shift_;
  // Folding between the products scatters keys that are evenly spaced, as rows and windows are.
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  const std::uint64_t mixed = key * kGoldenRatio;
  return is_direct_ ? key : (mixed ^ (mixed >> 32)) * kGoldenRatio >> hash_shift_;
}

/// The offset's place in the table, or the empty one that it would get, from its home on.
std::uint32_t& Numbering::find(int64_t offset, std::uint64_t place) {
  while (table_[place] != 0 && offsets_[table_[place] - 1] != offset)
    place = (place + 1) & (table_.size() - 1);
  return table_[place];
}

}  // namespace slicekit::cpu::rows
