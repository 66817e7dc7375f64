// Times slicekit beside Eigen's Tensor, xtensor and loops that are written for the job, and prints
// a line of JSON for each. All write into memory that already exists. Eigen and the loops have as
// many threads as slicekit.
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

/// `ways` are slicekit's, Eigen's, xtensor's and the loops, and each must leave the same in
/// `written`.
void race(const char* group, const char* name, const sk::Array& written,
          const std::array<Way, 4>& ways) {
  constexpr int kRounds = 7;
  std::array<std::vector<double>, 4> times;
  std::vector<std::byte> expected;
  for (int round = 0; round < kRounds; ++round) {
    for (int i = 0; i < std::ssize(ways); ++i) {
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
            << times[1][kRounds / 2] << R"(, "xtensor": )" << times[2][kRounds / 2]
            << R"(, "loops": )" << times[3][kRounds / 2] << "}}\n";
}

void for_each_row(const Eigen::DefaultDevice& /*device*/, Eigen::Index rows, const auto& visit) {
  for (Eigen::Index row = 0; row < rows; ++row) visit(row);
}

void for_each_row(const Eigen::ThreadPoolDevice& /*device*/, Eigen::Index rows, const auto& visit) {
#pragma omp parallel for
  for (Eigen::Index row = 0; row < rows; ++row) visit(row);
}

/// Moves a row's pixels of three bytes. The compiler knows the steps, and that nothing overlaps.
template <int kPixels, int kToPixel, int kToChannel, int kFromPixel, int kFromChannel>
void move_pixels(std::uint8_t* __restrict to, const std::uint8_t* __restrict from) {
  for (int pixel = 0; pixel < kPixels; ++pixel) {
    for (int channel = 0; channel < 3; ++channel)
      to[pixel * kToPixel + channel * kToChannel] =
          from[pixel * kFromPixel + channel * kFromChannel];
  }
}

/// Runs `move` on each of `rows`, which are `to_step` and `from_step` bytes apart.
template <auto kMove>
Way rows_of(const auto& device, int rows, std::uint8_t* to, int to_step, const std::uint8_t* from,
            int from_step) {
  return [=, &device] {
    for_each_row(device, rows,
                 [=](Eigen::Index row) { kMove(to + row * to_step, from + row * from_step); });
  };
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
        [&] { xt::noalias(out.xtensor()) = xt::view(x.xtensor(), range(0), range(1), range(2)); },
        [&, to = out.data(), from = x.data()] {
          for_each_row(device, size[0], [&](Eigen::Index i) {
            for (Eigen::Index j = 0; j < size[1]; ++j) {
              std::copy_n(from + ((start[0] + i) * shape[1] + start[1] + j) * shape[2] + start[2],
                          size[2], to + (i * size[1] + j) * size[2]);
            }
          });
        }});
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
       [&] { xt::noalias(same.xtensor()) = xt::flip(image.xtensor(), 2); },
       rows_of<move_pixels<1600, 3, 1, 3, -1>>(device, 1200, same.data(), 4800, image.data() + 2,
                                               4800)});
  race("slices", "halve an image", half.ours,
       {[&] { sk::get(image.ours, {alternate, alternate}, half.ours); },
        [&] { half.eigen().device(device) = image.eigen().stride(Three{2, 2, 1}); },
        [&] {
          xt::noalias(half.xtensor()) =
              xt::view(image.xtensor(), every_other, every_other, xt::all());
        },
        rows_of<move_pixels<800, 3, 1, 6, 1>>(device, 600, half.data(), 2400, image.data(), 9600)});
  const sk::Array channels_first = sk::Array::wrap(image.data(), {3, 1200, 1600}, {1, 4800, 3});
  race("slices", "to channels first", planes.ours,
       {[&] { sk::get(channels_first, {}, planes.ours); },
        [&] { planes.eigen().device(device) = image.eigen().shuffle(Three{2, 0, 1}); },
        [&] { xt::noalias(planes.xtensor()) = xt::transpose(image.xtensor(), {2, 0, 1}); },
        rows_of<move_pixels<1600, 1, 1200 * 1600, 3, 1>>(device, 1200, planes.data(), 1600,
                                                         image.data(), 4800)});
  race("writes", "write every other pixel", same.ours,
       {[&] { sk::set(same.ours, {alternate, alternate}, half.ours); },
        [&] { same.eigen().stride(Three{2, 2, 1}).device(device) = half.eigen(); },
        [&] {
          xt::noalias(xt::view(same.xtensor(), every_other, every_other, xt::all())) =
              half.xtensor();
        },
        rows_of<move_pixels<800, 6, 1, 3, 1>>(device, 600, same.data(), 9600, half.data(), 2400)});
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
