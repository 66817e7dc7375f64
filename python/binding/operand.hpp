#pragma once

#include "binding/dlpack_arrays.hpp"
#include "binding/numpy_arrays.hpp"
#include "binding/tensor_object.hpp"
#include "tensor/host.hpp"

namespace slicekit::python {

/// An array of any library, seen as an `Array` for the length of a call.
class Operand {
 public:
  /// What is no array, such as a list, goes through `numpy.asarray`.
  explicit Operand(nb::handle object) : source_(nb::borrow(object)), array_(borrow()) {}

  /// True for NumPy's arrays, tensors and DLPack's producers.
  static bool is_array(nb::handle object) {
    return PyArray_Check(object.ptr()) || is_tensor(object) || producer_of(object);
  }

  const Array& array() const { return array_; }
  nb::handle object() const { return source_; }

  /// NumPy's description of the elements, or null if it has none.
  PyArray_Descr* descr() const {
    return is_ndarray() ? PyArray_DESCR(as_ndarray(source_)) : descr_of(array_.dtype());
  }

  bool is_ndarray() const { return producer_ == nullptr && !is_tensor(source_); }
  bool has_type_of(const Operand& other) const;

  /// True if writing the array's bits would not do what the caller means: a lazily conjugated or
  /// negated tensor, or a view of some fields of a record.
  bool needs_bridge_to_write() const {
    return is_resolved_copy_ || (is_ndarray() && has_gaps(descr()));
  }

  /// Throws if the array is of a kind that can never be written.
  void check_mutable(const char* role, const char* advice) const;

  /// Tells the array's library that it was written.
  void note_write() const;

  /// Hands `result` to this operand's library, which is not NumPy.
  nb::object import_like(const Array& result) const {
    return import_array(result, foreign_type_, source_, *producer_);
  }

 private:
  Array borrow();
  Array borrow_foreign();

  nb::object source_;
  nb::object capsule_;
  const Producer* producer_ = nullptr;
  DLDataType foreign_type_{};
  bool is_resolved_copy_ = false;
  bool is_converted_ = false;
  Array array_;
};

/// Makes results in the library of one operand, and lets other threads run during long work.
class PythonHost final : public Host {
 public:
  explicit PythonHost(const Operand& like) : like_(like) {}
  ~PythonHost() override { take_gil(); }

  Array allocate(const Shape& shape, DType dtype, Contents contents) override {
    if (!like_.is_ndarray()) return Host::allocate(shape, dtype, contents);
    take_gil();
    ndarray_ = new_ndarray(shape, like_.object(), contents);
    return borrow_ndarray(ndarray_);
  }

  /// The Python object for a verb's result. Other libraries get it only now that it is complete,
  /// because some copy what they import.
  nb::object finish(const Array& result) {
    take_gil();
    return like_.is_ndarray() ? std::move(ndarray_) : like_.import_like(result);
  }

 private:
  void begin_long_work() override {
    if (thread_ == nullptr) thread_ = PyEval_SaveThread();
  }

  void take_gil() {
    if (thread_ != nullptr) PyEval_RestoreThread(std::exchange(thread_, nullptr));
  }

  const Operand& like_;
  nb::object ndarray_;
  PyThreadState* thread_ = nullptr;
};

}  // namespace slicekit::python
