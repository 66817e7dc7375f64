#include "binding/tensors.hpp"

#include "binding/gpu_arrays.hpp"
#include "binding/pytorch.hpp"
#include "binding/value.hpp"
#include "core/release.hpp"
#include "tensor/state.hpp"
#include "verbs/operands.hpp"

namespace slicekit::python {
namespace {

/// The deleter of memory that a Python object owns. It may run on a thread without the GIL.
struct Release {
  void operator()(Chained<Operand>* operand) const {
    if (!nb::is_alive()) return;
    const Device device = operand->array().device();
    if (device.is_cuda() && !operand->producer()->has_stream) wait_for_tensors(device);
    const HeldGil gil;
    Chained<Operand>::release(operand);  // An array may hold another tensor's memory.
  }
};

}  // namespace

Tensor to_tensor(nb::handle object) {
  if (is_tensor(object)) return tensor_in(object);
  if (Operand::is_watched_by_pytorch(object))
    pytorch::plain_tensor(object);  // It throws the reason.
  const std::shared_ptr<Operand> operand(new Chained<Operand>{Operand(object)}, Release());
  const Array& array = operand->array();
  descr_of(array.dtype());  // A tensor's `dtype` is NumPy's, so there must be one.
  // A write into the bits of such an array would be lost, unconverted, or change other fields.
  const bool is_guarded =
      operand->needs_fallback_to_write() || operand->has_own_assignment() || operand->is_frozen();
  return Tensor({array.bytes(), array.dtype(), array.shape(), array.strides(),
                 is_guarded ? Access::ReadOnly : array.access(), operand, array.device()});
}

std::vector<Tensor> to_tensors(nb::handle sequence) {
  std::vector<Tensor> tensors;
  for (const nb::handle element : sequence) tensors.push_back(to_tensor(element));
  return tensors;
}

Tensor to_value_for(nb::handle object, const Tensor& target, Reduce reduce) {
  const Tensor value = to_value(object, target.dtype(), reduce);
  const bool is_list =
      target.device().is_cuda() && !Operand::is_array(object) && value.array().size() != 1;
  return is_list ? value.to(target.device()) : value;
}

CallOn::CallOn(nb::handle x) {
  const Producer* library = PyArray_Check(x.ptr()) || is_tensor(x) ? nullptr : producer_of(x);
  if (library == nullptr || !library->has_stream) return;
  const Device device = Operand(x).array().device();
  if (device.is_cuda()) call_.emplace(device, library, GpuCall::Memory::Library);
}

Tensor to_value(nb::handle object, DType target, Reduce reduce) {
  const bool is_number = target.code() != DType::Opaque;
  if (is_tensor(object) &&
      (needs_graph(object) || tensor_in(object).dtype().code() != DType::Opaque) && is_number)
    return tensor_in(object);
  if (is_traced(object)) return tensor_in(object);
  const Value value(object, target, reduce);
  if (value.is_borrowed_from(object)) return to_tensor(object);
  return Tensor(copy_as(value.array(), value.array().dtype()));
}

Bound to_bound(nb::handle object) {
  return Operand::is_array(object) ? Bound(to_tensor(object)) : Bound(to_clamped_integer(object));
}

std::optional<Bound> to_optional_bound(nb::handle object) {
  return object.is_none() ? std::nullopt : std::optional(to_bound(object));
}

TensorSlice to_tensor_slice(nb::handle slice) {
  const auto* bounds = reinterpret_cast<PySliceObject*>(slice.ptr());
  return {to_optional_bound(bounds->start), to_optional_bound(bounds->stop),
          to_optional_bound(bounds->step)};
}

void note_write(const Tensor& tensor) {
  const std::shared_ptr<void>& owner = tensor.state()->array.owner();
  if (!tensor.is_traced() && std::get_deleter<Release>(owner) != nullptr)
    static_cast<Operand*>(owner.get())->note_write();
}

bool needs_graph(const Tensor& tensor) { return tensor.is_traced() || node_of(tensor) != nullptr; }

nb::object result_like(nb::handle like, const Tensor& result) {
  return is_tensor(like) || needs_graph(result) ? wrap(result) : array_like(like, result.array());
}

nb::object array_like(nb::handle like, const Array& result) {
  const Producer* producer = PyArray_Check(like.ptr()) ? nullptr : producer_of(like);
  const std::optional<DLDataType> type = producer ? dlpack_type_of(result.dtype()) : std::nullopt;
  if (!type) return share_as_ndarray(result);
  if (result.device().is_cuda()) {
    if (nb::object made = gpu_array_like(like, *producer, result)) return made;
  }
  return import_array(result, *type, like, *producer);
}

}  // namespace slicekit::python
