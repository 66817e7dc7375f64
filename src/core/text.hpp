#pragma once

#include <ostream>
#include <sstream>
#include <string>
#include <utility>

#include "slicekit/array.hpp"
#include "slicekit/errors.hpp"

namespace slicekit {

/// As Python prints a tuple, with `None` for an unknown length.
std::ostream& operator<<(std::ostream& stream, const Shape& shape);
std::ostream& operator<<(std::ostream& stream, DType dtype);

template <class... Parts>
std::string joined(const Parts&... parts) {
  std::ostringstream stream;
  stream.imbue(std::locale::classic());  // The program's locale may group digits with commas.
  stream.exceptions(std::ios::badbit);  // Running out of memory would otherwise cut the text short.
  (stream << ... << parts);
  return stream.str();
}

/// The text of each of `items`, with commas between them.
template <class Items, class Text>
std::string listed(const Items& items, const Text& text_of) {
  std::string text;
  for (const char* comma = ""; const auto& item : items)
    text.append(std::exchange(comma, ", ")).append(text_of(item));
  return text;
}

inline std::string counted(std::int64_t count, const char* noun) {
  return joined(count, " ", noun, count == 1 ? "" : "s");
}

/// Out of line and cold, so that a check costs its caller one branch.
template <class Exception, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts&... parts) {
  throw Exception(joined(parts...));
}

}  // namespace slicekit
