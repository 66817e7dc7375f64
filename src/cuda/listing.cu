// Kernels that only go through a table's entries, to check them or to list them.
#include "cuda/methods.hpp"
#include "cuda/resolver.hpp"

namespace slicekit::cuda {
namespace {

constexpr int kBatch = 4;

struct ResolveEntries {
  SLICEKIT_DEVICE void operator()(int64_t block, int thread) const {
    const Batch<kBatch> found(addressing, space, block * kBatch * kThreads + thread);
    for (int i = 0; i < kBatch && listed != nullptr; ++i) {
      if (found.is_present[i])
        write(listed + found.first + i * kThreads, found.is_inside[i] ? found.dst[i] : +kOutside);
    }
  }

  int64_t* listed;
  Space space;
  Addressing addressing;
};

/// Whatever the offsets are, each result is a segment's number, and none is below the one before.
struct ListSegments {
  SLICEKIT_DEVICE void operator()(int64_t block, int thread) const {
    const int64_t item = block * kThreads + thread;
    if (item < segments && rejected != nullptr) check(item);
    const int64_t first = item * kBatch;
    int64_t segment = 0;
    SLICEKIT_ROLLED
    for (int64_t entry = first; entry < std::min(first + kBatch, total); ++entry) {
      if (entry == first || offset(segment + 1) <= entry) segment = segment_of(entry);
      write(positions + entry, segment);
    }
  }

  SLICEKIT_DEVICE int64_t offset(int64_t segment) const { return read<int64_t>(offsets + segment); }

  SLICEKIT_DEVICE void check(int64_t segment) const {
    const int64_t begin = offset(segment);
    const int64_t end = offset(segment + 1);
    if (end < begin || (segment == 0 && begin != 0) || (segment == segments - 1 && end != total))
      write<int64_t>(rejected, 1);
  }

  SLICEKIT_DEVICE int64_t segment_of(int64_t entry) const {
    int64_t low = 0;
    for (int64_t high = segments; high - low > 1;) {
      const int64_t middle = low + (high - low) / 2;
      const bool has_begun = offset(middle) <= entry;
      low = has_begun ? middle : low;
      high = has_begun ? high : middle;
    }
    return low;
  }

  const int64_t* offsets;
  int64_t segments;
  int64_t total;
  int64_t* positions;
  int64_t* rejected;
};

}  // namespace

void resolve_entries(const Work& work, int64_t* listed) {
  ResolveEntries kernel{listed, {}, Addressing(work)};
  const Axis* table = std::ranges::find_if(work.axes, &Axis::is_table);
  kernel.space = kernel.addressing.add(work, {table, 1});
  launch(ceil_div(kernel.space.count, kBatch * kThreads), kernel);
}

void list_segments(const Term& term, int64_t total, int64_t* positions, int64_t* rejected) {
  launch(ceil_div(std::max(ceil_div(total, kBatch), term.segments), kThreads),
         ListSegments{reinterpret_cast<const int64_t*>(term.data), term.segments, total, positions,
                      rejected});
}

}  // namespace slicekit::cuda
