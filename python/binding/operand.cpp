#include "binding/operand.hpp"

namespace slicekit::python {
namespace {

bool is_true(PyObject* result) { return checked(result).ptr() == Py_True; }

/// True inside `torch.autograd.forward_ad.dual_level()`.
bool may_have_tangents() {
  static PyObject* const level_name = interned("_current_level");
  static PyObject* names = nullptr;
  if (names == nullptr)
    names = PyModule_GetDict(nb::module_::import_("torch.autograd.forward_ad").release().ptr());
  PyObject* level = PyDict_GetItem(names, level_name);
  return level == nullptr || PyLong_AsLong(level) >= 0;
}

/// A tensor with no storage is exported with its offset for an address. Few real ones are so low.
bool may_lack_storage(const DLTensor& tensor) {
  return reinterpret_cast<std::uintptr_t>(tensor.data) >> 40 == 0;
}

bool lacks_storage(nb::handle tensor, const DLTensor& exported) {
  if (!may_lack_storage(exported)) return false;
  const auto offset = nb::cast<std::uintptr_t>(tensor.attr("storage_offset")());
  return reinterpret_cast<std::uintptr_t>(exported.data) + exported.byte_offset <=
         offset * (exported.dtype.bits / 8);
}

/// PyTorch's C table exports these tensors without complaint, though their bits are not the whole
/// story.
bool needs_inspection(nb::handle tensor) {
  if (may_have_tangents()) return true;
  static PyObject* const requires_grad = interned("requires_grad");
  static PyObject* const is_neg = interned("is_neg");
  return is_true(PyObject_GetAttr(tensor.ptr(), requires_grad)) ||
         is_true(PyObject_CallMethodNoArgs(tensor.ptr(), is_neg));
}

bool is_conjugated(nb::handle tensor, DLDataType type) {
  static PyObject* const is_conj = interned("is_conj");
  return type.code == kDLComplex && is_true(PyObject_CallMethodNoArgs(tensor.ptr(), is_conj));
}

}  // namespace

Array Operand::borrow() {
  if (PyArray_Check(source_.ptr())) return borrow_ndarray(source_);
  if (is_tensor(source_)) return tensor_in(source_).array();
  producer_ = producer_of(source_);
  if (producer_ != nullptr) return borrow_foreign();
  is_converted_ = true;
  source_ = to_ndarray(source_, nullptr);
  return borrow_ndarray(source_);
}

Array Operand::borrow_foreign() {
  const auto resolve = [this] {
    const nb::tuple resolved = nb::borrow<nb::tuple>(bridge("tensors", "plain_tensor")(source_));
    source_ = resolved[0];
    is_resolved_copy_ = nb::cast<bool>(resolved[1]);
  };
  const bool is_unusual = producer_->is_torch && (!producer_->is_plain_torch || !producer_->table ||
                                                  needs_inspection(source_));
  if (is_unusual) resolve();
  Export exported = export_array(source_, *producer_);
  if (producer_->is_torch && !is_unusual &&
      (is_conjugated(source_, exported.tensor.dtype) || lacks_storage(source_, exported.tensor))) {
    resolve();
    exported = export_array(source_, *producer_);
  }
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
  if (producer_ == nullptr || !producer_->is_torch) return;
  // Autograd compares this counter to find out that a tensor which it saved has changed.
  static PyObject* increment_version = nullptr;
  if (increment_version == nullptr) {
    increment_version =
        nb::object(nb::module_::import_("torch.autograd.graph").attr("increment_version"))
            .release()
            .ptr();
  }
  checked(PyObject_CallOneArg(increment_version, source_.ptr()));
}

}  // namespace slicekit::python
