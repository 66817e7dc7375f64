#include "binding/pytorch.hpp"

#include <algorithm>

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
  nb::object increment_version = engine.attr("_increment_version");
  nb::tuple watchers = nb::borrow<nb::tuple>(bridge("tensors", "watchers")());
  nb::object forward_names = nb::module_::import_("torch.autograd.forward_ad").attr("__dict__");
  PyObject* current_level = interned("_current_level");
  PyObject* requires_grad = interned("requires_grad");
  PyObject* is_neg = interned("is_neg");
  PyObject* is_conj = interned("is_conj");
};

bool is_true(PyObject* result) { return PyObject_IsTrue(checked(result).ptr()) == 1; }

/// True inside `torch.autograd.forward_ad.dual_level()`.
bool may_have_tangents(const Library& torch) {
  PyObject* level = PyDict_GetItem(torch.forward_names.ptr(), torch.current_level);
  return level == nullptr || PyLong_AsLong(level) >= 0;
}

bool is_watched(const Library& torch) {
  return std::any_of(torch.watchers.begin(), torch.watchers.end(), [](nb::handle watcher) {
    return is_true(PyObject_CallNoArgs(watcher.ptr()));
  });
}

/// A tensor with no storage is exported with its offset for an address. Few real ones are so low.
bool lacks_storage(nb::handle tensor, const DLTensor& exported) {
  const auto address = reinterpret_cast<std::uintptr_t>(exported.data);
  if (address >> 40 != 0) return false;
  const auto offset = nb::cast<std::uintptr_t>(tensor.attr("storage_offset")());
  return address + exported.byte_offset <= offset * (exported.dtype.bits / 8);
}

}  // namespace

bool records_gradient(nb::handle tensor) {
  const Library& torch = Library::instance();
  return is_true(PyObject_GetAttr(tensor.ptr(), torch.requires_grad)) &&
         is_true(PyObject_CallNoArgs(torch.is_grad_enabled.ptr()));
}

bool needs_inspection(nb::handle tensor) {
  const Library& torch = Library::instance();
  return may_have_tangents(torch) || records_gradient(tensor) ||
         is_true(PyObject_CallMethodNoArgs(tensor.ptr(), torch.is_neg)) || is_watched(torch);
}

bool is_misdescribed(nb::handle tensor, const DLTensor& exported) {
  return lacks_storage(tensor, exported) ||
         (exported.dtype.code == kDLComplex &&
          is_true(PyObject_CallMethodNoArgs(tensor.ptr(), Library::instance().is_conj)));
}

nb::tuple plain_tensor(nb::handle tensor) {
  const nb::object reason = bridge("tensors", "why_pytorch_is_needed")(tensor);
  if (!reason.is_none()) throw NeedsFramework("torch.verbs", nb::str(reason).c_str());
  return nb::borrow<nb::tuple>(bridge("tensors", "plain_tensor")(tensor));
}

void note_write(nb::handle tensor) { Library::instance().increment_version(nb::make_tuple(tensor)); }

}  // namespace slicekit::python::pytorch
