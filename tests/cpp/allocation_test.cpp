// Each allocation of a call fails in turn. The call must throw, change nothing and leak nothing.
#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <cstring>

#include <functional>
#include <new>
#include <numeric>

#include "slicekit/slicekit.hpp"

namespace {

std::atomic<long> allocations_left = -1;  // Negative: none fails.

bool next_allocation_fails() {
  if (allocations_left < 0) return false;
  return allocations_left-- == 0;
}

}  // namespace

// The linker sends this program's and the library's calls here.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {
void* __real_malloc(size_t bytes);
void* __real__Znwm(size_t bytes);
void* __real_mmap(void* address, size_t bytes, int access, int flags, int file, off_t offset);

void* __wrap_malloc(size_t bytes) {
  return next_allocation_fails() ? nullptr : __real_malloc(bytes);
}

void* __wrap__Znwm(size_t bytes) {  // operator new
  if (next_allocation_fails()) throw std::bad_alloc();
  return __real__Znwm(bytes);
}

void* __wrap_mmap(void* address, size_t bytes, int access, int flags, int file, off_t offset) {
  return __real_mmap(address, next_allocation_fails() ? 0 : bytes, access, flags, file, offset);
}
}
// NOLINTEND(bugprone-reserved-identifier)

namespace slicekit {
namespace {

class Allocation : public testing::Test {
 protected:
  Allocation() {
    std::iota(x_.data<float>(), x_.data<float>() + x_.size(), 1.0F);
    set_num_threads(3);
  }

  /// Returns how many of the call's allocations made it fail.
  int fail_each(const std::function<void()>& call, const std::function<bool()>& is_unchanged) {
    int failures = 0;
    for (long allowed = 0;; ++allowed) {
      const Array before = get(x_, {});
      release_memory();
      allocations_left = allowed;
      const bool has_thrown = throws(call);
      if (allocations_left.exchange(-1) >= 0) return failures;
      if (!has_thrown) continue;
      ++failures;
      EXPECT_EQ(std::memcmp(before.bytes(), x_.bytes(), x_.size_in_bytes()), 0) << allowed;
      EXPECT_TRUE(is_unchanged()) << allowed;
    }
  }

  int fail_each(const std::function<void()>& call) {
    return fail_each(call, [] { return true; });
  }

  Array x_ = Array::empty({400, 500}, DType::Float32);

 private:
  static bool throws(const std::function<void()>& call) try {
    call();
    return false;
  } catch (const std::bad_alloc&) {
    return true;
  } catch (const MemoryError&) {
    return true;
  }
};

TEST_F(Allocation, Verbs) {
  for (const char* text : {"::-1", "[1, 1, 0], 2:", "window([-2, 398], 5), window(499, 3)"}) {
    const Index index = parse_index(text);
    const Shape selected = shape(x_.shape(), index, Mode::Drop);
    const Array value = x_.with_layout(0, selected, Strides(selected.size(), 4));
    EXPECT_GT(fail_each([&] { get(x_, parse_index(text), {Mode::Drop}); }), 0);
    EXPECT_GT(fail_each([&] { updated(x_, index, value, {.mode = Mode::Drop}); }), 0);
    EXPECT_GT(fail_each([&] { embed(value, x_.shape(), index, {.mode = Mode::Wrap}); }), 0);
    EXPECT_GT(fail_each([&] { set(x_, index, value, {Reduce::Max, Mode::Wrap}); }), 0);
  }
}

TEST_F(Allocation, NarrowFloats) {
  const Array halves(x_.bytes(), DType::Float16, Shape{400, 1000}, Strides{2000, 2});
  for (const char* text : {"[1, 1, 0], :", ":, window([0, 1], 900)"}) {
    const Index index = parse_index(text);
    EXPECT_GT(fail_each([&] { set(halves, index, Array::scalar(1), {Reduce::Add}); }), 0);
  }
}

TEST_F(Allocation, PartsAndMeans) {
  const Array other = get(x_, {});
  for (const char* text : {"[2, 0, 2],", "segments([0, 2, 2, 3])"}) {
    for (const Array& source : {other, x_}) {
      const Part part{source, parse_index("[5, 1, 7],"), Array::scalar(2)};
      EXPECT_GT(fail_each([&] { set(x_, parse_index(text), part, {Reduce::Mean}); }), 0);
    }
  }
}

TEST_F(Allocation, MasksAndOverlappingOut) {
  const Array mask = updated(Array::empty({400}, DType::Bool), {}, Array::scalar(true));
  EXPECT_GT(fail_each([&] { set(x_, {mask, Array::of({3})}, Array::scalar(7)); }), 0);
  EXPECT_GT(fail_each([&] { get(x_, {Slice{.step = -1}}, x_); }), 0);
}

TEST_F(Allocation, TensorsKeepTheirHistory) {
  const Tensor leaf(Array::of({2.0F, 3.0F}), true);
  const Tensor target(x_);
  const auto write = [&] { set(target[{0}], {Array::of({1, 1})}, leaf, {Reduce::Mul}); };
  EXPECT_GT(fail_each(write, [&] { return !target.requires_grad(); }), 0);
  EXPECT_GT(fail_each([&] { grad(target, {leaf}); }), 0);
  EXPECT_EQ(grad(target, {leaf})[0].array().data<float>()[0], 2 * 3);
}

TEST_F(Allocation, ProgramsAndFiles) {
  const auto flipped = [](const std::vector<Tensor>& in) {
    return std::vector{get(in[0], {Slice{.step = -1}}) * in[0]};
  };
  EXPECT_GT(fail_each([&] { trace(flipped, {{x_.shape(), x_.dtype()}})(std::vector{x_}); }), 0);
  const FileArray program(File("/proc/self/exe"), 0, DType::UInt8, {100, 2000});
  EXPECT_GT(fail_each([&] { get(program, {Slice{.step = -1}, Array::of({5, 1})}); }), 0);
}

}  // namespace
}  // namespace slicekit
