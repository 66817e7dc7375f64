// The frameworks' functions, by position only. The package's modules give them their signatures.
#include "slicekit/conventions.hpp"

#include <functional>
#include <utility>

#include "binding/arguments.hpp"
#include "binding/classes.hpp"
#include "binding/errors.hpp"
#include "binding/index.hpp"
#include "binding/stand_ins.hpp"
#include "binding/tensors.hpp"
#include "binding/value.hpp"

namespace slicekit::python {
namespace {

template <class T>
struct As {};

bool is_sequence(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr()) || PyRange_Check(object.ptr());
}

/// The operands of a call that the engine does itself. `PythonDelegate` gives stand-ins instead.
struct Plain {
  static Tensor subject(nb::handle object) { return to_tensor(object); }
  static Tensor tensor(nb::handle object) { return to_tensor(object); }
  static Tensor value(nb::handle object, DType target) { return to_value(object, target); }
  static Bound bound(nb::handle object) { return to_bound(object); }
};

template <class Operands>
struct Converter {
  Tensor convert(nb::handle object, As<Tensor> /*type*/) { return operands.tensor(object); }
  Bound convert(nb::handle object, As<Bound> /*type*/) { return operands.bound(object); }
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
    if (is_sequence(object)) {
      Integers bounds{};
      for (const nb::handle element : object) bounds.push_back(operands.bound(element));
      return bounds;
    }
    if (!Operand::is_array(object)) return {operands.bound(object)};
    const Tensor tensor = operands.tensor(object);
    return tensor.rank() > 0 ? Integers(tensor) : Integers{Bound(tensor)};
  }

  TensorSlice convert(nb::handle object, As<TensorSlice> /*type*/) {
    if (!is_sequence(object) || nb::len(object) != 3)
      fail<ValueError>("each slice must be (start, stop, step), but one is ",
                       nb::repr(object).c_str());
    const As<std::optional<Bound>> type;
    return {convert(object[0], type), convert(object[1], type), convert(object[2], type)};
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

  Operands& operands;
};

nb::handle at(nb::handle arguments, size_t position) {
  return PyTuple_GET_ITEM(arguments.ptr(), position);
}

/// One function. Both ways to call it take a tuple of `count` arguments, with x first.
struct Convention {
  const char* name;
  size_t count;
  bool reads;
  std::function<Tensor(nb::handle)> run;

