#include "binding/index.hpp"

#include "binding/arguments.hpp"
#include "binding/tensors.hpp"
#include "slicekit/program.hpp"
#include "tensor/state.hpp"
#include "verbs/operands.hpp"

namespace slicekit::python {
namespace {

PyObject* starts_name = nullptr;
PyObject* size_name = nullptr;
PyObject* step_name = nullptr;
PyObject* lengths_name = nullptr;
PyObject* indices_name = nullptr;
PyObject* axis_name = nullptr;
PyObject* crop_name = nullptr;

int64_t to_integer(nb::handle object) {
  const int64_t value = PyNumber_AsSsize_t(object.ptr(), PyExc_IndexError);
  if (value == -1 && PyErr_Occurred()) nb::raise_python_error();
  return value;
}

/// As in NumPy, whatever gives an integer is one, even if it is a sequence too. Arrays of many
/// libraries have `__index__`, but are arrays all the same.
std::optional<int64_t> integer_of(nb::handle object) {
  if (!PyIndex_Check(object.ptr()) || PyArray_IsScalar(object.ptr(), Bool) ||
      Operand::is_array(object))
    return std::nullopt;
  if (!PyArray_IsScalar(object.ptr(), Generic) && nb::hasattr(object, "__array__"))
    return std::nullopt;
  const nb::object integer = nb::steal(PyNumber_Index(object.ptr()));
  if (integer) return to_integer(integer);
  if (!PySequence_Check(object.ptr())) nb::raise_python_error();
  PyErr_Clear();
  return std::nullopt;
}

bool holds_plain_indices(nb::handle ndarray) {
  PyArrayObject* array = as_ndarray(ndarray);
  return PyArray_ISBOOL(array) || (PyArray_ISINTEGER(array) && PyArray_ISNOTSWAPPED(array));
}

/// Lets an `Item` be built around the borrowed array, with no copy of it.
struct Borrowing {
  operator Array() const { return borrow_ndarray(ndarray); }  // NOLINT(*-explicit-*)

