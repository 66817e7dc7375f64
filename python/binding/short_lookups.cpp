#include "binding/short_lookups.hpp"

#include "binding/numpy_arrays.hpp"
#include "core/layout.hpp"
#include "cpu/kernels/direct.hpp"
#include "cpu/kernels/masks.hpp"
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

/// Rows of x, each one word, at a list of positions or under a mask on its first axes.
class Lookup {
 public:
  Lookup(nb::handle x, nb::handle subscript) {
    const bool is_lone =
        PyTuple_CheckExact(subscript.ptr()) && PyTuple_GET_SIZE(subscript.ptr()) == 1;
    PyArrayObject* index = plain_array(is_lone ? PyTuple_GET_ITEM(subscript.ptr(), 0) : subscript);
    x_ = index ? plain_array(x) : nullptr;
    if (x_ == nullptr || !(PyArray_ISBOOL(index) ? take_mask(index) : take_positions(index)))
      return;
    word_ = PyArray_ITEMSIZE(x_);
    for (const npy_intp length : row_shape()) word_ *= length;
  }

  explicit operator bool() const { return word_ > 0 && word_ <= kMaxWord && length_ > 0; }

  int64_t x_bytes() const { return length_ * word_; }

  nb::object new_like_x() const { return new_array(PyArray_NDIM(x_), PyArray_DIMS(x_)); }

  nb::object new_selection() const {
    npy_intp shape[kMaxRank];
    int rank = 0;
    shape[rank++] = count_;
    for (const npy_intp length : row_shape()) shape[rank++] = length;
    return new_array(rank, shape);
  }

  bool read(byte* out) const { return run(Direction::Read, bytes_of(x_), out, word_); }

  /// `target` has x's layout.
  bool write(byte* target, nb::handle value) const {
    if (!cpu::all_between(positions_, count_, 0, length_ - 1)) return false;
    if (overlaps(target, positions_, count_ * 8)) return false;
    if (PyLong_CheckExact(value.ptr()) || PyFloat_CheckExact(value.ptr())) {
      alignas(kMaxWord) byte element[kMaxWord];
      if (!row_shape().empty()) return false;
      if (PyArray_Pack(PyArray_DESCR(x_), element, value.ptr()) < 0) nb::raise_python_error();
      return run(Direction::Write, target, element, 0);
    }
    PyArrayObject* rows = plain_array(value);
    return rows && has_a_row_for_each(rows) && !overlaps(target, bytes_of(rows), count_ * word_) &&
           run(Direction::Write, target, bytes_of(rows), word_);
  }

 private:
  bool take_positions(PyArrayObject* index) {
    positions_ = bytes_of(index);
    count_ = PyArray_DIM(index, 0);
    length_ = PyArray_DIM(x_, 0);
    return PyArray_TYPE(index) == NPY_INT64 && PyArray_NDIM(index) == 1 && count_ <= kMostPositions;
  }

  bool take_mask(PyArrayObject* mask) {
    indexed_axes_ = PyArray_NDIM(mask);
    if (indexed_axes_ > PyArray_NDIM(x_)) return false;
    length_ = 1;
    for (int axis = 0; axis < indexed_axes_; ++axis) {
      if (PyArray_DIM(mask, axis) != PyArray_DIM(x_, axis)) return false;
      length_ *= PyArray_DIM(mask, axis);
    }
    if (length_ > std::ssize(listed_)) return false;
    count_ = cpu::list_true(bytes_of(mask), length_, 0, 1, listed_);
    positions_ = reinterpret_cast<const byte*>(listed_);
    return true;
  }

  std::span<const npy_intp> row_shape() const {
    return {PyArray_DIMS(x_) + indexed_axes_, PyArray_DIMS(x_) + PyArray_NDIM(x_)};
  }

  nb::object new_array(int rank, const npy_intp* shape) const {
    Py_INCREF(PyArray_DESCR(x_));
    return checked(PyArray_NewFromDescr(&PyArray_Type, PyArray_DESCR(x_), rank, shape, nullptr,
                                        nullptr, 0, nullptr));
  }

  bool run(Direction direction, byte* indexed, byte* dense, int64_t dense_stride) const {
    const cpu::DirectRun run{indexed,     dense, positions_,   count_,
                             length_ - 1, word_, dense_stride, word_};
    return cpu::direct_mover(word_, direction)(run) == count_;
  }

  bool has_a_row_for_each(PyArrayObject* rows) const {
    const std::span<const npy_intp> shape(PyArray_DIMS(rows), PyArray_NDIM(rows));
    return PyArray_TYPE(rows) == PyArray_TYPE(x_) && shape[0] == count_ &&
           std::ranges::equal(shape.subspan(1), row_shape());
  }

  bool overlaps(const byte* target, const byte* other, int64_t bytes) const {
    const auto extent = [](const byte* first, int64_t size) {
      const auto address = reinterpret_cast<std::uintptr_t>(first);
      return Extent{address, address + size};
    };
    return extent(target, x_bytes()).overlaps(extent(other, bytes));
  }

  PyArrayObject* x_ = nullptr;
  const byte* positions_ = nullptr;
  int indexed_axes_ = 1;
  int64_t count_ = 0;
  int64_t length_ = 0;  // Of the indexed axes together.
  int64_t word_ = 0;
  int64_t listed_[cpu::kLongestListed / 2];
};

}  // namespace

nb::object get(nb::handle x, nb::handle subscript) {
  const Lookup lookup(x, subscript);
  if (!lookup) return {};
  nb::object result = lookup.new_selection();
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
  nb::object result = lookup.new_like_x();
  std::memcpy(bytes_of(as_ndarray(result)), bytes_of(as_ndarray(x)), lookup.x_bytes());
  return lookup.write(bytes_of(as_ndarray(result)), value) ? std::move(result) : nb::object();
}

}  // namespace slicekit::python::short_lookups
