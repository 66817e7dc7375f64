// The functions of slicekit.h.
#include <cstdio>

#include "c/arguments.hpp"
#include "core/text.hpp"
#include "slicekit/resources.hpp"
#include "verbs/operands.hpp"
#include "verbs/part.hpp"

namespace slicekit::c {
namespace {

// Reporting that memory has run out must not need any.
thread_local char last_error[1024];

/// Inlined at -O1, GCC 16.2 would look up the thread's variable before it has saved the exception.
[[gnu::noinline]] slicekit_status report(slicekit_status status, const char* message) noexcept {
  std::snprintf(last_error, sizeof(last_error), "%s", message);
  return status;
}

slicekit_status guarded(FunctionRef<void()> work) noexcept try {
  work();
  return SLICEKIT_OK;
} catch (const IndexError& error) {
  return report(SLICEKIT_INDEX_ERROR, error.what());
} catch (const ValueError& error) {
  return report(SLICEKIT_VALUE_ERROR, error.what());
} catch (const TypeError& error) {
  return report(SLICEKIT_TYPE_ERROR, error.what());
} catch (const MemoryError& error) {
  return report(SLICEKIT_MEMORY_ERROR, error.what());
} catch (const std::bad_alloc&) {
  return report(SLICEKIT_MEMORY_ERROR, "out of memory");
} catch (const std::exception& error) {
  return report(SLICEKIT_RUNTIME_ERROR, error.what());
} catch (...) {
  return report(SLICEKIT_RUNTIME_ERROR, "a function of the host's threw an exception");
}

/// Calls `write` with a part, or with a plain array where that is all that the part is.
template <class Write>
auto with_value(const Part& value, const Write& write) {
  return value.index.empty() && !value.scale ? write(value.x) : write(value);
}

void check_positions(const Shape& shape, const Index& index, Mode mode, const char* side) {
  Caller caller;
  on_side(side, [&] { check_indices(select(shape, index, mode, caller, false)); });
}

/// Has a verb that makes a new array make it in `out`.
class ResultIn final : public Caller {
 public:
  /// The call's inputs must have been converted already.
  ResultIn(const DLTensor* out, Arguments& arguments)
      : out_(arguments.array(out, "out")),
        is_direct_(is_contiguous(out_) && arguments.is_latest_apart()) {}

  const Array& out() const { return out_; }

  bool maps_zeros() const override { return !is_direct_; }

  Array allocate(const Shape& shape, DType dtype, Device device, Contents contents) override {
    check_out(out_, dtype, shape);
    require_on(device, out_, "out");
    if (!is_direct_) return Caller::allocate(shape, dtype, device, contents);
    return out_.with_layout(0, shape, Array::contiguous_strides(shape, dtype));
  }

  /// A verb checks the positions for a new array only as it writes, which would spoil `out`.
  template <class Verb>
  void run(const Index& index, const Part& value, Mode mode, const Verb& verb) {
    const bool has_two_sides = !value.index.empty();
    check_positions(value.x.shape(), value.index, value.options.mode, kPartSide);
    check_positions(out_.shape(), index, mode, has_two_sides ? kTargetSide : nullptr);
    const Array result = with_value(value, verb);
    if (!is_direct_) get(result, {}, out_);
  }

 private:
  Array out_;
  bool is_direct_;
};

}  // namespace
}  // namespace slicekit::c

namespace sk = slicekit;
using sk::c::Arguments;
using sk::c::guarded;

const char* slicekit_last_error() { return sk::c::last_error; }

const char* slicekit_version() { return SLICEKIT_VERSION; }

slicekit_status slicekit_shape(const int64_t* shape, int32_t rank, const slicekit_index* index,
                               const slicekit_options* options, int64_t* result,
                               int32_t* result_rank) {
  return guarded([&] {
    if (result == nullptr || result_rank == nullptr) sk::fail<sk::ValueError>("the result is null");
    Arguments arguments(options, true);
    const sk::Shape found = sk::shape(sk::c::shape_from(shape, rank, "x"), arguments.index(index),
                                      arguments.read_options().mode);
    std::ranges::copy(found, result);
    *result_rank = found.size();
  });
}

slicekit_status slicekit_get(const DLTensor* x, const slicekit_index* index, const DLTensor* out,
                             const slicekit_options* options) {
  return guarded([&] {
    Arguments arguments(options);
    sk::get(arguments.array(x, "x"), arguments.index(index), arguments.array(out, "out"),
            arguments.read_options());
  });
}

slicekit_status slicekit_set(const DLTensor* x, const slicekit_index* index,
                             const slicekit_part* value, const slicekit_options* options) {
  return guarded([&] {
    Arguments arguments(options);
    sk::c::with_value(arguments.part(value), [&](const auto& given) {
      sk::set(arguments.array(x, "x"), arguments.index(index), given, arguments.write_options());
    });
  });
}

slicekit_status slicekit_updated(const DLTensor* x, const slicekit_index* index,
                                 const slicekit_part* value, const DLTensor* out,
                                 const slicekit_options* options) {
  return guarded([&] {
    Arguments arguments(options);
    const sk::Array source = arguments.array(x, "x");
    const sk::Index items = arguments.index(index);
    const sk::Part part = arguments.part(value);
    const sk::WriteOptions write = arguments.write_options();
    sk::c::ResultIn result(out, arguments);
    sk::check_out(result.out(), source.dtype(), source.shape());
    result.run(items, part, write.mode,
               [&](const auto& given) { return sk::updated(source, items, given, write, result); });
  });
}

slicekit_status slicekit_embed(const slicekit_part* value, const slicekit_index* index,
                               const DLTensor* out, const slicekit_options* options) {
  return guarded([&] {
    Arguments arguments(options);
    const sk::Index items = arguments.index(index);
    const sk::Part part = arguments.part(value);
    const sk::WriteOptions write = arguments.write_options();
    sk::c::ResultIn result(out, arguments);
    result.run(items, part, write.mode, [&](const auto& given) {
      return sk::embed(given, result.out().shape(), items, write, result);
    });
  });
}

slicekit_status slicekit_set_thread_pool(const slicekit_thread_pool* pool) {
  return guarded([&] {
    const slicekit_thread_pool given = pool != nullptr ? *pool : slicekit_thread_pool{};
    sk::set_thread_pool({given.parallel_for, given.context, given.threads});
  });
}

slicekit_status slicekit_set_allocator(const slicekit_allocator* allocator) {
  return guarded([&] {
    const slicekit_allocator given = allocator != nullptr ? *allocator : slicekit_allocator{};
    sk::set_allocator({given.allocate, given.deallocate, given.context});
  });
}

slicekit_status slicekit_set_num_threads(int count) {
  return guarded([&] { sk::set_num_threads(count); });
}

slicekit_status slicekit_set_cache_limit(int64_t bytes) {
  return guarded([&] { sk::set_cache_limit(bytes); });
}
