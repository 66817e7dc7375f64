#include "verbs/derivatives.hpp"

#include "core/arithmetic.hpp"
#include "verbs/bands.hpp"
#include "verbs/part.hpp"
#include "verbs/shares.hpp"
#include "verbs/views.hpp"

namespace slicekit {
namespace {

constexpr Factor kFactors[] = {Factor::Target, Factor::Source, Factor::Scale};

Array handed_over(const Array& result, DType dtype, Caller& caller) {
  Array out = caller.allocate(result.shape(), dtype, compute_device(result), Contents::Any);
  caller.expect_work(out.size_in_bytes());
  Executor(compute_device(result)).copy(out, result);
  return out;
}

/// A factor as the sum of products reads or writes it.
Part part_for(Factor factor, const Array& array, const WriteCall& call, bool has_fill) {
  if (factor == Factor::Scale) return {array};
  if (factor == Factor::Target) return {array, call.index, {}, {call.options.mode}};
  const ReadOptions& options = call.part.options;
  return {array, call.part.index, {}, {options.mode, has_fill ? options.fill : std::nullopt}};
}

bool has_no_repeats(Factor factor, const Shape& shape, const WriteCall& call) {
  if (factor == Factor::Target)
    return call.options.unique || !may_repeat(shape, call.index, call.options.mode);
  return factor == Factor::Scale || !may_repeat(shape, call.part.index, call.part.options.mode);
}

/// A small scale, or a value that is broadcast, may be the sum of very many products, which float32
/// would round badly.
bool is_long_sum(const WriteCall& call, const Contraction& contraction, Caller& caller) {
  const auto& [factors, wanted, source_has_fill] = contraction;
  if (wanted == Factor::Scale) return factors[2]->size() <= 4 * KiB;
  if (wanted != Factor::Source || !call.part.index.empty()) return false;
  const Selection selection = select(factors[0]->shape(), call.index, call.options.mode, caller);
  return checked_size(selection.shape, DType::Bool) > factors[1]->size();
}

/// The factor that is wanted receives the sums. If it is not blank, they are added to it.
void contract_band(const WriteCall& call, const Contraction& contraction, DType dtype,
                   bool is_blank, Caller& caller) {
  const auto& [factors, wanted, source_has_fill] = contraction;
  const Array& sums = *factors[std::to_underlying(wanted)];
  const Device device = compute_device(sums);
  Shares shares(call, factors[0]->shape(), dtype, device, caller);
  std::vector<Part> others;
  for (const Factor factor : kFactors) {
    const std::optional<Array>& array = factors[std::to_underlying(factor)];
    if (factor == wanted || !array) continue;
    const Array placed = factor == Factor::Scale ? scale_on(device, *array, dtype)
                                                 : operand_on(device, *array, "a gradient");
    others.push_back(part_for(factor, factor == Factor::Target ? shares.divided(placed) : placed,
                              call, source_has_fill));
  }
  sum_products({part_for(wanted, sums, call, false), has_no_repeats(wanted, sums.shape(), call),
                others[0], others.size() > 1 ? std::optional(others[1]) : std::nullopt,
                shares.ties(), dtype, call.options.deterministic, is_blank},
               caller);
  if (wanted == Factor::Target && Shares::divides(call.options.reduce))
    Executor(device).copy(sums, shares.divided(sums));
}

}  // namespace

Array contract(const WriteCall& call, const Contraction& contraction, Caller& caller) {
  const auto& [factors, wanted, source_has_fill] = contraction;
  const Array& form = *factors[std::to_underlying(wanted)];
  const Device device = compute_device(*factors[wanted == Factor::Target ? 1 : 0]);
  // The scale is converted to the part's type, as in the write itself.
  const DType dtype =
      widened_by(widened_by(DType::Float32, factors[0]->dtype()), factors[1]->dtype());
  const Bands bands(call, factors[0]->shape(), &factors[1]->shape(), dtype, device, caller);
  const bool is_whole = bands.count() == 1;

  // A narrow type must not be rounded before it is divided, or between two bands.
  const bool is_used_again = (wanted == Factor::Target && Shares::divides(call.options.reduce)) ||
                             (!is_whole && !bands.cuts(wanted, form.shape()));
  const DType sum_type = is_long_sum(call, contraction, caller) ? accumulator_type(dtype) : dtype;
  const bool is_final = form.dtype() == sum_type || (sum_type == dtype && !is_used_again &&
                                                     form.dtype().kind() == dtype.kind());
  const Array sums = is_final ? caller.allocate(form.shape(), form.dtype(), device, Contents::Any)
                              : allocate_on(device, form.shape(), sum_type);
  if (!is_whole && sums.size() > 0) paint(sums, nullptr);
  bands.for_each([&](int64_t band, const WriteCall& band_call) {
    Contraction piece = contraction;
    piece.factors[std::to_underlying(wanted)] = sums;
    for (const Factor factor : kFactors) {
      std::optional<Array>& array = piece.factors[std::to_underlying(factor)];
      if (array) array = bands.cut(factor, *array, band);
    }
    contract_band(band_call, piece, dtype, is_whole, caller);
  });
  return is_final ? sums : handed_over(sums, form.dtype(), caller);
}

Array own_share(const WriteCall& call, const Array& gradient, Caller& caller) {
  const WriteOptions& options = call.options;
  if (options.reduce == Reduce::None || !options.include_self)
    return updated(gradient, call.index, broadcast_zeros({}, gradient.dtype()),
                   {.mode = options.mode}, caller);
  const Device device = compute_device(gradient);
  const DType dtype = working_type(gradient.dtype());
  const Shape* source = compares(options.reduce) ? &call.part.x.shape() : nullptr;
  const Bands bands(call, gradient.shape(), source, dtype, device, caller);
  Array out = caller.allocate(gradient.shape(), gradient.dtype(), device, Contents::Any);
  bands.for_each([&](int64_t band, const WriteCall& band_call) {
    const Array piece = bands.cut(Factor::Target, gradient, band);
    Shares shares(band_call, piece.shape(), dtype, device, caller);
    Executor(device).copy(bands.cut(Factor::Target, out, band), shares.own(piece));
  });
  return out;
}

}  // namespace slicekit
