#include "binding/gpu_arrays.hpp"

#include "core/layout.hpp"

namespace slicekit::python {
namespace {

LibraryArray described(nb::object object, void* data, const Shape& shape, DType dtype,
                       Device device) {
  return {std::move(object),
          {data, dtype, shape, Array::contiguous_strides(shape, dtype), Access::ReadWrite, nullptr,
           device}};
}

/// A type with no name is that of `like`.
LibraryArray empty_through_bridge(const Producer& library, nb::handle like, Device device,
                                  const Shape& shape, DType dtype) {
  const nb::object name =
      dlpack_type_of(dtype) ? nb::object(nb::str(dtype.name().c_str())) : nb::none();
  const nb::object made =
      bridge("gpus", "empty")(library.type, like, device.ordinal, to_python(shape), name);
  return described(made[0], PyLong_AsVoidPtr(made[1].ptr()), shape, dtype, device);
}

/// This is most of a small call's time, so it runs no Python code.
LibraryArray empty_tensor(const Operand& like, const Shape& shape) {
  static PyObject* const new_empty = interned("new_empty");
  nb::object made = entering_python([&] {
    return checked(
        PyObject_CallMethodOneArg(like.object().ptr(), new_empty, to_python(shape).ptr()));
  });
  DLTensor exported{};
  // Inside one of torch.func's transforms it has no memory, and `Operand` throws the reason.
  const bool has_memory =
      export_quickly(made, *like.producer(), exported) && exported.data != nullptr;
  void* data = has_memory ? static_cast<byte*>(exported.data) + exported.byte_offset
                          : Operand(made).array().bytes();
  return described(std::move(made), data, shape, like.array().dtype(), like.array().device());
}

/// The deleter of `allocate_in_library`'s memory. It may run on a thread without the GIL.
struct DropArray {
  void operator()(void* /*data*/) const {
    if (!nb::is_alive()) return;
    const HeldGil gil;
    delete made;
  }

  const LibraryArray* made;
  const Producer* library;
};

bool is_same_array(const Array& a, const Array& b) {
  return a.bytes() == b.bytes() && a.dtype() == b.dtype() && a.shape() == b.shape() &&
         a.strides() == b.strides();
}

}  // namespace

LibraryArray empty_on_gpu(const Operand& like, const Shape& shape, DType dtype) {
  if (like.producer()->is_torch && dtype == like.array().dtype()) return empty_tensor(like, shape);
  return empty_through_bridge(*like.producer(), like.object(), like.array().device(), shape, dtype);
}

std::shared_ptr<void> allocate_in_library(const Producer& library, Device device,
                                          const Shape& shape, DType dtype) {
  const HeldGil gil;
  if (!dlpack_type_of(dtype)) return nullptr;
  const auto* made =
      new LibraryArray(empty_through_bridge(library, nb::none(), device, shape, dtype));
  return {static_cast<void*>(made->array.bytes()), DropArray{made, &library}};
}

nb::object gpu_array_like(nb::handle like, const Producer& library, const Array& result) {
  const auto* owner = std::get_deleter<DropArray>(result.owner());
  if (owner != nullptr && owner->library == &library && is_same_array(owner->made->array, result))
    return owner->made->object;
  if (!library.has_allocator) return {};
  const Operand model(like, true);
  if (model.array().device() != result.device()) return {};
  const LibraryArray copy = empty_on_gpu(model, result.shape(), result.dtype());
  GpuCall call(result.device(), &library, GpuCall::Memory::Lasting);
  call.join(&library);
  slicekit::set(copy.array, Index(), result);
  return copy.object;
}

}  // namespace slicekit::python
