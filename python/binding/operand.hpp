#pragma once

#include "binding/dlpack_arrays.hpp"
#include "binding/gpu_call.hpp"
#include "binding/numpy_arrays.hpp"
#include "binding/tensor_object.hpp"
#include "verbs/caller.hpp"

namespace slicekit::python {

/// An array of any library, seen as an `Array` for the length of a call.
class Operand {
 public:
  /// What is no array, such as a list, goes through `numpy.asarray`.
  explicit Operand(nb::handle object, bool is_unwatched = false)
      : source_(nb::borrow(object)), is_unwatched_(is_unwatched), array_(borrow()) {
    if (array_.device().is_cuda() && producer_ != nullptr)
      note_gpu_array(*producer_, array_.device());
  }

  /// True for NumPy's arrays, tensors and DLPack's producers.
  static bool is_array(nb::handle object) {
    return PyArray_Check(object.ptr()) || is_tensor(object) || producer_of(object);
  }

  /// True for Python's own numbers and sequences, and for NumPy's scalars.
  static bool is_plain_data(nb::handle object) {
    return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr()) ||
           PyArray_IsAnyScalar(object.ptr());
  }

  /// The constructor does not ask this, because once for a call is enough.
  static bool is_watched_by_pytorch(nb::handle object);

  const Array& array() const { return array_; }
  nb::handle object() const { return source_; }

  /// Null for NumPy's arrays and for tensors.
  const Producer* producer() const { return producer_; }

  bool is_ndarray() const { return producer_ == nullptr && !is_tensor(source_); }

  /// True if writing the array's bits would not do what the caller means: a lazily conjugated or
  /// negated tensor, or a view of some fields of a record.
  bool needs_fallback_to_write() const {
    return is_resolved_copy_ || (is_ndarray() && has_gaps(PyArray_DESCR(as_ndarray(source_))));
  }

  /// True if the array's library would not write it just now.
  bool is_frozen() const;

  /// Throws if the array is of a kind that can never be written.
  void check_mutable(const char* role, const char* advice) const;
  void check_is_out() const { check_mutable("out", "leave it out to get a new array"); }

  /// True if the array's class has an assignment of its own, which may convert or refuse a value.
  bool has_own_assignment(nb::handle value = Py_None) const {
    const bool is_plain = producer_ == nullptr
                              ? PyArray_CheckExact(source_.ptr()) || is_tensor(source_)
                              : producer_->is_plain_torch;
    return !is_plain && nb::cast<bool>(bridge("objects", "has_own_assignment")(source_, value));
  }

  /// Throws TypeError if it has.
  void check_takes_plain_values(nb::handle value = Py_None) const {
    if (has_own_assignment(value)) bridge("objects", "refuse_own_assignment")(source_);
  }

  /// Orders the thread's `GpuCall` with the array's library, before its work and after it.
  void join_stream() const {
    if (array_.device().is_cuda()) join_gpu_call();
  }

  /// Tells the array's library that it was written.
  void note_write() const;

  /// Hands `result` to this operand's library, which is not NumPy.
  nb::object import_like(const Array& result) const {
    return import_array(result, foreign_type_, source_, *producer_);
  }

 private:
  void join_gpu_call() const;
  Array borrow();
  Array borrow_foreign();

  nb::object source_;
  nb::object capsule_;
  const Producer* producer_ = nullptr;
  DLDataType foreign_type_{};
  bool is_resolved_copy_ = false;
  bool may_be_immutable_ = false;
  nb::handle converted_from_;  // The class of what was no array.
  bool is_unwatched_;          // The caller has asked `is_watched_by_pytorch`.
  Array array_;
};

/// Makes results in the library of one operand, and lets other threads run during long work.
class PythonCaller final : public Caller {
 public:
  explicit PythonCaller(const Operand& like) : like_(like) {
    if (like.array().device().is_cuda()) begin_gpu_call();
  }

  Array allocate(const Shape& shape, DType dtype, Device device, Contents contents) override {
    if (!device.is_host()) return allocate_on_gpu(shape, dtype, device);
    if (!like_.is_ndarray() || dtype != like_.array().dtype())
      return Caller::allocate(shape, dtype, device, contents);
    gil_.take();
    made_ = new_ndarray(shape, like_.object(), contents);
    return borrow_ndarray(made_);
  }

  /// The Python object for a verb's result. Other libraries get it only now that it is complete,
  /// because some copy what they import.
  nb::object finish(const Array& result) {
    gil_.take();
    if (made_) return std::move(made_);
    return result.dtype() == like_.array().dtype() ? like_.import_like(result)
                                                   : of_another_type(result);
  }

  void check_interrupt() override;

 private:
  void begin_gpu_call();
  nb::object of_another_type(const Array& result) const;
  Array allocate_on_gpu(const Shape& shape, DType dtype, Device device);

  void begin_long_work() override { gil_.release(); }

  const Operand& like_;
  Deferred<GpuCall> gpu_call_;
  nb::object made_;
  Gil gil_;  // It is last, so that it is taken before the others are destroyed.
};

}  // namespace slicekit::python
