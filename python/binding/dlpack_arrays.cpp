#include "binding/dlpack_arrays.hpp"

#include <nanobind/ndarray.h>

#include <memory>
#include <unordered_map>

#include "binding/numpy_arrays.hpp"
#include "core/dlpack.hpp"
#include "cuda/backend.hpp"

namespace slicekit::python {
namespace {

const DLPackExchangeAPI* exchange_table(nb::handle type) {
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (!PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api")) return nullptr;
  auto* header = static_cast<DLPackExchangeAPIHeader*>(
      PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
  while (header != nullptr && header->version.major != DLPACK_MAJOR_VERSION)
    header = header->prev_api;
  return reinterpret_cast<const DLPackExchangeAPI*>(header);
}

Producer study(nb::handle type) {
  const nb::object traits = bridge("dlpack", "traits_of")(type);
  const auto has = [&](const char* trait) { return nb::cast<bool>(traits.attr(trait)); };
  // The table's quick export has no read-only flag, so only PyTorch, which has none either, uses
  // it.
  return {nb::borrow(type),        has("is_torch") ? exchange_table(type) : nullptr,
          has("is_torch"),         has("is_plain_torch"),
          has("is_immutable"),     has("is_jax_tracer"),
          has("is_known_mutable"), has("has_stream"),
          has("has_allocator")};
}

/// The capsule is never renamed as consumed, so it frees the export when it goes.
Export export_by_capsule(nb::handle object, const Producer& producer) {
  nb::object capsule = bridge("dlpack", "export")(object);
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor")) {
    const auto* managed =
        static_cast<DLManagedTensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor"));
    return {managed->dl_tensor, std::move(capsule), !producer.is_known_mutable,
            !producer.is_known_mutable};
  }
  const auto* managed = static_cast<DLManagedTensorVersioned*>(
      PyCapsule_GetPointer(capsule.ptr(), "dltensor_versioned"));
  if (managed == nullptr) nb::raise_python_error();
  if (managed->version.major != DLPACK_MAJOR_VERSION) {
    fail<TypeError>(class_name(object), " speaks DLPack ", managed->version.major,
                    ", but slicekit speaks ", DLPACK_MAJOR_VERSION);
  }
  // A write into a copy would be lost.
  const bool is_read_only =
      (managed->flags & (DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED)) != 0;
  return {managed->dl_tensor, std::move(capsule), is_read_only || producer.is_immutable};
}

/// A result on its way to another library, which frees it from any thread and without the GIL.
struct Result {
  Result(const Array& array, DLDataType type)
      : memory(array.owner()), shape(array.shape()), strides(array.strides()) {
    for (int64_t& stride : strides) stride /= array.dtype().size();
    managed.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
    managed.manager_ctx = this;
    managed.deleter = [](DLManagedTensorVersioned* self) {
      delete static_cast<Result*>(self->manager_ctx);
    };
    managed.dl_tensor = {array.bytes(),
                         {array.device().is_cuda() ? kDLCUDA : kDLCPU, array.device().ordinal},
                         shape.size(),
                         type,
                         shape.data(),
                         strides.data(),
                         0};
  }

  std::shared_ptr<void> memory;
  Shape shape;
  Strides strides;
  DLManagedTensorVersioned managed{};
};

}  // namespace

const Producer* latest_producer = nullptr;

const Producer* producer_of(nb::handle object) {
  // Never destroyed: its references must not be dropped after Python has gone.
  static auto& known = *new std::unordered_map<PyObject*, Producer>;

  const nb::handle type = object.type();
  if (is_latest_producer(object)) return latest_producer;
  // Asking a class for an attribute that it lacks takes longer than a small slice does.
  if (PyLong_CheckExact(object.ptr()) || PyFloat_CheckExact(object.ptr()) ||
      PyList_CheckExact(object.ptr()))
    return nullptr;
  if (const auto found = known.find(type.ptr()); found != known.end()) {
    // NumPy's arrays and tensors speak DLPack too, but have ways of their own.
    if (found->second.is_torch) latest_producer = &found->second;
    return &found->second;
  }
  // Arrow exports only some of its types, but NumPy converts them all, and shares what it can.
  if (!nb::hasattr(type, "__dlpack__") || nb::hasattr(type, "__arrow_c_array__")) return nullptr;
  Producer producer = study(type);
  return &known.try_emplace(type.ptr(), std::move(producer)).first->second;
}

bool export_quickly(nb::handle object, const Producer& producer, DLTensor& tensor) {
  if (producer.table == nullptr || producer.table->dltensor_from_py_object_no_sync == nullptr)
    return false;
  if (producer.table->dltensor_from_py_object_no_sync(object.ptr(), &tensor) == 0) return true;
  PyErr_Clear();  // The slow way names the cause.
  return false;
}

Export export_array(nb::handle object, const Producer& producer) {
  Export exported{};
  return export_quickly(object, producer, exported.tensor) ? exported
                                                           : export_by_capsule(object, producer);
}

Array borrow_export(const Export& exported) {
  return dlpack::borrow(exported.tensor, dtype_of(exported.tensor.dtype),
                        exported.is_read_only ? Access::ReadOnly : Access::ReadWrite);
}

nb::object import_array(const Array& array, DLDataType type, nb::handle like,
                        const Producer& producer) {
  if (producer.is_immutable && array.device().is_host()) {
    // JAX's own import would narrow 64-bit types and choose the device.
    const Array bytes(array.bytes(), DType::UInt8, Shape{array.size_in_bytes()}, Strides{1},
                      Access::ReadWrite, array.owner());
    return bridge("dlpack", "import_bytes")(share_as_ndarray(bytes), to_python(array.shape()),
                                            numpy_dtype_of(array.dtype()), like);
  }
  if (producer.table == nullptr)
    return bridge("dlpack", "import_like")(exchange_object(array, type), like);
  void* object = nullptr;
  if (producer.table->managed_tensor_to_py_object_no_sync(&(new Result(array, type))->managed,
                                                          &object) != 0)
    nb::raise_python_error();
  return nb::steal(static_cast<PyObject*>(object));
}

void relabel(nb::handle capsule, DLDataType type) {
  const char* name = PyCapsule_GetName(capsule.ptr());
  void* managed = PyCapsule_GetPointer(capsule.ptr(), name);
  if (managed == nullptr) nb::raise_python_error();
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor")) {
    static_cast<DLManagedTensor*>(managed)->dl_tensor.dtype = type;
  } else if (PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned")) {
    static_cast<DLManagedTensorVersioned*>(managed)->dl_tensor.dtype = type;
  }
}

nb::object exchange_object(const Array& array, DLDataType type) {
  if (array.device().is_cuda()) {
    const cuda::GpuScope gpu(array.device());
    gpu->wait();  // The importer names its stream, but nanobind's export ignores that.
    gpu->note_export(array.owner());
  }
  auto* result = new Result(array, type);
  const nb::capsule owner(result, [](void* held) noexcept { delete static_cast<Result*>(held); });
  const DLTensor& tensor = result->managed.dl_tensor;
  return nb::cast(nb::ndarray<nb::array_api>(tensor.data, tensor.ndim,
                                             reinterpret_cast<const size_t*>(tensor.shape), owner,
                                             tensor.strides, {type.code, type.bits, type.lanes},
                                             tensor.device.device_type, tensor.device.device_id));
}

}  // namespace slicekit::python
