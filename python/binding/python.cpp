#include "binding/python.hpp"

#include <map>
#include <utility>

namespace slicekit::python {

nb::tuple to_python(const Shape& shape) {
  nb::tuple lengths = nb::steal<nb::tuple>(checked(PyTuple_New(shape.size())).release());
  for (int axis = 0; axis < shape.size(); ++axis) {
    nb::object length = shape[axis] == kUnknown ? nb::none() : nb::object(nb::int_(shape[axis]));
    PyTuple_SET_ITEM(lengths.ptr(), axis, length.release().ptr());
  }
  return lengths;
}

[[gnu::noinline]] Callback bridge(const char* module, const char* name) {
  static std::map<std::pair<const char*, const char*>, nb::handle> known;
  nb::handle& function = known[{module, name}];
  if (!function) {
    const std::string path =
        joined(module[0] == '_' ? "slicekit." : "slicekit._fallbacks.", module);
    const nb::object imported = entering_python([&] { return nb::module_::import_(path.c_str()); });
    function = nb::getattr(imported, name).release();
  }
  return {function};
}

}  // namespace slicekit::python
