#pragma once

#include "core/basics.hpp"

namespace slicekit::io {

/// Notices that an open file has been emptied, even if it has been filled again since. That is how
/// `cp` and its like write over a file, and the file's status keeps no trace of it.
///
/// It holds a private copy of the file's first page, with a mark in it. The kernel discards such a
/// copy when it truncates the file, but knows nothing of what other machines do.
class TruncationDetector : Immovable {
 public:
  explicit TruncationDetector(int descriptor);
  ~TruncationDetector();

  /// False if the file cannot be mapped, so that nothing is noticed.
  bool is_watching() const { return page_ != nullptr; }

  bool was_truncated() const;

 private:
  void* page_ = nullptr;
};

}  // namespace slicekit::io
