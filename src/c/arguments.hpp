#pragma once

#include "core/layout.hpp"
#include "slicekit/slicekit.h"
#include "slicekit/verbs.hpp"

namespace slicekit::c {

/// Converts and checks the arguments of one call. While it lives, work goes on their stream.
class Arguments {
 public:
  /// For shape inference, a tensor with no data is a placeholder.
  explicit Arguments(const slicekit_options* options, bool takes_placeholders = false);

  /// `name` is for messages.
  Array array(const DLTensor* tensor, const char* name);
  Index index(const slicekit_index* index);
  Part part(const slicekit_part* part);

  ReadOptions read_options() { return read_options(options_.mode, options_.fill); }
  WriteOptions write_options() const;

  /// True if the tensor that was converted last shares no memory with those before it.
  bool is_latest_apart() const;

 private:
  std::optional<Array> optional_array(const DLTensor* tensor, const char* name);
  ReadOptions read_options(std::int32_t mode, const DLTensor* fill);
  Item item(const slicekit_item& item);

  slicekit_options options_;
  bool takes_placeholders_;
  StreamScope stream_;
  SmallVector<Extent, 8> extents_;
};

Shape shape_from(const int64_t* lengths, std::int32_t rank, const char* name);

}  // namespace slicekit::c
