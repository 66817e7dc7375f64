// A host's own threads and memory.
#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <numeric>

#include "on_each_target.hpp"
#include "slicekit/slicekit.hpp"

namespace slicekit::testing {
namespace {

class Host : public ::testing::Test {
 protected:
  Host() {
    set_num_threads(8);
    std::iota(x_.data<float>(), x_.data<float>() + x_.size(), 0.5F);
    for (int i = 0; i < rows_.size(); ++i) rows_.data<int>()[i] = i * 7 % 900;
  }
  ~Host() override {
    set_thread_pool({});
    set_allocator({});
  }

  std::vector<Bytes> results() const {
    return {bytes_of(get(x_, {rows_, Slice{.step = -1}})),
            bytes_of(updated(x_, {rows_}, Part{x_, {rows_}}, {Reduce::Mean})),
            bytes_of(embed(Array::scalar(1.0F), {1 << 23}, {5}))};
  }

  Array x_ = Array::empty({1000, 300}, DType::Float32);
  Array rows_ = Array::empty({5000}, DType::Int32);
};

TEST_F(Host, MayRunTasksOneAfterAnotherInAnyOrder) {
  const std::vector<Bytes> expected = results();
  int most = 0;
  const auto backwards = [](void* context, int count, void (*task)(void*, int), void* job) {
    *static_cast<int*>(context) = std::max(*static_cast<int*>(context), count);
    while (count > 0) task(job, --count);
  };
  set_thread_pool({backwards, &most, 5});
  EXPECT_TRUE(results() == expected);
  EXPECT_EQ(most, 5);
  EXPECT_THROW(set_thread_pool({backwards, &most, 0}), ValueError);
}

TEST_F(Host, MayMakeOtherCallsWhileItWaits) {
  const Array tall = x_.with_layout(0, Shape{60'000, 5}, Strides{20, 4});
  const Bytes expected = bytes_of(get(tall, {all, 3}));
  const auto stealing = [](void* context, int count, void (*task)(void*, int), void* job) {
    for (int i = 0; i < count; ++i) {
      task(job, i);
      for (int64_t step = 2; step < 100; ++step)
        get(*static_cast<Array*>(context), {Slice{0, 200}, Slice{0, 2 * (step / 2), step / 2}});
    }
  };
  set_thread_pool({stealing, &x_, 4});
  const int64_t teams = cpu::count_of_teams();
  for (int call = 0; call < 4; ++call) EXPECT_TRUE(bytes_of(get(tall, {all, 3})) == expected);
  EXPECT_GT(cpu::count_of_teams(), teams);
}

TEST_F(Host, GetsBackEveryByteThatItGave) {
  const std::vector<Bytes> expected = results();
  std::atomic<int64_t> in_use = 0;
  const auto allocate = [](void* context, size_t bytes) {
    *static_cast<std::atomic<int64_t>*>(context) += static_cast<int64_t>(bytes);
    return std::malloc(bytes);
  };
  const auto deallocate = [](void* context, void* block, size_t bytes) {
    *static_cast<std::atomic<int64_t>*>(context) -= static_cast<int64_t>(bytes);
    std::free(block);
  };
  set_allocator({allocate, deallocate, &in_use});
  EXPECT_TRUE(results() == expected);
  std::optional<Array> kept = get(x_, {});
  set_allocator({});
  EXPECT_GE(in_use, x_.size_in_bytes());
  kept.reset();
  EXPECT_EQ(in_use, 0);
  EXPECT_THROW(set_allocator({allocate, nullptr, nullptr}), ValueError);
}

}  // namespace
}  // namespace slicekit::testing
