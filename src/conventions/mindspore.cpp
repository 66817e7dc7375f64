#include <algorithm>

#include "conventions/translation.hpp"
#include "graph/state.hpp"
#include "index/selection.hpp"
#include "tensor/views.hpp"

namespace slicekit::mindspore {
namespace {

bool takes_an_axis(const Item& item) {
  return !std::holds_alternative<NewAxis>(item) && !std::holds_alternative<Ellipsis>(item);
}

/// The item's value if it is an integer. Throws unless it is that, or one that takes no array.
Known integer_of(const Item& item) {
  if (const auto* integer = std::get_if<int64_t>(&item)) return *integer;
  const auto* array = std::get_if<Array>(&item);
  if (array != nullptr && array->rank() == 0 && array->dtype().kind() == DType::Kind::Integer) {
    return array->is_placeholder() ? std::nullopt : Known(integer_in(*array));
  }
  if (!is_basic({item}))
    fail<ValueError>("getitem takes integers, slices, ... and None, but was given ",
                     brief_text_of(item));
  return std::nullopt;
}

void check_integers(const Shape& shape, const Index& index) {
  const auto spare = static_cast<int>(shape.size() - std::ranges::count_if(index, takes_an_axis));
  int axis = 0;
  for (const Item& item : index) {
    const Known position = integer_of(item);
    if (spare >= 0 && axis < shape.size() && shape[axis] != kUnknown && position &&
        (*position < -shape[axis] || *position >= shape[axis])) {
      fail<ValueError>("begin[", axis, "] must be at least ", -shape[axis], " and less than ",
                       shape[axis], ", but is ", *position);
    }
    axis += std::holds_alternative<Ellipsis>(item) ? std::max(spare, 0) : takes_an_axis(item);
  }
}

}  // namespace

Tensor getitem(const Tensor& x, const Subscript& index) {
  return strict_get(x, index.checked_by(check_integers));
}

Tensor mask_assign(const Tensor& x, const Tensor& mask, const Tensor& value) {
  if (mask.dtype() != DType::Bool)
    fail<ValueError>("the mask must hold bool, but holds ", mask.dtype());
  const Subscript subscript =
      translate("mask", x, {}, {mask}, [](const Lengths& shape, const Given& given) {
        if (!may_equal(given.shape_of(0), shape.whole()))
          fail<ValueError>("the mask must have shape ", shape.whole(), ", but has shape ",
                           given.shape_of(0));
        return Index{given.part_of(0)};
      });
  const Subscript only_element =
      Subscript(Index(value.rank(), 0)).checked_by([](const Shape& shape, const Index& /*index*/) {
        if (!may_equal(shape, Shape(shape.size(), 1)))
          fail<ValueError>("the value must have one element, but has shape ", shape);
      });
  settled_shape(value);
  const Tensor element = value[only_element];
  if (Delegate* delegate = Delegate::of(x)) delegate->take({x, subscript, Mode::Raise, element});
  return updated(x, subscript, element);
}

}  // namespace slicekit::mindspore
