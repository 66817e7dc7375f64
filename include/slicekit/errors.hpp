#pragma once

#include <stdexcept>
#include <string>

namespace slicekit {

/// The base of slicekit's errors. Each derived type stands for the Python exception of the same
/// name, and is thrown where NumPy raises that one. A call that throws has changed nothing.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An index that is malformed, out of range or has the wrong shape.
class IndexError : public Error {
 public:
  using Error::Error;
};

/// A value that does not broadcast, a target that cannot be written, or a size that overflows.
class ValueError : public Error {
 public:
  using Error::Error;
};

/// An element type that does not suit the operation.
class TypeError : public Error {
 public:
  using Error::Error;
};

/// A position that a `TensorArray` does not have. In Python it is a ValueError too.
class PositionError : public IndexError {
 public:
  using IndexError::IndexError;
};

/// A gradient that would be wrong, or a traced tensor used for what needs its values.
class RuntimeError : public Error {
 public:
  using Error::Error;
};

/// A file that cannot be opened or read. In Python it is an OSError.
class FileError : public Error {
 public:
  FileError(const std::string& message, int code) : Error(message), code_(code) {}

  /// A value of `errno`.
  int code() const { return code_; }

 private:
  int code_;
};

/// Too little memory for a result or a temporary.
class MemoryError : public Error {
 public:
  using Error::Error;
};

}  // namespace slicekit
