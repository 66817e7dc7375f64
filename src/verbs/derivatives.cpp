#include "verbs/derivatives.hpp"

#include "core/arithmetic.hpp"
#include "verbs/executor.hpp"
#include "verbs/part.hpp"
#include "verbs/products.hpp"
#include "verbs/views.hpp"

namespace slicekit {
namespace {

bool is_inexact(DType dtype) { return dtype.kind() >= DType::Kind::Floating; }

/// The type in which `dtype` meets `other`, unless that holds integers or bools.
DType widened_by(DType dtype, DType other) {
  return is_inexact(other) ? promoted(dtype, working_type(other)) : dtype;
}

DType real_type(DType dtype) {
  return dtype == DType::Float64 || dtype == DType::Complex128 ? DType::Float64 : DType::Float32;
}

/// Which elements of a write have a share in their target's result, and how many share it.
class Shares {
 public:
  /// `dtype` is what gradients are worked out in.
  Shares(const WriteCall& call, const Shape& shape, DType dtype, Device device, Caller& caller)
      : call_(call),
        shape_(shape),
        dtype_(dtype),
        device_(device),
        executor_(device),
        caller_(caller) {
    const WriteOptions& options = call.options;
    caller.expect_work(checked_size(shape, dtype) * dtype.size());
    if (options.reduce == Reduce::Mean) {
      count_values();
    } else if (compares(options.reduce)) {
      count_ties();
    } else if (options.reduce == Reduce::None && !options.unique &&
               may_repeat(shape, call.index, options.mode)) {
      find_last_writes();
    }
  }

  const Ties* ties() const { return ties_ ? &*ties_ : nullptr; }
  bool divides() const { return counts_.has_value(); }

  /// An array of the target's shape, over the count of each element.
  Array divided(const Array& array) {
    if (!counts_) return array;
    // Arithmetic copies its operands to one shape and type, so the host does it in blocks.
    const int64_t blocks = device_.is_host() ? array.size() * dtype_.size() / MiB : 1;
    if (blocks <= 1) return quotient(array, *counts_);
    const Array counts = broadcast_view(*counts_, array.shape());
    Array result = executor_.allocate(array.shape(), dtype_);
    const int64_t length = array.shape()[0];
    const int64_t step = std::max<int64_t>(length / blocks, 1);
    for (int64_t start = 0; start < length; start += step) {
      const Index block{Slice{start, start + step}};
      executor_.copy(view_at(result, block),
                     quotient(view_at(array, block), view_at(counts, block)));
    }
    return result;
  }

  /// For a reduction that includes the old values.
  Array own(const Array& gradient) {
    if (!own_ties_) return divided(gradient);
    return divided(updated(gradient,
                           {executor_.binary(Binary::Equal, *own_ties_, Array::scalar(false))},
                           Array::scalar(0.0F)));
  }

 private:
  Array as_type(const Array& array, DType dtype) {
    return array.dtype() == dtype ? array : executor_.copied(array, array.shape(), dtype);
  }

  Array quotient(const Array& array, const Array& counts) {
    const Array wide = as_type(array, dtype_);
    if (dtype_.kind() != DType::Kind::Complex)
      return executor_.binary(Binary::Divide, wide, counts);
    return executor_.binary(Binary::Multiply, wide,
                            executor_.binary(Binary::Divide, Array::scalar(1.0F), counts));
  }

  Selection selection() const { return select(shape_, call_.index, call_.options.mode, caller_); }

  /// The target's shape with a length of one for each axis that a slice takes all of. Nothing about
  /// the entries changes along those, and the index means the same there.
  Shape compact_shape(const Selection& selection) const {
    Shape shape = shape_;
    for (int axis = 0; axis < selection.shape.size(); ++axis) {
      const int walked = selection.walks[axis].axis;
      if (walked != kNoAxis && !selection.is_in_table(axis) && !is_window(walked) &&
          selection.shape[axis] == shape_[walked])
        shape[walked] = std::min<int64_t>(shape_[walked], 1);
    }
    return shape;
  }

  bool is_window(int axis) const {
    const Shape axes = first_axes(call_.index, shape_.size());
    for (int item = 0; item < axes.size(); ++item) {
      if (axes[item] == axis && std::holds_alternative<Window>(call_.index[item])) return true;
    }
    return false;
  }

  /// A target that nothing counts for keeps its gradient whole.
  void keep_counts(const Array& counts) {
    executor_.copy(counts, Array::scalar(true), Reduce::Max);
    counts_ = as_type(counts, real_type(dtype_));
  }

  void count_values() {
    const Array counts = executor_.copied(Array::scalar(call_.options.include_self),
                                          compact_shape(selection()), DType::Int64);
    set(counts, call_.index, Array::scalar<int64_t>(1), {Reduce::Add, call_.options.mode});
    keep_counts(counts);
  }

  /// Each entry has a number. A window repeats a target by itself only if it folds.
  void find_last_writes() {
    const Selection selected = selection();
    Shape lengths = selected.shape;
    for (int axis = 0; axis < lengths.size(); ++axis) {
      const int walked = selected.walks[axis].axis;
      if (walked != kNoAxis && !selected.is_in_table(axis) &&
          !(folds(call_.options.mode) && is_window(walked)))
        lengths[axis] = 1;
    }
    const Array numbers = numbers_on(device_, lengths);
    const Array last = executor_.allocate(compact_shape(selected), DType::Int64);
    set(last, call_.index, numbers, {.mode = call_.options.mode});
    ties_ = {{numbers}, {broadcast_view(last, shape_), call_.index, {}, {call_.options.mode}}};
  }

