// The frameworks' functions, by position only. The package's modules give them their signatures.
#include "slicekit/conventions.hpp"

#include <utility>

#include "binding/arguments.hpp"
#include "binding/classes.hpp"
#include "binding/index.hpp"
#include "binding/tensors.hpp"

namespace slicekit::python {
namespace {

template <class T>
struct As {};

bool is_sequence(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr()) || PyRange_Check(object.ptr());
}

Tensor convert(nb::handle object, As<Tensor> /*type*/) { return to_tensor(object); }
bool convert(nb::handle object, As<bool> /*type*/) { return to_flag(object); }
onnx::Reduction convert(nb::handle object, As<onnx::Reduction> /*type*/) {
  return static_cast<onnx::Reduction>(to_clamped_integer(object));
}
int64_t convert(nb::handle object, As<int64_t> /*type*/) { return to_clamped_integer(object); }

int convert(nb::handle object, As<int> /*type*/) {
  const int64_t value = to_clamped_integer(object);
  if (!std::in_range<int>(value)) fail<ValueError>(value, " is out of bounds for an axis");
  return static_cast<int>(value);
}

Integers convert(nb::handle object, As<Integers> /*type*/) {
  if (!is_sequence(object)) {
    const bool is_list = Operand::is_array(object) && to_tensor(object).rank() > 0;
    return is_list ? Integers(to_tensor(object)) : Integers{to_bound(object)};
  }
  Integers bounds{};
  for (const nb::handle element : object) bounds.push_back(to_bound(element));
  return bounds;
}

TensorSlice convert(nb::handle object, As<TensorSlice> /*type*/) {
  if (!is_sequence(object) || nb::len(object) != 3)
    fail<ValueError>("each slice must be (start, stop, step), but one is ",
                     nb::repr(object).c_str());
  return {to_optional_bound(object[0]), to_optional_bound(object[1]), to_optional_bound(object[2])};
}

template <class T>
std::vector<T> convert(nb::handle object, As<std::vector<T>> /*type*/) {
  if (!is_sequence(object) && !Operand::is_array(object))
    fail<ValueError>("expected a list or a tuple, but got ", nb::repr(object).c_str());
  std::vector<T> elements;
  for (const nb::handle element : object) elements.push_back(convert(element, As<T>()));
  return elements;
}

tf::Masks convert(nb::handle object, As<tf::Masks> /*type*/) {
  const std::vector<int64_t> masks = convert(object, As<std::vector<int64_t>>());
  return {masks.at(0), masks.at(1), masks.at(2), masks.at(3), masks.at(4)};
}

template <class T>
std::optional<T> convert(nb::handle object, As<std::optional<T>> /*type*/) {
  return object.is_none() ? std::nullopt : std::optional<T>(convert(object, As<T>()));
}

/// The frameworks reject an argument of the wrong type as they do a wrong value.
template <class T>
T argument(nb::handle object) try {
  return convert(object, As<T>());
} catch (const TypeError& error) {
  throw ValueError(error.what());
}

template <class... Rest>
void define(nb::module_& module, const char* name, Tensor (*function)(const Tensor&, Rest...)) {
  module.def(name, [function](nb::handle x, const nb::args& rest) {
    if (rest.size() != sizeof...(Rest))
      fail<TypeError>("expected ", sizeof...(Rest) + 1, " arguments");
    const StreamScope scope(stream_of(x));
    return [&]<size_t... kPosition>(std::index_sequence<kPosition...>) {
      return result_like(x,
                         function(to_tensor(x), argument<std::decay_t<Rest>>(rest[kPosition])...));
    }(std::index_sequence_for<Rest...>());
  });
}

void define_getitem(nb::module_& module, const char* name,
                    Tensor (*function)(const Tensor&, const Subscript&)) {
  module.def(
      name,
      [function](nb::handle x, nb::handle subscript) {
        const StreamScope scope(stream_of(x));
        try {
          return result_like(x, function(to_tensor(x), PythonIndex(subscript).subscript()));
        } catch (const IndexError& error) {
          bridge("ndarrays", "refuse_float_index")(subscript);
          throw PositionError(error.what());
        } catch (const std::exception&) {
          bridge("ndarrays", "refuse_float_index")(subscript);
          throw;
        }
      },
      nb::arg(), nb::arg().none());
}

}  // namespace

void bind_conventions(nb::module_& parent) {
  nb::module_ module = parent.def_submodule("_conventions");
  define(module, "tf_slice", tf::slice);
  define(module, "tf_strided_slice", tf::strided_slice);
  define(module, "xla_slice", xla::slice);
  define(module, "xla_dynamic_slice", xla::dynamic_slice);
  define(module, "xla_dynamic_update_slice", xla::dynamic_update_slice);
  define(module, "paddle_slice", paddle::slice);
  define(module, "paddle_strided_slice", paddle::strided_slice);
  define_getitem(module, "paddle_getitem", paddle::getitem);
  define(module, "oneflow_slice", oneflow::slice);
  define(module, "oneflow_slice_update", oneflow::slice_update);
  define_getitem(module, "mindspore_getitem", mindspore::getitem);
  module.def("mindspore_mask_assign", [](nb::handle x, nb::handle mask, nb::handle value) {
    const StreamScope scope(stream_of(x));
    const Tensor target = to_tensor(x);
    return result_like(
        x, mindspore::mask_assign(target, to_tensor(mask), to_value(value, target.dtype())));
  });
  define(module, "onnx_slice", onnx::slice);
  define(module, "onnx_gather", onnx::gather);
  define(module, "onnx_gather_elements", onnx::gather_elements);
  define(module, "onnx_gather_nd", onnx::gather_nd);
  define(module, "onnx_scatter_elements", onnx::scatter_elements);
  define(module, "onnx_scatter_nd", onnx::scatter_nd);
  define(module, "onnx_compress", onnx::compress);
  define(module, "onnx_tensor_scatter", onnx::tensor_scatter);
}

}  // namespace slicekit::python
