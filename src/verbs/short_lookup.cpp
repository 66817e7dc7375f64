#include "verbs/short_lookup.hpp"

#include "core/layout.hpp"
#include "cpu/kernels/offsets.hpp"

namespace slicekit {
namespace {

constexpr int64_t kMostPositions = 1024;
constexpr int64_t kLongestRow = 256;
constexpr int64_t kMostBytes = 64 * KiB;

Extent extent_from(const byte* first, int64_t bytes) {
  const auto address = reinterpret_cast<std::uintptr_t>(first);
  return {address, address + bytes};
}

}  // namespace

ShortLookup::ShortLookup(const Array& x, const Array& index) : x_(x) {
  const int axes = leading_axes_of(x.shape(), index);
  const bool is_mask = index.dtype() == DType::Bool;
  if (axes == 0 || x.size() == 0 || index.size() > (is_mask ? std::ssize(listed_) : kMostPositions))
    return;
  cpu::DirectArray& array = run_.arrays[0];
  array.values = is_mask ? reinterpret_cast<const byte*>(listed_) : index.bytes();
  run_.count = is_mask ? cpu::list_true(index.bytes(), index.size(), 0, 1, listed_) : index.size();
  array.last_start = (is_mask ? index.size() : x.shape()[0]) - 1;
  shape_.push_back(run_.count);
  int64_t word = x.dtype().size();
  for (const int64_t length : std::span(x.shape()).subspan(axes)) {
    shape_.push_back(length);
    word *= length;
  }
  if (word <= kLongestRow && run_.count * word <= kMostBytes &&
      (is_mask || cpu::all_between(array.values, run_.count, 0, array.last_start)))
    run_.word = array.stride = word;
}

bool ShortLookup::write(byte* target, const Array& value) const {
  const bool is_constant = value.rank() == 0 && shape_.size() == 1;
  const Extent written = extent_from(target, x_.size_in_bytes());
  return (is_constant || value.shape() == shape_) &&
         !written.overlaps(extent_from(run_.arrays[0].values, 8 * run_.count)) &&
         !written.overlaps(extent_from(value.bytes(), value.size_in_bytes())) &&
         run(Direction::Write, target, value.bytes(), is_constant ? 0 : run_.word);
}

bool ShortLookup::run(Direction direction, byte* indexed, byte* dense, int64_t dense_stride) const {
  cpu::DirectRun run = run_;
  run.indexed = indexed;
  run.dense = dense;
  run.dense_stride = dense_stride;
  return cpu::direct_mover(run.word, direction)(run) == run.count;
}

}  // namespace slicekit
