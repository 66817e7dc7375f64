// Crops and mirrors an image that the program owns, turns BGR into RGB, and marks its border.
#include <cstdint>
#include <iostream>
#include <numeric>
#include <slicekit/slicekit.hpp>
#include <vector>

namespace sk = slicekit;

int main() try {
  std::vector<std::uint8_t> pixels(480UL * 640 * 3);
  std::iota(pixels.begin(), pixels.end(), 0);
  const sk::Array image = sk::Array::wrap(pixels.data(), {480, 640, 3});

  const sk::Index index{sk::Slice{40, -40}, sk::Slice{.step = -1}, sk::Slice{.step = -1}};
  const sk::Array crop = sk::get(image, index);
  std::cout << "image[" << sk::to_string(index) << "]\n" << sk::explain(image, index) << '\n';
  const bool is_right = crop.data<std::uint8_t>()[0] == pixels[41UL * 640 * 3 - 1];

  sk::set(image, sk::parse_index("[0, -1], :"), sk::Array::scalar(255));
  return is_right && pixels.front() == 255 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
