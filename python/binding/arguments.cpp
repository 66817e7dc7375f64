#include "binding/arguments.hpp"

#include <algorithm>
#include <string_view>

#include "binding/numpy_arrays.hpp"
#include "core/reductions.hpp"
#include "index/modes.hpp"

namespace slicekit::python {
namespace {

/// Empty for what is no string.
std::string_view text_in(nb::handle object) {
  if (!PyUnicode_Check(object.ptr())) return "";
  Py_ssize_t size = 0;
  const char* bytes = PyUnicode_AsUTF8AndSize(object.ptr(), &size);
  if (bytes == nullptr) nb::raise_python_error();
  return {bytes, static_cast<size_t>(size)};
}

/// Where `object` is among `names`, or -1.
int find_name(nb::handle object, std::span<const char* const> names) {
  const std::string_view text = text_in(object);
  const auto found = std::ranges::find_if(
      names, [&](const char* name) { return text.starts_with(name[0]) && name == text; });
  return found == names.end() ? -1 : static_cast<int>(found - names.begin());
}

template <class Option, size_t kCount>
Option option_named(nb::handle name, const Option (&options)[kCount], const char* complaint) {
  const std::string_view text = text_in(name);
  for (const Option option : options) {
    if (text == name_of(option)) return option;
  }
  std::string names;
  for (size_t i = 0; i < kCount; ++i)
    names += joined(i == 0 ? "'" : i + 1 < kCount ? ", '" : " or '", name_of(options[i]), "'");
  fail<ValueError>(complaint, names, ", but is ", nb::repr(name).c_str());
}

int64_t to_length(nb::handle length, int axis) {
  const int64_t value = PyNumber_AsSsize_t(length.ptr(), PyExc_ValueError);
  if (value == -1 && PyErr_Occurred()) nb::raise_python_error();
  if (value < 0) fail<ValueError>("negative length ", value, " for axis ", axis, " is not allowed");
  return value;
}

}  // namespace

void bind_arguments(const Call& call, const char* function, std::span<const char* const> names,
                    int required, std::span<nb::handle> values) {
  if (call.positional > required) {
    fail<TypeError>(function, "() takes ", required, " positional arguments but ", call.positional,
                    " were given");
  }
  std::copy_n(call.arguments, call.positional, values.begin());
  for (Py_ssize_t i = 0; call.keywords != nullptr && i < PyTuple_GET_SIZE(call.keywords); ++i) {
    const nb::handle keyword = PyTuple_GET_ITEM(call.keywords, i);
    const int position = find_name(keyword, names);
    if (position < 0)
      fail<TypeError>(function, "() got an unexpected keyword argument ",
                      nb::repr(keyword).c_str());
    if (values[position])
      fail<TypeError>(function, "() got multiple values for argument '", names[position], "'");
    values[position] = call.arguments[call.positional + i];
  }
  for (int i = 0; i < required; ++i) {
    if (!values[i]) fail<TypeError>(function, "() missing required argument '", names[i], "'");
  }
}

Mode to_mode(nb::handle name) {
  return name ? option_named(name, kModes, "mode must be ") : Mode::Raise;
}

Reduce to_reduce(nb::handle name) {
  return name && !name.is_none() ? option_named(name, kReductions, "reduce must be None, ")
                                 : Reduce::None;
}

bool to_flag(nb::handle flag) {
  const int truth = flag ? PyObject_IsTrue(flag.ptr()) : 0;
  if (truth < 0) nb::raise_python_error();
  return truth == 1;
}

Shape to_shape(nb::handle lengths, bool allows_unknown) {
  const bool has_no_axes = PyArray_Check(lengths.ptr()) && PyArray_NDIM(as_ndarray(lengths)) == 0;
  if (has_no_axes || !PySequence_Check(lengths.ptr())) return {to_length(lengths, 0)};
  const nb::object tuple = checked(PySequence_Tuple(lengths.ptr()));
  const Py_ssize_t rank = PyTuple_GET_SIZE(tuple.ptr());
  if (rank > kMaxRank)
    fail<ValueError>("an array has at most ", kMaxRank, " axes, but the shape has ", rank);
  Shape shape;
  for (int axis = 0; axis < rank; ++axis) {
    const nb::handle length = PyTuple_GET_ITEM(tuple.ptr(), axis);
    shape.push_back(allows_unknown && length.is_none() ? kUnknown : to_length(length, axis));
  }
  return shape;
}

}  // namespace slicekit::python
