#pragma once

#include <sys/stat.h>

#include <atomic>

#include "core/basics.hpp"
#include "io/truncation.hpp"

namespace slicekit::io {

/// Notices that an open file has been written.
///
/// A writer can put the size and the time of modification back, as `cp -p` does, but not the time
/// of the last change of status. That time also moves when the file is renamed, linked or deleted,
/// or gets another owner or other permissions, which must not stop a reader. So a new one is
/// accepted if one of those attributes has changed with it, unless the file has been truncated or
/// its first bytes differ.
///
/// It has no lock, which a fork could inherit while it is held.
class ChangeDetector {
 public:
  ChangeDetector(int descriptor, const struct stat& status);

  /// Once it is true, it stays so.
  bool has_changed(FunctionRef<struct stat()> status) const;

 private:
  bool accept(FunctionRef<struct stat()> status) const;
  size_t hash_of_attributes(const struct stat& status) const;

  int descriptor_;
  int64_t size_;
  std::uint64_t modified_;
  size_t first_bytes_;
  TruncationDetector truncation_;
  mutable std::atomic<std::uint64_t> status_changed_;
  mutable std::atomic<size_t> attributes_;
  mutable std::atomic<bool> has_changed_ = false;
};

}  // namespace slicekit::io
