#pragma once

#include "slicekit/file.hpp"
#include "verbs/caller.hpp"

// The verbs on a file, for a caller that brings its own arrays.
namespace slicekit {

Array get(const FileArray& x, const Index& index, ReadMode options, Caller& caller);
void get(const FileArray& x, const Index& index, const Array& out, ReadMode options,
         Caller& caller);
std::string explain(const FileArray& x, const Index& index, Mode mode, Caller& caller);

}  // namespace slicekit
