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

[[gnu::noinline]] Callback bridge(const char* module, const char* name) {
  static std::map<std::pair<const char*, const char*>, nb::handle> known;
  nb::handle& function = known[{module, name}];
  if (!function) {
    const std::string path = joined("slicekit._bridges.", module);
    const nb::object imported = entering_python([&] { return nb::module_::import_(path.c_str()); });
    function = nb::getattr(imported, name).release();
  }
  return {function};
}

}  // namespace slicekit::python
