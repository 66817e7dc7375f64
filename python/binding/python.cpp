#include "binding/python.hpp"

#include <map>
#include <utility>

namespace slicekit::python {

nb::handle bridge(const char* module, const char* name) {
  static std::map<std::pair<const char*, const char*>, nb::handle> known;
  nb::handle& function = known[{module, name}];
  if (!function) {
    function = nb::getattr(nb::module_::import_(concat("slicekit._bridges.", module).c_str()), name)
                   .release();
  }
  return function;
}

}  // namespace slicekit::python
