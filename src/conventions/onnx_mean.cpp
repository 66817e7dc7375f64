#include "conventions/onnx_mean.hpp"

#include <cmath>
#include <numeric>

#include "conventions/translation.hpp"
#include "graph/node.hpp"
#include "graph/ops/flat.hpp"
#include "graph/ops/function.hpp"

namespace slicekit::onnx {
namespace {

/// Rounds down, and is exact however large the sums are. `inputs` are the data, the counts, each
/// update's target as a number in C order, and the updates.
template <class T>
Array integer_means(Arrays inputs) {
  const Flat<T> data(inputs[0]);
  const Flat<int64_t> counts(inputs[1]);
  const Flat<int64_t> targets(inputs[2]);
  const Flat<T> updates(inputs[3]);
  std::vector<__int128_t> sums(data.begin(), data.end());
  for (size_t i = 0; i < targets.size(); ++i) sums[targets[i]] += updates[i];
  for (size_t i = 0; i < sums.size(); ++i)
    data[i] = static_cast<T>(sums[i] / counts[i] - (sums[i] % counts[i] < 0));
  return data.as(inputs[0].dtype());
}

Array element_numbers(Arrays like) {
  const Flat<int64_t> numbers(like[0]);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers.as(DType::Int64);
}

/// Tensors have no division. This is what a product with the reciprocal lacks of the quotient.
/// Where it lacks nothing that is a negative zero, the only number whose addition changes no bit.
Array rounding_errors(Arrays inputs) {
  const Flat<double> near(inputs[0]);
  const Flat<double> sums(inputs[1]);
  const Flat<double> counts(inputs[2]);
  for (size_t i = 0; i < near.size(); ++i)
    near[i] = -(std::isfinite(near[i]) ? near[i] - sums[i] / counts[i] : 0);
  return near.as(DType::Float64);
}

Array reciprocals(Arrays counts) {
  const Flat<double> values(counts[0]);
  for (double& value : values) value = 1 / value;
  return values.as(DType::Float64);
}

}  // namespace

Tensor scatter_mean(const Tensor& data, const Subscript& subscript, const Tensor& updates) {
  const DType dtype = data.dtype();
  const bool is_integer = dtype.kind() == DType::Kind::Integer;
  if (!is_integer && dtype.kind() != DType::Kind::Floating)
    fail<ValueError>("there is no mean of ", dtype);
  if (updates.dtype() != dtype)
    fail<ValueError>("the update must hold ", dtype, ", but holds ", updates.dtype());
  if (Delegate* delegate = Delegate::of(data)) {
    Tensor sums = strict_updated(data, subscript, updates, {.reduce = Reduce::Add});
    delegate->take({data, subscript, Mode::Raise, updates, Reduce::Add, false, true});
    return sums;
  }
  const auto ones_like = [](const Tensor& like) {
    return broadcast_to(Tensor(Array::scalar<int64_t>(1)), Form(like).zeros());
  };
  const Tensor counts =
      strict_updated(ones_like(data), subscript, ones_like(updates), {.reduce = Reduce::Add});
  if (is_integer) {
    const Tensor targets = get(
        perform_function("element_numbers", data.shape(), DType::Int64, {counts}, element_numbers),
        subscript);
    return perform_function(
        "integer_means", data.shape(), dtype, {data, counts, targets, updates},
        dtype == DType::UInt64 ? integer_means<std::uint64_t> : integer_means<int64_t>);
  }
  const Tensor sums = updated(data.astype(DType::Float64), subscript, updates,
                              {.reduce = Reduce::Add, .deterministic = true});
  const Tensor near =
      sums * perform_function("reciprocal", data.shape(), DType::Float64, {counts}, reciprocals);
  return (near + perform_function("rounding_error", data.shape(), DType::Float64,
                                  {near, sums, counts}, rounding_errors))
      .astype(dtype);
}

}  // namespace slicekit::onnx
