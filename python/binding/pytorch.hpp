#pragma once

#include <dlpack/dlpack.h>

#include "binding/python.hpp"

// PyTorch's C table exports, without complaint, tensors whose bits are not the whole story. These
// checks are the quick part of finding them; `slicekit._fallbacks.tensors` has the rest.
namespace slicekit::python::pytorch {

/// True if PyTorch records what is done with `tensor`, for a gradient or for a trace.
bool is_watching(nb::handle tensor);

/// True if the exported bits are not the tensor's values.
bool hides_values(nb::handle tensor, const DLTensor& exported);

/// False only if the exported bits are all there is to the tensor. `is_unwatched` saves a
/// question if `is_watching` has been asked.
bool needs_inspection(nb::handle tensor, const DLTensor& exported, bool is_unwatched);

/// A tensor whose bits are its values, and whether that took a copy. Throws NeedsFramework for one
/// that PyTorch is differentiating or tracing.
nb::tuple plain_tensor(nb::handle tensor);

/// True for an inference tensor outside inference mode, which PyTorch refuses to write.
bool is_frozen(nb::handle tensor);

/// Raises the counter by which autograd finds out that a tensor which it saved has changed.
void note_write(nb::handle tensor);

/// A new contiguous tensor with the type of `like`, whose storage is PyTorch's own.
nb::object empty_on_host(nb::handle like, const Shape& shape);

// A format is one of PyTorch's memory formats, or null for the default, which preserves.
nb::object empty_like(nb::handle like, nb::handle format);
bool is_contiguous_format(nb::handle format);
bool is_preserving(nb::handle format);

}  // namespace slicekit::python::pytorch
