#include <algorithm>

#include "conventions/translation.hpp"
#include "index/bounds.hpp"
#include "index/items.hpp"
#include "verbs/integers.hpp"

namespace slicekit::mindspore {
namespace {

/// An integer in place of an array with no axes. Throws for any other item that is not basic.
Item plain_item(const Item& item) {
  const auto* array = std::get_if<Array>(&item);
  if (array != nullptr && array->rank() == 0 && array->dtype().kind() == DType::Kind::Integer)
    return array->is_placeholder() ? item : integer_in(*array);
  if (!is_basic({item}))
    fail<ValueError>("getitem takes integers, slices, ... and None, but was given ",
                     brief_text_of(item));
  return item;
}

void check_integers(const Shape& shape, Index index) try {
  std::ranges::transform(index, index.begin(), plain_item);
  slicekit::shape(shape, index);
} catch (const OutOfBounds& error) {
  fail<ValueError>("begin[", error.bounds.axis, "] must be at least ", error.bounds.lowest_value(),
                   " and less than ", error.bounds.length, ", but is ", error.value);
} catch (const IndexError& error) {
  throw ValueError(error.what());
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
