#include "index/bounds.hpp"

#include "core/text.hpp"

namespace slicekit {
namespace {

std::string message_for(const Bounds& bounds, int64_t value) {
  const bool has_room = bounds.length > 0 || bounds.size == 0;
  return joined(bounds.is_window ? "window start " : "index ", value, " is out of bounds for axis ",
                bounds.axis, " with size ", bounds.length,
                bounds.is_window ? joined(" and a window of size ", bounds.size) : "",
                has_room
                    ? joined(" (allowed: ", bounds.lowest_value(), " to ", bounds.last_start(), ")")
                    : "");
}

}  // namespace

OutOfBounds::OutOfBounds(Bounds rules, int64_t rejected)
    : IndexError(message_for(rules, rejected)), bounds(rules), value(rejected) {}

void Bounds::reject(int64_t value) const { throw OutOfBounds(*this, value); }

}  // namespace slicekit
