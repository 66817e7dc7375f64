#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <thread>

#include "io/ranges.hpp"
#include "io/selected_pieces.hpp"
#include "slicekit/slicekit.hpp"
#include "verbs/operands.hpp"

namespace slicekit {
namespace {

/// 600 rows of 1,500 numbers, after a header of three bytes.
class Files : public ::testing::Test {
 protected:
  Files() {
    std::iota(x_.data<int>(), x_.data<int>() + x_.size(), 0);
    (std::ofstream(path_) << "abc").write(reinterpret_cast<char*>(x_.bytes()), x_.size_in_bytes());
  }
  ~Files() override { std::filesystem::remove(path_); }

  Array x_ = Array::empty({600, 1500}, DType::Int32);
  std::filesystem::path path_ = ::testing::TempDir() + "slicekit-" + std::to_string(getpid());
};

TEST_F(Files, GiveWhatMemoryGives) {
  const FileArray stored(path_, 3, x_.dtype(), x_.shape());
  const Array reversed = x_.with_layout(599 * 6000, Shape{1500, 600}, Strides{4, -6000});
  const FileArray stored_reversed(path_, 3 + 599 * 6000, x_.dtype(), reversed.shape(),
                                  reversed.strides());
  for (const char* text : {"...", "::-1, ::-3", ":, 100:300", "[5, 599, 5], 7:", ":, [9, 2]",
                           "window([-3, 590], 20), window(1490, 40)", "3, 4"}) {
    for (const Mode mode : {Mode::Clip, Mode::Wrap, Mode::Drop}) {
      for (const auto& [file, array] : {std::pair(stored, x_), {stored_reversed, reversed}}) {
        const Array actual = get(file, parse_index(text), {mode});
        const Array expected = get(array, parse_index(text), {mode});
        ASSERT_EQ(actual.shape(), expected.shape()) << text;
        EXPECT_EQ(std::memcmp(actual.bytes(), expected.bytes(), actual.size_in_bytes()), 0) << text;
      }
    }
  }
}

struct CountingHost : Caller {
  void check_interrupt() override {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    ++checks;
  }

  std::thread::id caller = std::this_thread::get_id();
  int checks = 0;
};

TEST_F(Files, GoOnAfterEveryCheckForInterrupts) {
  const FileArray stored(path_, 3, x_.dtype(), x_.shape());
  for (const char* text : {"...", "::-1, ::-3", ":, 100:300", "::5, 7", "::-5, 7:20", "::5, 9:0:-2",
                           "::50, [9, 2, 900, 9]", "window([3, 4, 300], 20), :9"}) {
    const Index index = parse_index(text);
    const Array expected = get(x_, index);
    const Array actual = Array::empty(expected.shape(), x_.dtype());
    std::memset(actual.bytes(), 0, actual.size_in_bytes());
    CountingHost caller;
    io::Interrupts always(caller, 0);
    io::for_selected_pieces(stored, select(x_.shape(), index, Mode::Raise, caller), actual, always,
                            nullptr, [&](const io::Pieces& pieces) {
                              io::read_ranges(stored.file(), pieces, actual.bytes(), always);
                            });
    EXPECT_GT(caller.checks, 0) << text;
    EXPECT_EQ(std::memcmp(actual.bytes(), expected.bytes(), actual.size_in_bytes()), 0) << text;
  }
}

TEST_F(Files, SurviveLosingPagesThatAreMapped) {
  const FileArray stored(path_, 3, x_.dtype(), x_.shape());
  const Index column{all, 7};
  EXPECT_EQ(get(stored, column).data<int>()[599], 599 * 1500 + 7);
  std::filesystem::resize_file(path_, 100'000);
  void (*const handler)(int) = [](int /*number*/) { std::abort(); };
  const auto before = std::signal(SIGBUS, handler);
  EXPECT_THROW(get(stored, column), ValueError);
  EXPECT_TRUE(stored.file().mapping().is_broken());
  EXPECT_EQ(std::signal(SIGBUS, before), handler);
}

TEST_F(Files, PassOnAFaultThatIsNotTheirs) {
  const FileArray stored(path_, 3, x_.dtype(), x_.shape());
  static volatile std::sig_atomic_t seen = 0;
  const auto before = std::signal(SIGBUS, [](int number) { seen = number; });
  {
    const io::Mapping::Guard guard(stored.file().mapping(), stored.end());
    ASSERT_TRUE(guard.is_active());
    std::raise(SIGBUS);
  }
  std::signal(SIGBUS, before);
  EXPECT_EQ(seen, SIGBUS);
  EXPECT_FALSE(stored.file().mapping().is_broken());
}

#ifdef __linux__  // Elsewhere a signal that was sent may look like a fault.
TEST_F(Files, StayGuardedAfterASignalThatIsIgnored) {
  const FileArray stored(path_, 3, x_.dtype(), x_.shape());
  const auto before = std::signal(SIGBUS, SIG_IGN);
  {
    const io::Mapping::Guard guard(stored.file().mapping(), stored.end());
    std::raise(SIGBUS);
    std::filesystem::resize_file(path_, 100'000);
    EXPECT_THROW(get(stored, {all, 7}), ValueError);
  }
  EXPECT_EQ(std::signal(SIGBUS, before), SIG_IGN);
}
#endif

TEST_F(Files, NoticeAWriteThatKeepsTheSizeAndTime) {
  const FileArray stored(path_, 3, x_.dtype(), x_.shape());
  const auto modified = std::filesystem::last_write_time(path_);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));  // File times may be this coarse.
  std::fstream(path_).seekp(100'000) << "other";
  std::filesystem::last_write_time(path_, modified);
  EXPECT_THROW(get(stored, {0, 0}), ValueError);
}

TEST_F(Files, RefuseWhatTheyDoNotHold) {
  EXPECT_THROW(File(path_ / "missing"), FileError);
  EXPECT_THROW(FileArray(path_, 4, x_.dtype(), x_.shape()), ValueError);
  EXPECT_THROW(FileArray(path_, 0, x_.dtype(), {2}, {-4}), ValueError);
  const FileArray stored(path_, 3, x_.dtype(), x_.shape());
  EXPECT_THROW(get(stored, {Array::of({600})}), IndexError);
  std::filesystem::resize_file(path_, 100);
  EXPECT_THROW(get(stored, {0, 0}), ValueError);
}

}  // namespace
}  // namespace slicekit
