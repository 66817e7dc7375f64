#include <algorithm>
#include <numeric>

#include "core/layout.hpp"
#include "tensor/ops/index_op.hpp"
#include "tensor/ops/indexing.hpp"
#include "tensor/program/listing.hpp"
#include "verbs/views.hpp"

namespace slicekit {
namespace {

/// libc++ has no `std::views::enumerate`.
auto numbered(auto& range) { return std::views::zip(std::views::iota(0), range); }

constexpr int kNever = -1;

bool shares_memory(const Instruction& instruction) {
  return instruction.op->effect() >= Effect::View;
}

/// Which values share memory, and until when each memory is used and written.
struct Memories {
  explicit Memories(const Listing& listing)
      : owner(listing.values.size()),
        last_use(owner.size(), kNever),
        last_write(last_use),
        is_fresh(owner.size()) {
    std::iota(owner.begin(), owner.end(), 0);
    for (const auto [at, instruction] : numbered(listing.instructions)) {
      if (shares_memory(instruction)) owner[instruction.result] = owner[instruction.inputs[0]];
      is_fresh[instruction.result] = instruction.op->effect() == Effect::Fresh;
      for (const int input : instruction.inputs) last_use[owner[input]] = at;
      if (instruction.op->effect() == Effect::Write) last_write[owner[instruction.result]] = at;
    }
    for (const int output : listing.outputs)
      last_use[owner[output]] = static_cast<int>(listing.instructions.size());
  }

  std::vector<int> owner;
  std::vector<int> last_use;
  std::vector<int> last_write;
  std::vector<bool> is_fresh;
};

void drop_unused(Listing& listing) {
  const Memories memories(listing);
  std::vector<bool> is_used(listing.values.size());
  std::fill_n(is_used.begin(), listing.input_count(), true);
  const auto use = [&](int value) { is_used[value] = is_used[memories.owner[value]] = true; };
  std::ranges::for_each(listing.outputs, use);
  for (const Instruction& instruction : std::views::reverse(listing.instructions)) {
    if (instruction.op->effect() == Effect::Write && is_used[memories.owner[instruction.result]])
      use(instruction.result);
    if (is_used[instruction.result]) std::ranges::for_each(instruction.inputs, use);
  }
  std::erase_if(listing.instructions,
                [&](const Instruction& instruction) { return !is_used[instruction.result]; });
}

/// The operation without its copy, if it has such a form and that has `effect`.
OpPointer without_copy(const Instruction& instruction, Effect effect) {
  const auto* op = dynamic_cast<const IndexOp*>(instruction.op.get());
  OpPointer cheaper = op ? op->without_copy() : nullptr;
  return cheaper && cheaper->effect() == effect ? cheaper : nullptr;
}

void update_in_place(Listing& listing) {
  const Memories memories(listing);
  std::vector<int> renamed(listing.values.size());
  std::iota(renamed.begin(), renamed.end(), 0);
  for (const auto [at, instruction] : numbered(listing.instructions)) {
    const OpPointer write = without_copy(instruction, Effect::Write);
    const bool is_last_use = write && memories.is_fresh[instruction.inputs[0]] &&
                             memories.last_use[instruction.inputs[0]] == at;
    for (int& input : instruction.inputs) input = renamed[input];
    // An unrecorded write would leave the target with a history that no longer describes it.
    if (is_last_use && instruction.is_recorded) {
      instruction.op = write;
      renamed[instruction.result] = instruction.inputs[0];
    }
  }
  for (int& output : listing.outputs) output = renamed[output];
}

void view_in_place_of_copy(Listing& listing) {
  Memories memories(listing);
  // The caller may pass the same memory for several inputs.
  const auto inputs = std::span(memories.last_write).first(listing.input_count());
  if (!inputs.empty()) std::ranges::fill(inputs, std::ranges::max(inputs));
  for (const auto [at, instruction] : numbered(listing.instructions)) {
    const OpPointer view = without_copy(instruction, Effect::View);
    const bool is_output = std::ranges::contains(listing.outputs, instruction.result);
    if (view && !is_output && memories.last_write[instruction.result] == kNever &&
        memories.last_write[memories.owner[instruction.inputs[0]]] < at) {
      instruction.op = view;
    }
  }
}

void copy_shared_outputs(Listing& listing) {
  std::vector<bool> is_free = Memories(listing).is_fresh;
  for (int& output : listing.outputs) {
    if (is_free[output]) {
      is_free[output] = false;
    } else {
      output = listing.add(static_read({}, Effect::Fresh), {output}, listing.values[output]);
    }
  }
}

/// The index of a static and basic read, as a view or as a copy.
std::optional<Index> static_index(const Instruction& instruction) {
  const auto* op = dynamic_cast<const IndexOp*>(instruction.op.get());
  const bool is_read =
      op && (op->effect() == Effect::View || without_copy(instruction, Effect::View));
  return is_read && op->op_index().is_static() ? std::optional(op->op_index().index({}, {}))
                                               : std::nullopt;
}

/// One index for `source[first][second]`, worked out on addresses that are never read.
std::optional<Index> composed(const Array& source, const Index& first, const Index& second) {
  if (second.empty()) return first;
  if (!is_known(source.shape())) return std::nullopt;
  byte start{};
  const Array whole(&start, DType::UInt8, source.shape(),
                    Array::contiguous_strides(source.shape(), DType::UInt8));
  const Array part = view_at(view_at(whole, first), second);
  return part.size() == 0 ? std::nullopt : std::optional(index_of_view(whole, part));
}

void fuse_slices(Listing& listing) {
  std::vector<const Instruction*> view_maker(listing.values.size());
  for (Instruction& instruction : listing.instructions) {
    const std::optional<Index> index = static_index(instruction);
    if (!index) continue;
    const Instruction* inner = view_maker[instruction.inputs[0]];
    if (inner != nullptr && inner->is_recorded == instruction.is_recorded) {
      if (const auto both =
              composed(listing.values[inner->inputs[0]], *static_index(*inner), *index)) {
        instruction.op = static_read(*both, instruction.op->effect());
        instruction.inputs = inner->inputs;
      }
    }
    if (instruction.op->effect() == Effect::View) view_maker[instruction.result] = &instruction;
  }
}

void note_lifetimes(Listing& listing) {
  listing.last_use.assign(listing.values.size(), kNever);
  for (const auto [at, instruction] : numbered(listing.instructions)) {
    listing.last_use[instruction.result] = at;
    for (const int input : instruction.inputs) listing.last_use[input] = at;
  }
  for (const int output : listing.outputs) listing.last_use[output] = kNever;
  const Memories memories(listing);
  for (int input = 0; input < listing.input_count(); ++input)
    listing.is_written.push_back(memories.last_write[input] != kNever);
}

}  // namespace

void optimize(Listing& listing) {
  drop_unused(listing);
  fuse_parts(listing);
  drop_unused(listing);
  // Before any copy becomes a view, which would keep the memory that it shows in use.
  update_in_place(listing);
  view_in_place_of_copy(listing);
  copy_shared_outputs(listing);
  fuse_slices(listing);
  drop_unused(listing);
  note_lifetimes(listing);
}

}  // namespace slicekit
