// The operators that write. One description serves the form in place and the form on a copy.
#include <cmath>
#include <unordered_map>

#include "binding/aten/invocation.hpp"
#include "core/reductions.hpp"
#include "verbs/operands.hpp"
#include "verbs/views.hpp"

namespace slicekit::python::aten {
namespace {

struct Write {
  Index index;
  Array value;
  WriteOptions options{.mode = Mode::Clip};
  /// All of the tensor that the value is taken from, if it is only a part of that.
  Extent source{};
  std::optional<Array> scale{};
};

using Describe = Write (*)(const Invocation&, const Array&);

/// Some overlaps are errors in PyTorch, and the others give what its order of work gives.
void require_apart(const Array& x, const Write& write) {
  const Extent target = extent_of(x);
  require(!target.overlaps(extent_of(write.value)) && !target.overlaps(write.source), "overlap");
  for (const Item& item : write.index) {
    for (const Array* array : arrays_in(item))
      require(!target.overlaps(extent_of(*array)), "overlap");
  }
}

template <Describe kDescribe>
bool in_place(Invocation& call) {
  const Array x = borrow(call.x());
  const Write write = kDescribe(call, x);
  require_apart(x, write);
  write.scale ? set(x, write.index, Part{write.value, {}, write.scale}, write.options, call)
              : set(x, write.index, write.value, write.options, call);
  return true;
}

template <Describe kDescribe>
bool on_copy(Invocation& call) {
  const Array x = borrow(call.x());
  const Write write = kDescribe(call, x);
  write.scale ? updated(x, write.index, Part{write.value, {}, write.scale}, write.options, call)
              : updated(x, write.index, write.value, write.options, call);
  return true;
}

Write index_put(const Invocation& call, const Array& x) {
  const bool accumulates = call[3] && nb::cast<bool>(call[3]);
  Write write{
      items_of(call[1]), borrow(call[2], x.dtype()), {accumulates ? Reduce::Add : Reduce::None}};
  // NumPy lets a value have more axes than the selection, if their length is one.
  int kept_axes = x.rank();
  int table_axes = 0;
  for (const Item& item : write.index) {
    const Array* array = std::get_if<Array>(&item);
    if (array == nullptr) continue;
    const bool is_mask = array->dtype() == DType::Bool;
    kept_axes -= is_mask ? array->rank() : 1;
    table_axes = std::max(table_axes, is_mask ? 1 : array->rank());
  }
  require(write.value.rank() <= kept_axes + table_axes);
  return write;
}

Write rows_of(const Invocation& call, const Array& x, bool takes_int32) {
  const int axis = call.axis(1, x.rank());
  Array rows = call.positions(2, x.shape()[axis], takes_int32);
  Array value = borrow(call[3], x.dtype());
  Shape selected = x.shape();
  selected[axis] = rows.size();
  require(rows.rank() == 1 && value.shape() == selected);
  return {at_axis(axis, std::move(rows)), std::move(value)};
}

Write index_copy(const Invocation& call, const Array& x) { return rows_of(call, x, false); }

Write index_add(const Invocation& call, const Array& x) {
  Write write = rows_of(call, x, true);
  write.options.reduce = Reduce::Add;
  const nb::handle alpha = call["alpha"];
  if (!alpha) return write;
  // PyTorch does not round the product before it adds it, so only an exact one will do.
  const bool is_real = PyFloat_Check(alpha.ptr()) || PyLong_CheckExact(alpha.ptr());
  require(is_real && x.dtype().kind() == DType::Kind::Floating &&
              std::abs(PyFloat_AsDouble(alpha.ptr())) == 1,
          "alpha");
  write.scale = Array::scalar(PyFloat_AsDouble(alpha.ptr()));
  return write;
}

Write index_fill(const Invocation& call, const Array& x) {
  Array rows = borrow(call[2], DType::Int64);
  require(rows.rank() == 1);
  return {at_axis(call.axis(1, x.rank()), std::move(rows)), call.element(3, x.dtype()), {}};
}

/// PyTorch's mean of integers overflows, and its complex products have other last bits.
Reduce reduction(nb::handle name, std::string_view sum, std::string_view product, DType dtype) {
  const std::string_view given = nb::borrow<nb::str>(name).c_str();
  if (given == sum) return Reduce::Add;
  require(dtype.kind() != DType::Kind::Complex, kElementType);
  if (given == product) return Reduce::Mul;
  require(sum == "sum" && (given == "amax" || given == "amin" || given == "mean"));
  require(given != "mean" || dtype.kind() == DType::Kind::Floating, kElementType);
  return given == "mean" ? Reduce::Mean : given == "amax" ? Reduce::Max : Reduce::Min;
}

Index along_of(const Invocation& call, const Array& x) {
  const int axis = call.axis(1, x.rank());
  return {Along{call.positions(2, x.shape()[axis]), axis, true}};
}

Write scatter_value(const Invocation& call, const Array& x) {
  Write write{along_of(call, x), call.element(3, x.dtype())};
  if (const nb::handle name = call["reduce"]) {
    // PyTorch keeps the scalar wider than a 16-bit float until it has combined it.
    require(!is_narrow_float(x.dtype()), kElementType);
    write.options.reduce = reduction(name, "add", "multiply", x.dtype());
  }
  return write;
}

/// The source may be longer than the index on any axis.
Write scatter(const Invocation& call, const Array& x) {
  require_gain_along(call, x, call.axis(1, x.rank()));
  Index index = along_of(call, x);
  const Shape shape = std::get<Along>(index[0]).indices.shape();
  const Array source = borrow(call[3], x.dtype());
  require(std::ranges::equal(shape, source.shape(), std::less_equal()));
  return {.index = std::move(index),
          .value = source.with_layout(0, shape, source.strides()),
          .source = extent_of(source)};
}

Write scatter_add(const Invocation& call, const Array& x) {
  Write write = scatter(call, x);
  write.options.reduce = Reduce::Add;
  return write;
}

Write scatter_reduce(const Invocation& call, const Array& x) {
  Write write = scatter(call, x);
  write.options.reduce = reduction(call[4], "sum", "prod", x.dtype());
  write.options.include_self = !call["include_self"] || nb::cast<bool>(call["include_self"]);
  return write;
}

Array mask_for(const Invocation& call, const Array& x) {
  const Array mask = borrow(call[1], DType::Bool);
  Shape shape = x.shape();
  require(!shape.empty(), "no axes");
  require(broadcast_into(shape, mask.shape()) && shape == x.shape());
  return broadcast_view(mask, shape);
}

Write masked_fill(const Invocation& call, const Array& x) {
  return {{mask_for(call, x)}, call.element(2, x.dtype())};
}

Write masked_scatter(const Invocation& call, const Array& x) {
  const Array mask = mask_for(call, x);
  const Array source = borrow(call[2], x.dtype());
  const int64_t count = count_entries(mask).back();
  require(count <= source.size());
  return {.index = {mask},
          .value = reshaped(is_contiguous(source) ? source : get(source, {}), {count}),
          .source = extent_of(source)};
}

}  // namespace

NativeKernel writing_kernel(std::string_view name) {
  // PyTorch builds the forms on a copy that are missing here from `clone` and the form in place.
  static const std::unordered_map<std::string_view, NativeKernel> kernels{
      {"_index_put_impl_", in_place<index_put>},
      {"index_add", on_copy<index_add>},
      {"index_add_", in_place<index_add>},
      {"index_copy", on_copy<index_copy>},
      {"index_copy_", in_place<index_copy>},
      {"index_fill_.int_Scalar", in_place<index_fill>},
      {"index_fill_.int_Tensor", in_place<index_fill>},
      {"scatter.src", on_copy<scatter>},
      {"scatter_.src", in_place<scatter>},
      {"scatter.value", on_copy<scatter_value>},
      {"scatter_.value", in_place<scatter_value>},
      {"scatter.value_reduce", on_copy<scatter_value>},
      {"scatter_.value_reduce", in_place<scatter_value>},
      {"scatter_add", on_copy<scatter_add>},
      {"scatter_add_", in_place<scatter_add>},
      {"scatter_reduce.two", on_copy<scatter_reduce>},
      {"scatter_reduce_.two", in_place<scatter_reduce>},
      {"masked_fill_.Scalar", in_place<masked_fill>},
      {"masked_fill_.Tensor", in_place<masked_fill>},
      {"masked_scatter_", in_place<masked_scatter>}};
  return kernels.contains(name) ? kernels.at(name) : nullptr;
}

}  // namespace slicekit::python::aten
