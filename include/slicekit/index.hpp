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

/// `size` elements from each of `starts`. The axis is split in two, (start, offset), and indexed
/// with `(starts, :)`; NumPy's rules then place the axes. The three arrays broadcast together.
struct Window {
  Array starts;
  std::int64_t size;
  /// Element `k` is at `start + k * step`. It is never zero, and is one if not given.
  std::optional<Array> step{};
  /// From 0 to `size`. In every mode, the elements from there on read the fill value and write
  /// nothing, and no bounds apply to them.
  std::optional<Array> lengths{};
};

/// A whole index, as `numpy.take_along_axis` has it: `indices` has the array's rank, and gives each
/// element's position on `axis`. The other axes broadcast against the array's.
struct Along {
  Array indices;
  std::int64_t axis = -1;
  /// The other axes do not broadcast, but take the array's first elements, as in `torch.gather`.
  bool crop = false;
};

/// As the first item, it makes each index array or mask select on its own axis, and keeps the axes
/// in order. They must be one-dimensional.
struct Outer {};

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
                          Segments, Along, Outer>;

/// What stands between the brackets, as written: `Index{2, Slice{1, -1}, ellipsis}`.
using Index = SmallVector<Item, 6>;

inline Index along(Array indices, std::int64_t axis) { return {Along{std::move(indices), axis}}; }

inline Index outer(Index items) {
  items.insert(0, Outer{});
  return items;
}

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
  // The rest fold each position into the axis as `numpy.pad` does, however far outside it is.
  Edge,       ///< 0 0 | 0 1 2 | 2 2
  Reflect,    ///< 2 1 | 0 1 2 | 1 0
  Symmetric,  ///< 1 0 | 0 1 2 | 2 1
};

/// Reads an index as it is typed in Python, such as "1:-1, ..., ::-1", "[0, 2], None" or
/// "window(3, 8)". Brackets around the whole text are the subscript's own: "[1, 2]" is `x[1, 2]`.
/// Each `?` stands for the next of `arrays`, as in "?, window(?, 8)". Throws IndexError, with the
/// column, if the text is no index.
Index parse_index(std::string_view text, std::span<const Array> arrays = {});

/// The text of `index`, which `parse_index` reads back unless it has an unknown slice or an array
/// on a GPU. A placeholder is a `?`.
std::string to_string(const Index& index);

}  // namespace slicekit
