#include <ranges>

#include "core/elements.hpp"
#include "core/text.hpp"
#include "index/items.hpp"

namespace slicekit {
namespace {

std::string text_of(int64_t integer) { return std::to_string(integer); }
std::string text_of(Ellipsis /*unused*/) { return "..."; }
std::string text_of(NewAxis /*unused*/) { return "None"; }
std::string text_of(UnknownSlice /*unused*/) { return "?:?"; }
std::string text_of(bool truth) { return truth ? "True" : "False"; }

std::string text_of(const Slice& slice) {
  const auto bound = [](std::optional<int64_t> value) { return value ? text_of(*value) : ""; };
  return bound(slice.start) + ":" + bound(slice.stop) + (slice.step ? ":" : "") + bound(slice.step);
}

std::string nested_list(const Array& array, int axis, const byte* element) {
  if (axis == array.rank()) {
    if (array.dtype() == DType::Bool) return text_of(load<Truth>(element).byte != 0);
    return visit_integer(array.dtype(),
                         [&]<class T>(T /*type*/) { return std::to_string(load<T>(element)); });
  }
  const auto row = [&](int64_t i) {
    return nested_list(array, axis + 1, element + i * array.strides()[axis]);
  };
  return "[" + listed(std::views::iota(int64_t{0}, array.shape()[axis]), row) + "]";
}

std::string values_of(const Array& array) {
  if (array.dtype().kind() > DType::Kind::Integer) {
    fail<IndexError>("an array of ", array.dtype(), " is no index");
  }
  if (array.is_placeholder()) return "?";
  if (!array.device().is_host())
    return joined("<", array.dtype(), " ", array.shape(), " on ", array.device().name(), ">");
  // A list cannot spell an empty mask, nor any length that follows a zero.
  if (array.size() == 0 && (array.rank() > 1 || array.dtype() == DType::Bool)) {
    return joined("empty(", array.shape(), array.dtype() == DType::Bool ? ", bool)" : ", int)");
  }
  return nested_list(array, 0, array.bytes());
}

std::string text_of(const Array& array) {
  // A mode applies to an array with no axes, but not to a plain integer.
  const bool looks_plain =
      array.rank() == 0 && array.dtype() != DType::Bool && !array.is_placeholder();
  return looks_plain ? joined("array(", values_of(array), ")") : values_of(array);
}

std::string text_of(const Window& window) {
  return joined("window(", values_of(window.starts), ", ", window.size,
                window.step ? ", step=" + values_of(*window.step) : "",
                window.lengths ? ", lengths=" + values_of(*window.lengths) : "", ")");
}

std::string text_of(const Along& along) {
  return joined("along(", values_of(along.indices), ", ", along.axis,
                along.crop ? ", crop=True)" : ")");
}

std::string text_of(Outer /*unused*/) { return "outer"; }

std::string text_of(const Segments& segments) {
  return joined("segments(", values_of(segments.offsets),
                segments.total ? joined(", ", *segments.total) : "", ")");
}

}  // namespace

std::string items_text(std::span<const Item> items, FunctionRef<std::string(int)> text_of_item) {
  const bool is_outer = !items.empty() && std::holds_alternative<Outer>(items[0]);
  const std::string text =
      listed(std::views::iota(int{is_outer}, static_cast<int>(items.size())), text_of_item);
  return is_outer ? joined("outer[", text.empty() ? "()" : text, "]") : text;
}

std::string to_string(const Index& index) {
  if (index.empty()) return "()";
  const std::string text = items_text(index, [&](int i) {
    return std::visit([](const auto& alternative) { return text_of(alternative); }, index[i]);
  });
  // Without the comma, a lone list's brackets would be read as the subscript's own.
  return index.size() == 1 && text.front() == '[' ? text + "," : text;
}

}  // namespace slicekit
