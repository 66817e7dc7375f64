#pragma once

#include <atomic>

#include "core/basics.hpp"

namespace slicekit::io {

/// Bytes of a file.
struct Range {
  int64_t end() const { return begin + size; }

  int64_t begin;
  int64_t size;
};

/// A range of a file that is mapped when it is first needed, and may be read without a crash.
///
/// Touching a page that the file has lost, or that its disk cannot read, raises SIGBUS. Under a
/// `Guard`, a handler then puts zeros in place of the whole mapping, which is broken from then on.
class Mapping : Immovable {
 public:
  Mapping(int descriptor, Range range);
  ~Mapping();

  /// The handler is installed only while some guard lives, and passes on every other signal.
  class Guard : Immovable {
   public:
    explicit Guard(Mapping& mapping);
    ~Guard();

    /// If true, any thread may read the mapping. It is false if the file cannot be mapped, and in
    /// the rare case that the guard would have had to wait for another thread.
    bool is_active() const { return slot_ != nullptr; }

   private:
    std::atomic<Mapping*>* slot_ = nullptr;
  };

  const byte* address_of(int64_t position) const { return start_ + (position - range_.begin); }

  /// If so, what has been read may be zeros.
  bool is_broken() const { return is_broken_; }

  /// True if the range that was last asked about holds the middle of this one.
  bool is_revisit(Range range);

  /// The process no longer counts these pages as its memory. They stay in the page cache.
  void release(Range range) const;

 private:
  struct Handler;

  bool try_open();

  int descriptor_;
  Range range_;
  std::atomic<byte*> start_ = nullptr;
  std::atomic<bool> is_broken_ = false;
  std::atomic<int64_t> visited_begin_ = 0;
  std::atomic<int64_t> visited_end_ = 0;
};

}  // namespace slicekit::io
