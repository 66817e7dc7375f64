#include "binding/pytorch.hpp"

#include <algorithm>
#include <span>

#include "binding/errors.hpp"

namespace slicekit::python::pytorch {
namespace {

/// What is used of PyTorch, which is loaded by the time that one of its tensors is seen.
struct Library {
  static const Library& instance() {
    // No guard of C++'s: an import lets other threads in, and they would wait for it with the GIL.
    static const Library* made = nullptr;
    if (made == nullptr) made = new Library;
    return *made;
  }

  nb::object engine = nb::module_::import_("torch._C");
  nb::object is_grad_enabled = engine.attr("is_grad_enabled");
  nb::object is_inference_mode_enabled = engine.attr("is_inference_mode_enabled");
  nb::object increment_version = engine.attr("_increment_version");
  nb::tuple watchers = nb::borrow<nb::tuple>(bridge("tensors", "watchers")());
  nb::object dispatch_keys = engine.attr("_dispatch_keys");
  nb::object ordinary_keys = bridge("tensors", "ordinary_keys")();
  nb::object forward_names = nb::module_::import_("torch.autograd.forward_ad").attr("__dict__");
  nb::object current_level = nb::steal(interned("_current_level"));

  // Found once, which halves the time of asking a tensor.
  nb::object requires_grad = engine.attr("TensorBase").attr("requires_grad");
  nb::object is_neg = engine.attr("TensorBase").attr("is_neg");
  nb::object is_conj = engine.attr("TensorBase").attr("is_conj");
  nb::object is_inference = engine.attr("TensorBase").attr("is_inference");
  nb::object dtype = engine.attr("TensorBase").attr("dtype");
  nb::object int8 = nb::module_::import_("torch").attr("int8");
  nb::object uint8 = nb::module_::import_("torch").attr("uint8");
  nb::object empty_like = nb::module_::import_("torch").attr("empty_like");
  nb::object contiguous_format = nb::module_::import_("torch").attr("contiguous_format");
  nb::object preserve_format = nb::module_::import_("torch").attr("preserve_format");
};

bool is_true(PyObject* result) { return PyObject_IsTrue(checked(result).ptr()) == 1; }

/// True inside `torch.autograd.forward_ad.dual_level()`.
bool may_have_tangents(const Library& torch) {
  PyObject* level = PyDict_GetItem(torch.forward_names.ptr(), torch.current_level.ptr());
  return level == nullptr || PyLong_AsLong(level) >= 0;
}

PyObject* read(nb::handle property, nb::handle tensor) {
  return Py_TYPE(property.ptr())->tp_descr_get(property.ptr(), tensor.ptr(), nullptr);
}

bool records_gradient(const Library& torch, nb::handle tensor) {
  return is_true(read(torch.requires_grad, tensor)) &&
         is_true(PyObject_CallNoArgs(torch.is_grad_enabled.ptr()));
}

/// PyTorch exports its integers of one to seven bits as if they had eight.
bool is_mislabelled(const Library& torch, nb::handle tensor, DLDataType type) {
  if (type.bits != 8 || (type.code != kDLInt && type.code != kDLUInt)) return false;
  return !checked(read(torch.dtype, tensor)).is(type.code == kDLInt ? torch.int8 : torch.uint8);
}

/// A tensor with no storage is exported with its offset for an address. Few real ones are so low.
/// Any empty tensor may be, so there the dispatch keys tell whether it stands for something else.
bool lacks_storage(const Library& torch, nb::handle tensor, const DLTensor& exported) {
  const auto address = reinterpret_cast<std::uintptr_t>(exported.data);
  if (address >> 40 != 0) return false;
  if (std::ranges::contains(std::span(exported.shape, exported.ndim), 0))
    return !torch.dispatch_keys(tensor).equal(torch.ordinary_keys);
  const auto offset = nb::cast<std::uintptr_t>(tensor.attr("storage_offset")());
  return address + exported.byte_offset <= offset * (exported.dtype.bits / 8);
}

}  // namespace

bool is_watching(nb::handle tensor) {
  const Library& torch = Library::instance();
  const auto is_on = [](nb::handle watcher) { return is_true(PyObject_CallNoArgs(watcher.ptr())); };
  return records_gradient(torch, tensor) ||
         std::any_of(torch.watchers.begin(), torch.watchers.end(), is_on);
}

bool hides_values(nb::handle tensor, const DLTensor& exported) {
  const Library& torch = Library::instance();
  const auto is = [&](const nb::object& method) {
    return is_true(PyObject_CallOneArg(method.ptr(), tensor.ptr()));
  };
  const int code = exported.dtype.code;
  if (lacks_storage(torch, tensor, exported) || is_mislabelled(torch, tensor, exported.dtype))
    return true;
  return code != kDLBool && (is(torch.is_neg) || (code == kDLComplex && is(torch.is_conj)));
}

bool needs_inspection(nb::handle tensor, const DLTensor& exported, bool is_unwatched) {
  if (hides_values(tensor, exported)) return true;
  const Library& torch = Library::instance();
  const int code = exported.dtype.code;
  return code != kDLBool && code != kDLInt && code != kDLUInt &&
         (may_have_tangents(torch) || (!is_unwatched && records_gradient(torch, tensor)));
}

nb::object empty_on_host(nb::handle like, const Shape& shape) {
  // Inductor's allocator takes a third of the time of `torch.empty`. Finding it imports nothing.
  static const Callback allocate{
      nb::object(
          Library::instance().engine.attr("_dynamo").attr("guards").attr("_empty_strided_cpu"))
          .release()};
  return allocate(to_python(shape), to_python(Array::contiguous_strides(shape, DType::UInt8)),
                  checked(read(Library::instance().dtype, like)));
}

nb::object empty_like(nb::handle like, nb::handle format) {
  const Library& torch = Library::instance();
  return Callback{torch.empty_like}(
      like, nb::arg("memory_format") = format ? format : nb::handle(torch.preserve_format));
}

bool is_contiguous_format(nb::handle format) {
  return format.is(Library::instance().contiguous_format);
}

bool is_preserving(nb::handle format) {
  return !format || format.is(Library::instance().preserve_format);
}

nb::tuple plain_tensor(nb::handle tensor) {
  const nb::object reason = bridge("tensors", "why_pytorch_is_needed")(tensor);
  if (!reason.is_none()) throw NeedsFramework("_frameworks.torch.verbs", nb::str(reason).c_str());
  return nb::borrow<nb::tuple>(bridge("tensors", "plain_tensor")(tensor));
}

bool is_frozen(nb::handle tensor) {
  const Library& torch = Library::instance();
  return is_true(PyObject_CallOneArg(torch.is_inference.ptr(), tensor.ptr())) &&
         !is_true(PyObject_CallNoArgs(torch.is_inference_mode_enabled.ptr()));
}

void note_write(nb::handle tensor) {
  const nb::object tensors = checked(PyTuple_Pack(1, tensor.ptr()));
  checked(PyObject_CallOneArg(Library::instance().increment_version.ptr(), tensors.ptr()));
}

}  // namespace slicekit::python::pytorch
