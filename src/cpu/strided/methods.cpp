#include "cpu/strided/methods.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "cpu/backend.hpp"
#include "cpu/strided/tiling_cache.hpp"

namespace slicekit::cpu {
namespace {

/// Up to this many words are moved before even a tiling that was kept could start.
constexpr int64_t kVeryFewWords = 128;

/// True if preparing a tiling would take longer than all of the work does.
bool is_small_move(const Nest& nest) {
  if (!nest.operation.is_move() || nest.loops.size() > kSmallNestDepth) return false;
  const int64_t words = iterations(nest.loops);
  return words <= kVeryFewWords || (words <= 4 * KiB && nest.run_bytes() > nest.word);
}

bool fills_short_runs(const Nest& nest) {
  return nest.loops.size() > 1 && nest.operation.is_move() && nest.loops.back().dst == nest.word &&
         nest.loops.back().count * nest.word <= kMaxWord &&
         std::ranges::all_of(nest.loops, [](const Loop& loop) { return loop.src == 0; });
}

/// Each run is one word, for a value that has been repeated until it is that long.
Nest with_runs_as_words(Nest nest) {
  nest.word *= nest.loops.back().count;
  nest.loops.pop_back();
  return nest;
}

void fill_short_runs(const Nest& nest, byte* dst, const byte* value) {
  byte repeated[kMaxWord];
  for (int64_t i = 0; i < nest.loops.back().count; ++i)
    std::memcpy(repeated + i * nest.word, value, nest.word);
  run(with_runs_as_words(nest), dst, repeated);
}

enum class Method : std::uint8_t { SmallMove, ShortFills, Tiles };

/// The one choice of a method, which serves both running and `explain`.
Method method_for(const Nest& nest) {
  if (is_small_move(nest)) return Method::SmallMove;
  return fills_short_runs(nest) ? Method::ShortFills : Method::Tiles;
}

}  // namespace

void run(const Nest& nest, byte* dst, const byte* src) {
  const Method method = method_for(nest);
  if (method == Method::SmallMove) return move_small_nest(nest, dst, src);
  if (method == Method::ShortFills) return fill_short_runs(nest, dst, src);
  const Tiling* recent = cached_tiling(nest);
  if (recent != nullptr && threads_for(recent->cost()) == 1) return recent->run(dst, src);
  // While this thread waits, a host's pool may give it another call, which would change the cache.
  (recent != nullptr ? Tiling(*recent) : Tiling(nest)).run(dst, src);
}

Description Cpu::describe(const Nest& nest) {
  const Method method = method_for(nest);
  if (method == Method::SmallMove) return {"small move", 1};
  if (method == Method::ShortFills) return describe(with_runs_as_words(nest));
  const Tiling first(nest);
  std::string kernel = first.kernel().name;
  const char* later =
      may_be_kept(nest) ? Tiling(nest, {.is_kept = true}).kernel().name : first.kernel().name;
  if (kernel != later) kernel += joined(", and ", later, " when the call is repeated");
  return {kernel, threads_for(first.cost())};
}

}  // namespace slicekit::cpu
