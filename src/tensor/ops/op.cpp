#include "tensor/ops/op.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "verbs/caller.hpp"

namespace slicekit {
namespace {

void (*long_work_wrapper)(FunctionRef<void()>) = nullptr;

}  // namespace

Array Op::evaluate(Arrays inputs) const {
  Executor executor(compute_device(inputs));
  return lower(executor, inputs).value();
}

Device compute_device(Arrays inputs) {
  const auto found =
      std::ranges::find_if(inputs, [](const Array& input) { return !input.device().is_host(); });
  return found == inputs.end() ? Device{} : found->device();
}

Array evaluate_announced(const Op& op, Arrays inputs) {
  const auto is_large = [](const Array& input) {
    return input.size_in_bytes() >= Caller::kLongWork;
  };
  if (long_work_wrapper == nullptr || op.effect() == Effect::View ||
      std::ranges::none_of(inputs, is_large)) {
    return op.evaluate(inputs);
  }
  Deferred<Array> result;
  long_work_wrapper([&] { result.emplace(op.evaluate(inputs)); });
  return *result;
}

void set_long_work_wrapper(void (*wrapper)(FunctionRef<void()>)) { long_work_wrapper = wrapper; }

std::string call_text(std::string_view name, Names arguments) {
  return joined(name, "(", listed(arguments, std::identity()), ")");
}

}  // namespace slicekit
