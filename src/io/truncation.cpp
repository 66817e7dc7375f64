#include "io/truncation.hpp"

#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cstdint>

namespace slicekit::io {
namespace {

/// No format begins with these bytes.
constexpr std::uint64_t kMark = 0x9e3779b97f4a7c15;

/// The kernel makes the copy, because touching a page beyond the end of a file is a SIGBUS.
bool copy_word(void* to, void* from) {
  const iovec source{from, sizeof(kMark)};
  const iovec target{to, sizeof(kMark)};
  return process_vm_writev(getpid(), &source, 1, &target, 1, 0) == sizeof(kMark);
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
