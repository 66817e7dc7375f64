#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/layout.hpp"
#include "core/text.hpp"
#include "graph/ops/indexing.hpp"
#include "graph/ops/joins.hpp"
#include "slicekit/conventions.hpp"

// What the frameworks' translations into Index share. A translation runs once while tracing, with
// whatever is known then, and again in each run of the program if anything was not.
namespace slicekit {

/// A bound's value, unless it arrives later.
using Known = std::optional<int64_t>;

/// A bound as a translation keeps it: its value, or its place among the operands.
struct KeptBound {
  int64_t value = 0;
  int operand = -1;
};

using KeptLists = SmallVector<SmallVector<KeptBound, 6>, 4>;

/// What a translation is given besides the array's shape.
class Given {
 public:
  /// `operands` are the tensors, and then the bounds that are not constants.
  Given(const KeptLists& lists, Arrays operands) : lists_(lists), operands_(operands) {}

  int count(int list) const { return lists_[list].size(); }
  Known known(int list, int position) const;

  /// With no axes, and not read: it may be on a device.
  Array array(int list, int position) const;

  const Array& tensor(int position) const { return operands_[position]; }

 private:
  const KeptLists& lists_;
  Arrays operands_;
};

using Translation = std::function<Index(const Shape&, const Given&)>;

/// `name` is for printing programs. The translation must own all that it refers to.
Subscript translate(const char* name, const std::vector<Integers>& lists,
                    const std::vector<Tensor>& tensors, Translation translation);

/// `get` and `updated` with a framework's errors. The update has the selection's shape and x's
/// type.
Tensor strict_get(const Tensor& x, const Subscript& subscript, Mode mode = Mode::Raise);
Tensor strict_updated(const Tensor& x, const Subscript& subscript, const Tensor& update,
                      WriteOptions options = {});

/// Throws ValueError unless `list` has `count` entries.
void require_count(const char* name, const Integers& list, size_t count, const char* each);

/// `steps`, or a 1 for each entry of `like`.
Integers or_ones(const std::optional<Integers>& steps, const Integers& like);

/// Python's slice, or an unknown one if any of the three is.
Item slice_of(Known start, Known stop, Known step);

/// Throws ValueError if it can be known that `value` is not from `lowest` to `highest`.
void require_between(const char* name, int axis, Known value, Known lowest, Known highest);

inline Known known_length(int64_t length) {
  return length == kUnknown ? std::nullopt : Known(length);
}

}  // namespace slicekit
