#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <vector>

#include "slicekit/tensor.hpp"

// Each framework's own spelling and rules; docs/conventions.md sets them side by side. Every
// function returns a new tensor, is differentiable and traceable, and throws ValueError for what
// the framework rejects.
namespace slicekit {

/// A list of bounds: `{1, -1}`, `{start, 4}` with a tensor among them, or one 1-D integer tensor.
struct Integers : std::vector<Bound> {
  Integers(std::initializer_list<Bound> bounds) : vector(bounds) {}
  Integers(std::vector<Bound> bounds) : vector(std::move(bounds)) {}  // NOLINT(*-explicit-*)
  Integers(const Tensor& tensor);                                     // NOLINT(*-explicit-*)
};

namespace tf {

/// Bit `i` of each refers to entry `i`, not to axis `i`.
struct Masks {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::int64_t ellipsis = 0;
  std::int64_t new_axis = 0;
  std::int64_t shrink_axis = 0;
};

Tensor slice(const Tensor& x, const Integers& begin, const Integers& size);
Tensor strided_slice(const Tensor& x, const Integers& begin, const Integers& end,
                     const std::optional<Integers>& strides = std::nullopt, Masks masks = {});

}  // namespace tf

namespace xla {

Tensor slice(const Tensor& x, const Integers& starts, const Integers& limits,
             const std::optional<Integers>& strides = std::nullopt);
Tensor dynamic_slice(const Tensor& x, const Integers& starts, const Integers& sizes);
Tensor dynamic_update_slice(const Tensor& x, const Tensor& update, const Integers& starts);

}  // namespace xla

namespace paddle {

Tensor slice(const Tensor& x, const std::vector<std::int64_t>& axes, const Integers& starts,
             const Integers& ends, const std::vector<std::int64_t>& decrease_axis = {});
Tensor strided_slice(const Tensor& x, const std::vector<std::int64_t>& axes, const Integers& starts,
                     const Integers& ends, const Integers& strides);

/// `slicekit::get`, but an index array of floats is a ValueError.
Tensor getitem(const Tensor& x, const Subscript& index);

}  // namespace paddle

namespace oneflow {

Tensor slice(const Tensor& x, const std::vector<TensorSlice>& slices);
Tensor slice_update(const Tensor& x, const Tensor& update, const std::vector<TensorSlice>& slices);

}  // namespace oneflow

namespace mindspore {

Tensor getitem(const Tensor& x, const Subscript& index);
Tensor mask_assign(const Tensor& x, const Tensor& mask, const Tensor& value);

}  // namespace mindspore

namespace onnx {

enum class Reduction : std::uint8_t { None, Add, Mul, Min, Max, Mean };

Tensor slice(const Tensor& data, const Integers& starts, const Integers& ends,
             const std::optional<Integers>& axes = std::nullopt,
             const std::optional<Integers>& steps = std::nullopt);
Tensor gather(const Tensor& data, const Tensor& indices, int axis = 0);
Tensor gather_elements(const Tensor& data, const Tensor& indices, int axis = 0);
Tensor gather_nd(const Tensor& data, const Tensor& indices, int batch_dims = 0);
Tensor scatter_elements(const Tensor& data, const Tensor& indices, const Tensor& updates,
                        int axis = 0, Reduction reduction = Reduction::None);
Tensor scatter_nd(const Tensor& data, const Tensor& indices, const Tensor& updates,
                  Reduction reduction = Reduction::None);
Tensor compress(const Tensor& input, const Tensor& condition,
                std::optional<int> axis = std::nullopt);
Tensor tensor_scatter(const Tensor& past_cache, const Tensor& update,
                      const std::optional<Tensor>& write_indices = std::nullopt, int axis = -2,
                      bool circular = false);

}  // namespace onnx

}  // namespace slicekit
