#pragma once

#include <memory>
#include <vector>

#include "slicekit/program.hpp"
#include "tensor/ops/op.hpp"

namespace slicekit {

/// One operation of a program. Values are numbered: the inputs first, then one for each
/// instruction.
struct Instruction {
  OpPointer op;
  std::vector<int> inputs;
  int result;
  bool is_recorded = true;  ///< For gradients, when the program runs on tensors.
};

class CompiledProgram;

/// A program is the operations that its function made, writes and views included, in their order.
/// It therefore means what the function does, whatever shares memory with what.
struct Listing {
  int input_count() const { return static_cast<int>(specs.size()); }

  /// Adds an instruction, and returns its value.
  int add(OpPointer op, std::vector<int> inputs, Array result, bool is_recorded = true);

  std::vector<Spec> specs;
  std::vector<Array> values;  ///< Placeholders.
  std::vector<Instruction> instructions;
  std::vector<int> outputs;

  // Set by `optimize`.
  std::vector<int> last_use;     ///< For each value, the last instruction that needs it.
  std::vector<bool> is_written;  ///< For each input.
  std::shared_ptr<const CompiledProgram> compiled;  ///< For a program that is small and static.
};

/// Drops what is not used, and the copies that nobody can tell from a view or a write in place.
/// Afterwards each output is a new array of its own.
void optimize(Listing& listing);

/// Makes one write with a part of each get, product and write that nothing else looks between.
void fuse_parts(Listing& listing);

/// Throws, naming the input, unless `inputs` fit the specs.
void check_inputs(const Listing& listing, Arrays inputs);

}  // namespace slicekit
