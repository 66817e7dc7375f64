#include <cub/device/device_radix_sort.cuh>

#include "cuda/launch.hpp"

namespace slicekit::cuda {

void sort_pairs(const int64_t* keys, const int64_t* values, int64_t count, int64_t* sorted_keys,
                int64_t* sorted_values) {
  with_scratch([&](void* scratch, size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, sorted_keys, values, sorted_values,
                                           count, 0, 64, stream());
  });
}

}  // namespace slicekit::cuda
