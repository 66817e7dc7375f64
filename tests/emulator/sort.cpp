#include "cuda/sort.hpp"

#include <algorithm>
#include <span>

#include "emulator/device.hpp"

namespace slicekit::cuda {

const std::uint64_t* sort_keys(std::uint64_t* keys, std::uint64_t* spare, int64_t count,
                               int first_bit, int bits) {
  const emulator::Launch scope;
  auto* sorted = reinterpret_cast<std::uint64_t*>(emulator::locate(spare, count * 8, true));
  std::memcpy(sorted, emulator::locate(keys, count * 8, true), count * 8);
  std::ranges::stable_sort(std::span(sorted, count), {}, [&](std::uint64_t key) {
    return key >> first_bit & ((std::uint64_t{1} << bits) - 1);
  });
  return spare;
}

}  // namespace slicekit::cuda
