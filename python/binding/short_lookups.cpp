#include "binding/short_lookups.hpp"

#include "binding/numpy_arrays.hpp"
#include "core/layout.hpp"
#include "cpu/kernels/direct.hpp"
#include "cpu/kernels/offsets.hpp"

namespace slicekit::python::short_lookups {
namespace {

constexpr int64_t kMostPositions = 1024;
constexpr int64_t kMostCopiedBytes = 32 * KiB;

/// Null unless it is a plain, C-contiguous array of NumPy's own numbers.
PyArrayObject* plain_array(nb::handle object) {
  if (!PyArray_CheckExact(object.ptr())) return nullptr;
  PyArrayObject* array = as_ndarray(object);
  const bool is_plain = PyArray_NDIM(array) > 0 && PyArray_IS_C_CONTIGUOUS(array) &&
                        PyArray_ISNUMBER(array) && PyArray_ISNOTSWAPPED(array);
  return is_plain ? array : nullptr;
}

byte* bytes_of(PyArrayObject* array) { return static_cast<byte*>(PyArray_DATA(array)); }

/// Rows of x, each one word, at a list of positions.
class Lookup {
 public:
  Lookup(nb::handle x, nb::handle subscript) {
    const bool is_lone = PyTuple_CheckExact(subscript.ptr()) && PyTuple_GET_SIZE(subscript.ptr()) == 1;
    positions_ = plain_array(is_lone ? PyTuple_GET_ITEM(subscript.ptr(), 0) : subscript);
    if (!positions_ || PyArray_TYPE(positions_) != NPY_INT64 || PyArray_NDIM(positions_) != 1) return;
    x_ = plain_array(x);
    if (!x_ || count() > kMostPositions) return;
    word_ = PyArray_ITEMSIZE(x_);
    for (int axis = 1; axis < PyArray_NDIM(x_); ++axis) word_ *= PyArray_DIM(x_, axis);
  }

  explicit operator bool() const { return word_ > 0 && word_ <= kMaxWord && length() > 0; }

  int64_t count() const { return PyArray_DIM(positions_, 0); }
  int64_t length() const { return PyArray_DIM(x_, 0); }
  int64_t x_bytes() const { return length() * word_; }

  /// An array like x, with `rows` on its first axis.
  nb::object new_array(int64_t rows) const {
    npy_intp shape[kMaxRank];
    shape[0] = rows;
    for (int axis = 1; axis < PyArray_NDIM(x_); ++axis) shape[axis] = PyArray_DIM(x_, axis);
    Py_INCREF(PyArray_DESCR(x_));
    return checked(PyArray_NewFromDescr(&PyArray_Type, PyArray_DESCR(x_), PyArray_NDIM(x_), shape,
                                        nullptr, nullptr, 0, nullptr));
  }

  bool read(byte* out) const { return run(Direction::Read, bytes_of(x_), out, word_); }

  /// `target` has x's layout.
  bool write(byte* target, nb::handle value) const {
    const byte* positions = bytes_of(positions_);
    if (!cpu::all_between(positions, count(), 0, length() - 1)) return false;
    if (overlaps(target, positions, count() * 8)) return false;
    if (PyLong_CheckExact(value.ptr()) || PyFloat_CheckExact(value.ptr())) {
      alignas(kMaxWord) byte element[kMaxWord];
      if (PyArray_NDIM(x_) > 1) return false;
      if (PyArray_Pack(PyArray_DESCR(x_), element, value.ptr()) < 0) nb::raise_python_error();
      return run(Direction::Write, target, element, 0);
    }
    PyArrayObject* rows = plain_array(value);
    return rows && has_a_row_for_each(rows) && !overlaps(target, bytes_of(rows), count() * word_) &&
           run(Direction::Write, target, bytes_of(rows), word_);
  }

 private:
  bool run(Direction direction, byte* indexed, byte* dense, int64_t dense_stride) const {
    const cpu::DirectRun run{indexed,      dense, bytes_of(positions_), count(),
                             length() - 1, word_, dense_stride,         word_};
    return cpu::direct_mover(word_, direction)(run) == count();
  }

  bool has_a_row_for_each(PyArrayObject* rows) const {
    const int rank = PyArray_NDIM(x_);
    return PyArray_TYPE(rows) == PyArray_TYPE(x_) && PyArray_NDIM(rows) == rank &&
           PyArray_DIM(rows, 0) == count() &&
           std::equal(PyArray_DIMS(x_) + 1, PyArray_DIMS(x_) + rank, PyArray_DIMS(rows) + 1);
  }

  bool overlaps(const byte* target, const byte* other, int64_t bytes) const {
    const auto extent = [](const byte* first, int64_t size) {
      const auto address = reinterpret_cast<std::uintptr_t>(first);
      return Extent{address, address + size};
    };
    return extent(target, x_bytes()).overlaps(extent(other, bytes));
  }

  PyArrayObject* x_ = nullptr;
  PyArrayObject* positions_ = nullptr;
  int64_t word_ = 0;
};

}  // namespace

nb::object get(nb::handle x, nb::handle subscript) {
  const Lookup lookup(x, subscript);
  if (!lookup) return {};
  nb::object result = lookup.new_array(lookup.count());
  return lookup.read(bytes_of(as_ndarray(result))) ? std::move(result) : nb::object();
}

nb::object set(nb::handle x, nb::handle subscript, nb::handle value) {
  const Lookup lookup(x, subscript);
  if (!lookup || !PyArray_ISWRITEABLE(as_ndarray(x))) return {};
  return lookup.write(bytes_of(as_ndarray(x)), value) ? nb::none() : nb::object();
}

nb::object updated(nb::handle x, nb::handle subscript, nb::handle value) {
  const Lookup lookup(x, subscript);
  if (!lookup || lookup.x_bytes() > kMostCopiedBytes) return {};
  nb::object result = lookup.new_array(lookup.length());
  std::memcpy(bytes_of(as_ndarray(result)), bytes_of(as_ndarray(x)), lookup.x_bytes());
  return lookup.write(bytes_of(as_ndarray(result)), value) ? std::move(result) : nb::object();
}

}  // namespace slicekit::python::short_lookups
