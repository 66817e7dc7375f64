// Times slicekit beside Eigen's Tensor and xtensor, and prints a line of JSON for each job. All
// three write into memory that already exists, and Eigen has as many threads as slicekit.
#define EIGEN_USE_THREADS

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <iostream>
#include <slicekit/slicekit.hpp>
#include <stdexcept>
#include <thread>
#include <unsupported/Eigen/CXX11/Tensor>
#include <vector>
#include <xtensor/xadapt.hpp>
#include <xtensor/xmanipulation.hpp>
#include <xtensor/xnoalias.hpp>
#include <xtensor/xview.hpp>

namespace {

namespace sk = slicekit;
using Three = std::array<Eigen::Index, 3>;
using xt::placeholders::_;

/// One block of memory, as each library sees it.
template <class T>
struct Operand {
  explicit Operand(Three lengths)
      : shape(lengths), ours(sk::Array::empty({shape.begin(), shape.end()}, sk::DType::of<T>())) {
    for (std::int64_t i = 0; i < ours.size(); ++i) data()[i] = static_cast<T>(i % 101);
  }

  T* data() const { return ours.data<T>(); }
  auto eigen() const {
    return Eigen::TensorMap<Eigen::Tensor<T, 3, Eigen::RowMajor>>(data(), shape);
  }
  auto xtensor() const {
    const std::array<std::size_t, 3> lengths{size_t(shape[0]), size_t(shape[1]), size_t(shape[2])};
    return xt::adapt(data(), ours.size(), xt::no_ownership(), lengths);
  }

  Three shape;
  sk::Array ours;
};

using Way = std::function<void()>;

double seconds_per_call(const Way& way, int calls) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; ++i) way();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
}

/// `ways` are slicekit's, Eigen's and xtensor's, and each must leave the same in `written`.
void race(const char* group, const char* name, const sk::Array& written,
          const std::array<Way, 3>& ways) {
  constexpr int kRounds = 7;
  std::array<std::vector<double>, 3> times;
  std::vector<std::byte> expected;
  for (int round = 0; round < kRounds; ++round) {
    for (int i = 0; i < 3; ++i) {
      std::this_thread::sleep_for(std::chrono::milliseconds(15));
      sk::set(written, {}, sk::Array::scalar(0));
      ways[i]();
      if (expected.empty())
        expected.assign(written.bytes(), written.bytes() + written.size_in_bytes());
      if (!std::equal(expected.begin(), expected.end(), written.bytes()))
        throw std::logic_error(name);
      times[i].push_back(
          seconds_per_call(ways[i], 1 + static_cast<int>(0.008 / seconds_per_call(ways[i], 2))));
    }
  }
  for (auto& samples : times) std::ranges::sort(samples);
  std::cout << R"({"group": ")" << group << R"(", "name": ")" << name
            << R"(", "seconds": {"slicekit": )" << times[0][kRounds / 2] << R"(, "Eigen": )"
            << times[1][kRounds / 2] << R"(, "xtensor": )" << times[2][kRounds / 2] << "}}\n";
}

void time_crop(const char* group, const char* name, Three shape, Three start, Three size,
               const auto& device) {
  const Operand<float> x(shape);
  const Operand<float> out(size);
  const auto range = [&](int axis) { return xt::range(start[axis], start[axis] + size[axis]); };
  sk::Index index;
  for (int axis = 0; axis < 3; ++axis)
    index.emplace_back(sk::Slice{start[axis], start[axis] + size[axis]});
  race(group, name, out.ours,
       {[&] { sk::get(x.ours, index, out.ours); },
        [&] { out.eigen().device(device) = x.eigen().slice(start, size); },
        [&] { xt::noalias(out.xtensor()) = xt::view(x.xtensor(), range(0), range(1), range(2)); }});
}

void time_images(const Eigen::ThreadPoolDevice& device) {
  const Operand<std::uint8_t> image({1200, 1600, 3});
  const Operand<std::uint8_t> same({1200, 1600, 3});
  const Operand<std::uint8_t> half({600, 800, 3});
  const Operand<std::uint8_t> planes({3, 1200, 1600});
  const sk::Slice reverse{.step = -1};
  const sk::Slice alternate{.step = 2};
  auto every_other = xt::range(_, _, 2);
  race(
      "slices", "flip channels", same.ours,
      {[&] { sk::get(image.ours, {sk::ellipsis, reverse}, same.ours); },
       [&] { same.eigen().device(device) = image.eigen().reverse(std::array{false, false, true}); },
       [&] { xt::noalias(same.xtensor()) = xt::flip(image.xtensor(), 2); }});
  race("slices", "halve an image", half.ours,
       {[&] { sk::get(image.ours, {alternate, alternate}, half.ours); },
        [&] { half.eigen().device(device) = image.eigen().stride(Three{2, 2, 1}); },
        [&] {
          xt::noalias(half.xtensor()) =
              xt::view(image.xtensor(), every_other, every_other, xt::all());
        }});
  const sk::Array channels_first = sk::Array::wrap(image.data(), {3, 1200, 1600}, {1, 4800, 3});
  race("slices", "to channels first", planes.ours,
       {[&] { sk::get(channels_first, {}, planes.ours); },
        [&] { planes.eigen().device(device) = image.eigen().shuffle(Three{2, 0, 1}); },
        [&] { xt::noalias(planes.xtensor()) = xt::transpose(image.xtensor(), {2, 0, 1}); }});
  race("writes", "write every other pixel", same.ours,
       {[&] { sk::set(same.ours, {alternate, alternate}, half.ours); },
        [&] { same.eigen().stride(Three{2, 2, 1}).device(device) = half.eigen(); },
        [&] {
          xt::noalias(xt::view(same.xtensor(), every_other, every_other, xt::all())) =
              half.xtensor();
        }});
}

}  // namespace

int main() try {
  Eigen::ThreadPool pool(sk::get_num_threads());
  const Eigen::ThreadPoolDevice threads(&pool, pool.NumThreads());
  time_crop("small", "box", {6, 7, 8}, {1, 0, 2}, {4, 4, 6}, Eigen::DefaultDevice());
  time_crop("slices", "crop a volume", {200, 200, 200}, {20, 30, 11}, {128, 128, 128}, threads);
  time_images(threads);
} catch (const std::exception& error) {
  std::cerr << "failed: " << error.what() << '\n';
  return 1;
}
