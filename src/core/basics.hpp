#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <utility>

namespace slicekit {

using std::byte;
using std::int64_t;

inline constexpr int64_t KiB = 1024;
inline constexpr int64_t MiB = 1024 * KiB;
inline constexpr int64_t kCacheLine = 64;

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t multiple) { return ceil_div(a, multiple) * multiple; }

/// `alignment` is a power of two.
inline byte* align_up(void* address, int64_t alignment) {
  return static_cast<byte*>(address) +
         (-reinterpret_cast<std::uintptr_t>(address) & (alignment - 1));
}

template <class T>
inline constexpr bool kIsComplex = false;
template <class T>
inline constexpr bool kIsComplex<std::complex<T>> = true;

/// Arrays may be misaligned, so every element is read and written through these two. A complex
/// number goes part by part: whole, g++ would pass it through the stack.
template <class T>
[[gnu::always_inline]] inline T load(const byte* from) {
  if constexpr (kIsComplex<T>) {
    using Part = typename T::value_type;
    return {load<Part>(from), load<Part>(from + sizeof(Part))};
  } else {
    T value;
    std::memcpy(&value, from, sizeof(T));
    return value;
  }
}

template <class T>
[[gnu::always_inline]] inline void store(byte* to, T value) {
  if constexpr (kIsComplex<T>) {
    store(to, value.real());
    store(to + sizeof(T) / 2, value.imag());
  } else {
    std::memcpy(to, &value, sizeof(T));
  }
}

/// A base for objects that own something or restore it, and so can be neither copied nor moved.
struct Immovable {
  Immovable() = default;
  Immovable(const Immovable&) = delete;
  Immovable& operator=(const Immovable&) = delete;
};

/// Room for a large object that may be made later. g++ may clear all of an empty `std::optional`,
/// which takes a tenth of a small slice's time.
template <class T>
class Deferred : Immovable {
 public:
  Deferred() {}  // NOLINT(modernize-use-equals-default): that would be deleted, for the union.
  ~Deferred() { reset(); }

  template <class... Arguments>
  T& emplace(Arguments&&... arguments) {
    reset();
    made_ = std::construct_at(&value_, std::forward<Arguments>(arguments)...);
    return *made_;
  }

  explicit operator bool() const { return made_ != nullptr; }
  const T& operator*() const { return *made_; }
  const T* operator->() const { return made_; }

 private:
  void reset() {
    if (made_ != nullptr) std::destroy_at(std::exchange(made_, nullptr));
  }

  T* made_ = nullptr;
  union {
    T value_;
  };
};

/// A borrowed callable. Unlike `std::function`, it never allocates.
template <class Signature>
class FunctionRef;

template <class Result, class... Arguments>
class FunctionRef<Result(Arguments...)> {
 public:
  template <class Callable>
  FunctionRef(const Callable& callable)  // NOLINT(*-explicit-*)
      : callable_(std::addressof(callable)), call_([](const void* held, Arguments... arguments) {
          return (*static_cast<const Callable*>(held))(std::forward<Arguments>(arguments)...);
        }) {}

  Result operator()(Arguments... arguments) const {
    return call_(callable_, std::forward<Arguments>(arguments)...);
  }

 private:
  const void* callable_;
  Result (*call_)(const void*, Arguments...);
};

}  // namespace slicekit
