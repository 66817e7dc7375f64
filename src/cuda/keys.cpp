#include "cuda/keys.hpp"

#include <numeric>

namespace slicekit::cuda {
namespace {

int bits_for(int64_t highest) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(highest)));
}

int64_t most_keys(const Work& work, int64_t writes) {
  // They keep the GPU busy for far longer than it takes to launch a kernel.
  constexpr int64_t kForMultiprocessor = int64_t{1} << 17;
  if (work.window_elements == 1) return writes;
  return std::max(writes / work.window_elements, kForMultiprocessor * multiprocessors());
}

}  // namespace

Reach reach_of(const Work& work, std::span<const Axis> axes) {
  Reach reach;
  const auto add = [&](int64_t bytes) { (bytes < 0 ? reach.lowest : reach.highest) += bytes; };
  for (const Axis& axis : axes) {
    if (!may_repeat(axis)) add((axis.loop.count - 1) * axis.loop.dst);
  }
  for (const Term& term : work.terms) add((term.bounds.length - 1) * term.stride);
  return reach;
}

KeyFormat::KeyFormat(const Work& work) : spacing(0) {
  for (const Axis& axis : work.axes) writes *= may_repeat(axis) ? axis.loop.count : 1;
  for (const Term& term : work.terms) spacing = std::gcd(spacing, term.stride);
  spacing = std::max<int64_t>(spacing, 1);
  const Reach reach = reach_of(work, {});
  lowest = reach.lowest;
  targets = (reach.highest - reach.lowest) / spacing + 1;
  write_bits = bits_for(writes - 1);
  target_bits = bits_for(targets);
  if (bits() > 63) {
    fail<ValueError>("on a GPU, ", writes, " writes that may repeat are too many for ", targets,
                     " targets; write them in parts, or promise that they are unique");
  }
}

Keys::Keys(const Work& work)
    : format(work),
      most_kept(most_keys(work, format.writes)),
      first_target(format.lowest / format.spacing),
      addressing(work) {
  Axes axes;
  for (Axis axis : work.axes) {
    axis.loop = {axis.loop.count, axis.loop.dst / format.spacing, 0};
    if (may_repeat(axis)) axes.push_back(axis);
  }
  space = addressing.add(work, axes);
  space.src = {};
  addressing.listed = nullptr;
  for (int i = 0; i < addressing.array_count; ++i) addressing.arrays[i].stride /= format.spacing;
}

}  // namespace slicekit::cuda
