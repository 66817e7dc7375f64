// set, updated and embed, for a value that is an `Array` or a `ResolvedPart`.
#include "verbs/write.hpp"

namespace slicekit {
namespace {

/// Fresh pages cost several times what clearing a cached block does, but only where they are used.
/// A block that is too large for the cache has them anyway. Sums still clear it, because a page
/// that is read before it is written faults twice.
bool suits_fresh_zeros(const Shape& shape, DType dtype, const Write& write) {
  const int64_t bytes = checked_size(shape, dtype) * dtype.size();
  const int64_t pages = bytes / kHugePage;
  if (pages < 8) return false;
  const Strides strides = Array::contiguous_strides(shape, dtype);
  return (!write.has_repeats() && is_never_cached(bytes)) ||
         8 * pages_touched(strides, write.selection(), kHugePage) <= static_cast<double>(pages);
}

template <class Value>
void set_value(const Array& x, const Index& index, Value& value, const WriteOptions& options,
               Caller& caller) {
  if (x.access() == Access::ReadOnly) fail<ValueError>("assignment destination is read-only");
  Write write(x.shape(), x.dtype(), compute_device(x), index, value, options, caller);
  check_no_shared_elements(x, &write.selection(), "assignment destination");
  write.in_place(x);
}

template <class Value>
Array updated_with(const Array& x, const Index& index, Value& value, const WriteOptions& options,
                   Caller& caller) {
  Write write(x.shape(), x.dtype(), compute_device(x), index, value, options, caller);
  Array out = caller.allocate(x.shape(), x.dtype(), compute_device(x), Contents::Any);
  if (out.size_in_bytes() == 0) return out;
  caller.expect_work(out.size_in_bytes());
  if (write.can_overlay() && is_contiguous(x)) {
    write.overlay(out, x.bytes());
    return out;
  }
  if (is_contiguous(x)) {
    paint(out, x.bytes());
  } else {
    run_on(compute_device(x), plan_copy(out, x));
  }
  write.into(out);
  return out;
}

template <class Value>
Array embed_value(Value& value, DType dtype, Device device, const Shape& shape, const Index& index,
                  const WriteOptions& options, Caller& caller) {
  checked_size(shape, dtype);
  // The only value of a target is its result, but one times a complex infinity has a NaN in it.
  const bool needs_identity = options.reduce == Reduce::Mul && dtype.kind() == DType::Kind::Complex;
  Write write(shape, dtype, device, index, value,
              {.mode = options.mode,
               .unique = options.unique,
               .deterministic = options.deterministic,
               .include_self = !needs_identity},
              caller);
  const bool adds = options.reduce == Reduce::None || options.reduce == Reduce::Add;
  const Reduce reduce = adds ? Reduce::Add : options.reduce;
  if (write.has_repeats() || !adds) check_types(dtype, dtype, reduce);
  if (write.has_repeats() || needs_identity) write.set_reduce(reduce, adds);
  const bool is_lazy =
      device.is_host() && caller.maps_zeros() && suits_fresh_zeros(shape, dtype, write);
  Array out = caller.allocate(shape, dtype, device, is_lazy ? Contents::LazyZeros : Contents::Any);
  if (out.size_in_bytes() == 0) return out;
  caller.expect_work(out.size_in_bytes());
  if (write.can_overlay() && !is_lazy) {
    write.overlay(out, nullptr);
  } else {
    write.into(out, !is_lazy);
  }
  return out;
}

}  // namespace

void set(const Array& x, const Index& index, const Array& value, const WriteOptions& options,
         Caller& caller) {
  set_value(x, index, value, options, caller);
}

void set(const Array& x, const Index& index, const Part& value, const WriteOptions& options,
         Caller& caller) {
  ResolvedPart part(value, caller);
  set_value(x, index, part, options, caller);
}

Array updated(const Array& x, const Index& index, const Array& value, const WriteOptions& options,
              Caller& caller) {
  return updated_with(x, index, value, options, caller);
}

Array updated(const Array& x, const Index& index, const Part& value, const WriteOptions& options,
              Caller& caller) {
  ResolvedPart part(value, caller);
  return updated_with(x, index, part, options, caller);
}

Array embed(const Array& value, const Shape& shape, const Index& index, const WriteOptions& options,
            Caller& caller) {
  return embed_value(value, value.dtype(), compute_device(value), shape, index, options, caller);
}

Array embed(const Part& value, const Shape& shape, const Index& index, const WriteOptions& options,
            Caller& caller) {
  ResolvedPart part(value, caller);
  return embed_value(part, part.form().dtype(), part.device(), shape, index, options, caller);
}

void set(const Array& x, const Index& index, const Array& value, const WriteOptions& options) {
  Caller caller;
  set(x, index, value, options, caller);
}

Array updated(const Array& x, const Index& index, const Array& value, const WriteOptions& options) {
  Caller caller;
  return updated(x, index, value, options, caller);
}

Array embed(const Array& value, const Shape& shape, const Index& index,
            const WriteOptions& options) {
  Caller caller;
  return embed(value, shape, index, options, caller);
}

void set(const Array& x, const Index& index, const Part& value, const WriteOptions& options) {
  Caller caller;
  set(x, index, value, options, caller);
}

Array updated(const Array& x, const Index& index, const Part& value, const WriteOptions& options) {
  Caller caller;
  return updated(x, index, value, options, caller);
}

Array embed(const Part& value, const Shape& shape, const Index& index,
            const WriteOptions& options) {
  Caller caller;
  return embed(value, shape, index, options, caller);
}

}  // namespace slicekit
