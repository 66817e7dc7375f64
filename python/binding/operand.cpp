#include "binding/operand.hpp"

#include "binding/errors.hpp"
#include "binding/gpu_arrays.hpp"
#include "binding/pytorch.hpp"
#include "binding/tensors.hpp"
#include "core/platform.hpp"

namespace slicekit::python {
bool Operand::is_watched_by_pytorch(nb::handle object) {
  if (PyArray_CheckExact(object.ptr()) || is_tensor(object)) return false;
  const Producer* producer = producer_of(object);
  return producer != nullptr && producer->is_torch && pytorch::is_watching(object);
}

Array Operand::borrow() {
  if (!is_latest_producer(source_) && PyArray_Check(source_.ptr())) return borrow_ndarray(source_);
  if (is_tensor(source_)) return tensor_in(source_).array();
  producer_ = producer_of(source_);
  if (producer_ != nullptr) return borrow_foreign();
  converted_from_ = source_.type();
  const bool is_plain = is_plain_data(source_);
  if (!is_plain && nb::cast<bool>(bridge("objects", "is_jax_array")(source_)))
    throw NeedsFramework("_frameworks.jax.verbs", "the array holds a type that only JAX knows");
  source_ = is_plain ? to_ndarray(source_, nullptr) : bridge("objects", "as_ndarray")(source_);
  return borrow_ndarray(source_);
}

Array Operand::borrow_foreign() {
  if (producer_->is_jax_tracer)
    throw NeedsFramework("_frameworks.jax.verbs", "the array is traced by JAX");
  Export exported{};
  const bool is_plain = producer_->is_plain_torch &&
                        export_quickly(source_, *producer_, exported.tensor) &&
                        !pytorch::needs_inspection(source_, exported.tensor, is_unwatched_);
  if (!is_plain && producer_->is_torch) {
    const nb::tuple resolved = pytorch::plain_tensor(source_);
    source_ = resolved[0];
    is_resolved_copy_ = nb::cast<bool>(resolved[1]);
  }
  if (!is_plain) exported = export_array(source_, *producer_);
  foreign_type_ = exported.tensor.dtype;
  capsule_ = exported.capsule;
  may_be_immutable_ = exported.may_be_immutable;
  return borrow_export(exported);
}

bool Operand::is_frozen() const {
  return producer_ != nullptr && producer_->is_torch && pytorch::is_frozen(source_);
}

void Operand::check_mutable(const char* role, const char* advice) const {
  if (converted_from_) {
    fail<TypeError>(role,
                    " must be a NumPy array, or a mutable array that speaks DLPack, but is a ",
                    nb::type_name(converted_from_).c_str(), "; ", advice);
  }
  if (producer_ != nullptr && producer_->is_immutable)
    fail<TypeError>(role, " is a ", class_name(source_), ", which is immutable; ", advice);
  if (may_be_immutable_) {
    fail<TypeError>(role, " is a ", class_name(source_),
                    ", whose DLPack is older than 1.0 and cannot say that it may be written; ",
                    advice);
  }
  if (is_frozen()) bridge("tensors", "refuse_immutable")(source_);
  check_takes_plain_values();
}

void Operand::join_gpu_call() const {
  if (GpuCall* call = GpuCall::active_on(array_.device())) call->join(producer_);
}

void PythonCaller::begin_gpu_call() {
  gpu_call_.emplace(like_.array().device(), like_.producer(), GpuCall::Memory::Scratch)
      .join(like_.producer());
}

Array PythonCaller::allocate_on_gpu(const Shape& shape, DType dtype, Device device) {
  if (!like_.producer()->has_allocator)
    return Caller::allocate(shape, dtype, device, Contents::Any);
  gil_.take();
  LibraryArray made = empty_on_gpu(like_, shape, dtype);
  made_ = std::move(made.object);
  return std::move(made.array);
}

nb::object PythonCaller::of_another_type(const Array& result) const {
  return array_like(like_.object(), result);
}

void Operand::note_write() const {
  if (producer_ != nullptr && producer_->is_torch) pytorch::note_write(source_);
}

void PythonCaller::check_interrupt() {
  // Only the main thread runs signal handlers, so another would wait for the GIL in vain.
  if (!platform::is_main_thread()) return;
  gil_.take();
  if (PyErr_CheckSignals() < 0) nb::raise_python_error();
  gil_.release();
}

}  // namespace slicekit::python
