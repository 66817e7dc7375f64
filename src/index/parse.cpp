#include <algorithm>
#include <vector>

#include "core/text.hpp"
#include "index/scanner.hpp"
#include "slicekit/index.hpp"

namespace slicekit {
namespace {

int64_t read_integer(Scanner& scanner, std::string_view expected = "an integer") {
  Scanner start = scanner;
  const auto integer = scanner.accept_integer();
  if (!integer) scanner.reject(expected);
  if (integer->saturated) start.reject("an integer that fits 64 bits");
  return integer->value;
}

/// Reads up to `close`, or to the end if that is empty. A comma may follow the last element.
template <class ReadElement>
void read_sequence(Scanner& scanner, std::string_view close, const ReadElement& read_element) {
  const auto closed = [&] { return close.empty() ? scanner.at_end() : scanner.accept(close); };
  while (!closed()) {
    read_element();
    if (closed()) return;
    if (!scanner.accept(","))
      scanner.reject(close.empty() ? "','" : joined("',' or '", close, "'"));
  }
}

std::string_view accept_opening(Scanner& scanner) {
  return scanner.accept("[") ? "]" : scanner.accept("(") ? ")" : "";
}

/// Reads a number, a truth value, or nested lists of them.
class ListReader {
 public:
  explicit ListReader(Scanner& scanner) : scanner_(scanner) {}

  Array read() {
    read_level(0);
    const bool is_mask = !values_.empty() && !has_integer_;
    Array array = Array::empty(shape_, is_mask ? DType::Bool : DType::Int64);
    if (is_mask) {
      std::ranges::transform(values_, array.data<bool>(), [](int64_t value) { return value != 0; });
    } else {
      std::ranges::copy(values_, array.data<int64_t>());
    }
    return array;
  }

 private:
  void read_level(int depth) {
    Scanner start = scanner_;
    const std::string_view close = accept_opening(scanner_);
    if (close.empty()) return read_value(depth);
    if (depth == kMaxRank) start.reject("at most 64 levels of lists");
    if (depth == shape_.size()) {
      if (!values_.empty()) start.reject("a number, as in the rest of the list");
      shape_.push_back(kUnknown);
    }
    int64_t length = 0;
    read_sequence(scanner_, close, [&] {
      read_level(depth + 1);
      ++length;
    });
    if (shape_[depth] != kUnknown && shape_[depth] != length) {
      start.reject(joined("a list of length ", shape_[depth], ", like the one before it"));
    }
    shape_[depth] = length;
  }

  void read_value(int depth) {
    if (depth != shape_.size()) scanner_.reject("a list, like the one before it");
    if (scanner_.accept_name("True")) return values_.push_back(1);
    if (scanner_.accept_name("False")) return values_.push_back(0);
    values_.push_back(read_integer(scanner_));
    has_integer_ = true;
  }

