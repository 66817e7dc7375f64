#include "tensor/program/compiled_program.hpp"

#include <algorithm>

#include "core/layout.hpp"
#include "core/memory.hpp"
#include "cpu/backend.hpp"
#include "plan/plan.hpp"

namespace slicekit {
namespace {

/// Beyond this much, the time goes into moving data, and temporaries are better freed as they die.
constexpr int64_t kMaxBytes = 256 * KiB;
constexpr size_t kMaxInstructions = 4096;

// The bases that a run's addresses are counted from. The inputs follow, and then the outputs.
constexpr int kAbsolute = 0;
constexpr int kScratch = 1;
constexpr int kFirstInput = 2;

// While compiling, each buffer stands at a made-up address, above any that a process can have.
constexpr std::uintptr_t kFirstBuffer = std::uintptr_t{1} << 62;
constexpr int kBufferBits = 44;

byte* pointer_to(std::uintptr_t address) {
  return reinterpret_cast<byte*>(address);  // NOLINT(*-int-to-ptr)
}

}  // namespace

class CompiledProgram::Compiler final : public Executor {
 public:
  explicit Compiler(const Listing& listing) : listing_(listing) {}

  std::shared_ptr<const CompiledProgram> compile() {
    std::vector<Array> values = listing_.values;
    for (int input = 0; input < listing_.input_count(); ++input) {
      values[input] =
          add_buffer(values[input].shape(), values[input].dtype(), {kFirstInput + input, 0});
    }
    for (const Instruction& instruction : listing_.instructions) {
      SmallVector<Array, 3> inputs;
      for (const int input : instruction.inputs) inputs.push_back(values[input]);
      const std::optional<Array> result = instruction.op->lower(*this, inputs);
      if (!result || std::max(compiled_.scratch_bytes_, bytes_moved_ / 4) > kMaxBytes)
        return nullptr;
      values[instruction.result] = *result;
    }
    for (int base = kFirstInput + listing_.input_count(); const int output : listing_.outputs) {
      homes_[buffer_of(absolute(values[output].bytes()).offset)] = {base++, 0};
    }
    for (Step& step : compiled_.steps_) {
      for (Address* address : {&step.result, &step.a, &step.b})
        *address = relocated(address->offset);
    }
    return std::make_shared<const CompiledProgram>(std::move(compiled_));
  }

  Array allocate(const Shape& shape, DType dtype) override {
    Array array =
        add_buffer(shape, dtype, {kScratch, static_cast<std::uintptr_t>(compiled_.scratch_bytes_)});
    compiled_.scratch_bytes_ += round_up(array.size_in_bytes(), kCacheLine);
    return array;
  }

 private:
  static Address absolute(const byte* address) {
    return {kAbsolute, reinterpret_cast<std::uintptr_t>(address)};
  }
  static size_t buffer_of(std::uintptr_t address) {
    return (address - kFirstBuffer) >> kBufferBits;
  }

  Array add_buffer(const Shape& shape, DType dtype, Address home) {
    byte* address = pointer_to(kFirstBuffer + (homes_.size() << kBufferBits));
    homes_.push_back(home);
    return {address, dtype, shape, Array::contiguous_strides(shape, dtype)};
  }

  Address relocated(std::uintptr_t address) const {
    if (address < kFirstBuffer) return {kAbsolute, address};
    const Address home = homes_[buffer_of(address)];
    return {home.base, home.offset + address % (std::uintptr_t{1} << kBufferBits)};
  }

  void keep_if_constant(const Array& array) {
    if (array.owner()) compiled_.constants_.push_back(array);
  }

  void run_copy(const Array& dst, const Array& src, Reduce reduce) override {
    const Nest nest = plan_copy(dst, src, reduce);
    compiled_.steps_.push_back({nest, absolute(nest.dst), absolute(nest.src), {}});
    bytes_moved_ += dst.size_in_bytes();
    keep_if_constant(src);
  }

  void run_arithmetic(const ArithmeticPlan& plan, const Array& out, const Array& a,
                      const Array& b) override {
    compiled_.steps_.push_back(
        {plan, absolute(out.bytes()), absolute(a.bytes()), absolute(b.bytes())});
    bytes_moved_ += a.size_in_bytes();
  }

  const Listing& listing_;
  CompiledProgram compiled_;
  std::vector<Address> homes_;  // Where each made-up buffer will be.
  int64_t bytes_moved_ = 0;
};

std::shared_ptr<const CompiledProgram> CompiledProgram::compile(const Listing& listing) {
  const auto fits = [](const Array& value) {
    return is_known(value.shape()) && value.size_in_bytes() >> kBufferBits == 0;
  };
  const bool is_small =
      listing.instructions.size() <= kMaxInstructions && std::ranges::all_of(listing.values, fits);
  return is_small ? Compiler(listing).compile() : nullptr;
}

bool CompiledProgram::accepts(const Listing& listing, Arrays inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!is_contiguous(inputs[i]) || !inputs[i].device().is_host()) return false;
    if (!listing.is_written[i]) continue;
    const auto overlaps = [&](const Array& other) {
      return &other != &inputs[i] && extent_of(other).overlaps(extent_of(inputs[i]));
    };
    if (std::ranges::any_of(inputs, overlaps)) return false;
  }
  return true;
}

void CompiledProgram::run(Arrays inputs, std::span<byte* const> outputs) const {
  alignas(kCacheLine) byte near[8 * KiB];
  const std::unique_ptr<void, decltype(&free_block)> far(
      scratch_bytes_ > int64_t{sizeof(near)} ? allocate_block(scratch_bytes_) : nullptr,
      free_block);
  SmallVector<const void*, 16> bases{nullptr, far ? far.get() : near};
  for (const Array& input : inputs) bases.push_back(input.bytes());
  bases.append(outputs.begin(), outputs.end());
  const auto at = [&](Address address) {
    return pointer_to(reinterpret_cast<std::uintptr_t>(bases[address.base]) + address.offset);
  };
  for (const Step& step : steps_) {
    if (const auto* nest = std::get_if<Nest>(&step.plan)) {
      cpu::run(*nest, at(step.result), at(step.a));
    } else {
      cpu::Cpu().run(std::get<ArithmeticPlan>(step.plan), at(step.result), at(step.a), at(step.b));
    }
  }
}

}  // namespace slicekit
