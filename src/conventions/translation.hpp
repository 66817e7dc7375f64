#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "conventions/delegate.hpp"
#include "core/layout.hpp"
#include "core/text.hpp"
#include "slicekit/conventions.hpp"
#include "tensor/ops/indexing.hpp"
#include "tensor/ops/joins.hpp"

// What the frameworks' translations into Index share. A translation runs once while tracing, with
// whatever is known then, and again in each run of the program if anything was not. For a delegate
// it runs only once, and each length and bound that it looks at is asked for then.
namespace slicekit {

/// A bound's value, unless it arrives later.
using Known = std::optional<int64_t>;

/// A bound as a translation keeps it: its value, or its place among the operands.
struct KeptBound {
  int64_t value = 0;
  int operand = -1;
};

using KeptLists = SmallVector<SmallVector<KeptBound, 6>, 4>;

/// The shape of the array that is indexed. A length that a translation does not look at may stay
/// symbolic in a delegate's framework.
class Lengths {
 public:
  explicit Lengths(const Shape& shape) : shape_(shape) {}
  explicit Lengths(const Tensor& stand_in) : shape_(stand_in.shape()), stand_in_(&stand_in) {}

  int size() const { return shape_.size(); }
  int64_t operator[](int axis) const {
    return stand_in_ != nullptr ? settled_length(*stand_in_, axis) : shape_[axis];
  }
  const Shape& whole() const { return stand_in_ != nullptr ? settled_shape(*stand_in_) : shape_; }

 private:
  const Shape& shape_;
  const Tensor* stand_in_ = nullptr;
};

/// The tensors behind the operands of a translation that runs for a delegate.
struct StandIns {
  Delegate& delegate;
  Tensors operands;
  std::vector<Tensor> holes{};  ///< One for each placeholder in the index.
};

/// What a translation is given besides the array's shape.
class Given {
 public:
  /// `operands` are the tensors, and then the bounds that are not constants.
  Given(const KeptLists& lists, Arrays operands, StandIns* stand_ins = nullptr)
      : lists_(lists), operands_(operands), stand_ins_(stand_ins) {}

  int count(int list) const { return lists_[list].size(); }
  Known known(int list, int position) const;

  /// True for a delegate's bound that has no value yet. `known` may then refuse it.
  bool is_withheld(int list, int position) const;

  const Shape& shape_of(int tensor) const { return operands_[tensor].shape(); }

  /// A placeholder if they arrive later.
  Array values_of(int tensor) const;

  // The rest give the arrays of the index, and must be called in the order in which it has them.

  /// A bound with no axes, which is not read: it may be on a device.
  Array array(int list, int position) const;

  /// All of a tensor, or the part that a basic index selects.
  Array part_of(int tensor, const Index& index = {}) const;

  /// A placeholder for a mask of `shape`: the tensor's elements in C order, and then false.
  Array padded(int tensor, const Shape& shape) const;

 private:
  bool is_stand_in(int operand) const {
    return stand_ins_ != nullptr && operands_[operand].is_placeholder();
  }

  const KeptLists& lists_;
  Arrays operands_;
  StandIns* stand_ins_;
};

using Translation = std::function<Index(const Lengths&, const Given&)>;

/// The translation whose index has `item_at(i, shape, given)` for each entry of the first list.
template <class ItemAt>
Translation item_by_item(ItemAt item_at) {
  return [item_at](const Lengths& shape, const Given& given) {
    Index index;
    for (int i = 0; i < given.count(0); ++i) index.push_back(item_at(i, shape, given));
    return index;
  };
}

/// A subscript for `x`. `name` is for printing programs. The translation must own all that it
/// refers to.
Subscript translate(const char* name, const Tensor& x, const std::vector<Integers>& lists,
                    const std::vector<Tensor>& tensors, Translation translation);

/// `get` and `updated` with a framework's errors. The update has the selection's shape and x's
/// type.
Tensor strict_get(const Tensor& x, const Subscript& subscript, Mode mode = Mode::Raise);
Tensor strict_updated(const Tensor& x, const Subscript& subscript, const Tensor& update,
                      WriteOptions options = {});

/// An operand for a translation that needs only the shape of `tensor`.
Tensor shape_operand(const Tensor& tensor);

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
