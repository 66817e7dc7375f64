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

// The first line of each text, up to "--", is the signature that `inspect` shows.
PyMethodDef verbs[] = {
    verb<or_framework<get, kGet>>(
        kGet,
        "get(x, index, *, out=None, mode='raise', fill=0)\n--\n\n"
        "Return the selected elements as a new C-contiguous array of x's own library.\n\n"
        "With `out` (exact shape and dtype, any strides), write them there and return it.\n"
        "`mode` says what a position outside its axis means for index arrays and windows:\n"
        "'raise', 'clip', 'wrap', or 'drop', which reads `fill`."),
    verb<or_framework<set, kSet>>(
        kSet,
        "set(x, index, value, *, reduce=None, mode='raise', unique=False, "
        "deterministic=False)\n--\n\n"
        "Write `value`, broadcast and cast as NumPy does, into the selected elements of x.\n\n"
        "The last write to a repeated target wins. With `reduce` ('add', 'mul', 'min' or\n"
        "'max') they all count. `unique=True` promises that no target is repeated."),
    verb<or_framework<updated, kUpdated>>(
        kUpdated,
        "updated(x, index, value, *, reduce=None, mode='raise', unique=False, "
        "deterministic=False)\n--\n\n"
        "Return a C-contiguous copy of x with the change that `set` would make."),
    verb<or_framework<embed, kEmbed>>(
        kEmbed,
        "embed(value, shape, index, *, mode='raise', unique=False, deterministic=False)\n--\n\n"
        "Return zeros of `shape` with `value` added at `index`: the gradient of `get`."),
    verb<shape>(
        "shape",
        "shape(shape, index, *, mode='raise')\n--\n\n"
        "Return the shape of `get`'s result for an array of `shape`. None is an unknown length."),
    verb<explain>("explain",
                  "explain(x, index, *, mode='raise')\n--\n\n"
                  "Describe how `get` would work: result, merged loops, kernel and bytes moved."),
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
      arg("text"),
      "Read an index as it is typed in Python, such as '1:-1, ..., ::-1'. Nothing is evaluated.");
  module.def(
      "format_index", [](nb::handle index) { return to_string(PythonIndex(index).index()); },
      arg("index").none(), "Return the text of an index, which `parse_index` reads back.");
  module.def("set_num_threads", set_num_threads, arg("n"),
             "Set the most threads that one call may use.");
  module.def("get_num_threads", get_num_threads, "Return the most threads that one call may use.");
  module.def("release_memory", release_memory, "Return the cached large blocks to the system.");
  module.def("set_cache_limit", set_cache_limit, arg("bytes"),
             "Set the most freed memory that is kept for reuse. 0 keeps none.");
  module.def("_force_threads", testing::force_threads);
  module.def("_count_of_teams", testing::count_of_teams);
  module.def("_simd_targets", testing::simd_targets);
  module.def("_use_simd_target", testing::use_simd_target);
}
