#include <algorithm>

#include "core/text.hpp"
#include "tensor/ops/op_index.hpp"
#include "tensor/program/tracer.hpp"
#include "tensor/state.hpp"
#include "verbs/integers.hpp"

namespace slicekit {
namespace {

using SliceField = std::optional<int64_t> Slice::*;

/// Where in an index a traced tensor's value will go.
struct Hole {
  int item;
  SliceField field;  // Null for one of the item's arrays,
  int array;         // which is then this one.
};

void fill(Item& item, Hole hole, const Array& value) {
  const SliceField field = hole.field;
  if (field == nullptr) {
    *arrays_in(item)[hole.array] = value;
  } else if (value.is_placeholder()) {
    const auto* slice = std::get_if<Slice>(&item);
    if (slice == nullptr || slice->step != 0)
      item = UnknownSlice{};  // A zero step is wrong with any bounds.
  } else if (auto* slice = std::get_if<Slice>(&item)) {
    slice->*field = integer_in(value);
  }
}

/// Turns entries into items, and notes the holes that traced tensors leave in them.
struct Builder {
  Item item_for(const Item& item) { return item; }

  Item item_for(const Tensor& tensor) { return array_for(tensor); }

  Item item_for(const TensorWindow& entry) {
    Window window{array_for(entry.starts), entry.size};
    if (entry.step) window.step = array_for(*entry.step, 1);
    if (entry.lengths) window.lengths = array_for(*entry.lengths, entry.step ? 2 : 1);
    return window;
  }

  Item item_for(const TensorSegments& entry) {
    return segments(array_for(entry.offsets), entry.total);
  }

  Item item_for(const TensorAlong& entry) {
    return Along{array_for(entry.indices), entry.axis, entry.crop};
  }

  Array array_for(const Tensor& tensor, int array = 0) {
    if (tensor.is_traced()) leave_hole(tensor, nullptr, array);
    return array_or_placeholder(tensor);
  }

  Item item_for(const TensorSlice& entry) {
    return Slice{known(entry.start, &Slice::start), known(entry.stop, &Slice::stop),
                 known(entry.step, &Slice::step)};
  }

  std::optional<int64_t> known(const std::optional<Bound>& bound, SliceField field) {
    if (bound && !bound->known()) leave_hole(bound->tensor(), field);
    return bound ? bound->known() : std::nullopt;
  }

  void leave_hole(const Tensor& tensor, SliceField field, int array = 0) {
    holes.push_back({index.size(), field, array});
    operands.push_back(tensor);
  }

  Index index;
  std::vector<Hole> holes;
  std::vector<Tensor> operands;
};

}  // namespace

Bound::Bound(Tensor tensor) : value_(tensor) {
  if (tensor.dtype().kind() != DType::Kind::Integer ||
      std::ranges::count(tensor.shape(), 1) != tensor.rank()) {
    fail<TypeError>("a bound must be one integer, but is a tensor of ", tensor.dtype(),
                    " with shape ", tensor.shape());
  }
  if (tensor.rank() > 0) value_ = indexed(tensor, Index(tensor.rank(), 0));
}

bool Bound::is_on_host() const {
  const auto* tensor = std::get_if<Tensor>(&value_);
  return tensor == nullptr || (!tensor->is_traced() && tensor->device().is_host());
}

std::optional<int64_t> Bound::known() const {
  const auto* tensor = std::get_if<Tensor>(&value_);
  if (tensor == nullptr) return std::get<int64_t>(value_);
  return tensor->is_traced() ? std::nullopt : std::optional(integer_in(tensor->array()));
}

Tensor Bound::tensor() const {
  const auto* tensor = std::get_if<Tensor>(&value_);
  return tensor ? *tensor : Tensor(Array::scalar(std::get<int64_t>(value_)));
}

std::string text_of(const TensorSlice& slice) {
  const auto part = [](const std::optional<Bound>& bound) { return bound ? text_of(*bound) : ""; };
  return joined(part(slice.start), ":", part(slice.stop), slice.step ? ":" : "", part(slice.step));
}

std::string text_of(const Bound& bound) { return bound.known() ? joined(*bound.known()) : "?"; }

Subscript Subscript::checked_by(std::function<void(const Shape&, const Index&)> check) const {
  // Only programs print it, and the text of a long array takes long to make.
  return {Tracer::active_id() == 0 ? text_ : text(), operands_,
          [rule = rule_, items = owned_copy(index_), check = std::move(check)](const Shape& shape,
                                                                               Arrays operands) {
            Index index = rule ? rule(shape, operands) : Index(items.begin(), items.end());
            check(shape, index);
            return index;
          }};
}

Subscript::Subscript(const std::vector<Entry>& entries) {
  Builder builder;
  for (const Entry& entry : entries) {
    builder.index.push_back(
        std::visit([&](const auto& alternative) { return builder.item_for(alternative); }, entry));
  }
  if (builder.holes.empty()) {
    index_ = std::move(builder.index);
    return;
  }
  text_ = items_text(builder.index, [&](int i) {
    const auto* slice = std::get_if<TensorSlice>(&entries[i]);
    return slice ? text_of(*slice) : brief_text_of(builder.index[i]);
  });
  operands_ = std::move(builder.operands);
  rule_ = [items = owned_copy(builder.index), holes = builder.holes](const Shape& /*shape*/,
                                                                     Arrays operands) {
    Index index(items.begin(), items.end());
    for (size_t i = 0; i < holes.size(); ++i) fill(index[holes[i].item], holes[i], operands[i]);
    return index;
  };
}

}  // namespace slicekit
