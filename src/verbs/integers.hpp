#pragma once

#include "slicekit/array.hpp"

// Integers that are made on a device, or fetched from one.
namespace slicekit {

/// Each element's number in C order, as int64.
Array numbers_on(Device device, const Shape& shape);

/// The one element of an integer array; the highest int64 for a value beyond it.
std::int64_t integer_in(const Array& array);

}  // namespace slicekit
