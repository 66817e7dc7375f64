#pragma once

#include <sys/stat.h>

#include <filesystem>

#include "core/basics.hpp"

// All that Linux and macOS spell differently. Everything else is POSIX.
namespace slicekit::platform {

timespec time_of_modification(const struct stat& status);
timespec time_of_status_change(const struct stat& status);

/// Where an open file is now. It is empty if the system does not say.
std::filesystem::path path_of(int descriptor);

/// Nanoseconds of a clock that is cheap to read, and may be some milliseconds behind.
int64_t coarse_time();

bool is_main_thread();

/// The range must be of whole huge pages, or start at one.
void ask_for_huge_pages(void* start, int64_t bytes);

/// Has the kernel make the copy, so that a page that a file has lost is a failure and no SIGBUS. It
/// also fails where the system has no such call.
bool try_copy_in_kernel(void* to, void* from, size_t bytes);

}  // namespace slicekit::platform
