#pragma once

#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "plan/nest.hpp"
#include "tensor/program/listing.hpp"

namespace slicekit {

/// A small, static program as finished plans. Running one resolves no index, plans nothing and
/// allocates no temporary, which is most of what a small operation costs.
class CompiledProgram {
 public:
  /// Null if the program is large, or needs values or shapes that arrive at run time.
  static std::shared_ptr<const CompiledProgram> compile(const Listing& listing);

  /// True for contiguous inputs on the host, of which the written ones overlap no other.
  static bool accepts(const Listing& listing, Arrays inputs);

  /// `outputs` are the addresses of new contiguous arrays, one for each of the program's.
  void run(Arrays inputs, std::span<byte* const> outputs) const;

 private:
  class Compiler;

  /// An offset into the scratch memory, an input or an output; or an absolute address.
  struct Address {
    int base;
    std::uintptr_t offset;
  };

  struct Step {
    std::variant<Nest, ArithmeticPlan> plan;
    Address result;
    Address a;
    Address b;
  };

  std::vector<Step> steps_;
  std::vector<Array> constants_;
  int64_t scratch_bytes_ = 0;
};

}  // namespace slicekit
