// Tensors, programs and the frameworks' twins, from C++. The Python tests hold the detailed rules.
#include <gtest/gtest.h>

#include <numeric>
#include <slicekit/slicekit.hpp>
#include <vector>

namespace slicekit {
namespace {

using Doubles = std::vector<double>;

Tensor numbered_tensor(const Shape& shape, bool requires_grad = false) {
  const Array array = Array::empty(shape, DType::Float64);
  std::iota(array.data<double>(), array.data<double>() + array.size(), 0);
  return Tensor(array, requires_grad);
}

Tensor integers(std::initializer_list<int> values) { return Tensor(Array::of(values)); }

Doubles doubles_of(const Array& array) {
  const Array copy = get(array, {});
  return {copy.data<double>(), copy.data<double>() + copy.size()};
}

Doubles doubles_of(const Tensor& tensor) { return doubles_of(tensor.array()); }

TEST(Tensor, WritesThroughViewsHaveGradients) {
  const Tensor x = numbered_tensor({2, 3}, true);
  const Tensor u = numbered_tensor({2}, true);
  const Tensor y = x * x;
  const Tensor column = y[{all, 2}];
  set(y[{1, Slice{.step = -1}}], {Slice{0, 2}}, u + u);
  (column.sum() + y.sum()).backward();
  EXPECT_EQ(doubles_of(*x.grad()), (Doubles{0, 2, 8, 6, 0, 0}));
  EXPECT_EQ(doubles_of(*u.grad()), (Doubles{4, 2}));
}

TEST(Tensor, ProductsWithZerosHaveSecondDerivatives) {
  const Tensor factors = numbered_tensor({3}, true);
  const Tensor product =
      updated(Tensor(Array::of({2.0})), {integers({0, 0, 0})}, factors, {.reduce = Reduce::Mul});
  const Tensor first = grad(product, {factors}, std::nullopt, true)[0];
  EXPECT_EQ(doubles_of(first), (Doubles{4, 0, 0}));
  EXPECT_EQ(doubles_of(grad(first[{0}], {factors})[0]), (Doubles{0, 4, 2}));
}

TEST(Tensor, LongChainsNeedNoDeepStack) {
  const Tensor x = numbered_tensor({2}, true);
  Tensor y = x;
  for (int i = 0; i < 100'000; ++i) y = get(y, {Slice{.step = -1}});
  y[{0}].backward();
  EXPECT_EQ(doubles_of(*x.grad()), (Doubles{1, 0}));
}

std::vector<Tensor> write_and_differentiate(const std::vector<Tensor>& inputs) {
  const Tensor y = inputs[0] * inputs[0];
  const Tensor tail = y[{TensorSlice{inputs[1]}}];
  set(tail, {0}, inputs[0].sum());
  TensorArray parts;
  parts.append(y);
  parts.append(tail);
  return {parts.concat(), grad(parts[TensorSlice{inputs[1]}].concat(), {inputs[0]})[0]};
}

TEST(Program, RunsWithBoundsAndLengthsThatArriveLater) {
  const Program program =
      trace(write_and_differentiate, {{{kUnknown}, DType::Float64, true}, {{}, DType::Int32}});
  EXPECT_EQ(program.shapes(), (std::vector<Shape>{{kUnknown}, {kUnknown}}));
  const std::vector<Array> outputs =
      program(std::vector{numbered_tensor({3}).array(), Array::scalar(1)});
  EXPECT_EQ(doubles_of(outputs[0]), (Doubles{0, 3, 4, 3, 4}));
  EXPECT_EQ(doubles_of(outputs[1]), (Doubles{1, 1, 5}));
}

TEST(Program, SmallStaticOnesRunFromFinishedPlans) {
  const auto function = [](const std::vector<Tensor>& inputs) {
    set(inputs[0], {Slice{1}}, inputs[0][{Slice{{}, -1}}], {.reduce = Reduce::Add});
    return std::vector{stack({inputs[0], numbered_tensor({3})}, 1)[{Slice{.step = -2}}],
                       inputs[0].sum()};
  };
  const Array x = numbered_tensor({3}).array();
  const std::vector<Array> outputs = trace(function, {{{3}, DType::Float64}})(std::vector{x});
  EXPECT_EQ(doubles_of(x), (Doubles{0, 1, 3}));
  EXPECT_EQ(doubles_of(outputs[0]), (Doubles{3, 2, 0, 0}));
  EXPECT_EQ(doubles_of(outputs[1]), Doubles{4});
}

TEST(Conventions, HaveTwins) {
  const Tensor x = numbered_tensor({5});
  const Tensor two = numbered_tensor({2});
  EXPECT_EQ(doubles_of(tf::slice(x, {3}, {-1})), (Doubles{3, 4}));
  EXPECT_EQ(doubles_of(tf::strided_slice(x, {-1}, {0}, std::nullopt, {.shrink_axis = 1})),
            Doubles{4});
  EXPECT_EQ(doubles_of(xla::dynamic_slice(x, integers({-1}), {2})), (Doubles{0, 1}));
  EXPECT_EQ(doubles_of(xla::dynamic_update_slice(x, two, {9})), (Doubles{0, 1, 2, 0, 1}));
  EXPECT_EQ(paddle::slice(x, {100}, {-1}, {1'000'000}, {0}).rank(), 0);
  EXPECT_EQ(doubles_of(oneflow::slice(x, {{1, -6, -1}})), (Doubles{1, 0}));
  EXPECT_EQ(doubles_of(mindspore::mask_assign(two, equal(two, two), x[{4}])), (Doubles{4, 4}));
  EXPECT_EQ(doubles_of(onnx::slice(x, {-10}, {-100}, std::nullopt, Integers{-1})), Doubles{0});
  EXPECT_EQ(doubles_of(
                onnx::scatter_elements(two, integers({1, 1}), two + two, 0, onnx::Reduction::Mean)),
            (Doubles{0, 1}));
  EXPECT_THROW(mindspore::getitem(x, {5}), ValueError);
  EXPECT_THROW(onnx::gather(x, integers({5})), ValueError);
}

}  // namespace
}  // namespace slicekit
