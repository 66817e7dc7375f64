#pragma once

#include <span>

#include "core/basics.hpp"

namespace slicekit::io {

/// Bytes of a file.
struct Range {
  int64_t end() const { return begin + size; }

  int64_t begin;
  int64_t size;
};

/// Reads many short ranges with one system call, where one for each would take several times as
/// long as the copying does.
///
/// The file is mapped, but only the kernel touches the mapping. A file that has shrunk is then an
/// error code, where a load of ours would be a SIGBUS.
class Gatherer : Immovable {
 public:
  static constexpr int64_t kMostRanges = 1024;  ///< Linux's limit for one call.

  explicit Gatherer(int descriptor) : descriptor_(descriptor) {}
  ~Gatherer() { unmap(); }

  /// True if the ranges, which are sorted, are close enough to share their page faults.
  static bool suits(std::span<const Range> ranges);

  /// Puts the ranges one after another at `to`. If it returns false, plain reads must do it.
  bool gather(std::span<const Range> ranges, byte* to);

 private:
  bool map(int64_t begin, int64_t end);
  void unmap();

  int descriptor_;
  byte* mapping_ = nullptr;
  Range window_{0, 0};
};

}  // namespace slicekit::io
