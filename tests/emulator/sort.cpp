// cuda/sort.cu on the host.
#include <numeric>
#include <vector>

#include "emulator/device.hpp"
#include "emulator/launch.hpp"

namespace slicekit::cuda {
namespace {

thread_local Deferred<emulator::Launch> running;

}  // namespace

OnDevice::OnDevice() { running.emplace(); }
OnDevice::~OnDevice() { std::destroy_at(&running), std::construct_at(&running); }

int64_t emulated_waits() { return emulator::counts().waits; }

void sort_pairs(const int64_t* keys, const int64_t* values, int64_t count, int64_t* sorted_keys,
                int64_t* sorted_values) {
  const OnDevice scope;
  std::vector<int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [keys](int64_t i) { return keys[i]; });
  for (int64_t i = 0; i < count; ++i) {
    sorted_keys[i] = keys[order[i]];
    sorted_values[i] = values[order[i]];
  }
}

}  // namespace slicekit::cuda
