#include "io/changes.hpp"

#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <string_view>
#include <thread>

#include "core/platform.hpp"
#include "core/text.hpp"

namespace slicekit::io {
namespace {

/// Times are only compared, so they may wrap around.
std::uint64_t nanoseconds(timespec time) {
  return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec;
}

size_t hash_of_first_bytes(int descriptor) {
  char bytes[4 * KiB];
  const ssize_t count = pread(descriptor, bytes, sizeof(bytes), 0);
  return std::hash<std::string_view>()({bytes, static_cast<size_t>(std::max<ssize_t>(count, 0))});
}

/// It covers the number of links, and the name and folder of the one that was opened, which are
/// unknown on Linux without /proc. A folder that is itself renamed stays the same.
size_t hash_of_links(int descriptor, const struct stat& status) {
  const std::filesystem::path path = platform::path_of(descriptor);
  struct stat folder{};
  stat(path.parent_path().c_str(), &folder);
  return std::hash<std::string>()(
      joined(status.st_nlink, "/", folder.st_ino, "/", path.filename().string()));
}

}  // namespace

ChangeDetector::ChangeDetector(int descriptor, const struct stat& status)
    : descriptor_(descriptor),
      size_(status.st_size),
      modified_(nanoseconds(platform::time_of_modification(status))),
      first_bytes_(hash_of_first_bytes(descriptor)),
      truncation_(descriptor),
      status_changed_(nanoseconds(platform::time_of_status_change(status))),
      attributes_(hash_of_attributes(status)) {}

bool ChangeDetector::has_changed(FunctionRef<struct stat()> status) const {
  if (has_changed_) return true;
  if (accept(status)) return false;
  // A rename that is under way shows its time before its name.
  std::this_thread::sleep_for(std::chrono::milliseconds(10));
  if (!accept(status)) has_changed_ = true;
  return has_changed_;
}

bool ChangeDetector::accept(FunctionRef<struct stat()> status) const {
  // These are stored in the other order, so a thread that sees new attributes sees their time too.
  const size_t known_attributes = attributes_;
  const std::uint64_t known_time = status_changed_;
  const struct stat found = status();
  if (found.st_size != size_ || nanoseconds(platform::time_of_modification(found)) != modified_)
    return false;
  if (nanoseconds(platform::time_of_status_change(found)) == known_time) return true;
  const size_t attributes = hash_of_attributes(found);
  if (attributes == known_attributes || truncation_.was_truncated()) return false;
  if (hash_of_first_bytes(descriptor_) != first_bytes_) return false;
  status_changed_ = nanoseconds(platform::time_of_status_change(found));
  attributes_ = attributes;
  return true;
}

/// `cp -p` sets the owner and the permissions too, so they count only where it would be noticed.
size_t ChangeDetector::hash_of_attributes(const struct stat& status) const {
  const size_t links = hash_of_links(descriptor_, status);
  if (!truncation_.is_watching()) return links;
  return std::hash<std::string>()(
      joined(links, "/", status.st_mode, "/", status.st_uid, "/", status.st_gid));
}

}  // namespace slicekit::io
