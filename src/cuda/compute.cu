// Casts, and reductions whose targets do not repeat.
#include "cuda/methods.hpp"
#include "cuda/reducers.hpp"
#include "cuda/tiles.hpp"

namespace slicekit::cuda {
namespace {

template <class Reducer>
struct Combine
    : WordAction<typename Reducer::Target, sizeof(typename Reducer::Target) < 16 ? 8 : 2> {
  struct Value {
    typename Reducer::Target target;
    typename Reducer::Source source;
  };

  SLICEKIT_DEVICE Value load(const byte* dst, const byte* src) const {
    return {reducer.read_target(dst), reducer.read_source(src)};
  }

  SLICEKIT_DEVICE void store(byte* dst, const Value& value) const {
    reducer.write_target(
        dst, reducer.combined(reducer.of_target(value.target), reducer.of_source(value.source)));
  }

  Reducer reducer;
};

template <class To, class From>
struct Cast : WordAction<To> {
  using Value = From;

  SLICEKIT_DEVICE From load(const byte* /*dst*/, const byte* src) const { return read<From>(src); }
  SLICEKIT_DEVICE void store(byte* dst, From value) const { write(dst, convert<To>(value)); }
};

template <class To, class From>
bool try_cast(const Work& work, DType to, DType from) {
  if (work.operation != Operation{to, from} || work.is_constant()) return false;
  run_tiles(work, Partition(work, work.word), Cast<To, From>());
  return true;
}

/// Those of mixed precision, and of images on their way into a network.
bool try_common_cast(const Work& work) {
  return try_cast<float, Half>(work, DType::Float32, DType::Float16) ||
         try_cast<Half, float>(work, DType::Float16, DType::Float32) ||
         try_cast<float, BrainFloat>(work, DType::Float32, DType::BFloat16) ||
         try_cast<BrainFloat, float>(work, DType::BFloat16, DType::Float32) ||
         try_cast<float, std::uint8_t>(work, DType::Float32, DType::UInt8);
}

}  // namespace

void compute(Work& work) {
  if (try_common_cast(work)) return;
  visit_reducer(work, [&]<class Reducer>(const Reducer& reducer) {
    run_tiles(work, Partition(work, work.word), Combine<Reducer>{{}, reducer});
  });
}

}  // namespace slicekit::cuda
