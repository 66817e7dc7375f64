// From an `Index` back to Python's objects.
#include "binding/index.hpp"
#include "verbs/integers.hpp"

namespace slicekit::python {
namespace {

struct Speller {
  nb::object operator()(int64_t integer) const { return nb::int_(integer); }
  nb::object operator()(bool truth) const { return nb::bool_(truth); }
  nb::object operator()(Ellipsis /*unused*/) const { return nb::ellipsis(); }
  nb::object operator()(NewAxis /*unused*/) const { return nb::none(); }
  nb::object operator()(const Array& array) const { return spell_array(array); }
  nb::object operator()(UnknownSlice /*unused*/) const {
    fail<ValueError>("Python cannot spell an unknown slice");
  }
  nb::object operator()(Outer /*unused*/) const {
    fail<IndexError>("outer[...] is a whole index, and cannot be an item of another");
  }

  nb::object operator()(const Slice& slice) const {
    return checked(PySlice_New(or_none(slice.start).ptr(), or_none(slice.stop).ptr(),
                               or_none(slice.step).ptr()));
  }

  nb::object operator()(const Window& window) const {
    const nb::object starts = integers(window.starts);
    const nb::object step = window.step ? integers(*window.step) : nb::int_(1);
    const nb::object lengths = window.lengths ? integers(*window.lengths) : nb::none();
    return item_classes.window(starts, window.size, nb::arg("step") = step,
                               nb::arg("lengths") = lengths);
  }

  nb::object operator()(const Segments& segments) const {
    return item_classes.segments(spell_array(segments.offsets), or_none(segments.total));
  }

  nb::object operator()(const Along& along) const {
    return item_classes.along(spell_array(along.indices), along.axis, nb::arg("crop") = along.crop);
  }

  static nb::object or_none(std::optional<int64_t> integer) {
    return integer ? nb::object(nb::int_(*integer)) : nb::none();
  }

  nb::object integers(const Array& array) const {
    const bool is_integer = array.rank() == 0 && !array.is_placeholder() &&
                            array.dtype().kind() == DType::Kind::Integer;
    return is_integer ? nb::int_(integer_in(array)) : spell_array(array);
  }

  FunctionRef<nb::object(const Array&)> spell_array;
};

}  // namespace

nb::tuple to_python(const Index& index, FunctionRef<nb::object(const Array&)> spell_array) {
  const bool is_outer = !index.empty() && std::holds_alternative<Outer>(index[0]);
  nb::list items;
  for (const Item& item : std::span(index).subspan(is_outer))
    items.append(std::visit(Speller{spell_array}, item));
  return is_outer ? nb::make_tuple(item_classes.outer(nb::tuple(items))) : nb::tuple(items);
}

nb::tuple to_python(const Index& index) {
  return to_python(index, [](const Array& array) { return share_as_ndarray(array); });
}

}  // namespace slicekit::python
