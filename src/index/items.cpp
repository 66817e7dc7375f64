#include "index/items.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "index/modes.hpp"

namespace slicekit {
namespace {

template <class Pointer, class AnyItem>
SmallVector<Pointer, 3> list_arrays(AnyItem& item) {
  if (auto* array = std::get_if<Array>(&item)) return {array};
  if (auto* segments = std::get_if<Segments>(&item)) return {&segments->offsets};
  if (auto* along = std::get_if<Along>(&item)) return {&along->indices};
  SmallVector<Pointer, 3> arrays;
  if (auto* window = std::get_if<Window>(&item)) {
    arrays.push_back(&window->starts);
    if (window->step) arrays.push_back(&*window->step);
    if (window->lengths) arrays.push_back(&*window->lengths);
  }
  return arrays;
}

bool is_advanced(const Item& item) {
  return std::holds_alternative<Array>(item) || std::holds_alternative<Window>(item) ||
         std::holds_alternative<bool>(item) || std::holds_alternative<Segments>(item) ||
         std::holds_alternative<Along>(item);
}

bool is_mask(const Item& item) {
  const auto* array = std::get_if<Array>(&item);
  return array ? array->dtype() == DType::Bool : std::holds_alternative<bool>(item);
}

/// For any item but a slice.
int axes_consumed(const Item& item) {
  if (const auto* array = std::get_if<Array>(&item)) {
    return array->dtype() == DType::Bool ? array->rank() : 1;
  }
  return std::holds_alternative<int64_t>(item) || std::holds_alternative<UnknownSlice>(item) ||
         std::holds_alternative<Window>(item) || std::holds_alternative<Segments>(item);
}

bool has_many_positions(const Item& item) {
  return is_advanced(item) && !is_mask(item) &&
         std::ranges::any_of(arrays_in(item), [](const Array* array) { return array->rank() > 0; });
}

}  // namespace

SmallVector<const Array*, 3> arrays_in(const Item& item) { return list_arrays<const Array*>(item); }
SmallVector<Array*, 3> arrays_in(Item& item) { return list_arrays<Array*>(item); }

int spare_axes(const Index& index, int rank) {
  int consumed = 0;
  int ellipses = 0;
  for (const Item& item : index) {
    if (std::holds_alternative<Slice>(item)) [[likely]] {
      ++consumed;
      continue;
    }
    consumed += axes_consumed(item);
    ellipses += std::holds_alternative<Ellipsis>(item);
  }
  if (ellipses > 1) fail<IndexError>("an index can only have a single ellipsis ('...')");
  if (consumed > rank) {
    fail<IndexError>("too many indices for array: array is ", rank, "-dimensional, but ", consumed,
                     " were indexed");
  }
  return rank - consumed;
}

Shape first_axes(const Index& index, int rank) {
  Shape axes;
  int axis = 0;
  for (const Item& item : index) {
    axes.push_back(axis);
    if (std::holds_alternative<Ellipsis>(item)) axis += spare_axes(index, rank);
    axis += std::holds_alternative<Slice>(item) ? 1 : axes_consumed(item);
  }
  return axes;
}

bool is_basic(const Index& index) { return std::ranges::none_of(index, is_advanced); }

bool has_arrays(const Index& index) {
  return std::ranges::any_of(index, is_mask) || std::ranges::any_of(index, has_many_positions);
}

bool may_repeat(const Shape& shape, const Index& index, Mode mode) {
  if (std::ranges::any_of(index, has_many_positions)) return true;
  if (!folds(mode)) return false;
  const Shape axes = first_axes(index, shape.size());
  for (int item = 0; item < axes.size(); ++item) {
    const auto* window = std::get_if<Window>(&index[item]);
    if (window == nullptr) continue;
    const bool goes_round_once = mode == Mode::Wrap && !window->step && axes[item] >= 0 &&
                                 axes[item] < shape.size() && window->size <= shape[axes[item]];
    if (!goes_round_once) return true;
  }
  return false;
}

bool reads_fill(const Index& index, Mode mode) {
  return drops(mode) || std::ranges::any_of(index, [](const Item& item) {
           const auto* window = std::get_if<Window>(&item);
           return window != nullptr && window->lengths;
         });
}

bool has_lone_mask(const Index& index) {
  return std::ranges::count_if(index, is_advanced) == 1 && std::ranges::any_of(index, is_mask);
}

}  // namespace slicekit
