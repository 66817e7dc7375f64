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

/// A file that is mapped when it is first needed, and may be read without a crash.
///
/// Touching a page that the file has lost, or that its disk cannot read, raises SIGBUS. Under a
/// `Guard`, a handler then puts zeros in place of the whole mapping, which is broken from then on.
class Mapping : Immovable {
 public:
  explicit Mapping(int descriptor) : descriptor_(descriptor) {}
  ~Mapping();

  /// The handler is installed only while some guard lives, and passes on every other signal.
  class Guard : Immovable {
   public:
    Guard(Mapping& mapping, int64_t end);
    ~Guard();

    /// If true, any thread may read the mapping up to `end`.
    bool is_active() const { return slot_ != nullptr; }

   private:
    Mapping& mapping_;
    std::atomic<const Guard*>* slot_ = nullptr;

    friend Mapping;
  };

  /// False if this thread blocks SIGBUS, so that a fault would end the process.
  static bool can_catch_faults();

  const byte* address_of(int64_t position) const { return start_ + position; }

  /// If so, what has been read may be zeros.
  bool is_broken() const { return is_broken_; }

  /// True if the range that was last asked about holds the middle of this one.
  bool is_revisit(Range range);

  /// The process no longer counts these pages as its memory. They stay in the page cache.
  void release(Range range) const;

 private:
  struct Handler;

  void open();

  int descriptor_;
  byte* start_ = nullptr;  // These two are set once, under the handler's mutex.
  int64_t size_ = 0;
  std::atomic<bool> is_broken_ = false;
  std::atomic<int64_t> visited_begin_ = 0;
  std::atomic<int64_t> visited_end_ = 0;
};

}  // namespace slicekit::io
