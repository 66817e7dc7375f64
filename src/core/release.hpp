#pragma once

#include <utility>

namespace slicekit {

/// For an object whose deletion may release another like it, and that one a third.
template <class T>
struct Chained : T {
  /// The others wait in a list for the outermost call to reach them, so nothing recurses.
  static void release(Chained* object) {
    thread_local Chained* waiting = nullptr;
    thread_local bool is_deleting = false;
    object->next = std::exchange(waiting, object);
    if (std::exchange(is_deleting, true)) return;
    while (waiting != nullptr) delete std::exchange(waiting, waiting->next);
    is_deleting = false;
  }

  Chained* next = nullptr;
};

}  // namespace slicekit