  /// Checks a call that the engine cannot do, and gives what is left of it for the verbs.
  std::function<nb::object(nb::handle)> translate;
};

/// `body` takes the arguments, and what makes tensors of them.
template <class Body>
Convention convention_of(const char* name, size_t count, bool reads, Body body) {
  const auto run = [body](nb::handle arguments) {
    Plain operands;
    return body(arguments, operands);
  };
  const auto translate = [name, body](nb::handle arguments) {
    PythonDelegate delegate(name);
    body(arguments, delegate);
    return delegate.verb_call();
  };
  return {name, count, reads, run, translate};
}

template <class... Rest>
Convention convention_of(const char* name, bool reads, Tensor (*function)(const Tensor&, Rest...)) {
  const auto body = [function]<class Operands>(nb::handle arguments, Operands& operands) {
    // x comes first, because reading a framework's symbolic integer would fix its value.
    const Tensor x = operands.subject(at(arguments, 0));
    Converter<Operands> converter{operands};
    return [&]<size_t... kPosition>(std::index_sequence<kPosition...>) {
      return function(
          x, converter.template argument<std::decay_t<Rest>>(at(arguments, kPosition + 1))...);
    }(std::index_sequence_for<Rest...>());
  };
  return convention_of(name, sizeof...(Rest) + 1, reads, body);
}

constexpr auto mask_assign = [](nb::handle arguments, auto& operands) {
  const Tensor x = operands.subject(at(arguments, 0));
  return mindspore::mask_assign(x, operands.tensor(at(arguments, 1)),
                                operands.value(as_assigned(at(arguments, 2), true), x.dtype()));
};

using Getitem = Tensor (*)(const Tensor&, const Subscript&);

Tensor getitem(Getitem function, const Tensor& x, nb::handle subscript) try {
  return function(x, PythonIndex(subscript, &x.shape()).subscript());
} catch (const NeedsFramework&) {
  throw;
} catch (const IndexError& error) {
  bridge("ndarrays", "refuse_float_index")(subscript);
  throw PositionError(error.what());
} catch (const std::exception&) {
  bridge("ndarrays", "refuse_float_index")(subscript);
  throw;
}

/// Its index is the verb's own, so there is only a check to make.
Convention getitem_of(const char* name, Getitem function) {
  const auto run = [function](nb::handle arguments) {
    return getitem(function, to_tensor(at(arguments, 0)), at(arguments, 1));
  };
  const auto translate = [name, function](nb::handle arguments) {
    const nb::object described =
        bridge("_frameworks.conventions", "described_index")(at(arguments, 1));
    PythonDelegate delegate(name);
    getitem(function, delegate.subject(at(arguments, 0)), described);
    return nb::make_tuple(at(arguments, 0), at(arguments, 1), "raise");
  };
  return {name, 2, true, run, translate};
}

/// Refuses each x that the verb would. True for one in a file, of which only the verb can read a
/// part.
bool check_subject(const Convention& convention, nb::handle arguments) {
  const nb::handle x = at(arguments, 0);
  if (PyArray_CheckExact(x.ptr()) || is_latest_producer(x) || is_tensor(x)) return false;
  if (Operand::is_array(x)) {
    if (!convention.reads) Operand(x).check_takes_plain_values();
    return false;
  }
  if (Operand::is_plain_data(x)) return false;
  if (convention.reads &&
      nb::cast<bool>(bridge("_frameworks.conventions", "reads_part_of_file")(arguments)))
    return true;
  bridge("objects", "refuse_stored")(x);
  return false;
}

/// Null if the call is one for the verbs.
nb::object run_in_engine(const Convention& convention, nb::handle arguments) try {
  if (check_subject(convention, arguments)) return {};
  const nb::handle x = at(arguments, 0);
  const CallOn call(x);
  return result_like(x, convention.run(arguments));
} catch (const NeedsFramework&) {
  return {};
}

PyObject* call_convention(PyObject* self, PyObject* arguments, PyObject* keywords) {
  return guarded([&] {
    const Convention& convention = *nb::inst_ptr<Convention>(self);
    if (keywords != nullptr && PyDict_GET_SIZE(keywords) > 0)
      fail<TypeError>("expected no keywords");
    if (nb::len(arguments) != convention.count)
      fail<TypeError>("expected ", convention.count, " arguments");
    if (nb::object result = run_in_engine(convention, arguments)) return result;
    return bridge("_frameworks.conventions", "call")(nb::handle(self), nb::handle(arguments));
  });
}

/// As with the verbs, Python calls these objects straight into C++, and Dynamo traces the
/// `__call__` that the package gives them.
void bind_class(nb::module_& module) {
  static const PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(call_convention)}, {}};
  nb::class_<Convention>(module, "Convention", nb::type_slots(slots), nb::dynamic_attr())
      .def("translate", [](const Convention& self, const nb::tuple& arguments) {
        return self.translate(arguments);
      });
  module.def("trace_calls_as", [](nb::handle method) {
    // Setting an attribute would redirect the calls too.
    auto* type = reinterpret_cast<PyTypeObject*>(nb::type<Convention>().ptr());
    if (PyDict_SetItemString(type->tp_dict, "__call__", method.ptr()) < 0) nb::raise_python_error();
    PyType_Modified(type);
  });
}

}  // namespace

void bind_conventions(nb::module_& parent) {
  nb::module_ module = parent.def_submodule("_conventions");
  bind_class(module);
  const auto define = [&](Convention convention) {
    const char* name = convention.name;
    const nb::object object = nb::cast(std::move(convention));
    object.attr("name") = name;
    module.attr(name) = object;
  };
  const auto read = [&](const char* name, auto function) {
    define(convention_of(name, true, function));
  };
  const auto write = [&](const char* name, auto function) {
    define(convention_of(name, false, function));
  };
  read("tf_slice", tf::slice);
  read("tf_strided_slice", tf::strided_slice);
  read("xla_slice", xla::slice);
  read("xla_dynamic_slice", xla::dynamic_slice);
  write("xla_dynamic_update_slice", xla::dynamic_update_slice);
  read("paddle_slice", paddle::slice);
  read("paddle_strided_slice", paddle::strided_slice);
  define(getitem_of("paddle_getitem", paddle::getitem));
  read("oneflow_slice", oneflow::slice);
  write("oneflow_slice_update", oneflow::slice_update);
  define(getitem_of("mindspore_getitem", mindspore::getitem));
  define(convention_of("mindspore_mask_assign", 3, false, mask_assign));
  read("onnx_slice", onnx::slice);
  read("onnx_gather", onnx::gather);
  read("onnx_gather_elements", onnx::gather_elements);
  read("onnx_gather_nd", onnx::gather_nd);
  write("onnx_scatter_elements", onnx::scatter_elements);
  write("onnx_scatter_nd", onnx::scatter_nd);
  read("onnx_compress", onnx::compress);
  write("onnx_tensor_scatter", onnx::tensor_scatter);
}

}  // namespace slicekit::python
