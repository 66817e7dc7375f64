#include "binding/numpy_arrays.hpp"

#include <algorithm>
#include <cstring>

namespace slicekit::python {
namespace {

static_assert(sizeof(npy_intp) == sizeof(int64_t), "slicekit needs a 64-bit platform");

/// Smaller results use NumPy's allocator, which is faster than switching to ours.
constexpr int64_t kOwnAllocatorBytes = 512 * KiB;

thread_local int conversions_running = 0;

[[gnu::noinline]] void refuse_masked(nb::handle array) {
  bridge("ndarrays", "refuse_masked")(array);
}

void* allocate_or_null(size_t bytes, Contents contents) noexcept try {
  return allocate_block(static_cast<int64_t>(bytes), contents);
} catch (const std::exception&) {
  return nullptr;
}

void* reallocate(void* /*context*/, void* old, size_t bytes) {
  void* block = allocate_or_null(bytes, Contents::Any);
  if (block != nullptr && old != nullptr) {
    std::memcpy(block, old, std::min<size_t>(bytes, block_capacity(old)));
    free_block(old);
  }
  return block;
}

/// With one of these an array owns its block as it would any memory, and can even be resized.
template <Contents kContents>
PyObject* memory_handler() {
  static PyDataMem_Handler handler = {
      "slicekit",
      1,
      {nullptr, [](void* /*context*/, size_t bytes) { return allocate_or_null(bytes, kContents); },
       [](void* /*context*/, size_t count, size_t size) {
         return allocate_or_null(count * size, Contents::LazyZeros);
       },
       reallocate, [](void* /*context*/, void* block, size_t /*bytes*/) { free_block(block); }}};
  static PyObject* const capsule =
      checked(PyCapsule_New(&handler, "mem_handler", nullptr)).release().ptr();
  return capsule;
}

PyObject* new_like(const Shape& shape, nb::handle like, PyTypeObject* type) {
  PyArray_Descr* descr = PyArray_DESCR(as_ndarray(like));
  Py_INCREF(descr);
  return PyArray_NewFromDescr(type, descr, shape.size(),
                              reinterpret_cast<const npy_intp*>(shape.data()), nullptr, nullptr, 0,
                              like.ptr());
}

}  // namespace

void import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) nb::raise_python_error();
  prepare_element_types();
}

[[gnu::flatten]] Array borrow_ndarray(nb::handle array) {
  if (!PyArray_CheckExact(array.ptr())) refuse_masked(array);
  PyArrayObject* source = as_ndarray(array);
  return {Array::Trusted{},
          PyArray_DATA(source),
          dtype_of(PyArray_DESCR(source)),
          PyArray_NDIM(source),
          reinterpret_cast<const int64_t*>(PyArray_DIMS(source)),
          reinterpret_cast<const int64_t*>(PyArray_STRIDES(source)),
          PyArray_ISWRITEABLE(source) ? Access::ReadWrite : Access::ReadOnly};
}

nb::object to_ndarray(nb::handle object, PyArray_Descr* descr) {
  Py_XINCREF(descr);
  ++conversions_running;
  PyObject* array = entering_python(
      [&] { return PyArray_FromAny(object.ptr(), descr, 0, 0, NPY_ARRAY_FORCECAST, nullptr); });
  --conversions_running;
  return checked(array);
}

nb::object new_ndarray(const Shape& shape, nb::handle like, Contents contents) {
  PyTypeObject* type = &PyArray_Type;
  if (!PyArray_CheckExact(like.ptr()))
    type = reinterpret_cast<PyTypeObject*>(bridge("ndarrays", "result_class")(like).ptr());
  std::uint64_t bytes = PyArray_ITEMSIZE(as_ndarray(like));
  for (const int64_t length : shape) bytes *= length;  // NumPy refuses a size that wraps around.
  if (bytes < kOwnAllocatorBytes) return checked(new_like(shape, like, type));
  const nb::object previous = checked(
      PyDataMem_SetHandler(contents == Contents::Any ? memory_handler<Contents::Any>()
                                                     : memory_handler<Contents::LazyZeros>()));
  nb::object array = nb::steal(new_like(shape, like, type));
  {
    const nb::error_scope keep_error;
    Py_XDECREF(PyDataMem_SetHandler(previous.ptr()));
  }
  return checked(array.release().ptr());
}

nb::object ndarray_over(const Array& array, nb::handle owner) {
  if (!array.device().is_host())
    fail<TypeError>("NumPy cannot share memory on ", array.device().name(),
                    "; call to(\"cpu\") first");
  static byte nothing;  // Given no address, NumPy would allocate.
  nb::object view = checked(PyArray_NewFromDescr(
      &PyArray_Type,
      reinterpret_cast<PyArray_Descr*>(numpy_dtype_of(array.dtype()).inc_ref().ptr()), array.rank(),
      reinterpret_cast<const npy_intp*>(array.shape().data()),
      reinterpret_cast<const npy_intp*>(array.strides().data()),
      array.bytes() ? array.bytes() : &nothing,
      array.access() == Access::ReadWrite ? NPY_ARRAY_WRITEABLE : 0, nullptr));
  if (PyArray_SetBaseObject(as_ndarray(view), owner.inc_ref().ptr()) < 0) nb::raise_python_error();
  return view;
}

nb::object share_as_ndarray(const Array& array) {
  const nb::capsule owner(new std::shared_ptr<void>(array.owner()), [](void* held) noexcept {
    delete static_cast<std::shared_ptr<void>*>(held);
  });
  return ndarray_over(array, owner);
}

bool is_converting_for_slicekit() { return conversions_running > 0; }

bool has_gaps(PyArray_Descr* descr) {
  return PyDataType_HASFIELDS(descr) && nb::cast<bool>(bridge("records", "has_gaps")(
                                            nb::handle(reinterpret_cast<PyObject*>(descr))));
}

}  // namespace slicekit::python
