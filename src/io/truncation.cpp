#include "io/truncation.hpp"

#include <sys/mman.h>

#include <cstdint>

#include "core/platform.hpp"

namespace slicekit::io {
namespace {

/// No format begins with these bytes.
constexpr std::uint64_t kMark = 0x9e3779b97f4a7c15;

bool copy_word(void* to, void* from) {
  return platform::try_copy_in_kernel(to, from, sizeof(kMark));
}

}  // namespace

TruncationDetector::TruncationDetector(int descriptor) {
  void* page = mmap(nullptr, sizeof(kMark), PROT_READ | PROT_WRITE, MAP_PRIVATE, descriptor, 0);
  if (page == MAP_FAILED) return;
  std::uint64_t mark = kMark;
  if (copy_word(page, &mark)) {
    page_ = page;
  } else {
    munmap(page, sizeof(kMark));
  }
}

TruncationDetector::~TruncationDetector() {
  if (is_watching()) munmap(page_, sizeof(kMark));
}

bool TruncationDetector::was_truncated() const {
  std::uint64_t found = 0;
  return is_watching() && !(copy_word(&found, page_) && found == kMark);
}

}  // namespace slicekit::io
