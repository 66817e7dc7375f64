#pragma once

#include <Python.h>

#include <chrono>
#include <exception>
#include <thread>
#include <utility>

// Once the interpreter is finalising, Python before 3.14 ends each daemon thread that asks for the
// GIL by unwinding its stack. C++ frames cannot survive that: their destructors would touch
// Python's objects without the GIL, and a `noexcept` among them aborts the process. Such a thread
// therefore sleeps until the process ends, as it does from Python 3.14 on.
#include "core/basics.hpp"

namespace slicekit::python {

/// `exception` is the one being handled. It is null for the unwinding that ends a thread.
inline void sleep_if_thread_is_ending(const std::exception_ptr& exception) {
  while (!exception) std::this_thread::sleep_for(std::chrono::hours(1));
}

/// Runs `call`, which may ask for the GIL, or run Python code that does.
template <class Call>
decltype(auto) entering_python(const Call& call) {
  try {
    return call();
  } catch (...) {
    sleep_if_thread_is_ending(std::current_exception());
    throw;
  }
}

/// `PyGILState_Check` would say yes on every thread once there is a subinterpreter.
inline bool holds_gil() {
  const PyThreadState* own = PyGILState_GetThisThreadState();
  return own != nullptr && own == _PyThreadState_UncheckedGet();
}

/// Holds the GIL while it lives, on a thread that may not have it.
class HeldGil : Immovable {
 public:
  ~HeldGil() { PyGILState_Release(before_); }

 private:
  PyGILState_STATE before_ = entering_python(PyGILState_Ensure);
};

/// Lets other threads run from `release` until `take`, or until it is destroyed.
class Gil : Immovable {
 public:
  ~Gil() { take(); }

  void release() {
    if (thread_ == nullptr) thread_ = PyEval_SaveThread();
  }

  void take() {
    if (thread_ != nullptr)
      entering_python([this] { PyEval_RestoreThread(std::exchange(thread_, nullptr)); });
  }

 private:
  PyThreadState* thread_ = nullptr;
};

}  // namespace slicekit::python
