#pragma once

#include <sys/stat.h>

#include <atomic>

#include "core/basics.hpp"

namespace slicekit::io {

/// Notices that an open file has been written.
///
/// A writer can put the size and the time of modification back, as `cp -p` does, but not the time
/// of the last change of status. That time also moves when the file is renamed, linked or deleted,
/// which must not stop a reader. So a new one is accepted if the file's name or number of links has
/// changed with it, and its first bytes have not. New permissions are no such excuse, because
/// `cp -p` sets those too.
///
/// It has no lock, which a fork could inherit while it is held.
class ChangeDetector {
 public:
  ChangeDetector(int descriptor, const struct stat& status);

  /// Once it is true, it stays so.
  bool has_changed(FunctionRef<struct stat()> status) const;

 private:
  bool accept(FunctionRef<struct stat()> status) const;

  int descriptor_;
  int64_t size_;
  std::uint64_t modified_;
  size_t first_bytes_;
  mutable std::atomic<std::uint64_t> status_changed_;
  mutable std::atomic<size_t> links_;
  mutable std::atomic<bool> has_changed_ = false;
};

}  // namespace slicekit::io
