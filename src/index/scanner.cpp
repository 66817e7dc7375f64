#include "index/scanner.hpp"

#include <algorithm>
#include <charconv>
#include <limits>
#include <string>

#include "core/text.hpp"

namespace slicekit {
namespace {

// Text pasted from a document or a file brings typographic twins of what a keyboard types.
constexpr std::string_view kSpaces[] = {" ", "\t", "\r", "\n", "\u00a0", "\u202f", "\ufeff"};
constexpr std::string_view kMinusSigns[] = {"-", "\u2212", "\u2013"};

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_name_part(char c) {
  return is_digit(c) || c == '_' || ((c | 32) >= 'a' && (c | 32) <= 'z');
}

/// The start of `text`, with every byte that a terminal could misread escaped.
std::string excerpt(std::string_view text) {
  constexpr size_t kLength = 16;
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string shown;
  for (const unsigned char c : text.substr(0, kLength)) {
    const bool printable = c >= ' ' && c <= '~';
    shown += printable ? joined(c) : joined("\\x", kHex[c / 16], kHex[c % 16]);
  }
  return joined("'", shown, text.size() > kLength ? "' and more" : "'");
}

}  // namespace

void Scanner::skip_space() {
  for (size_t before = std::string_view::npos; before != position_;) {
    before = position_;
    for (const std::string_view space : kSpaces) {
      if (rest().starts_with(space)) position_ += space.size();
    }
  }
}

bool Scanner::at_end() {
  skip_space();
  return rest().empty();
}

bool Scanner::next_is(std::string_view token) {
  skip_space();
  return rest().starts_with(token);
}

bool Scanner::accept(std::string_view token) {
  if (!next_is(token)) return false;
  position_ += token.size();
  return true;
}

void Scanner::expect(std::string_view token) {
  if (!accept(token)) reject(joined("'", token, "'"));
}

bool Scanner::accept_name(std::string_view name) {
  Scanner ahead = *this;
  for (const std::string_view module : {"np.", "numpy.", "sk.", "slicekit."}) {
    if (ahead.accept(module)) break;
  }
  if (!ahead.accept(name) || (!ahead.rest().empty() && is_name_part(ahead.rest()[0]))) return false;
  *this = ahead;
  return true;
}

std::optional<Scanner::Integer> Scanner::accept_integer() {
  const bool negative = std::ranges::any_of(kMinusSigns, [&](auto sign) { return accept(sign); });
  const bool has_sign = negative || accept("+");
  if (at_end() || !is_digit(rest()[0])) {
    if (has_sign) reject("a digit");
    return std::nullopt;
  }
  std::string digits = negative ? "-" : "";
  for (; !rest().empty(); ++position_) {
    const bool separates = rest()[0] == '_' && rest().size() > 1 && is_digit(rest()[1]);
    if (!separates && !is_digit(rest()[0])) break;
    if (!separates) digits += rest()[0];
  }
  // from_chars leaves this as it is if the digits do not fit.
  int64_t value =
      negative ? std::numeric_limits<int64_t>::min() : std::numeric_limits<int64_t>::max();
  const auto outcome = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  return Integer{value, outcome.ec != std::errc{}};
}

void Scanner::reject(std::string_view expected) {
  const std::string found = at_end() ? "the end of the text" : excerpt(rest());
  const auto starts_character = [](unsigned char c) { return (c & 0xc0) != 0x80; };
  const auto column = std::ranges::count_if(text_.substr(0, position_), starts_character) + 1;
  fail<IndexError>("cannot read the index at column ", column, ": expected ", expected,
                   ", but found ", found);
}

}  // namespace slicekit
