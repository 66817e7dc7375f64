#include "cuda/work.hpp"

#include <cstring>

#include "cuda/methods.hpp"

namespace slicekit::cuda {
namespace {

bool can_repeat(int64_t size) {
  return size <= kWidestWord && std::has_single_bit(static_cast<std::uint64_t>(size));
}

Constant constant_from_host(const byte* element, int64_t size) {
  return {repeated(element, size), nullptr, size};
}

/// One of the loops over the entries as a term, because keys are made from terms alone.
Term walk_along(const Loops& loops, int walked) {
  Term term(nullptr, DType::Int64, {0, loops[walked].count, 1, false, Mode::Clip},
            loops[walked].src);
  for (int i = 0; i < loops.size(); ++i) term.loops.push_back({loops[i].count, 0, i == walked});
  return term;
}

}  // namespace

Wide repeated(const byte* element, int64_t size) {
  Wide bits{};
  std::memcpy(&bits, element, size);
  return repeated(bits, size);
}

int64_t count_of(std::span<const Axis> axes) {
  int64_t count = 1;
  for (const Axis& axis : axes) count *= axis.loop.count;
  return count;
}

Steps steps_of(std::span<const Axis> axes, FunctionRef<int64_t(const Axis&)> stride_of,
               const Loops& entries, int64_t Loop::* side) {
  Steps steps;
  for (const Axis& axis : axes) {
    if (!axis.is_table) steps.push_back({axis.loop.count, stride_of(axis)});
    for (int i = 0; axis.is_table && i < entries.size(); ++i)
      steps.push_back({entries[i].count, entries[i].*side});
  }
  return steps;
}

Work::Work(const Nest& nest) : dst(nest.dst), src(nest.src), operation(nest.operation), word(1) {
  for (const Loop& loop : nest.loops) add_axis({loop});
  finish(nest);
}

Work::Work(const TablePlan& plan, bool keeps_windows)
    : operation(plan.block.operation),
      word(1),
      reads(plan.direction == Direction::Read),
      terms(plan.terms) {
  const Nest& nest = keeps_windows ? plan.uncut : plan.block;
  dst = nest.dst;
  src = nest.src;
  mask_strides_ = plan.mask.stride_bits();
  if (plan.entries == kUnknown) {
    flags = plan.mask.data;
    flag_entries = plan.mask.loops;
    for (const Loop& loop : plan.mask.loops) entries.push_back({loop.count, loop.dst, 0});
  } else {
    for (const Loop& loop : plan.dense_entries) {
      const Offsets step = plan.oriented(0, loop.src);
      entries.push_back({loop.count, step.dst, step.src});
    }
  }
  for (const Loop& loop : plan.outer) add_axis({loop});
  add_axis({{iterations(entries), 0, 0}, true});
  for (int i = 0; i < nest.loops.size(); ++i) {
    const Term* term = std::ranges::find(terms, i, &Term::window_loop);
    const bool is_window = keeps_windows && term != terms.end();
    if (is_window) window_elements *= nest.loops[i].count;
    add_axis(
        {nest.loops[i], false, is_window ? static_cast<int>(term - terms.begin()) : kNoWindow});
  }
  finish(nest);
}

Work::Work(const RowPlan& plan, const Listed& table, bool takes_runs)
    : dst(plan.sides[kTarget].data),
      src(plan.sides[kSource].data),
      operation{plan.sides[kTarget].dtype, plan.sides[kSource].dtype, plan.transfer.reduce},
      word(operation.dst.size()),
      includes_self(plan.transfer.includes_self),
      needs_runs(takes_runs),
      window_elements(plan.window_elements),
      entries(plan.sides[kSource].steps),
      listed(table),
      scale{plan.sides[kScale].data, 0, plan.transfer.value} {
  const Side& target = plan.sides[kTarget];
  for (const Loop& only : plan.sides[kScale].steps) scale.step = only.src;
  for (const Term& term : target.terms) terms.push_back(term);
  for (int i = 0; i < target.steps.size(); ++i) {
    if (target.steps[i].src != 0) terms.push_back(walk_along(target.steps, i));
  }
  const auto add = [&](const RowLoop& loop) {
    axes.push_back({.loop = {loop.count, loop.steps[kTarget], loop.steps[kSource]},
                    .scale = loop.steps[kScale]});
  };
  std::ranges::for_each(plan.outer, add);
  add_axis({{plan.entries, 0, 0}, true});
  std::ranges::for_each(plan.row, add);
  if (operation.is_move() && !needs_runs) add_axis({{std::exchange(word, 1), 1, 1}});
}

Work::Work(std::span<const Term> lookups, int64_t count)
    : Work(Nest(nullptr, nullptr, {DType::UInt8, DType::UInt8})) {
  terms = {lookups.begin(), lookups.end()};
  entries = {{count, 0, 0}};
  axes = {{entries[0], true}};
}

void Work::add_axis(Axis axis) {
  if (axis.loop.count == 1 && !axis.is_table) return;
  const bool may_merge = !axes.empty() && !may_repeat(axes.back()) && !may_repeat(axis);
  if (!may_merge || !merge_into(axes.back().loop, axis.loop)) axes.push_back(axis);
}

/// A move starts from single bytes, because the CPU's words need no alignment.
void Work::finish(const Nest& nest) {
  if (operation.is_move()) {
    add_axis({{nest.word, 1, 1}});
  } else {
    word = operation.dst.size();
  }
  if (nest.is_source_on_host) take_host_source();
}

void Work::take_host_source() {
  const int64_t size = operation.src.size();
  const bool has_bytes = operation.is_move() && size > 1;
  if (!can_repeat(size) || (has_bytes && alignment(1) < size)) {
    const Buffer<byte> element(size);
    upload(element.data(), src, size);
    uploaded = element.memory;
    src = element.data();
    return;
  }
  source = constant_from_host(src, size);
  src = dst;
  const Axes before = std::exchange(axes, {});
  for (Axis axis : before) {
    axis.loop.src = axis.loop.dst;
    add_axis(axis);
  }
}

int64_t Work::alignment(int skipped) const {
  Alignment all;
  all.add(dst);
  all.add(src);
  all.add(mask_strides_ | listed.strides);
  for (int i = 0; i < axes.size() - skipped; ++i) all.add(axes[i].loop.dst | axes[i].loop.src);
  for (const Loop& loop : entries) all.add(loop.dst | loop.src);
  for (const Term& term : terms) all.add(term.stride);
  return all.bytes();
}

void Work::widen(int64_t least, int64_t most) {
  if (axes.empty() || is_looked_up(axes.back()) || axes.back().scale != 0) return;
  Loop& run = axes.back().loop;
  if (run.dst != word || run.src != word) return;
  const int64_t bytes = run.count * word;
  const int64_t wider = std::min({alignment(1), bytes & -bytes, most});
  if (wider <= word || wider < least) return;
  word = wider;
  run = {bytes / word, word, word};
  if (run.count == 1) axes.pop_back();
}

bool Work::try_fill(const byte* element, bool is_on_host) {
  const int64_t size = operation.dst.size();
  if (!can_repeat(size) || (size > 1 && alignment(1) < size)) return false;
  fill = is_on_host ? constant_from_host(element, size) : Constant{{}, element, size};
  return true;
}

Work Work::filling(const byte* element) const {
  Nest nest(dst, element, operation);
  const int64_t size = operation.dst.size();
  for (int i = 0; i < axes.size(); ++i) {
    for (const Step step : steps({&axes[i], 1}, &Loop::dst)) {
      const bool has_bytes = size > 1 && i == axes.size() - 1;
      append_merged(nest.loops, has_bytes ? Loop{step.count / size, size, 0}
                                          : Loop{step.count, step.stride, 0});
    }
  }
  return Work(nest);
}

Steps Work::steps(std::span<const Axis> some, int64_t Loop::* side) const {
  return steps_of(some, [&](const Axis& axis) { return axis.loop.*side; }, entries, side);
}

Steps Work::listed_steps(std::span<const Axis> some) const {
  const Loops shared{{iterations(entries) / listed.repeats, 0, 1}, {listed.repeats, 0, 0}};
  return steps_of(some, stands_still, shared, &Loop::src);
}

}  // namespace slicekit::cuda
