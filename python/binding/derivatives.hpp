#pragma once

#include <array>
#include <string_view>

#include "verbs/caller.hpp"

namespace slicekit::python {

/// A call with a part, or one of its derivatives, as `_frameworks/shared/parts.py` describes it.
struct EncodedPartCall {
  enum Slot : std::uint8_t {
    kX,
    kSource,
    kScale,
    kFill,
    kTargetFactor,
    kSourceFactor,
    kScaleFactor,
    kSlots
  };

  Part part() const;

  /// For a verb that names a derivative. `form` has the result's shape and type.
  Array derivative(std::string_view verb, const Array& form, Caller& caller) const;

  std::array<std::optional<Array>, kSlots> operands;
  const Index& index;
  WriteOptions options;
  const Index& source_index;
  Mode source_mode;
  bool source_has_fill;
};

}  // namespace slicekit::python
