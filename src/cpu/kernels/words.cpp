#include <bit>
#include <cstring>

#include "cpu/kernels/each_word.hpp"

namespace slicekit::cpu {
namespace {

template <int kBytes>
void move_exact(const Kernel& /*kernel*/, const Tile& tile) {
  for_each_word(tile, [](byte* dst, const byte* src) { std::memcpy(dst, src, kBytes); });
}

/// A word between `kBytes` and twice that is two moves that overlap.
template <int kBytes>
void move_in_two(const Kernel& kernel, const Tile& tile) {
  for_each_word(tile, [second = kernel.word - kBytes](byte* dst, const byte* src) {
    std::memcpy(dst, src, kBytes);
    std::memcpy(dst + second, src + second, kBytes);
  });
}

}  // namespace

TileFunction word_mover(int64_t word) {
  static constexpr TileFunction kExact[] = {move_exact<1>, move_exact<2>,  move_exact<4>,
                                            move_exact<8>, move_exact<16>, move_exact<32>,
                                            move_exact<64>};
  static constexpr TileFunction kInTwo[] = {nullptr,        move_in_two<2>,  move_in_two<4>,
                                            move_in_two<8>, move_in_two<16>, move_in_two<32>};
  const int magnitude = static_cast<int>(std::bit_width<std::uint64_t>(word)) - 1;
  return word == int64_t{1} << magnitude ? kExact[magnitude] : kInTwo[magnitude];
}

}  // namespace slicekit::cpu
