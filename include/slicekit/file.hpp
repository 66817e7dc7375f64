#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

#include "slicekit/verbs.hpp"

namespace slicekit {
namespace io {
class Mapping;
}  // namespace io

/// A regular file that is open for reading. Copies share it, and threads may read it at once.
/// A file that shrinks causes a FileError, never a signal.
class File {
 public:
  File(const std::filesystem::path& path);  // NOLINT(*-explicit-*)

  /// Takes a duplicate of `descriptor`. `name` is for messages.
  File(int descriptor, std::string name);

  /// The same for a file that the caller appends to, and otherwise leaves alone. It never counts as
  /// changed.
  static File growing(int descriptor, std::string name);

  const std::string& name() const;
  int descriptor() const;
  std::int64_t size() const;

  /// True if it may have been written since it was opened, even with its size and time of
  /// modification put back. Renaming, linking and deleting it do not count, and nor does a new
  /// owner or new permissions. Any other change of its status looks the same as a write.
  bool has_changed() const;

  /// Throws ValueError if it has changed.
  void check() const;

  /// False for one that is `growing`.
  bool is_watched() const;

  /// Throws FileError unless it can read them all.
  void read(std::byte* to, std::int64_t offset, std::int64_t bytes) const;

  /// For the library's own use.
  io::Mapping& mapping() const;

 private:
  struct State;
  explicit File(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

/// Elements in a file, of which `get` reads only the ranges that it needs.
class FileArray {
 public:
  /// `offset` is that of the element at position zero on every axis. Throws ValueError if any
  /// element lies outside the file.
  FileArray(File file, std::int64_t offset, DType dtype, const Shape& shape,
            const Strides& strides);

  /// The same in C order.
  FileArray(File file, std::int64_t offset, DType dtype, const Shape& shape)
      : FileArray(std::move(file), offset, dtype, shape, Array::contiguous_strides(shape, dtype)) {}

  const File& file() const { return file_; }
  std::int64_t offset() const { return offset_; }
  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  const Strides& strides() const { return strides_; }

  /// The position after its last byte, or zero if it has none.
  std::int64_t end() const { return end_; }

  /// Throws ValueError if the file has shrunk or changed, so that the layout may no longer hold.
  void check() const;

 private:
  void check_extent() const;

  File file_;
  std::int64_t offset_;
  DType dtype_;
  Shape shape_;
  Strides strides_;
  std::int64_t end_ = 0;
};

// As for an `Array`, with results on the host. If reading fails, part of `out` has been written.
Array get(const FileArray& x, const Index& index, const ReadOptions& options = {});
void get(const FileArray& x, const Index& index, const Array& out, const ReadOptions& options = {});

/// The result, and the reads that `get` would make, as text for people.
std::string explain(const FileArray& x, const Index& index, Mode mode = Mode::Raise);

}  // namespace slicekit
