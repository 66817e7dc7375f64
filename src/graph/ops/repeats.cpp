#include "graph/ops/repeats.hpp"

#include <bit>
#include <complex>
#include <numeric>
#include <vector>

#include "core/reductions.hpp"
#include "core/text.hpp"
#include "graph/flow.hpp"
#include "graph/ops/flat.hpp"
#include "graph/ops/function.hpp"
#include "graph/ops/index_op.hpp"
#include "graph/ops/indexing.hpp"
#include "tensor/views.hpp"

namespace slicekit {
namespace {

constexpr int64_t kDropped = -1;

class GroupsOp final : public IndexOp {
 public:
  using IndexOp::IndexOp;

  std::string text(Names inputs) const override {
    return joined("groups(", inputs[0], "[", place().text(operands_in(inputs)), "]",
                  options_text(Reduce::None), ")");
  }

 private:
  Array infer_unchecked(Arrays inputs) const override {
    return Array::placeholder(place().selected(inputs[0].shape(), operands_in(inputs)),
                              DType::Int64);
  }

  Array evaluate_unchecked(Arrays inputs) const override {
    Array numbers = Array::empty(infer_unchecked(inputs).shape(), DType::Int64);
    std::iota(numbers.data<int64_t>(), numbers.data<int64_t>() + numbers.size(), 0);
    numbers = moved_to(numbers, worker_of(inputs[0]));
    if (!place().may_repeat()) return numbers;
    // Only the places that are written are read, so the rest need not be cleared.
    const Array last = allocate_on(numbers.device(), inputs[0].shape(), DType::Int64);
    const Index index = place().index(last.shape(), operands_in(inputs));
    set(last, index, numbers, {.mode = place().mode()});
    return get(last, index, {place().mode(), Array::scalar(kDropped)});
  }
};

/// Polynomials in nilpotent `e1, e2, ...`, with a coefficient for each subset of them. Multiplying
/// numbers `v + e1 u1 + e2 u2 + ...` leaves the mixed derivative along all `u` in the last one.
template <class T>
class Jets {
 public:
  Jets(int64_t count, int directions)
      : terms_(size_t{1} << directions), coefficients_(count * terms_) {
    for (int64_t i = 0; i < count; ++i) (*this)[i][0] = 1;
  }

  std::span<T> operator[](int64_t i) { return {coefficients_.data() + i * terms_, terms_}; }

  /// Multiplies jet `i` by `parts[0][element] + e1 parts[1][element] + ...`.
  void multiply(int64_t i, const std::vector<Flat<T>>& parts, int64_t element) {
    const std::span<T> jet = (*this)[i];
    for (size_t subset = terms_; subset-- > 0;) {
      jet[subset] *= parts[0][element];
      for (size_t rest = subset; rest != 0; rest &= rest - 1) {
        const int direction = std::countr_zero(rest);
        jet[subset] += jet[subset ^ (size_t{1} << direction)] * parts[direction + 1][element];
      }
    }
  }

 private:
  size_t terms_;
  std::vector<T> coefficients_;
};

/// `inputs` are the groups, the factors, and the directions to differentiate along.
template <class T>
Array evaluate_others(Arrays inputs) {
  const Flat<int64_t> groups(inputs[0]);
  const std::vector<Flat<T>> parts(inputs.begin() + 1, inputs.end());
  const auto count = std::ssize(groups);
  const auto directions = static_cast<int>(parts.size()) - 1;
  Jets<T> earlier(count, directions);
  Jets<T> running(count, directions);
  for (int64_t i = 0; i < count; ++i) {
    if (groups[i] == kDropped) continue;
    std::ranges::copy(running[groups[i]], earlier[i].begin());
    running.multiply(groups[i], parts, i);
  }
  running = Jets<T>(count, directions);
  const Flat<T> result(inputs[1]);
  for (int64_t i = count - 1; i >= 0; --i) {
    result[i] = 0;
    if (groups[i] == kDropped) continue;
    result[i] =
        std::inner_product(earlier[i].begin(), earlier[i].end(), running[groups[i]].rbegin(), T{});
    running.multiply(groups[i], parts, i);
  }
  return result.as(inputs[1].dtype());
}

/// The product of the others, differentiated along each further input. That is symmetric in the
/// directions and in the element left out, so its gradients are the same operation again.
class OthersOp final : public Op {
 public:
  Array infer(Arrays inputs) const override {
    return Array::placeholder(inputs[1].shape(), inputs[1].dtype());
  }