  Scanner& scanner_;
  Shape shape_;
  std::vector<int64_t> values_;
  bool has_integer_ = false;
};

bool accept_call(Scanner& scanner, std::string_view name) {
  if (!scanner.accept_name(name)) return false;
  scanner.expect("(");
  return true;
}

/// The arguments of `empty((0, 3), bool)`.
Array read_empty(Scanner& scanner) {
  Scanner start = scanner;
  Shape shape;
  scanner.expect("(");
  read_sequence(scanner, ")", [&] {
    if (shape.size() == kMaxRank) scanner.reject("at most 64 lengths");
    shape.push_back(read_integer(scanner));
  });
  if (shape.empty() || std::ranges::min(shape) != 0) start.reject("a shape with no elements");
  scanner.expect(",");
  if (scanner.accept_name("bool")) return Array::empty(shape, DType::Bool);
  if (scanner.accept_name("int")) return Array::empty(shape, DType::Int64);
  scanner.reject("bool or int");
}

/// The arrays that no `?` has taken yet.
using Supply = std::span<const Array>;

bool supplied_is_next(Scanner& scanner, Supply supply) {
  return !supply.empty() && scanner.next_is("?");
}

Array read_array(Scanner& scanner, Supply& supply) {
  if (supplied_is_next(scanner, supply)) {
    scanner.expect("?");
    return std::exchange(supply, supply.subspan(1)).front();
  }
  const bool is_empty = accept_call(scanner, "empty");
  const bool is_call = is_empty || accept_call(scanner, "array");
  Array array = is_empty ? read_empty(scanner) : ListReader(scanner).read();
  if (is_call) scanner.expect(")");
  return array;
}

/// Consumes `name=`, if it comes next.
bool accept_keyword(Scanner& scanner, std::string_view name) {
  if (!scanner.accept_name(name)) return false;
  scanner.expect("=");
  return true;
}

/// Reads the arguments after those that a call must have, and its closing parenthesis.
template <class ReadArgument>
void read_options(Scanner& scanner, const ReadArgument& read_argument) {
  scanner.accept(",") ? read_sequence(scanner, ")", read_argument) : scanner.expect(")");
}

Window read_window(Scanner& scanner, Supply& supply) {
  accept_keyword(scanner, "starts");
  Array starts = read_array(scanner, supply);
  scanner.expect(",");
  accept_keyword(scanner, "size");
  Window window{std::move(starts), read_integer(scanner)};
  read_options(scanner, [&] {
    if (!window.step && accept_keyword(scanner, "step")) {
      window.step = read_array(scanner, supply);
    } else if (window.lengths || !accept_keyword(scanner, "lengths")) {
      scanner.reject("'step=' or 'lengths=', each at most once");
    } else if (!scanner.accept_name("None")) {
      window.lengths = read_array(scanner, supply);
    }
  });
  return window;
}

Along read_along(Scanner& scanner, Supply& supply) {
  accept_keyword(scanner, "indices");
  Along along{read_array(scanner, supply)};
  bool has_axis = false;
  read_options(scanner, [&] {
    if (accept_keyword(scanner, "crop")) {
      along.crop = scanner.accept_name("True");
      if (!along.crop && !scanner.accept_name("False")) scanner.reject("True or False");
      return;
    }
    if (std::exchange(has_axis, true)) scanner.reject("'crop=' or ')'");
    accept_keyword(scanner, "axis");
    along.axis = read_integer(scanner);
  });
  return along;
}

Segments read_segments(Scanner& scanner, Supply& supply) {
  accept_keyword(scanner, "offsets");
  Segments segments{read_array(scanner, supply)};
  if (scanner.accept(",")) {
    accept_keyword(scanner, "total");
    if (!scanner.accept_name("None")) segments.total = read_integer(scanner);
  }
  scanner.expect(")");
  return segments;
}

/// A slice's bound, which Python clamps, so it may be of any size.
std::optional<int64_t> accept_bound(Scanner& scanner) {
  if (scanner.accept_name("None")) return std::nullopt;
  const auto integer = scanner.accept_integer();
  return integer ? std::optional(integer->value) : std::nullopt;
}

std::optional<Slice> accept_slice(Scanner& scanner) {
  Scanner ahead = scanner;
  Slice slice{accept_bound(ahead)};
  if (!ahead.accept(":")) return std::nullopt;
  slice.stop = accept_bound(ahead);
  if (ahead.accept(":")) slice.step = accept_bound(ahead);
  scanner = ahead;
  return slice;
}

bool array_is_next(Scanner ahead) {
  return !accept_opening(ahead).empty() || ahead.accept_name("array") || ahead.accept_name("empty");
}

Item read_item(Scanner& scanner, Supply& supply) {
  if (const auto slice = accept_slice(scanner)) return *slice;
  if (scanner.accept("...") || scanner.accept("\u2026") || scanner.accept_name("Ellipsis")) {
    return ellipsis;
  }
  if (scanner.accept_name("None") || scanner.accept_name("newaxis")) return new_axis;
  if (scanner.accept_name("True")) return true;
  if (scanner.accept_name("False")) return false;
  if (accept_call(scanner, "window")) return read_window(scanner, supply);
  if (accept_call(scanner, "segments")) return read_segments(scanner, supply);
  if (accept_call(scanner, "along")) return read_along(scanner, supply);
  if (array_is_next(scanner) || supplied_is_next(scanner, supply))
    return read_array(scanner, supply);
  return read_integer(scanner,
                      "an integer, a slice, '...', None, a list, a window, segments or along");
}

void add_item(Scanner& scanner, Supply& supply, Index& index) {
  if (index.size() == kMaxItems) scanner.reject("at most 128 items");
  index.push_back(read_item(scanner, supply));
}

/// What follows the name `outer`.
void read_outer(Scanner& scanner, Supply& supply, Index& index) {
  index.emplace_back(Outer{});
  scanner.expect("[");
  if (scanner.next_is("]")) scanner.reject("an index");
  if (Scanner ahead = scanner; ahead.accept("(") && ahead.accept(")") && ahead.next_is("]"))
    scanner = ahead;
  read_sequence(scanner, "]", [&] { add_item(scanner, supply, index); });
}

/// True if one pair of brackets encloses all of `text`.
bool is_enclosed(std::string_view text, char open, char close) {
  if (!Scanner(text).next_is({&open, 1})) return false;
  int depth = 0;
  for (size_t i = text.find(open); i < text.size(); ++i) {
    depth += static_cast<int>(text[i] == open) - static_cast<int>(text[i] == close);
    if (depth == 0) return Scanner(text.substr(i + 1)).at_end();
  }
  return false;
}

}  // namespace

Index parse_index(std::string_view text, std::span<const Array> arrays) {
  Scanner scanner(text);
  const bool has_brackets = is_enclosed(text, '[', ']');
  const std::string_view inner =
      has_brackets ? text.substr(text.find('[') + 1, text.rfind(']') - text.find('[') - 1) : text;
  // Parentheses around everything make the tuple that commas make anyway.
  const bool is_tuple = is_enclosed(inner, '(', ')');
  if (has_brackets) scanner.expect("[");
  if (Scanner(inner).at_end()) scanner.reject("an index");
  if (is_tuple) scanner.expect("(");
  Index index;
  read_sequence(scanner,
                is_tuple       ? ")"
                : has_brackets ? "]"
                               : "",
                [&] {
                  if (!index.empty() && std::holds_alternative<Outer>(index[0]))
                    scanner.reject("nothing after outer[...], which is a whole index");
                  index.empty() && scanner.accept_name("outer") ? read_outer(scanner, arrays, index)
                                                                : add_item(scanner, arrays, index);
                });
  if (!arrays.empty()) scanner.reject("a '?' for each array");
  return index;
}

}  // namespace slicekit
