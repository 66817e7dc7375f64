#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "slicekit/array.hpp"
#include "slicekit/small_vector.hpp"

namespace slicekit {

/// Python's `start:stop:step`. `Slice{1, -1}` is `1:-1` and `Slice{.step = -1}` is `::-1`.
struct Slice {
  std::optional<std::int64_t> start{};
  std::optional<std::int64_t> stop{};
  std::optional<std::int64_t> step{};
};

/// In shape inference, a slice whose bounds arrive later. Its length may be known all the same.
struct UnknownSlice {
  std::int64_t length = kUnknown;
};

struct Ellipsis {};
struct NewAxis {};

/// `size` consecutive elements from each of `starts`. The axis is split in two, (start, offset),
/// and indexed with `(starts, :)`; NumPy's rules then place the axes.
struct Window {
  Array starts;
  std::int64_t size;
};

/// The index array in which each number `k` stands `offsets[k + 1] - offsets[k]` times, as in a CSR
/// matrix. The offsets start at zero and never fall. `total`, if given, must be the last of them.
struct Segments {
  Array offsets;
  std::optional<std::int64_t> total{};
};

inline constexpr Slice all{};        ///< `:`
inline constexpr Ellipsis ellipsis;  ///< `...`
inline constexpr NewAxis new_axis;   ///< `None`

inline Window window(Array starts, std::int64_t size) { return {std::move(starts), size}; }
inline Window window(std::int64_t start, std::int64_t size) { return {Array::scalar(start), size}; }

inline Segments segments(Array offsets, std::optional<std::int64_t> total = std::nullopt) {
  return {std::move(offsets), total};
}

/// One entry of an index. An `Array` holds integers, or is a mask; a `bool` is a mask with no axes.
using Item = std::variant<std::int64_t, Slice, Ellipsis, NewAxis, bool, Array, Window, UnknownSlice,
                          Segments>;

/// What stands between the brackets, as written: `Index{2, Slice{1, -1}, ellipsis}`.
using Index = SmallVector<Item, 6>;

/// No valid index is longer: an item for each axis of the array, and a new axis for each of the
/// result.
inline constexpr int kMaxItems = 2 * kMaxRank;

/// What a position outside its axis means. It applies to index arrays and windows; a plain integer
/// always follows `Raise`.
enum class Mode : std::uint8_t {
  Raise,  ///< A negative index counts from the end. Anything else outside is an IndexError.
  Clip,   ///< Held to the axis. A window moves, and keeps its size.
  Wrap,   ///< Each position is taken modulo the axis's length.
  Drop,   ///< Each position outside, -1 too, reads the fill value and writes nothing.
};

/// Reads an index as it is typed in Python, such as "1:-1, ..., ::-1", "[0, 2], None" or
/// "window(3, 8)". Brackets around the whole text are the subscript's own: "[1, 2]" is `x[1, 2]`.
/// Each `?` stands for the next of `arrays`, as in "?, window(?, 8)". Throws IndexError, with the
/// column, if the text is no index.
Index parse_index(std::string_view text, std::span<const Array> arrays = {});

/// The text of `index`, which `parse_index` reads back.
std::string to_string(const Index& index);

}  // namespace slicekit
