#pragma once

#include <optional>
#include <string_view>

#include "core/basics.hpp"

namespace slicekit {

/// Reads the tokens of an index's text. White space may stand between any two.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  bool at_end();
  bool next_is(std::string_view token);

  /// Consumes `token` if it comes next.
  bool accept(std::string_view token);
  void expect(std::string_view token);

  /// Consumes `name`, alone or after `np.`, `numpy.`, `sk.` or `slicekit.`.
  bool accept_name(std::string_view name);

  struct Integer {
    int64_t value;
    bool saturated;  ///< The text does not fit 64 bits, so `value` is the nearest one that does.
  };

  /// Consumes one of Python's decimal integers, if it comes next.
  std::optional<Integer> accept_integer();

  /// Throws the IndexError that says what was expected at the current column.
  [[noreturn]] void reject(std::string_view expected);

 private:
  void skip_space();
  std::string_view rest() const { return text_.substr(position_); }

  std::string_view text_;
  size_t position_ = 0;
};

}  // namespace slicekit
