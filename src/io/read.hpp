#pragma once

#include "slicekit/file.hpp"
#include "tensor/host.hpp"

// `get` from a file, for a caller that brings its own arrays.
namespace slicekit {

Array get(const FileArray& x, const Index& index, ReadMode options, Host& host);
void get(const FileArray& x, const Index& index, const Array& out, ReadMode options, Host& host);

}  // namespace slicekit
