#include "plan/shuffle.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>

namespace slicekit {
namespace {

// An unmasked load reads bytes between periods. Gaps this short cannot hold an unmapped page.
constexpr int64_t kMaxUnmaskedStride = 1024;

/// Where each byte of one step's store comes from.
struct Sources {
  std::uint64_t needed = 0;  // A bit for each byte.
  int64_t offset[Shuffle::kMaxBytes];
};

Sources list_sources(const Pattern& pattern, int64_t word, Loop repeat, Shuffle& shuffle) {
  Sources sources;
  std::ranges::fill(shuffle.store_period, Shuffle::kUnused);
  for (int period = 0; period < shuffle.periods; ++period) {
    for (int i = 0; i < pattern.count; ++i) {
      const int64_t first = period * repeat.dst + pattern.dst[i] - shuffle.store_offset;
      for (int64_t part = 0; part < word; ++part) {
        sources.offset[first + part] = period * repeat.src + pattern.src[i] + part;
        shuffle.store_period[first + part] = period;
        sources.needed |= std::uint64_t{1} << (first + part);
      }
    }
  }
  return sources;
}

/// Adds a load that starts at the hindmost byte still needed, and extends the way that the source
/// is walked. What it reads in excess then lies towards later periods, never before the first.
void add_load(Sources& sources, Loop repeat, int bytes, Shuffle& shuffle) {
  const int64_t sign = repeat.src < 0 ? -1 : 1;
  int anchor = std::countr_zero(sources.needed);
  for (std::uint64_t rest = sources.needed; rest != 0; rest &= rest - 1) {
    const int i = std::countr_zero(rest);
    if (sign * sources.offset[i] < sign * sources.offset[anchor]) anchor = i;
  }
  const int load = shuffle.loads++;
  shuffle.load_offset[load] = sources.offset[anchor] - (sign < 0 ? bytes - 1 : 0);
  std::ranges::fill(shuffle.control[load], Shuffle::kUnused);
  std::ranges::fill(shuffle.load_period[load], Shuffle::kUnused);
  int64_t excess = bytes - 1;  // What the load reads beyond the last byte of the anchor's period.
  for (std::uint64_t rest = sources.needed; rest != 0; rest &= rest - 1) {
    const int i = std::countr_zero(rest);
    const int64_t lane = sources.offset[i] - shuffle.load_offset[load];
    if (lane < 0 || lane >= bytes) continue;
    shuffle.control[load][i] = lane;
    if (shuffle.store_period[i] == shuffle.store_period[anchor])
      excess = std::min(excess, sign < 0 ? lane : bytes - 1 - lane);
    std::uint8_t& period = shuffle.load_period[load][lane];
    period = std::min(period, shuffle.store_period[i]);
    sources.needed ^= std::uint64_t{1} << i;
  }
  if (repeat.src == 0) return;
  const int64_t beyond = shuffle.store_period[anchor] + ceil_div(excess, std::abs(repeat.src));
  shuffle.reach = std::max(shuffle.reach, static_cast<int>(beyond) + 1);
}

/// A bit for each byte of one period that is written, from its lowest.
std::uint64_t written_bytes(const Pattern& pattern, int64_t word, int64_t lowest) {
  std::uint64_t written = 0;
  for (int i = 0; i < pattern.count; ++i) {
    written |= (~std::uint64_t{0} >> (64 - word)) << (pattern.dst[i] - lowest);
  }
  return written;
}

/// In moves of a word. A load and its permutation cost two or three, but little more than one along
/// a long row, where steps without masks are taken in pairs and overlap each other.
int64_t cost_of_row(int64_t loads, int64_t steps, ShuffleUnit unit) {
  constexpr int64_t kRowCost = 4;
  constexpr int64_t kManySteps = 32;
  const bool is_long = !unit.masked && steps >= kManySteps;
  return kRowCost + (is_long ? loads * steps + steps / 2 : (3 * loads - 1) * steps);
}

}  // namespace

void Pattern::assign(const Loops& loops, int first) {
  const Loops inner(loops.begin() + first, loops.end());
  count = static_cast<int>(iterations(inner));
  Odometer odometer(inner, 0);
  for (int i = 0; i < count; ++i, odometer.advance()) {
    dst[i] = odometer.offsets().dst;
    src[i] = odometer.offsets().src;
  }
}

void Pattern::repeat(Loop loop) {
  const int period = std::exchange(count, count * static_cast<int>(loop.count));
  for (int i = period; i < count; ++i) {
    dst[i] = dst[i - period] + loop.dst;
    src[i] = src[i - period] + loop.src;
  }
}

bool plan_shuffle(const ShuffleJob& job, ShuffleUnit unit, Shuffle& shuffle) {
  const auto& [pattern, word, repeat, total_words, may_zero_gaps] = job;
  const auto [lowest, highest] = std::minmax_element(pattern.dst, pattern.dst + pattern.count);
  const int64_t span = *highest + word - *lowest;
  if (span > repeat.dst || span > unit.bytes) return false;
  if (!unit.masked) {
    const bool is_dense = std::popcount(written_bytes(pattern, word, *lowest)) == repeat.dst;
    if (!is_dense && !may_zero_gaps) return false;
    if (repeat.src == 0 || std::abs(repeat.src) > kMaxUnmaskedStride) return false;
  }
  shuffle.store_offset = *lowest;
  shuffle.periods = static_cast<int>(std::min((unit.bytes - span) / repeat.dst + 1, repeat.count));
  const int64_t read_per_period = std::min<int64_t>(std::abs(repeat.src), unit.bytes);
  while (shuffle.periods * read_per_period > Shuffle::kMaxLoads * unit.bytes) shuffle.periods /= 2;
  // Planning a load takes about as long as moving six words for each of its bytes.
  if (total_words < 6 * shuffle.periods * read_per_period) return false;
  const int moves_per_period = pattern.count * (std::has_single_bit<std::uint64_t>(word) ? 1 : 2);
  for (; shuffle.periods * moves_per_period >= 2; shuffle.periods /= 2) {
    Sources sources = list_sources(pattern, word, repeat, shuffle);
    shuffle.loads = 0;
    shuffle.reach = static_cast<int>(ceil_div(unit.bytes - span, repeat.dst)) + 1;
    while (sources.needed != 0 && shuffle.loads < Shuffle::kMaxLoads) {
      add_load(sources, repeat, unit.bytes, shuffle);
    }
    if (sources.needed != 0) continue;
    const bool rows_are_long = unit.masked || repeat.count >= shuffle.reach;
    const int64_t steps = ceil_div(repeat.count, shuffle.periods);  // The last may be partial.
    const int64_t cost = cost_of_row(shuffle.loads, steps, unit);
    return rows_are_long && repeat.count * moves_per_period >= cost;
  }
  return false;
}

}  // namespace slicekit
