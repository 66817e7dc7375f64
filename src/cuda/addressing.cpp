#include "cuda/addressing.hpp"

namespace slicekit::cuda {
namespace {

IndexArray index_array(Addressing& addressing, const Work& work, std::span<const Axis> axes,
                       int number) {
  const Term& term = work.terms[number];
  const Bounds& bounds = term.bounds;
  const bool is_cut = bounds.has_stretches || (cuts_windows(bounds.mode) && bounds.size > 1);
  const auto along_window = [&](const Axis& axis) {
    return axis.window == number ? axis.elements : 0;
  };
  return {term.data,
          term.dtype,
          is_cut,
          bounds,
          term.stride,
          is_cut ? bounds.length : std::max<int64_t>(bounds.last_start() + 1, 0),
          addressing.carries.add(steps_of(axes, stands_still, term.loops, &Loop::src)),
          is_cut ? addressing.add(axes, along_window) : Formula()};
}

}  // namespace

Space Addressing::add(const Work& work, std::span<const Axis> axes, int last) {
  Space space;
  space.count = count_of(axes);
  space.has_lookups = std::ranges::any_of(axes, &Axis::is_table);
  Axes moving(axes.begin(), axes.end());
  for (Axis& axis : moving) {
    // The window's term takes these steps, because it may have to fold them.
    if (space.has_lookups && work.is_cut(axis)) (reads ? axis.loop.src : axis.loop.dst) = 0;
  }
  space.dst = carries.add(work.steps(moving, &Loop::dst));
  if (!work.is_constant()) space.src = carries.add(work.steps(moving, &Loop::src));
  if (!space.has_lookups) return space;
  if (work.terms.size() > kMostArrays) {
    fail<ValueError>("on a GPU an index can have ", kMostArrays, " arrays and windows, but has ",
                     work.terms.size());
  }
  for (int i = 0; i < work.terms.size(); ++i) {
    if (i != last) arrays[array_count++] = index_array(*this, work, axes, i);
  }
  if (last != kNoWindow) arrays[array_count] = index_array(*this, work, axes, last);
  flags = work.flags;
  const auto along_flags = [](const Axis& axis) { return axis.flag; };
  if (flags != nullptr)
    flag = carries.add(steps_of(axes, along_flags, work.flag_entries, &Loop::src));
  listed = work.needs_runs ? nullptr : work.listed.offsets;
  if (listed != nullptr) entry = carries.add(work.listed_steps(axes));
  return space;
}

Formula Addressing::add(std::span<const Axis> axes, FunctionRef<int64_t(const Axis&)> stride_of) {
  Steps steps;
  for (const Axis& axis : axes) steps.push_back({axis.loop.count, stride_of(axis)});
  return carries.add(steps);
}

std::optional<Words> Words::of(const Work& work) {
  Addressing all(work);
  Words words{
      work.dst,
      work.src,
      work.fill,
      all.add(work, work.axes),
      {all.rejected, all.reads, all.array_count, all.flags, all.flag, all.listed, all.entry}};
  auto& few = words.lookups;
  if (all.array_count > std::ssize(few.arrays) || all.carries.count > std::ssize(few.carries.items))
    return std::nullopt;
  std::copy_n(all.arrays, all.array_count, few.arrays);
  std::copy_n(all.carries.items, all.carries.count, few.carries.items);
  return words;
}

}  // namespace slicekit::cuda
