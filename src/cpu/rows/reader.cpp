#include "cpu/rows/reader.hpp"

#include <algorithm>
#include <cstring>

namespace slicekit::cpu::rows {
namespace {

/// So many repeats choose kernels that prefetch their rows, but do not bypass the caches.
int64_t cached_repeats(const RowLoops& row, DType dtype) {
  return 1 + MiB / (iterations(row) * dtype.size());
}

void multiply(DType dtype, byte* products, const byte* factors, int64_t count) {
  const TileFunction vectors = run_reducer(dtype, dtype, Reduce::Mul, true);
  const Kernel kernel(Nest(products, factors, {dtype, dtype, Reduce::Mul}));
  (vectors ? vectors : reducer(dtype, dtype, Reduce::Mul))(
      kernel, {products, factors, {}, {count, dtype.size(), dtype.size()}});
}

}  // namespace

Tiling unpacking(Operation operation, const RowLoops& row) {
  Loops loops = packing(row, kTarget, operation.src.size());
  for (Loop& loop : loops) std::swap(loop.dst, loop.src);
  return row_tiling(operation, loops, cached_repeats(row, operation.dst));
}

RowReader::RowReader(const Side& side, const RowLoops& row, Role role, DType dtype)
    : side_(side),
      role_(role),
      elements_(iterations(row)),
      loops_(packing(row, role, side.dtype.size())),
      tiling_(row_tiling({side.dtype, side.dtype}, loops_, cached_repeats(row, side.dtype))),
      cast_(dtype == side.dtype ? nullptr : cast_function(dtype, side.dtype)) {}

void RowReader::list_numbers(const byte* base, const int64_t* offsets, int64_t count,
                             byte* out) const {
  const auto first = reinterpret_cast<std::intptr_t>(base);
  auto* numbers = reinterpret_cast<int64_t*>(out);
  for_each_run(loops_, 0, elements_, elements_, [&](Offsets start, Loop run) {
    for (int64_t row = 0; row < count; ++row) {
      for (int64_t i = 0; i < run.count; ++i)
        numbers[row * elements_ + i] = first + offsets[row] + start.src + i * run.src;
    }
    numbers += run.count;
  });
}

void RowReader::read_inside(const byte* base, const int64_t* offsets, int64_t count,
                            byte* out) const {
  if (count == 0) return;
  if (side_.has_numbers) return list_numbers(base, offsets, count, out);
  tiling_.run_at_rows(
      {out, base, {count, elements_ * side_.dtype.size(), 0}, {}, nullptr, offsets});
}

void RowReader::read(const Bases& bases, const RowBatch& batch, byte* out, byte* spare) const {
  const byte* base = bases[role_];
  const int64_t* offsets = batch.offsets[role_];
  const int64_t size = side_.dtype.size();
  byte* rows = cast_ ? spare : out;
  int64_t done = 0;
  for (int64_t i = 0; batch.has_marks && i < batch.count; ++i) {
    if (offsets[i] > kCut) continue;
    read_inside(base, offsets + done, i - done, rows + done * elements_ * size);
    byte* row = rows + i * elements_ * size;
    std::memset(row, 0, elements_ * size);
    for (int64_t k = 0; side_.fill != nullptr && k < elements_; ++k)
      std::memcpy(row + k * size, side_.fill, size);
    done = i + 1;
  }
  if (!batch.has_marks && !side_.terms.empty()) {
    for (int64_t i = batch.count; i < std::min(2 * batch.count, batch.listed); ++i)
      __builtin_prefetch(base + offsets[i]);
  }
  read_inside(base, offsets + done, batch.count - done, rows + done * elements_ * size);
  if (cast_) cast_(out, rows, size, batch.count * elements_);
}

ProductReader::ProductReader(const RowPlan& plan, const RowLoops& row, Role role,
                             ProductTypes types, DType dtype)
    : elements_(iterations(row)),
      types_(types),
      dtype_(dtype),
      source_(plan.sides[role], row, role, types.working) {
  const auto scale = static_cast<Role>(role + 1);
  if (plan.sides[scale].is_used) scale_.emplace(plan.sides[scale], row, scale, types.working);
}

void ProductReader::read(const Bases& bases, const RowBatch& batch, byte* out,
                         const Buffers& buffers) const {
  const auto [working, result] = types_;
  const int64_t count = batch.count * elements_;
  // Each cast goes from one buffer to the other, and the last must end in `out`.
  byte* now = out;
  byte* other = buffers[3];
  if ((working != result) != (result != dtype_)) std::swap(now, other);
  source_.read(bases, batch, now, other);
  if (scale_) {
    scale_->read(bases, batch, other, buffers[4]);
    multiply(working, now, other, count);
  }
  for (const auto& [to, from] : {std::pair(result, working), {dtype_, result}}) {
    if (to == from) continue;
    cast_function(to, from)(other, now, from.size(), count);
    std::swap(now, other);
  }
}

}  // namespace slicekit::cpu::rows
