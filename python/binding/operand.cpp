#include "binding/operand.hpp"

#include "binding/errors.hpp"
#include "binding/pytorch.hpp"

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
  is_converted_ = true;
  bridge("ndarrays", "refuse_sparse")(source_);
  source_ = to_ndarray(source_, nullptr);
  return borrow_ndarray(source_);
}

Array Operand::borrow_foreign() {
  if (producer_->is_jax_tracer) throw NeedsFramework("jax.verbs", "the array is traced by JAX");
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
  return borrow_export(exported);
}

bool Operand::has_type_of(const Operand& other) const {
  if (array_.dtype().code() != DType::Opaque) return array_.dtype() == other.array_.dtype();
  if (array_.dtype().size() != other.array_.dtype().size()) return false;
  if (descr() || other.descr())
    return descr() && other.descr() && PyArray_EquivTypes(descr(), other.descr()) != 0;
  return foreign_type_.code == other.foreign_type_.code &&
         foreign_type_.bits == other.foreign_type_.bits;
}

void Operand::check_mutable(const char* role, const char* advice) const {
  if (is_converted_)
    fail<TypeError>(role, " must be a NumPy array, or an array that speaks DLPack");
  if (producer_ != nullptr && producer_->is_immutable) {
    fail<TypeError>(role, " is a ", class_name(source_), ", which is immutable; ", advice);
  }
}

void Operand::check_is_out_for(const Operand& x) const {
  check_mutable("out", "leave it out to get a new array");
  if (array_.dtype() == x.array_.dtype() && !has_type_of(x)) {
    fail<TypeError>("out holds ", nb::str(source_.attr("dtype")).c_str(), ", but the result holds ",
                    nb::str(x.source_.attr("dtype")).c_str());
  }
}

void* Operand::library_stream() const {
  void* stream = nullptr;
  if (producer_ == nullptr) return stream;
  if (producer_->table == nullptr)
    return PyLong_AsVoidPtr(bridge("dlpack", "current_stream")(source_).ptr());
  if (producer_->table->current_work_stream(kDLCUDA, array_.device().ordinal, &stream) != 0)
    nb::raise_python_error();
  return stream;
}

Array PythonHost::allocate_on_gpu(const Shape& shape, DType dtype, Device device) {
  take_gil();
  const nb::object made = bridge("dlpack", "empty_like")(like_.object(), to_python(shape));
  if (made.is_none()) return Host::allocate(shape, dtype, device, Contents::Any);
  made_ = made;
  return Operand(made).array();
}

void Operand::note_write() const {
  if (producer_ != nullptr && producer_->is_torch) pytorch::note_write(source_);
}

}  // namespace slicekit::python
