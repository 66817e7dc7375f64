#pragma once

#include "slicekit/file.hpp"
#include "verbs/caller.hpp"

// The verbs on a file, for a caller that brings its own arrays.
namespace slicekit {

Array get(const FileArray& x, const Index& index, ReadMode options, Host& host);
void get(const FileArray& x, const Index& index, const Array& out, ReadMode options, Host& host);
std::string explain(const FileArray& x, const Index& index, Mode mode, Host& host);

}  // namespace slicekit
