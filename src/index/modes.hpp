#pragma once

#include <type_traits>

#include "slicekit/index.hpp"

// What the engine knows of each Mode. The switches have no default, so the compiler points at them
// when a mode is added. Stored programs hold the modes' numbers, so a new one goes last.
namespace slicekit {

inline constexpr Mode kModes[] = {Mode::Raise, Mode::Clip,    Mode::Wrap,     Mode::Drop,
                                  Mode::Edge,  Mode::Reflect, Mode::Symmetric};

/// What becomes of a position that lies outside its axis.
enum class Outside : std::uint8_t {
  Rejected,  ///< It is an IndexError.
  Shifted,   ///< Its window moves, whole, until it is inside.
  Folded,    ///< It alone is mapped into the axis, so a window may come apart and repeat itself.
  Dropped,   ///< It reads the fill value, and writes nothing.
};

struct ModeTraits {
  const char* name;
  Outside outside;
};

constexpr ModeTraits traits_of(Mode mode) {
  switch (mode) {
    case Mode::Raise:
      return {"raise", Outside::Rejected};
    case Mode::Clip:
      return {"clip", Outside::Shifted};
    case Mode::Wrap:
      return {"wrap", Outside::Folded};
    case Mode::Drop:
      return {"drop", Outside::Dropped};
    case Mode::Edge:
      return {"edge", Outside::Folded};
    case Mode::Reflect:
      return {"reflect", Outside::Folded};
    case Mode::Symmetric:
      return {"symmetric", Outside::Folded};
  }
  __builtin_unreachable();
}

constexpr const char* name_of(Mode mode) { return traits_of(mode).name; }

/// A bit for each mode. A GPU tests one in fewer instructions than the switch would take.
template <Outside kOutside>
inline constexpr unsigned kModesWith = [] {
  unsigned bits = 0;
  for (const Mode mode : kModes)
    bits |= unsigned{traits_of(mode).outside == kOutside} << static_cast<int>(mode);
  return bits;
}();

constexpr bool is_among(unsigned modes, Mode mode) { return modes >> static_cast<int>(mode) & 1; }
constexpr bool folds(Mode mode) { return is_among(kModesWith<Outside::Folded>, mode); }
constexpr bool drops(Mode mode) { return is_among(kModesWith<Outside::Dropped>, mode); }

/// True if the axis repeats without end, forwards or in turn backwards.
constexpr bool has_period(Mode mode) { return folds(mode) && mode != Mode::Edge; }

/// True if an edge of the axis can pass through a window.
constexpr bool cuts_windows(Mode mode) { return folds(mode) || drops(mode); }

/// Calls `visitor` with `mode` as a compile-time constant.
template <class Visitor>
constexpr decltype(auto) visit_mode(Mode mode, const Visitor& visitor) {
  switch (mode) {
    case Mode::Raise:
      return visitor(std::integral_constant<Mode, Mode::Raise>{});
    case Mode::Clip:
      return visitor(std::integral_constant<Mode, Mode::Clip>{});
    case Mode::Wrap:
      return visitor(std::integral_constant<Mode, Mode::Wrap>{});
    case Mode::Drop:
      return visitor(std::integral_constant<Mode, Mode::Drop>{});
    case Mode::Edge:
      return visitor(std::integral_constant<Mode, Mode::Edge>{});
    case Mode::Reflect:
      return visitor(std::integral_constant<Mode, Mode::Reflect>{});
    case Mode::Symmetric:
      return visitor(std::integral_constant<Mode, Mode::Symmetric>{});
  }
  __builtin_unreachable();
}

}  // namespace slicekit
