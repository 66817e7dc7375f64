#include "slicekit/tensor_array.hpp"

#include "core/text.hpp"
#include "index/range.hpp"
#include "tensor/ops/function.hpp"
#include "tensor/ops/indexing.hpp"
#include "tensor/ops/joins.hpp"
#include "verbs/integers.hpp"
#include "verbs/views.hpp"

// With traced positions the slots hold everything that may be an element, and a range that the
// program works out says which of them are.
namespace slicekit {
namespace {

struct Span {
  int64_t size() const { return end - begin; }

  int64_t begin;
  int64_t end;
};

int64_t checked_position(int64_t position, int64_t size, bool may_append) {
  const int64_t lowest = may_append ? 0 : -size;
  if (position < lowest || position >= size + may_append) {
    fail<PositionError>("cannot ", may_append ? "write" : "read", " position ", position,
                        " of a tensor array with ", size, " elements");
  }
  return position < 0 ? position + size : position;
}

/// The range that `rule(span, integers)` gives for `range` and the values of `bounds`.
template <class Rule>
Tensor derived_range(const char* name, const Tensor& range, const std::vector<Bound>& bounds,
                     Rule rule) {
  std::vector<Tensor> inputs{range};
  for (const Bound& bound : bounds) inputs.push_back(bound.tensor());
  return perform_function(name, {2}, DType::Int64, inputs, [rule](Arrays arrays) {
    const Span before{integer_in(view_at(arrays[0], {0})), integer_in(view_at(arrays[0], {1}))};
    const Span span = rule(before, mapped(arrays.subspan(1), integer_in));
    return Array::of({span.begin, span.end});
  });
}

/// The one slot in `range`.
Tensor slot_at(const std::vector<Tensor>& slots, const Tensor& range) {
  return get(join(slots, {0, true}, range), {0});
}

}  // namespace

Tensor TensorArray::admit(const Tensor& element) const {
  if (dtype_ && *dtype_ != element.dtype()) {
    fail<ValueError>("the tensor array holds ", *dtype_, ", but the element holds ",
                     element.dtype());
  }
  return copy_of(element);
}

Tensor TensorArray::range() const {
  return range_ ? *range_ : Tensor(Array::of<int64_t>({0, size()}));
}

void TensorArray::append(const Tensor& element) {
  if (range_) return write_traced(std::nullopt, element);
  write(size(), element);
}

void TensorArray::write(const Bound& position, const Tensor& element) {
  if (range_ || !position.known()) return write_traced(position, element);
  const int64_t slot = checked_position(*position.known(), size(), true);
  if (slot == size()) {
    slots_.push_back(admit(element));
  } else {
    slots_[slot] = admit(element);
  }
  dtype_ = element.dtype();
}

void TensorArray::write_traced(const std::optional<Bound>& position, const Tensor& element) {
  const Tensor written = admit(element);
  const std::vector<Bound> bounds = position ? std::vector{*position} : std::vector<Bound>();
  const auto slot_for = [](Span span, const std::vector<int64_t>& given) {
    return given.empty() ? span.end : span.begin + checked_position(given[0], span.size(), true);
  };
  std::vector<Tensor> slots;
  for (int64_t slot = 0; slot < std::ssize(slots_); ++slot) {
    const Tensor choice =
        derived_range("old_or_new", range(), bounds, [=](Span span, const auto& given) {
          return slot_for(span, given) == slot ? Span{1, 2} : Span{0, 1};
        });
    slots.push_back(slot_at({slots_[slot], written}, choice));
  }
  slots.push_back(written);
  range_ = derived_range("range_after_write", range(), bounds, [=](Span span, const auto& given) {
    return Span{span.begin, std::max(span.end, slot_for(span, given) + 1)};
  });
  slots_ = std::move(slots);
  dtype_ = element.dtype();
}

Tensor TensorArray::operator[](const Bound& position) const {
  if (!range_ && position.known())
    return get(slots_[checked_position(*position.known(), size(), false)], Index());
  return slot_at(slots_,
                 derived_range("range_at", range(), {position}, [](Span span, const auto& given) {
                   const int64_t slot = span.begin + checked_position(given[0], span.size(), false);
                   return Span{slot, slot + 1};
                 }));
}

TensorArray TensorArray::operator[](const TensorSlice& slice) const {
  const auto known = [](const std::optional<Bound>& bound) {
    return bound ? bound->known() : std::nullopt;
  };
  const auto is_traced = [](const std::optional<Bound>& bound) { return bound && !bound->known(); };
  const bool is_static = !range_ && !is_traced(slice.start) && !is_traced(slice.stop);
  if (is_traced(slice.step) || known(slice.step) == 0 ||
      (!is_static && known(slice.step).value_or(1) != 1)) {
    fail<ValueError>(
        "a tensor array's step must be known and not zero, and must be 1 beside traced positions");
  }
  TensorArray part(dtype_);
  if (is_static) {
    const Range range =
        range_of({known(slice.start), known(slice.stop), known(slice.step)}, size());
    for (int64_t i = 0; i < range.count; ++i)
      part.slots_.push_back(slots_[range.start + i * range.step]);
    return part;
  }
  part.slots_ = slots_;
  const std::vector<Bound> bounds{slice.start.value_or(0), slice.stop.value_or(std::ssize(slots_))};
  part.range_ = derived_range("range_between", range(), bounds, [](Span span, const auto& given) {
    const Range range = range_of({given[0], given[1]}, span.size());
    return Span{span.begin + range.start, span.begin + range.start + range.count};
  });
  return part;
}

int64_t TensorArray::size() const {
  if (range_) fail<RuntimeError>("the length of this tensor array depends on a traced position");
  return std::ssize(slots_);
}

std::optional<Shape> TensorArray::shape() const {
  if (slots_.empty()) return std::nullopt;
  Shape shape = slots_[0].shape();
  for (const Tensor& slot : slots_) {
    if (slot.rank() != shape.size()) return std::nullopt;
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (slot.shape()[axis] != shape[axis]) shape[axis] = kUnknown;
    }
  }
  return shape;
}

Tensor TensorArray::stack(int axis) const { return join(slots_, {axis, true}, range_); }
Tensor TensorArray::concat(int axis) const { return join(slots_, {axis, false}, range_); }

}  // namespace slicekit
