#include "cuda/sort.hpp"

#include <algorithm>
#include <span>

#include "emulator/device.hpp"

namespace slicekit::cuda {

const std::uint64_t* sort_keys(std::uint64_t* keys, int64_t count, int first_bit, int bits) {
  const emulator::Launch scope;
  auto* all = reinterpret_cast<std::uint64_t*>(emulator::locate(keys, 2 * count * 8, true));
  std::copy_n(all, count, all + count);
  std::ranges::stable_sort(std::span(all + count, count), {}, [&](std::uint64_t key) {
    return key >> first_bit & ((std::uint64_t{1} << bits) - 1);
  });
  return keys + count;
}

}  // namespace slicekit::cuda