  Array evaluate(Arrays inputs) const override {
    const bool is_complex = inputs[1].dtype().kind() == DType::Kind::Complex;
    return is_complex ? evaluate_others<std::complex<double>>(inputs)
                      : evaluate_others<double>(inputs);
  }

  Backward differentiate(Tensors inputs) const override {
    std::vector<Tensor> saved;
    for (const Tensor& input : inputs) saved.push_back(copy_of(input));
    return [op = shared_from_this(), saved](Flow& flow) {
      for (int input = 1; input < std::ssize(saved); ++input) {
        if (!flow.wants(input)) continue;
        std::vector<Tensor> next = saved;
        if (input > 1) next.erase(next.begin() + input);
        next.push_back(flow.gradient());
        flow.add(input, perform(op, next));
      }
    };
  }

  std::string text(Names inputs) const override { return call_text("product_of_others", inputs); }
};

template <Reduce kReduce, class T>
Array evaluate_shares(Arrays inputs, const Shape& shape) {
  const Flat<int64_t> groups(inputs[0]);
  const Flat<T> before(inputs[1]);
  const Flat<T> values(inputs[2]);
  const auto ties = [](T a, T b) { return a == b || (is_nan(a) && is_nan(b)); };
  const auto for_each_kept = [&](const auto& visit) {
    for (size_t i = 0; i < groups.size(); ++i) {
      if (groups[i] != kDropped) visit(i, groups[i]);
    }
  };
  std::vector<T> extremes(before.begin(), before.end());
  std::vector<double> counts(groups.size());
  for_each_kept([&](size_t i, int64_t group) {
    extremes[group] = combine<kReduce>(extremes[group], values[i]);
  });
  for_each_kept([&](size_t i, int64_t group) {
    counts[group] += ties(values[i], extremes[group]) +
                     (std::cmp_equal(i, group) && ties(before[i], extremes[group]));
  });
  const Flat<double> shares(broadcast_zeros(shape, DType::Float64));
  for_each_kept([&](size_t i, int64_t group) {
    shares[i] = ties(before[i], extremes[group]) / counts[group];
    shares[groups.size() + i] = ties(values[i], extremes[group]) / counts[group];
  });
  return shares.as(inputs[1].dtype(), before.home);
}

Shape twice(Shape shape) {
  shape.insert(0, 2);
  return shape;
}

}  // namespace

Tensor groups_of(const Form& form, const Place& place) {
  return perform_at<GroupsOp>({form.zeros()}, place);
}

Tensor overwritten(const Tensor& groups) {
  return perform_function("overwritten", groups.shape(), DType::Bool, {groups}, [](Arrays inputs) {
    const Flat<int64_t> numbers(inputs[0]);
    for (int64_t i = 0; i < std::ssize(numbers); ++i) numbers[i] = numbers[i] != i;
    return numbers.as(DType::Bool);
  });
}

Tensor product_of_others(const Tensor& groups, const Tensor& factors) {
  return perform(std::make_shared<OthersOp>(), {groups, factors});
}

Tensor shares_of_extreme(const Tensor& groups, const Tensor& before, const Tensor& values,
                         Reduce reduce) {
  using Complex = std::complex<double>;
  const bool is_real = before.dtype().kind() != DType::Kind::Complex;
  const auto evaluate =
      reduce == Reduce::Min
          ? (is_real ? evaluate_shares<Reduce::Min, double> : evaluate_shares<Reduce::Min, Complex>)
          : (is_real ? evaluate_shares<Reduce::Max, double>
                     : evaluate_shares<Reduce::Max, Complex>);
  return perform_function(
      "shares_of_extreme", twice(before.shape()), before.dtype(), {groups, before, values},
      [evaluate](Arrays inputs) { return evaluate(inputs, twice(inputs[1].shape())); });
}

}  // namespace slicekit
