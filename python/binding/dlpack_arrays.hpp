#pragma once

#include <dlpack/dlpack.h>

#include "binding/python.hpp"
#include "slicekit/array.hpp"

namespace slicekit::python {

/// What is known about one class of DLPack's producers.
struct Producer {
  nb::object type;                           ///< Kept, so that its address is never reused.
  const DLPackExchangeAPI* table = nullptr;  ///< The C functions, if the class offers them.
  bool is_torch = false;
  bool is_plain_torch = false;  ///< `Tensor` or `Parameter`, which wrap no other tensors.
  bool is_immutable = false;    ///< JAX exports its arrays with no read-only flag.
  bool is_jax_tracer = false;
  bool is_known_mutable = false;  ///< A capsule from before DLPack 1.0 cannot say so itself.
  bool has_stream = false;        ///< Its library shows which CUDA stream is current.
  bool has_allocator = false;     ///< Its library can be asked for an array on a GPU.
};

/// The class of PyTorch's that was seen last. Comparing with it saves small calls several lookups.
extern const Producer* latest_producer;

inline bool is_latest_producer(nb::handle object) {
  return latest_producer != nullptr && latest_producer->type.is(object.type());
}

/// Null if `object` does not speak DLPack.
const Producer* producer_of(nb::handle object);

/// An array's description, and whatever keeps it valid besides the array itself.
struct Export {
  DLTensor tensor;
  nb::object capsule;
  bool is_read_only;
  bool may_be_immutable = false;  ///< It is read-only because its library cannot say.
};

Export export_array(nb::handle object, const Producer& producer);

/// Through the C table alone. False if there is none, or if it refuses.
bool export_quickly(nb::handle object, const Producer& producer, DLTensor& tensor);

/// The exported memory. Throws unless it is the host's or CUDA's, with elements of whole bytes.
Array borrow_export(const Export& exported);

/// Changes the element type of a capsule that has not been consumed, to one of the same size.
void relabel(nb::handle capsule, DLDataType type);

/// An object that speaks DLPack for an array that owns its memory. On a GPU it waits for the array.
nb::object exchange_object(const Array& array, DLDataType type);

/// Hands a C-contiguous array that owns its memory to the library of `like`.
nb::object import_array(const Array& array, DLDataType type, nb::handle like,
                        const Producer& producer);

}  // namespace slicekit::python