  void count_ties() {
    const WriteOptions& options = call_.options;
    const DType dtype =
        widened_by(call_.x ? working_type(call_.x->dtype()) : DType::Float32, call_.part.dtype());
    const Array extremes =
        executor_.copied(options.include_self ? *call_.x : Array::scalar(0.0F), shape_, dtype);
    set(extremes, call_.index, call_.part, options, caller_);
    ties_ = {call_.part, {extremes, call_.index, {}, {options.mode}}};

    const bool is_exact_in_float = checked_size(selection().shape, DType::Bool) < (1 << 24);
    const Array counts =
        executor_.allocate(shape_, is_exact_in_float ? DType::Float32 : DType::Float64);
    const Array one = moved_to(Array::scalar(1.0F), device_);
    sum_products({{counts, call_.index, {}, {options.mode}},
                  options.unique,
                  {one},
                  {},
                  &*ties_,
                  counts.dtype()},
                 caller_);
    if (options.include_self)
      executor_.copy(counts, own_ties_.emplace(ties_of(*call_.x, extremes)), Reduce::Add);
    keep_counts(counts);
  }

  const WriteCall& call_;
  const Shape& shape_;
  DType dtype_;
  Device device_;
  Executor executor_;
  Caller& caller_;
  std::optional<Ties> ties_;
  std::optional<Array> counts_;
  std::optional<Array> own_ties_;
};

Array handed_over(const Array& result, DType dtype, Caller& caller) {
  Array out = caller.allocate(result.shape(), dtype, compute_device(result), Contents::Any);
  caller.expect_work(out.size_in_bytes());
  Executor(compute_device(result)).copy(out, result);
  return out;
}

/// A factor as the sum of products reads or writes it.
Part part_for(Factor factor, const Array& array, const WriteCall& call, bool has_fill) {
  if (factor == Factor::Scale) return {array};
  if (factor == Factor::Target) return {array, call.index, {}, {call.options.mode}};
  const ReadOptions& options = call.part.options;
  return {array, call.part.index, {}, {options.mode, has_fill ? options.fill : std::nullopt}};
}

bool has_no_repeats(Factor factor, const Shape& shape, const WriteCall& call) {
  if (factor == Factor::Target)
    return call.options.unique || !may_repeat(shape, call.index, call.options.mode);
  return factor == Factor::Scale || !may_repeat(shape, call.part.index, call.part.options.mode);
}

}  // namespace

Array contract(const WriteCall& call, const Contraction& contraction, Caller& caller) {
  const auto& [factors, wanted, source_has_fill] = contraction;
  const Array& form = *factors[std::to_underlying(wanted)];
  const Device device = compute_device(*factors[wanted == Factor::Target ? 1 : 0]);
  // The scale is converted to the part's type, as in the write itself.
  const DType dtype =
      widened_by(widened_by(DType::Float32, factors[0]->dtype()), factors[1]->dtype());
  Shares shares(call, factors[0]->shape(), dtype, device, caller);

  std::vector<Part> others;
  for (const Factor factor : {Factor::Target, Factor::Source, Factor::Scale}) {
    const std::optional<Array>& array = factors[std::to_underlying(factor)];
    if (factor == wanted || !array) continue;
    const Array placed = factor == Factor::Scale ? scale_on(device, *array, dtype)
                                                 : operand_on(device, *array, "a gradient");
    others.push_back(part_for(factor, factor == Factor::Target ? shares.divided(placed) : placed,
                              call, source_has_fill));
  }

  // A small scale may be the sum of very many products, which float32 would round badly.
  const bool is_long_sum = wanted == Factor::Scale && form.size() <= 4 * KiB;
  const bool divides_last = wanted == Factor::Target && shares.divides();
  const bool is_final = !is_long_sum && !divides_last && form.dtype().kind() == dtype.kind();
  Array sums =
      is_final ? caller.allocate(form.shape(), form.dtype(), device, Contents::Any)
               : allocate_on(device, form.shape(), is_long_sum ? accumulator_type(dtype) : dtype);
  sum_products({part_for(wanted, sums, call, false), has_no_repeats(wanted, form.shape(), call),
                others[0], others.size() > 1 ? std::optional(others[1]) : std::nullopt,
                shares.ties(), dtype, call.options.deterministic},
               caller);
  return is_final ? sums
                  : handed_over(divides_last ? shares.divided(sums) : sums, form.dtype(), caller);
}

Array own_share(const WriteCall& call, const Array& gradient, Caller& caller) {
  const WriteOptions& options = call.options;
  if (options.reduce == Reduce::None || !options.include_self)
    return updated(gradient, call.index, broadcast_zeros({}, gradient.dtype()),
                   {.mode = options.mode}, caller);
  Shares shares(call, gradient.shape(), working_type(gradient.dtype()), compute_device(gradient),
                caller);
  return handed_over(shares.own(gradient), gradient.dtype(), caller);
}

}  // namespace slicekit
