#include "verbs/executor.hpp"

#include "core/layout.hpp"
#include "core/text.hpp"
#include "plan/plan.hpp"

namespace slicekit {
namespace {

Shape common_shape(const Array& a, const Array& b) {
  Shape shape = a.shape();
  if (!broadcast_into(shape, b.shape())) {
    fail<ValueError>("operands could not be broadcast together with shapes ", a.shape(), " and ",
                     b.shape());
  }
  return shape;
}

DType common_type(Binary operation, const Array& a, const Array& b) {
  const DType dtype = promoted(a.dtype(), b.dtype());
  if (operation == Binary::Subtract && dtype == DType::Bool)
    fail<TypeError>("bools cannot be subtracted");
  if (operation == Binary::Divide && dtype != DType::Int64 && dtype != DType::Float32 &&
      dtype != DType::Float64)
    fail<TypeError>(dtype, " cannot be divided");
  return dtype;
}

}  // namespace

Array infer_binary(Binary operation, const Array& a, const Array& b) {
  const DType dtype = common_type(operation, a, b);
  return Array::placeholder(common_shape(a, b), compares(operation) ? DType::Bool : dtype);
}

Array Executor::copied(const Array& array, const Shape& shape, DType dtype) {
  Array result = allocate(shape, dtype);
  copy(result, array);
  return result;
}

Array Executor::as_contiguous(const Array& array, const Shape& shape, DType dtype) {
  const bool is_flat = compute_device(array) == device_ && array.dtype() == dtype &&
                       is_contiguous(array) && array.size() == checked_size(shape, dtype);
  return is_flat ? array : copied(array, shape, dtype);
}

Array Executor::binary(Binary operation, const Array& a, const Array& b) {
  const DType dtype = common_type(operation, a, b);
  const Shape shape = common_shape(a, b);
  Array result = allocate(shape, compares(operation) ? DType::Bool : dtype);
  if (result.size() == 0) return result;
  const auto flat = [&](const Array& operand) {
    return as_contiguous(operand, operand.size() == 1 ? operand.shape() : shape, dtype);
  };
  run_arithmetic({operation, dtype, result.size(), 1, a.size() == 1, b.size() == 1}, result,
                 flat(a), flat(b));
  return result;
}

Array Executor::sum_to(const Array& array, const Shape& shape) {
  Array result = allocate(shape, sum_type(array.dtype()));
  if (result.size() == 0) return result;
  // With the summed axes last, each result is the sum of one row.
  Shape lengths;
  Strides strides;
  for (const bool takes_summed : {false, true}) {
    for (int axis = 0, kept = shape.size() - array.rank(); axis < array.rank(); ++axis, ++kept) {
      if ((kept < 0 || shape[kept] == 1) != takes_summed) continue;
      lengths.push_back(array.shape()[axis]);
      strides.push_back(array.strides()[axis]);
    }
  }
  const Array rows = as_contiguous(array.with_layout(0, lengths, strides), lengths, array.dtype());
  run_arithmetic({std::nullopt, array.dtype(), result.size(), array.size() / result.size()}, result,
                 rows, rows);
  return result;
}

void Executor::run_copy(const Array& dst, const Array& src, Reduce reduce) {
  require_value_on(device_, src, "an operand");
  run_on(device_, plan_copy(dst, src, reduce));
}

void Executor::run_arithmetic(const ArithmeticPlan& plan, const Array& out, const Array& a,
                              const Array& b) {
  run_on(device_, plan, out.bytes(), a.bytes(), b.bytes());
}

}  // namespace slicekit
