#include "binding/index.hpp"

#include "binding/tensors.hpp"
#include "slicekit/program.hpp"
#include "tensor/state.hpp"
#include "verbs/operands.hpp"

namespace slicekit::python {
namespace {

PyObject* window_class = nullptr;
PyObject* segments_class = nullptr;
PyObject* starts_name = nullptr;
PyObject* size_name = nullptr;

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

nb::object spell(int64_t integer) { return nb::int_(integer); }
nb::object spell(bool truth) { return nb::bool_(truth); }
nb::object spell(Ellipsis /*unused*/) { return nb::ellipsis(); }
nb::object spell(UnknownSlice /*unused*/) {
  fail<ValueError>("Python cannot spell an unknown slice");
}
nb::object spell(NewAxis /*unused*/) { return nb::none(); }
nb::object spell(const Array& array) { return share_as_ndarray(array); }

nb::object spell(const Slice& slice) {
  const auto bound = [](std::optional<int64_t> value) {
    return value ? spell(*value) : nb::none();
  };
  return checked(
      PySlice_New(bound(slice.start).ptr(), bound(slice.stop).ptr(), bound(slice.step).ptr()));
}

nb::object spell(const Window& window) {
  const Array& starts = window.starts;
  return nb::handle(window_class)(
      starts.rank() == 0 ? spell(*starts.data<int64_t>()) : spell(starts), window.size);
}

nb::object spell(const Segments& segments) {
  return nb::handle(segments_class)(spell(segments.offsets),
                                    segments.total ? spell(*segments.total) : nb::none());
}

}  // namespace

void import_item_classes() {
  segments_class =
      nb::object(nb::module_::import_("slicekit._index").attr("Segments")).release().ptr();
  window_class = nb::object(nb::module_::import_("slicekit._index").attr("Window")).release().ptr();
  starts_name = interned("starts");
  size_name = interned("size");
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
  std::vector<Subscript::Entry> entries(index_.begin(), index_.end());
  for (size_t i = 0; i < entries.size(); ++i) {
    const nb::handle item =
        PyTuple_Check(source_.ptr()) ? PyTuple_GET_ITEM(source_.ptr(), i) : source_;
    if (python::is_traced(item)) entries[i] = tensor_in(item);
    if (PySlice_Check(item.ptr())) entries[i] = to_tensor_slice(item);
    const auto* window = std::get_if<Window>(&index_[static_cast<int>(i)]);
    if (window != nullptr && window->starts.is_placeholder())
      entries[i] = TensorWindow{to_tensor(item.attr("starts")), window->size};
    const auto* segments = std::get_if<Segments>(&index_[static_cast<int>(i)]);
    if (segments != nullptr && segments->offsets.is_placeholder())
      entries[i] = TensorSegments{to_tensor(item.attr("offsets")), segments->total};
  }
  return Subscript(entries);
}

PythonIndex::PythonIndex(nb::handle subscript, const Shape* shape) : source_(subscript) {
  if (PyTuple_Check(subscript.ptr())) {
    const Py_ssize_t count = PyTuple_GET_SIZE(subscript.ptr());
    if (count > kMaxItems) fail<IndexError>("too many indices for array: ", count, " were given");
    for (Py_ssize_t i = 0; i < count; ++i) add(PyTuple_GET_ITEM(subscript.ptr(), i));
  } else {
    add(subscript);
  }
  if (bad_bound_) [[unlikely]]
    reject_bound(shape);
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
  } else if (item.type().ptr() == window_class) {
    const nb::object starts = checked(PyObject_GetAttr(item.ptr(), starts_name));
    const int64_t size = to_integer(checked(PyObject_GetAttr(item.ptr(), size_name)));
    // A truth value is no start, and NumPy's unsigned integers may be beyond int64.
    const bool stays_array = PyBool_Check(starts.ptr()) || PyArray_IsScalar(starts.ptr(), Generic);
    const std::optional<int64_t> start = stays_array ? std::nullopt : integer_of(starts);
    index_.emplace_back(start ? window(*start, size) : window(to_array(starts), size));
  } else if (item.type().ptr() == segments_class) {
    const nb::object total = item.attr("total");
    index_.emplace_back(
        segments(to_array(item.attr("offsets")),
                 total.is_none() ? std::nullopt : std::optional(to_integer(total))));
  } else if (is_latest_producer(item)) {
    index_.emplace_back(std::in_place_type<Array>, operands_.emplace_back(item).array());
  } else if (const std::optional<int64_t> integer = integer_of(item)) {
    index_.emplace_back(*integer);
  } else {
    index_.emplace_back(to_array(item));
  }
}

Array PythonIndex::to_array(nb::handle object) {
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
      .emplace_back(is_plain ? nb::borrow(object) : bridge("ndarrays", "index_array")(object))
      .array();
}

nb::tuple to_python(const Index& index) {
  nb::list items;
  for (const Item& item : index)
    items.append(std::visit([](const auto& alternative) { return spell(alternative); }, item));
  return nb::tuple(items);
}

}  // namespace slicekit::python
