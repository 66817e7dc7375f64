#include "cuda/sort.hpp"

#include <cub/device/device_radix_sort.cuh>

#include "cuda/launch.hpp"

namespace slicekit::cuda {

const std::uint64_t* sort_keys(std::uint64_t* keys, std::uint64_t* spare, int64_t count,
                               int first_bit, int bits) {
  cub::DoubleBuffer<std::uint64_t> halves(keys, spare);
  size_t bytes = 0;
  const auto sort = [&](void* scratch) {
    check(cub::DeviceRadixSort::SortKeys(scratch, bytes, halves, count, first_bit, first_bit + bits,
                                         current_stream()));
  };
  sort(nullptr);  // Without scratch memory it only says how much it wants.
  sort(Buffer<byte>(static_cast<int64_t>(bytes)).data());
  return halves.Current();
}

}  // namespace slicekit::cuda
