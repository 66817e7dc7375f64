#pragma once

#include "binding/operand.hpp"

// Arrays on a GPU from another library's allocator. Only that allocator knows the streams on which
// the library goes on to use them.
namespace slicekit::python {

/// A C-contiguous array with any contents.
struct LibraryArray {
  nb::object object;
  Array array;
};

/// In the library and on the GPU of `like`, which must have an allocator.
LibraryArray empty_on_gpu(const Operand& like, const Shape& shape, DType dtype);

/// The same as memory that keeps its array alive. Empty for a type that DLPack cannot name. It
/// takes the GIL.
std::shared_ptr<void> allocate_in_library(const Producer& library, Device device,
                                          const Shape& shape, DType dtype);

/// `result` in the library of `like`: the array that was allocated for it, or else a copy. Null if
/// that library has no allocator on the result's GPU.
nb::object gpu_array_like(nb::handle like, const Producer& library, const Array& result);

}  // namespace slicekit::python
