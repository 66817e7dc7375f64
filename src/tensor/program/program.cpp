#include "slicekit/program.hpp"

#include "core/text.hpp"
#include "tensor/program/compiled_program.hpp"
#include "tensor/program/tracer.hpp"
#include "tensor/state.hpp"
#include "verbs/operands.hpp"

namespace slicekit {
namespace {

void check_input(const Spec& spec, const Array& input, size_t position) {
  if (input.dtype() != spec.dtype)
    fail<ValueError>("input ", position, " must hold ", spec.dtype, ", but holds ", input.dtype());
  if (!spec.bounded) {
    const auto fits = [](int64_t wanted, int64_t length) {
      return wanted == kUnknown || wanted == length;
    };
    if (std::ranges::equal(spec.shape, input.shape(), fits)) return;
    fail<ValueError>("input ", position, " must have shape ", spec.shape, ", but has shape ",
                     input.shape());
  }
  const int64_t most = checked_size(spec.shape, spec.dtype);
  if (input.rank() != spec.shape.size() || input.size() > most) {
    fail<ValueError>("input ", position, " is bounded by ", spec.shape, ", so it must have ",
                     spec.shape.size(), " axes and at most ", most, " elements, but has shape ",
                     input.shape());
  }
}

/// Runs the instructions with `step(instruction, inputs)`, and frees each value after its last use.
template <class Value, class Step>
std::vector<Value> interpret(const Listing& listing, std::span<const Value> inputs,
                             const Step& step) {
  std::vector<std::unique_ptr<Value>> values(listing.values.size());
  for (size_t i = 0; i < inputs.size(); ++i) values[i] = std::make_unique<Value>(inputs[i]);
  for (int at = 0; const Instruction& instruction : listing.instructions) {
    SmallVector<Value, 3> operands;
    for (const int input : instruction.inputs) operands.emplace_back(*values[input]);
    values[instruction.result] = std::make_unique<Value>(step(instruction, operands));
    for (const int input : instruction.inputs) {
      if (listing.last_use[input] == at) values[input].reset();
    }
    if (listing.last_use[instruction.result] == at++) values[instruction.result].reset();
  }
  return mapped(listing.outputs, [&](int output) { return std::move(*values[output]); });
}

std::string type_text(const Array& value) {
  const auto text_of = [](int64_t length) { return length == kUnknown ? "?" : joined(length); };
  return joined(value.dtype(), "[", listed(value.shape(), text_of), "]");
}

}  // namespace

void check_inputs(const Listing& listing, Arrays inputs) {
  if (inputs.size() != listing.specs.size()) {
    fail<TypeError>("the program takes ", listing.specs.size(), " inputs, but ", inputs.size(),
                    " were given");
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    check_input(listing.specs[i], inputs[i], i);
    if (!listing.is_written[i] || inputs[i].is_placeholder()) continue;
    if (inputs[i].access() == Access::ReadOnly)
      fail<ValueError>("input ", i, " is read-only, but the program writes it");
    check_no_shared_elements(inputs[i], nullptr, "an input that the program writes");
  }
}

std::vector<Array> Program::operator()(Arrays inputs) const {
  const Listing& listing = *listing_;
  check_inputs(listing, inputs);
  if (!listing.compiled || !CompiledProgram::accepts(listing, inputs)) {
    return interpret(
        listing, inputs,
        [device = compute_device(inputs)](const Instruction& instruction, Arrays operands) {
          Array result = evaluate_announced(*instruction.op, operands);
          // Constants are kept on the host, and go where the inputs are.
          return operands.empty() ? moved_to(result, device) : result;
        });
  }
  std::vector<Array> outputs;
  outputs.reserve(listing.outputs.size());
  SmallVector<byte*, 8> addresses;
  for (const int output : listing.outputs) {
    addresses.push_back(outputs
                            .emplace_back(Array::empty(listing.values[output].shape(),
                                                       listing.values[output].dtype()))
                            .bytes());
  }
  listing.compiled->run(inputs, addresses);
  return outputs;
}

std::vector<Tensor> Program::operator()(const std::vector<Tensor>& inputs) const {
  const std::vector<Array> arrays = mapped(inputs, array_or_placeholder);
  const bool is_plain = std::ranges::none_of(
      inputs, [](const Tensor& input) { return input.is_traced() || node_of(input); });
  // A write must go through its tensor, whose other users need to know of it.
  if (is_plain && !std::ranges::contains(listing_->is_written, true)) {
    const std::vector<Array> outputs = (*this)(Arrays(arrays));
    return {outputs.begin(), outputs.end()};
  }
  check_inputs(*listing_, arrays);
  return interpret(
      *listing_, Tensors(inputs),
      [device = compute_device(arrays)](const Instruction& instruction, Tensors operands) {
        if (operands.empty()) return Tensor(moved_to(instruction.op->evaluate({}), device));
        const RecordingScope scope(instruction.is_recorded && is_recording());
        return perform(instruction.op, operands);
      });
}

const std::vector<Spec>& Program::specs() const { return listing_->specs; }

std::vector<Shape> Program::shapes() const {
  return mapped(listing_->outputs, [&](int output) { return listing_->values[output].shape(); });
}

bool Program::writes_input(int position) const { return listing_->is_written.at(position); }

Program trace(const std::function<std::vector<Tensor>(const std::vector<Tensor>&)>& function,
              const std::vector<Spec>& specs) {
  auto listing = std::make_shared<Listing>();
  listing->specs = specs;
  {
    Tracer tracer(*listing);
    const RecordingScope recorded(true);
    const auto inputs = mapped(specs, [&](const Spec& spec) { return tracer.input(spec); });
    for (size_t i = 0; i < specs.size(); ++i) {
      if (specs[i].requires_grad) make_leaf(inputs[i]);
    }
    for (const Tensor& output : function(inputs))
      listing->outputs.push_back(tracer.value_of(output));
  }
  optimize(*listing);
  listing->compiled = CompiledProgram::compile(*listing);
  return Program(std::move(listing));
}

std::string to_string(const Program& program) {
  const Listing& listing = program.listing();
  std::vector<std::string> names(listing.values.size());
  const auto names_of = [&](const std::vector<int>& values) {
    return mapped(values, [&](int value) { return names[value]; });
  };
  std::vector<std::string> parameters;
  for (int i = 0; i < listing.input_count(); ++i) {
    names[i] = joined("x", i);
    const Spec& spec = listing.specs[i];
    parameters.push_back(joined(names[i], ": ", type_text(listing.values[i]),
                                spec.bounded ? joined(" within ", spec.shape) : ""));
  }
  std::string text = call_text("program", parameters) + ":\n";
  for (int count = 0; const Instruction& instruction : listing.instructions) {
    const bool has_result = instruction.op->effect() != Effect::Write;
    if (has_result) names[instruction.result] = joined("t", count++);
    const std::string target = has_result
                                   ? joined(names[instruction.result], ": ",
                                            type_text(listing.values[instruction.result]), " = ")
                                   : "";
    text += joined("  ", target, instruction.op->text(names_of(instruction.inputs)), "\n");
  }
  return text + call_text("  return ", names_of(listing.outputs));
}

}  // namespace slicekit
