// The product of the other factors in each element's group, and its derivatives.
//
// A jet is a polynomial in nilpotent `e1, e2, ...`, with a coefficient for each subset of them.
// Multiplying jets `v + e1 u1 + e2 u2 + ...` leaves the mixed derivative along all `u` in the last
// coefficient. The result is that coefficient of the earlier factors' product times the later
// ones'. The CPU takes the elements in turn. A GPU does log(n) times the work, on all of them at
// once.
#include <bit>
#include <complex>
#include <numeric>
#include <vector>

#include "tensor/autograd/backward_context.hpp"
#include "tensor/ops/indexing.hpp"
#include "tensor/ops/repeats.hpp"
#include "verbs/integers.hpp"
#include "verbs/views.hpp"

namespace slicekit {
namespace {

template <class T>
class Jets {
 public:
  Jets(int64_t count, int directions)
      : terms_(size_t{1} << directions), coefficients_(count * terms_) {
    for (int64_t i = 0; i < count; ++i) (*this)[i][0] = 1;
  }

  std::span<T> operator[](int64_t i) { return {coefficients_.data() + i * terms_, terms_}; }

  /// Multiplies jet `i` by `parts[0][element] + e1 parts[1][element] + ...`.
  void multiply(int64_t i, const std::vector<const T*>& parts, int64_t element) {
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

/// `arrays` are the factors, and then the directions to differentiate along.
template <class T>
Array others_in_turn(const Array& group_array, Arrays arrays) {
  const int64_t* groups = group_array.data<int64_t>();
  const auto parts = mapped(arrays, [](const Array& array) -> const T* { return array.data<T>(); });
  const int64_t count = group_array.size();
  const auto directions = static_cast<int>(parts.size()) - 1;
  Jets<T> earlier(count, directions);
  Jets<T> running(count, directions);
  for (int64_t i = 0; i < count; ++i) {
    if (groups[i] == kDropped) continue;
    std::ranges::copy(running[groups[i]], earlier[i].begin());
    running.multiply(groups[i], parts, i);
  }
  running = Jets<T>(count, directions);
  Array result = Array::empty({count}, DType::of<T>());
  T* others = result.data<T>();
  for (int64_t i = count - 1; i >= 0; --i) {
    others[i] = 0;
    if (groups[i] == kDropped) continue;
    others[i] =
        std::inner_product(earlier[i].begin(), earlier[i].end(), running[groups[i]].rbegin(), T{});
    running.multiply(groups[i], parts, i);
  }
  return result;
}

/// In a link, it stands for no element. `Mode::Drop` reads the fill value there.
constexpr int64_t kNone = -1;

Array no_links(Device device, int64_t count) {
  return Executor(device).copied(Array::scalar(kNone), {count}, DType::Int64);
}

Array follow(const Array& links, const Array& from) {
  return get(links, {from}, {Mode::Drop, Array::scalar(kNone)});
}

/// For each element, the number of the one before it in its group. Each round halves every block of
/// elements. A group's last element in a lower half comes before all its elements in the upper
/// half, and names the lower part of the group from then on.
Array links_to_earlier(const Array& groups) {
  const Device device = groups.device();
  const Slice given{0, groups.size()};
  const auto padded = static_cast<int64_t>(std::bit_ceil<std::uint64_t>(groups.size()));
  const Array numbers = numbers_on(device, {padded});
  const Array names = no_links(device, padded);
  const Array links = no_links(device, padded);
  set(names, {given}, groups);
  for (int64_t width = padded / 2; width > 0; width /= 2) {
    const auto half = [&](const Array& array, int64_t which) {
      return view_at(reshaped(array, {padded / width / 2, 2, width}), {all, which});
    };
    const Array last = no_links(device, padded);
    set(last, {half(names, 0)}, half(numbers, 0), {.mode = Mode::Drop});
    const Array found = follow(last, names);
    Executor(device).copy(half(names, 0), half(found, 0));
    Executor(device).copy(half(links, 1), half(found, 1), Reduce::Max);
  }
  return view_at(links, {given});
}

/// An array for each coefficient.
using JetArrays = std::vector<Array>;

Array coefficient_of_product(const JetArrays& a, const JetArrays& b, size_t subset) {
  Executor executor(a[0].device());
  Array sum = executor.binary(Binary::Multiply, a[0], b[subset]);
  for (size_t part = subset; part != 0; part = (part - 1) & subset)
    executor.copy(sum, executor.binary(Binary::Multiply, a[part], b[subset ^ part]), Reduce::Add);
  return sum;
}

/// The jets that `links` lead to, and one where they lead nowhere.
JetArrays linked(const JetArrays& jets, const Array& links) {
  JetArrays result;
  for (const Array& term : jets)
    result.push_back(get(term, {links}, {Mode::Drop, Array::scalar<double>(result.empty())}));
  return result;
}

/// For each element, the product of all that its chain of links leads to. Each round doubles the
/// reach of a link.
JetArrays product_along(const JetArrays& factors, Array links) {
  JetArrays product = linked(factors, links);
  for (int64_t reach = 1; reach < links.size(); reach *= 2) {
    const JetArrays further = linked(product, links);
    // A coefficient needs only those of its own subsets, which come before it.
    for (size_t subset = product.size(); subset-- > 0;)
      product[subset] = coefficient_of_product(product, further, subset);
    links = follow(links, links);
  }
  return product;
}

Array others_by_doubling(const Array& groups, Arrays parts) {
  const Device device = groups.device();
  const Array zero = broadcast_zeros({}, parts[0].dtype());
  JetArrays factors(size_t{1} << (parts.size() - 1),
                    Executor(device).copied(zero, groups.shape(), zero.dtype()));
  for (size_t i = 0; i < parts.size(); ++i) factors[(size_t{1} << i) / 2] = parts[i];
  const Array earlier = links_to_earlier(groups);
  const Array later = no_links(device, groups.size());
  set(later, {earlier}, numbers_on(device, groups.shape()), {.mode = Mode::Drop, .unique = true});
  Array others = coefficient_of_product(product_along(factors, earlier),
                                        product_along(factors, later), factors.size() - 1);
  set(others, {Executor(device).binary(Binary::Equal, groups, Array::scalar(kDropped))}, zero);
  return others;
}

/// The product of the others, differentiated along each further input. That is symmetric in the
/// directions and in the element left out, so its gradients are the same operation again.
class OthersOp final : public Op {
 public:
  Array infer(Arrays inputs) const override {
    return Array::placeholder(inputs[1].shape(), inputs[1].dtype());
  }

  Array evaluate(Arrays inputs) const override {
    const Device device = compute_device(inputs);
    const bool is_complex = inputs[1].dtype().kind() == DType::Kind::Complex;
    const auto flat = [&](const Array& array, DType dtype) {
      return reshaped(Executor(device).copied(array, array.shape(), dtype), {array.size()});
    };
    const Array groups = flat(inputs[0], DType::Int64);
    std::vector<Array> parts;
    for (const Array& part : inputs.subspan(1))
      parts.push_back(flat(part, is_complex ? DType::Complex128 : DType::Float64));
    const auto in_turn = is_complex ? others_in_turn<std::complex<double>> : others_in_turn<double>;
    const Array others = (device.is_host() ? in_turn : others_by_doubling)(groups, parts);
    const Shape& shape = inputs[1].shape();
    return Executor(device).copied(reshaped(others, shape), shape, inputs[1].dtype());
  }

  Backward differentiate(Tensors inputs) const override {
    return [op = shared_from_this(), saved = mapped(inputs, copy_of)](BackwardContext& context) {
      for (int input = 1; input < std::ssize(saved); ++input) {
        if (!context.wants(input)) continue;
        std::vector<Tensor> next = saved;
        if (input > 1) next.erase(next.begin() + input);
        next.push_back(context.gradient());
        context.add(input, perform(op, next));
      }
    };
  }

  std::string text(Names inputs) const override { return call_text("product_of_others", inputs); }
};

}  // namespace

Tensor product_of_others(const Tensor& groups, const Tensor& factors) {
  return perform(std::make_shared<OthersOp>(), {groups, factors});
}

}  // namespace slicekit
