#pragma once

#include "core/platform.hpp"
#include "verbs/caller.hpp"

namespace slicekit::io {

/// Lets the caller interrupt a read, often enough to feel immediate. A short read never asks it.
class Interrupts {
 public:
  /// `interval` is in nanoseconds.
  explicit Interrupts(Caller& caller, int64_t interval = 30'000'000)
      : caller_(caller), interval_(interval) {}

  /// True if it is time to call `check`. Any thread may ask.
  bool are_due() const { return now() >= due_; }

  /// Throws what the caller throws. Only the caller's thread may call it, while no other is at
  /// work.
  void check() {
    if (!are_due()) return;
    caller_.check_interrupt();
    due_ = now() + interval_;
  }

 private:
  static int64_t now() { return platform::coarse_time(); }

  Caller& caller_;
  int64_t interval_;
  int64_t due_ = now() + interval_;
};

}  // namespace slicekit::io
