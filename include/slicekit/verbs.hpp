#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "slicekit/array.hpp"
#include "slicekit/index.hpp"

// Indexing, broadcasting and casting follow NumPy. A call that throws has changed nothing. Operands
// may overlap in memory: the result is that of copying the inputs first.
// Work is done where `x` is. On a GPU, index arrays and a single value may stay on the host.
namespace slicekit {

/// `Mean` is the sum over the count. Its sum never overflows, and integers round down.
enum class Reduce : std::uint8_t { None, Add, Mul, Min, Max, Mean };

struct ReadOptions {
  Mode mode = Mode::Raise;
  /// One element, which `Mode::Drop` reads outside the array, and a window past its `lengths`. All
  /// bits zero if not given.
  std::optional<Array> fill{};
};

struct WriteOptions {
  /// Combines the value with the target; repeated targets all count, in the index's order.
  /// With `None`, the last write to a repeated target wins.
  Reduce reduce = Reduce::None;
  Mode mode = Mode::Raise;
  /// A promise that no target is repeated, which lets threads share the work more cheaply.
  bool unique = false;
  /// Asks for sums with the same bits in every run. On the CPU they always have them.
  bool deterministic = false;
  /// If false, a target that is written at all forgets its old value first.
  bool include_self = true;
};

/// A value for `set`, `updated` and `embed` that means `get(x, index, options) * scale`, but is not
/// computed: the verb reads `x` as it writes.
struct Part {
  Shape shape() const;
  /// That of `x`, unless `x` holds integers or bools and the scale is floating: then the scale's.
  DType dtype() const;

  Array x;
  Index index{};
  /// It broadcasts to the part's shape. It is converted to the part's type, or to float32 if that
  /// is narrower, and such a product is not rounded before it is summed.
  std::optional<Array> scale{};
  ReadOptions options{};
};

/// The selected elements, as a new C-contiguous array.
Array get(const Array& x, const Index& index, const ReadOptions& options = {});

/// The selected elements, in `out`: exact shape and element type, any strides.
void get(const Array& x, const Index& index, const Array& out, const ReadOptions& options = {});

/// Writes `value` into the selected elements of `x`, and touches no other byte.
void set(const Array& x, const Index& index, const Array& value, const WriteOptions& options = {});
void set(const Array& x, const Index& index, const Part& value, const WriteOptions& options = {});

/// `set` on a C-contiguous copy of `x`, which it returns.
Array updated(const Array& x, const Index& index, const Array& value,
              const WriteOptions& options = {});
Array updated(const Array& x, const Index& index, const Part& value,
              const WriteOptions& options = {});

/// Zeros of `shape` with `value` added at `index`: the gradient of `get`. With a reduction other
/// than `None` and `Add`, each target gets that of its values alone, whatever `include_self` is.
Array embed(const Array& value, const Shape& shape, const Index& index,
            const WriteOptions& options = {});
Array embed(const Part& value, const Shape& shape, const Index& index,
            const WriteOptions& options = {});

/// A C-contiguous copy on `device`. A copy to the host waits for the GPU.
Array copy_to(const Array& x, Device device);

/// The shape of `get`'s result for an array of `shape`, whose lengths may be `kUnknown`.
Shape shape(const Shape& shape, const Index& index, Mode mode = Mode::Raise);

/// How `get` would do its work, as text for people.
std::string explain(const Array& x, const Index& index, Mode mode = Mode::Raise);

/// The same for `set` with a part.
std::string explain(const Array& x, const Index& index, const Part& value,
                    const WriteOptions& options = {});

}  // namespace slicekit
