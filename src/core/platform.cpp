#include "core/platform.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#ifndef __APPLE__
#include <sys/syscall.h>
#endif

#include <climits>
#include <ctime>

#include "core/text.hpp"

namespace slicekit::platform {

#ifdef __APPLE__

timespec time_of_modification(const struct stat& status) { return status.st_mtimespec; }
timespec time_of_status_change(const struct stat& status) { return status.st_ctimespec; }

std::filesystem::path path_of(int descriptor) {
  char path[PATH_MAX];
  return fcntl(descriptor, F_GETPATH, path) == 0 ? path : "";
}

int64_t coarse_time() {
  return static_cast<int64_t>(clock_gettime_nsec_np(CLOCK_MONOTONIC_RAW_APPROX));
}

bool is_main_thread() { return pthread_main_np() != 0; }

void ask_for_huge_pages(void* /*start*/, int64_t /*bytes*/) {}

bool try_copy_in_kernel(void* /*to*/, void* /*from*/, size_t /*bytes*/) { return false; }

#else

timespec time_of_modification(const struct stat& status) { return status.st_mtim; }
timespec time_of_status_change(const struct stat& status) { return status.st_ctim; }

std::filesystem::path path_of(int descriptor) {
  std::error_code ignored;
  return std::filesystem::read_symlink(joined("/proc/self/fd/", descriptor), ignored);
}

int64_t coarse_time() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

bool is_main_thread() { return syscall(SYS_gettid) == getpid(); }

void ask_for_huge_pages(void* start, int64_t bytes) { madvise(start, bytes, MADV_HUGEPAGE); }

bool try_copy_in_kernel(void* to, void* from, size_t bytes) {
  const iovec source{from, bytes};
  const iovec target{to, bytes};
  return process_vm_writev(getpid(), &source, 1, &target, 1, 0) == static_cast<ssize_t>(bytes);
}

#endif

}  // namespace slicekit::platform
