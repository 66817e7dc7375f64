#pragma once

#include <dlpack/dlpack.h>

#include "binding/python.hpp"

// PyTorch's C table exports, without complaint, tensors whose bits are not the whole story. These
// checks are the quick part of finding them; `slicekit._bridges.tensors` has the rest.
namespace slicekit::python::pytorch {

bool records_gradient(nb::handle tensor);

/// Before the export. False only if the tensor's values are all that PyTorch cares about.
bool needs_inspection(nb::handle tensor);

/// After the export: true for a tensor that is lazily conjugated, or has no storage.
bool is_misdescribed(nb::handle tensor, const DLTensor& exported);

/// A tensor whose bits are its values, and whether that took a copy. Throws NeedsFramework for one
/// that PyTorch is differentiating or tracing.
nb::tuple plain_tensor(nb::handle tensor);

/// Raises the counter by which autograd finds out that a tensor which it saved has changed.
void note_write(nb::handle tensor);

}  // namespace slicekit::python::pytorch
