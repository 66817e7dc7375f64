#pragma once

#include "slicekit/index.hpp"

// Layouts over memory that exists already. No element of an operand is read or moved.
namespace slicekit {

/// An array of zeros that takes no memory, and so serves to carry a shape.
Array broadcast_zeros(const Shape& shape, DType dtype);

/// The first elements of a C-contiguous array, in another shape.
Array reshaped(const Array& array, const Shape& shape);

/// The same memory as `array[index]`, for a basic index. A placeholder gives a placeholder.
Array view_at(const Array& array, const Index& index);

/// The index that selects `view` from `base`, whose elements must not share memory. It is basic
/// unless the view is empty.
Index index_of_view(const Array& base, const Array& view);

}  // namespace slicekit
