#include "cpu/rows/totals.hpp"

#include <algorithm>
#include <cstring>

#include "core/arithmetic.hpp"
#include "core/means.hpp"
#include "cpu/kernels/means.hpp"

namespace slicekit::cpu::rows {
namespace {

void fill_with_identity(Carrier carrier, byte* totals, int64_t count) {
  byte identity[sizeof(Complex<double>)];
  store_identity(identity, carrier.dtype, carrier.reduce);
  const Kernel kernel(Nest(totals, identity, {carrier.dtype, carrier.dtype}));
  run_filler(kernel.word)(kernel, {totals, identity, {}, {count, kernel.word, 0}});
}

/// Calls `visit(first, count)` for each piece of `rows` rows.
template <class Visit>
void for_each_piece_of(int64_t rows, int64_t elements, const Visit& visit) {
  const int64_t most = rows_in_piece(elements);
  for (int64_t first = 0; first < rows; first += most) visit(first, std::min(most, rows - first));
}

}  // namespace

int64_t Carrier::size() const {
  if (reduce != Reduce::Mean) return dtype.size();
  return visit_mean_term(dtype, []<class T>(T /*type*/) { return int64_t{sizeof(MeanSum<T>)}; });
}

std::optional<Carrier> totals_for(const RowPlan& plan) {
  if (plan.transfer.works_in_target()) return std::nullopt;
  const Reduce reduce = plan.transfer.reduce;
  const DType target = plan.sides[kTarget].dtype;
  const DType value = plan.transfer.value.result;
  if (reduce == Reduce::Mean) {
    // No count of narrower floats can make a sum of float64 overflow.
    const DType term = mean_term_type(target, value);
    const bool is_plain = term == DType::Float64 && target != term && value != term;
    return Carrier{term, is_plain ? Reduce::Add : Reduce::Mean};
  }
  const bool includes_self = plan.transfer.includes_self;
  if (plan.is_unique && includes_self) return std::nullopt;
  if (is_carried_wide(target, reduce)) return Carrier{carried_type(target, value, reduce), reduce};
  // The vector kernels compare 16-bit floats as float32.
  if (is_narrow_float(target) && !is_float8(target) && value == target)
    return Carrier{DType::Float32, reduce};
  return includes_self ? std::nullopt : std::optional(Carrier{target, reduce});
}

Totals::Totals(const RowPlan& plan, const RowLoops& row, Carrier carrier)
    : transfer_(plan.transfer),
      target_(plan.sides[kTarget].dtype),
      carrier_(carrier),
      elements_(iterations(row)),
      old_type_(carrier.reduce == Reduce::Mean ? mean_term_type(target_, target_) : carrier.dtype),
      has_long_runs_(row.size() == 1 && row[0].count >= 32 &&
                     row[0].steps[kTarget] == target_.size()),
      reader_(plan.sides[kTarget], row, kTarget, old_type_),
      writer_(unpacking({target_, target_}, row)) {}

void Totals::begin(const Bases& bases, std::span<const int64_t> targets, byte* totals,
                   const Buffers& buffers) const {
  const int64_t rows = std::ssize(targets);
  const bool has_mean_sums = carrier_.reduce == Reduce::Mean;
  if (rows == 0) return;
  if (has_mean_sums) mean_kernels(carrier_.dtype).clear(totals, rows * elements_);
  if (!transfer_.includes_self) {
    if (!has_mean_sums) fill_with_identity(carrier_, totals, rows * elements_);
    return;
  }
  if (transfer_.is_blank) return void(std::memset(totals, 0, rows * row_bytes()));
  for_each_piece_of(rows, elements_, [&](int64_t first, int64_t count) {
    byte* piece = totals + first * row_bytes();
    const RowBatch batch{count, rows - first, {&targets[first]}, false};
    reader_.read(bases, batch, has_mean_sums ? buffers[0] : piece, buffers[1]);
    if (has_mean_sums) mean_kernels(old_type_).add(piece, buffers[0], count * elements_);
  });
}

void Totals::finish(const Bases& bases, std::span<const int64_t> targets, const byte* totals,
                    const int64_t* counts, const Buffers& buffers) const {
  for_each_piece_of(std::ssize(targets), elements_, [&](int64_t first, int64_t count) {
    const byte* results = totals + first * row_bytes();
    for (int64_t i = 0; i < count; ++i) __builtin_prefetch(bases[kTarget] + targets[first + i]);
    if (transfer_.reduce == Reduce::Mean) {
      const DivideFunction divide =
          carrier_.reduce == Reduce::Mean ? mean_kernels(carrier_.dtype).divide : divide_doubles;
      divide(buffers[0], results, {counts + first, count, elements_, transfer_.includes_self});
      results = buffers[0];
    }
    if (carrier_.dtype != target_) {
      const CastFunction cast = cast_function(target_, carrier_.dtype);
      const int64_t size = carrier_.dtype.size();
      for (int64_t i = 0; has_long_runs_ && i < count; ++i)
        cast(bases[kTarget] + targets[first + i], results + i * elements_ * size, size, elements_);
      if (has_long_runs_) return;
      cast(buffers[1], results, size, count * elements_);
      results = buffers[1];
    }
    writer_.run_at_rows(
        {bases[kTarget], results, {count, 0, elements_ * target_.size()}, {}, &targets[first]});
  });
}

}  // namespace slicekit::cpu::rows