  nb::handle ndarray;
};

/// A flat list of Python's integers, which is read here ten times faster than NumPy reads it.
std::optional<Array> read_integer_list(nb::handle object) {
  if (!PyList_CheckExact(object.ptr())) return std::nullopt;
  Array array = Array::empty({PyList_GET_SIZE(object.ptr())}, DType::Int64);
  auto* values = array.data<int64_t>();
  for (int64_t i = 0; i < array.size(); ++i) {
    PyObject* element = PyList_GET_ITEM(object.ptr(), i);
    if (!PyLong_CheckExact(element)) return std::nullopt;
    values[i] = to_integer(element);
  }
  return array;
}

/// `item` is what was made of `object`, with placeholders for what is traced.
Subscript::Entry entry_for(const Item& item, nb::handle object) {
  if (is_traced(object)) return tensor_in(object);
  if (PySlice_Check(object.ptr())) return to_tensor_slice(object);
  const auto tensor = [&](const Array& array, const char* name) {
    return array.is_placeholder() ? to_tensor(object.attr(name)) : Tensor(array);
  };
  if (const auto* segments = std::get_if<Segments>(&item))
    return TensorSegments{tensor(segments->offsets, "offsets"), segments->total};
  if (const auto* along = std::get_if<Along>(&item))
    return TensorAlong{tensor(along->indices, "indices"), along->axis, along->crop};
  const auto* window = std::get_if<Window>(&item);
  if (window == nullptr) return item;
  TensorWindow entry{tensor(window->starts, "starts"), window->size};
  if (window->step) entry.step = tensor(*window->step, "step");
  if (window->lengths) entry.lengths = tensor(*window->lengths, "lengths");
  return entry;
}

}  // namespace

ItemClasses item_classes;

void import_item_classes() {
  const auto find = [](const char* name) {
    return nb::object(nb::module_::import_("slicekit._index").attr(name)).release();
  };
  item_classes = {find("Window"), find("Segments"), find("Along"), find("Outer")};
  starts_name = interned("starts");
  size_name = interned("size");
  step_name = interned("step");
  lengths_name = interned("lengths");
  indices_name = interned("indices");
  axis_name = interned("axis");
  crop_name = interned("crop");
}

[[gnu::always_inline]] inline int64_t PythonIndex::known_bound(nb::handle bound) {
  if (python::is_traced(bound)) {
    is_traced_ = true;
  } else if (PyLong_CheckExact(bound.ptr()) || PyIndex_Check(bound.ptr())) {
    return to_clamped_integer(bound);
  } else if (!bad_bound_) {
    bad_bound_ = bound;
    bad_slice_ = index_.size() - 1;
  }
  return 1;
}

/// NumPy reads a slice's bounds only when it gets to that axis, which is where it finds a step of
/// zero too. Any IndexError that would come before that one comes before this.
void PythonIndex::reject_bound(const Shape* shape) {
  index_[bad_slice_] = Slice{.step = 0};
  try {
    if (shape != nullptr) infer(*shape, index_, Mode::Drop);
  } catch (const ValueError&) {  // NOLINT(bugprone-empty-catch): the bound's own error follows.
  }
  reject_slice_bound(bad_bound_);
}

Subscript PythonIndex::subscript() const {
  if (!is_traced_) return index_;
  std::vector<Subscript::Entry> entries;
  const bool is_outer = std::holds_alternative<Outer>(index_[0]);
  if (is_outer) entries.emplace_back(index_[0]);
  for (int i = is_outer; i < index_.size(); ++i) {
    const bool is_tuple = PyTuple_Check(source_.ptr());
    entries.push_back(
        entry_for(index_[i], is_tuple ? PyTuple_GET_ITEM(source_.ptr(), i - is_outer) : source_));
  }
  return Subscript(entries);
}

PythonIndex::PythonIndex(nb::handle subscript, const Shape* shape) : source_(subscript) {
  add_all(subscript);
  if (bad_bound_) [[unlikely]]
    reject_bound(shape);
}

[[gnu::always_inline]] inline void PythonIndex::add_all(nb::handle subscript) {
  if (!PyTuple_Check(subscript.ptr())) return add(subscript);
  const Py_ssize_t count = PyTuple_GET_SIZE(subscript.ptr());
  if (count > kMaxItems) fail<IndexError>("too many indices for array: ", count, " were given");
  for (Py_ssize_t i = 0; i < count; ++i) add(PyTuple_GET_ITEM(subscript.ptr(), i));
}

void PythonIndex::add(nb::handle item) {
  if (PySlice_Check(item.ptr())) {
    const auto* source = reinterpret_cast<PySliceObject*>(item.ptr());
    auto& slice = *std::get_if<Slice>(&index_.emplace_back(std::in_place_type<Slice>));
    if (source->start != Py_None) slice.start = known_bound(source->start);
    if (source->stop != Py_None) slice.stop = known_bound(source->stop);
    if (source->step != Py_None) slice.step = known_bound(source->step);
  } else if (PyLong_CheckExact(item.ptr())) {
    index_.emplace_back(to_integer(item));
  } else if (PyArray_CheckExact(item.ptr()) && holds_plain_indices(item)) {
    index_.emplace_back(std::in_place_type<Array>, Borrowing{item});
  } else if (item.ptr() == Py_Ellipsis) {
    index_.emplace_back(ellipsis);
  } else if (item.is_none()) {
    index_.emplace_back(new_axis);
  } else {
    add_unusual(item);
  }
}

void PythonIndex::add_unusual(nb::handle item) {
  if (PyBool_Check(item.ptr())) {
    index_.emplace_back(item.ptr() == Py_True);
  } else if (item.type().is(item_classes.window)) {
    add_window(item);
  } else if (item.type().is(item_classes.along)) {
    index_.emplace_back(Along{to_array(attribute(item, indices_name), "the indices of along"),
                              to_integer(attribute(item, axis_name)),
                              to_flag(attribute(item, crop_name))});
  } else if (item.type().is(item_classes.outer)) {
    add_outer(item);
  } else if (item.type().is(item_classes.segments)) {
    const nb::object total = item.attr("total");
    index_.emplace_back(
        segments(to_array(item.attr("offsets"), "the offsets of segments"),
                 total.is_none() ? std::nullopt : std::optional(to_integer(total))));
  } else if (is_latest_producer(item)) {
    index_.emplace_back(std::in_place_type<Array>, operands_.emplace_back(item).array());
  } else if (const std::optional<int64_t> integer = integer_of(item)) {
    index_.emplace_back(*integer);
  } else {
    index_.emplace_back(to_array(item));
  }
}

void PythonIndex::add_window(nb::handle item) {
  Array starts = to_integers(attribute(item, starts_name), "the starts of a window");
  auto& window = std::get<Window>(index_.emplace_back(std::in_place_type<Window>, std::move(starts),
                                                      to_integer(attribute(item, size_name))));
  const nb::object step = attribute(item, step_name);
  if (!PyLong_CheckExact(step.ptr()) || to_integer(step) != 1)
    window.step = to_integers(step, "the steps of a window");
  if (const nb::object lengths = attribute(item, lengths_name); !lengths.is_none())
    window.lengths = to_integers(lengths, "the lengths of a window");
}

/// Its items take the place of the subscript's.
void PythonIndex::add_outer(nb::handle item) {
  if (outer_items_ || (PyTuple_Check(source_.ptr()) && PyTuple_GET_SIZE(source_.ptr()) > 1))
    fail<IndexError>("outer[...] is a whole index, and cannot be an item of another");
  index_.emplace_back(Outer{});
  source_ = outer_items_ = item.attr("items");
  add_all(source_);
}

Array PythonIndex::to_integers(nb::handle object, const char* role) {
  // A truth value is no integer here, and NumPy's unsigned integers may be beyond int64.
  const bool stays_array = PyBool_Check(object.ptr()) || PyArray_IsScalar(object.ptr(), Generic);
  const std::optional<int64_t> integer = stays_array ? std::nullopt : integer_of(object);
  return integer ? Array::scalar(*integer) : to_array(object, role);
}

Array PythonIndex::to_array(nb::handle object, const char* role) {
  if (is_tensor(object)) {
    is_traced_ |= tensor_in(object).is_traced();
    Array array = array_or_placeholder(tensor_in(object));
    if (array.device().is_cuda()) operands_.emplace_back(object);  // For `join_streams`.
    return array;
  }
  if (auto list = read_integer_list(object)) return *std::move(list);
  if (!PyArray_Check(object.ptr()) && nb::isinstance<Spec>(object)) {
    const auto& spec = nb::cast<const Spec&>(object);
    return Array::placeholder(spec.shape, spec.dtype);
  }
  const bool is_plain =
      PyArray_Check(object.ptr()) ? holds_plain_indices(object) : producer_of(object) != nullptr;
  return operands_
      .emplace_back(is_plain ? nb::borrow(object) : bridge("ndarrays", "index_array")(object, role))
      .array();
}

}  // namespace slicekit::python
