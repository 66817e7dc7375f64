#include "binding/python.hpp"

#include <map>
#include <utility>

namespace slicekit::python {

nb::tuple to_python(const Shape& shape) {
  nb::list lengths;
  for (const int64_t length : shape)
    lengths.append(length == kUnknown ? nb::none() : nb::object(nb::int_(length)));
  return nb::tuple(lengths);
}

[[gnu::noinline]] nb::handle bridge(const char* module, const char* name) {
  static std::map<std::pair<const char*, const char*>, nb::handle> known;
  nb::handle& function = known[{module, name}];
  if (!function) {
    function = nb::getattr(nb::module_::import_(joined("slicekit._bridges.", module).c_str()), name)
                   .release();
  }
  return function;
}

}  // namespace slicekit::python
