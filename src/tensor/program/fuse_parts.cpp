// Turns a get, a product and a write into one write with a part.
#include <ranges>

#include "core/layout.hpp"
#include "core/reductions.hpp"
#include "tensor/ops/parts.hpp"
#include "tensor/program/listing.hpp"

namespace slicekit {
namespace {

class Fuser {
 public:
  explicit Fuser(Listing& listing)
      : listing_(listing), uses_(listing.values.size()), maker_(uses_.size()) {
    for (const Instruction& instruction : listing.instructions) {
      for (const int input : instruction.inputs) ++uses_[input];
    }
    for (const int output : listing.outputs) ++uses_[output];
  }

  void run() {
    for (Instruction& instruction : listing_.instructions) {
      fuse(instruction);
      maker_[instruction.result] = &instruction;
      if (instruction.op->effect() == Effect::Write) last_write_ = &instruction;
    }
  }

 private:
  /// What makes a value that only `write` needs, if it would still give the same there. Inputs may
  /// share memory, so no write at all may lie between them.
  const Instruction* absorbed(int value, const Instruction& write) const {
    const Instruction* maker = maker_[value];
    const bool may_move = maker != nullptr && uses_[value] == 1 &&
                          maker->is_recorded == write.is_recorded &&
                          (last_write_ == nullptr || maker > last_write_);
    return may_move ? maker : nullptr;
  }

  const IndexOp* absorbed_get(int value, const Instruction& write) const {
    const Instruction* maker = absorbed(value, write);
    const auto* op = maker ? dynamic_cast<const IndexOp*>(maker->op.get()) : nullptr;
    return op && op->read_options() && !op->op_index().strictness().rejects_with_value_error
               ? op
               : nullptr;
  }

  /// The position of the factor that has the product's shape and type, with a get preferred, or -1.
  /// A part would not round a product of narrow floats, so those stay as they are.
  int source_in(const Instruction& product, const Instruction& write) const {
    const Array& result = listing_.values[product.result];
    int source = -1;
    for (const int i : {1, 0}) {
      const Array& factor = listing_.values[product.inputs[i]];
      const bool suits =
          factor.dtype() == result.dtype() && may_equal(factor.shape(), result.shape()) &&
          std::ranges::count(factor.shape(), 1) == std::ranges::count(result.shape(), 1);
      if (suits && (source < 0 || !absorbed_get(product.inputs[source], write))) source = i;
    }
    return is_narrow_float(result.dtype()) ? -1 : source;
  }

  void fuse(Instruction& write) const {
    const auto* op = dynamic_cast<const IndexOp*>(write.op.get());
    const std::optional<PlainWrite> plain = op ? op->plain_write() : std::nullopt;
    if (!plain || plain->options.reduce == Reduce::Mul ||
        op->op_index().strictness().needs_exact_value || !op->op_index().reads_values())
      return;
    std::vector<int> inputs{write.inputs[plain->target], write.inputs[plain->value]};
    const Instruction* product = absorbed(inputs[1], write);
    if (const int source = product && product->op->is_product() ? source_in(*product, write) : -1;
        source >= 0)
      inputs = {inputs[0], product->inputs[source], product->inputs[1 - source]};

    PartWrite fused{plain->verb, plain->options, OpIndex::everything(), std::nullopt,
                    inputs.size() == 3};
    const IndexOp* get = absorbed_get(inputs[1], write);
    const bool looks_up =
        get != nullptr && !get->op_index().is_basic() && get->op_index().reads_values();
    // Slices on both sides are left for the passes that make views and finished plans of them.
    if (!looks_up && (!fused.has_scale || op->op_index().is_basic())) return;
    if (looks_up) {
      fused.source = get->op_index();
      fused.fill = get->read_options()->fill;
      const std::vector<int>& read = maker_[inputs[1]]->inputs;
      inputs[1] = read[0];
      inputs.append_range(std::span(read).subspan(1));
    }
    inputs.append_range(std::span(write.inputs).last(op->op_index().operand_count()));
    write.op = fused_write(op->op_index(), std::move(fused));
    write.inputs = std::move(inputs);
  }

  Listing& listing_;
  std::vector<int> uses_;
  std::vector<const Instruction*> maker_;
  const Instruction* last_write_ = nullptr;
};

}  // namespace

void fuse_parts(Listing& listing) { Fuser(listing).run(); }

}  // namespace slicekit
