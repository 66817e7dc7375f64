#include "binding/short_lookups.hpp"

#include "binding/value.hpp"
#include "verbs/short_lookup.hpp"

namespace slicekit::python::short_lookups {
namespace {

constexpr int64_t kMostCopiedBytes = 32 * KiB;

/// True for a C-contiguous array of NumPy's own numbers.
bool is_plain(nb::handle object) {
  if (!PyArray_CheckExact(object.ptr())) return false;
  PyArrayObject* array = as_ndarray(object);
  return PyArray_IS_C_CONTIGUOUS(array) && PyArray_ISNUMBER(array) && PyArray_ISNOTSWAPPED(array);
}

byte* bytes_of(nb::handle array) { return static_cast<byte*>(PyArray_DATA(as_ndarray(array))); }

/// Returns `use(x, lookup)` if the shortcut suits the call.
template <class Use>
nb::object with_lookup(nb::handle x_object, nb::handle index, const Use& use) {
  if (PyTuple_CheckExact(index.ptr()) && PyTuple_GET_SIZE(index.ptr()) == 1)
    index = PyTuple_GET_ITEM(index.ptr(), 0);
  if (!is_plain(index) || !is_plain(x_object)) return {};
  const Array x = borrow_ndarray(x_object);
  const ShortLookup lookup(x, borrow_ndarray(index));
  return lookup.suits() ? use(x, lookup) : nb::object();
}

bool write(const ShortLookup& lookup, byte* target, DType dtype, nb::handle object) {
  if (!python_number_type(object) && !is_plain(object)) return false;
  if (is_plain(object) && dtype_of(PyArray_DESCR(as_ndarray(object))) != dtype) return false;
  return lookup.write(target, Value(object, dtype, Reduce::None).array());
}

}  // namespace

nb::object get(nb::handle x_object, nb::handle subscript) {
  return with_lookup(x_object, subscript, [&](const Array& /*x*/, const ShortLookup& lookup) {
    nb::object result = new_ndarray(lookup.shape(), x_object, Contents::Any);
    return lookup.read(bytes_of(result)) ? std::move(result) : nb::object();
  });
}

nb::object set(nb::handle x_object, nb::handle subscript, nb::handle value) {
  return with_lookup(x_object, subscript, [&](const Array& x, const ShortLookup& lookup) {
    const bool is_done =
        x.access() == Access::ReadWrite && write(lookup, x.bytes(), x.dtype(), value);
    return is_done ? nb::none() : nb::object();
  });
}

nb::object updated(nb::handle x_object, nb::handle subscript, nb::handle value) {
  return with_lookup(x_object, subscript, [&](const Array& x, const ShortLookup& lookup) {
    if (x.size_in_bytes() > kMostCopiedBytes) return nb::object();
    nb::object result = new_ndarray(x.shape(), x_object, Contents::Any);
    std::memcpy(bytes_of(result), x.bytes(), x.size_in_bytes());
    return write(lookup, bytes_of(result), x.dtype(), value) ? std::move(result) : nb::object();
  });
}

nb::object explain(nb::handle x_object, nb::handle subscript) {
  return with_lookup(x_object, subscript,
                     [](const Array& x, const ShortLookup& lookup) -> nb::object {
                       return nb::str(slicekit::explain(x, lookup).c_str());
                     });
}

}  // namespace slicekit::python::short_lookups
