#pragma once

// Runs the CUDA kernels on the host, in place of cuda/launch.hpp.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/minifloat.hpp"
#include "cuda/runtime.hpp"
#include "cuda/words.hpp"
#include "emulator/device.hpp"

#define SLICEKIT_DEVICE inline
#define SLICEKIT_OUTLINED inline
#define SLICEKIT_UNROLLED
#define SLICEKIT_ROLLED

namespace slicekit::cuda {

template <class T>
byte* locate_aligned(const void* address, bool is_write) {
  if (reinterpret_cast<std::uintptr_t>(address) % alignof(T) != 0)
    throw RuntimeError("the emulated GPU met a misaligned address");
  return emulator::locate(address, sizeof(T), is_write);
}

template <class T>
T read(const void* address) {
  return load<T>(locate_aligned<T>(address, false));
}

template <class T>
void write(void* address, const T& value) {
  store(locate_aligned<T>(address, true), value);
}

template <class T>
T flushed(T value) {
  if constexpr (std::is_same_v<T, float>) {
    if (std::fpclassify(value) == FP_SUBNORMAL) return std::copysign(0.0F, value);
  }
  return value;
}

template <class T>
T atomic_add(void* address, T value) {
  const T old = read<T>(address);
  write<T>(address, flushed(flushed(old) + flushed(value)));
  return old;
}

template <class T, int kCount>
Lanes<T, kCount> atomic_add(void* address, Lanes<T, kCount> value) {
  const auto old = read<Lanes<T, kCount>>(address);
  for (int i = 0; i < kCount; ++i) atomic_add(static_cast<T*>(address) + i, value[i]);
  return old;
}

template <class T>
T atomic_max(void* address, T value) {
  const T old = read<T>(address);
  write(address, std::max(old, value));
  return old;
}

template <class T>
T compare_and_swap(void* address, T expected, T value) {
  const T old = read<T>(address);
  if (old == expected) write(address, value);
  return old;
}

template <class T>
T add_shared(T& target, T value) {
  return std::exchange(target, target + value);
}

inline std::uint32_t funnel(std::uint32_t low, std::uint32_t high, int shift) {
  return (std::uint64_t{high} << 32 | low) >> shift;
}

inline int count_bits(std::uint32_t bits) { return std::popcount(bits); }
inline int lowest_bit(std::uint32_t bits) { return std::countr_zero(bits); }
inline float widened(Half value) { return value.to_float(); }
inline void round_into(Half& to, float value) { to = Half::from(value); }
inline void round_into(BrainFloat& to, float value) { to = BrainFloat::from(value); }

/// Blocks and threads run out of order, so that a kernel which counts on either order fails.
constexpr int scrambled(int thread) { return (thread * 77 + 200) % kThreads; }

class Block {
 public:
  template <class T>
  using Local = std::array<T, kThreads>;

  Block(int64_t number, int64_t count) : number_(number), count_(count) {}

  int64_t number() const { return number_; }
  int64_t count() const { return count_; }

  template <class Step>
  void each_thread(const Step& step) const {
    for (int thread = 0; thread < kThreads; ++thread) step(scrambled(thread));
  }

  template <class T>
  T scan(Local<T>& values) const {
    T total = 0;
    for (T& value : values) total += std::exchange(value, total);
    return total;
  }

 private:
  int64_t number_;
  int64_t count_;
};

template <class Kernel>
void launch(int64_t blocks, const Kernel& kernel) {
  if (blocks < 1) throw RuntimeError("the emulated GPU was asked to launch no blocks");
  const emulator::Launch scope;
  for (int64_t number = int64_t{grid_of(blocks)} - 1; number >= 0; --number) {
    const Block block(number, blocks);
    if constexpr (requires { typename Kernel::Shared; }) {
      typename Kernel::Shared shared;
      std::memset(&shared, 0x5a, sizeof(shared));
      kernel(block, shared);
    } else {
      block.each_thread([&](int thread) { kernel(number, thread); });
    }
  }
}

}  // namespace slicekit::cuda
