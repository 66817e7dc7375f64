#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "binding/classes.hpp"
#include "binding/errors.hpp"
#include "binding/index.hpp"

#include "binding/tensor_object.hpp"
#include "binding/verbs.hpp"
#include "core/block_cache.hpp"
#include "docstrings.hpp"
#include "slicekit/resources.hpp"
#include "verbs/testing.hpp"

namespace slicekit::python {
namespace {

using Verb = nb::object (*)(const Call&);

/// Whichever of the keywords names the first array, it is among the arguments.
bool is_for_pytorch(const Call& call) {
  if (call.positional > 0) return Operand::is_watched_by_pytorch(call.arguments[0]);
  return call.keywords != nullptr &&
         std::any_of(call.arguments, call.arguments + PyTuple_GET_SIZE(call.keywords),
                     Operand::is_watched_by_pytorch);
}

/// `kVerb`, or the framework's own if an operand needs that.
template <Verb kVerb, const char* kName>
nb::object or_framework(const Call& call) {
  if (is_for_pytorch(call)) return delegate("_frameworks.torch.verbs", kName, call);
  const char* module = nullptr;
  try {
    return kVerb(call);
  } catch (const NeedsFramework& need) {
    module = need.bridge_module;
  }
  return delegate(module, kName, call);
}

template <Verb kVerb>
PyObject* call_verb(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t positional,
                    PyObject* keywords) {
  return guarded([&] { return kVerb({arguments, PyVectorcall_NARGS(positional), keywords}); });
}

template <Verb kVerb>
PyMethodDef verb(const char* name, const char* doc) {
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call_verb<kVerb>)),
          METH_FASTCALL | METH_KEYWORDS, doc};
}

constexpr char kGet[] = "get";
constexpr char kSet[] = "set";
constexpr char kUpdated[] = "updated";
constexpr char kEmbed[] = "embed";

PyMethodDef verbs[] = {verb<or_framework<get, kGet>>(kGet, doc::get_with_signature),
                       verb<or_framework<set, kSet>>(kSet, doc::set_with_signature),
                       verb<or_framework<updated, kUpdated>>(kUpdated, doc::updated_with_signature),
                       verb<or_framework<embed, kEmbed>>(kEmbed, doc::embed_with_signature),
                       verb<shape>("shape", doc::shape_with_signature),
                       verb<explain>("explain", doc::explain_with_signature),
                       {}};

}  // namespace
}  // namespace slicekit::python

NB_MODULE(_core, module) {
  using namespace slicekit;
  using namespace slicekit::python;
  using nb::arg;

  nb::set_leak_warnings(false);  // Tensor's class, and so its methods, live for ever.
  check_cache_setting();
  become_gpu_caller();
  import_numpy();
  import_window_class();
  if (PyModule_AddFunctions(module.ptr(), verbs) < 0) nb::raise_python_error();
  bind_errors(module);
  bind_tensor(module);
  bind_tensor_array(module);
  bind_programs(module);
  bind_conventions(module);
  bind_files(module);
  bind_resolution(module);
  bind_traceable(module);
  bind_xla_handlers(module);

  module.attr("__version__") = SLICEKIT_VERSION;
  module.def(
      "parse_index", [](std::string_view text) { return to_python(parse_index(text)); },
      arg("text"), doc::parse_index);
  module.def(
      "format_index", [](nb::handle index) { return to_string(PythonIndex(index).index()); },
      arg("index").none(), doc::format_index);
  module.def("set_num_threads", set_num_threads, arg("n"), doc::set_num_threads);
  module.def("get_num_threads", get_num_threads, doc::get_num_threads);
  module.def("release_memory", release_memory, doc::release_memory);
  module.def("set_cache_limit", set_cache_limit, arg("bytes"), doc::set_cache_limit);
  module.def("_force_threads", testing::force_threads);
  module.def("_count_of_teams", testing::count_of_teams);
  module.def("_simd_targets", testing::simd_targets);
  module.def("_use_simd_target", testing::use_simd_target);
}
