// The verbs as Python calls them. They convert arguments, and hold no indexing rule.
#include "binding/arguments.hpp"
#include "binding/classes.hpp"
#include "binding/errors.hpp"
#include "binding/index.hpp"
#include "binding/part.hpp"
#include "binding/part_verbs.hpp"
#include "binding/short_lookups.hpp"
#include "binding/tensor_verbs.hpp"
#include "binding/value.hpp"
#include "docstrings.hpp"
#include "index/selection.hpp"
#include "tensor/ops/op_index.hpp"
#include "tensor/state.hpp"

namespace slicekit::python {
namespace {

constexpr const char* kWriteNames[] = {"x",    "index",  "value",         "reduce",
                                       "mode", "unique", "deterministic", "include_self"};

/// The array that a verb's result is like; empty for a `Tensor`. It is looked at before the index,
/// because reading a framework's symbolic integer would fix its value. The verbs are not
/// called with one that PyTorch is watching.
struct Subject : Deferred<Operand> {
  explicit Subject(nb::handle object) {
    if (!is_tensor(object)) emplace(object, true);
  }
};

bool is_common(nb::handle object) {
  return PyArray_CheckExact(object.ptr()) || is_latest_producer(object) || is_tensor(object);
}

/// NumPy could convert such an array, but would read all of it.
bool is_in_file(nb::handle object) {
  return !is_common(object) && std::string_view(class_name(object)) == "LazyArray" &&
         nb::hasattr(object, "_slicekit_file");
}

bool may_be_stored(nb::handle x) {
  return !is_common(x) && !Operand::is_plain_data(x) && !Operand::is_array(x);
}

/// The same for another library's array in storage, of which `_stored` can read a part. It throws
/// for one of which it cannot.
bool is_stored(nb::handle x) {
  return may_be_stored(x) && nb::cast<bool>(bridge("objects", "accept_stored")(x));
}

/// For the calls that have no way to take only a part of such an array.
nb::handle unless_stored(nb::handle x) {
  if (may_be_stored(x)) bridge("objects", "refuse_stored")(x);
  return x;
}

/// Only its type and shape may be used, because a tensor may be traced.
const Array& form_of(const Subject& subject, nb::handle x) {
  return subject ? subject->array() : tensor_in(x).state()->array;
}

nb::object value_at(nb::handle value, const Array& x, const PythonIndex& index, Reduce reduce) {
  return reduce == Reduce::None ? as_assigned(value, x, index.index()) : nb::borrow(value);
}

bool needs_numpy_to_reduce(const Operand& operand) {
  return only_numpy_can_reduce(operand.array().dtype()) && operand.is_ndarray();
}

WriteOptions write_options(nb::handle reduce, nb::handle mode, nb::handle unique,
                           nb::handle deterministic, nb::handle include_self = {}) {
  return {to_reduce(reduce), to_mode(mode), to_flag(unique), to_flag(deterministic),
          !include_self || to_flag(include_self)};
}

void get_into(const Operand& x, const PythonIndex& index, const Operand& out,
              const PythonReadMode& options) {
  {
    PythonCaller caller(x);
    index.join_streams();
    out.join_stream();
    options.join_stream();
    slicekit::get(x.array(), index.index(), out.array(), options, caller);
  }
  out.note_write();
}

nb::object get(const Call& call) {
  if (call.has_only(2)) {
    if (nb::object result = short_lookups::get(call.arguments[0], call.arguments[1])) return result;
  }
  const auto [x_object, subscript, out_object, mode, fill_object] =
      bind(call, "get", {"x", "index", "out", "mode", "fill"}, 2);
  if (is_in_file(x_object)) return delegate("files", "get", call);
  if (is_stored(x_object)) return delegate("_stored.verbs", "get", call);
  const Subject subject(x_object);
  const PythonIndex index(subscript, &form_of(subject, x_object).shape());
  const bool has_out = out_object && !out_object.is_none();
  if (!subject || index.is_traced() || (has_out && is_tensor(out_object))) {
    return get_tensor(x_object, index, has_out ? out_object : nb::handle(), to_mode(mode),
                      fill_object);
  }
  const Operand& x = *subject;
  const PythonReadMode options(mode, fill_object, x, index.index());
  if (!has_out) {
    PythonCaller caller(x);
    index.join_streams();
    options.join_stream();
    return caller.finish(slicekit::get(x.array(), index.index(), options, caller));
  }
  const Operand out(out_object);
  out.check_is_out();
  if (out.needs_fallback_to_write()) return delegate("outputs", "get", call);
  get_into(x, index, out, options);
  return nb::borrow(out_object);
}

nb::object set(const Call& call) {
  if (PyObject* const* given = call.arguments; call.has_only(3)) {
    if (nb::object result = short_lookups::set(given[0], given[1], given[2])) return result;
  }
  const auto [x_object, subscript, given_value, reduce, mode, unique, deterministic, include_self] =
      bind(call, "set", kWriteNames, 3);
  if (is_in_file(x_object))
    fail<TypeError>("an array in a file is read-only; use slicekit.updated to get a changed copy");
  const WriteOptions options = write_options(reduce, mode, unique, deterministic, include_self);
  if (is_part(given_value))
    return set_part(unless_stored(x_object), {call, given_value, subscript, options});
  const Subject subject(unless_stored(x_object));
  const PythonIndex index(subscript, &form_of(subject, x_object).shape());
  const nb::object value_object =
      value_at(given_value, form_of(subject, x_object), index, options.reduce);
  if (!subject || index.is_traced() || needs_graph(value_object)) {
    set_tensor(x_object, index.subscript(), value_object, options);
    return nb::none();
  }
  const Operand& x = *subject;
  x.check_mutable("the target", "use slicekit.updated to get a changed copy");
  if (options.reduce != Reduce::None && needs_numpy_to_reduce(x))
    return delegate("reductions", "write", call);
  if (x.needs_fallback_to_write())
    return delegate(x.is_ndarray() ? "records" : "tensors", "write", call);
  const Value value(value_object, x, options.reduce);
  {
    PythonCaller caller(x);
    index.join_streams();
    value.join_stream();
    slicekit::set(x.array(), index.index(), value.array(), options, caller);
  }
  x.note_write();
  return nb::none();
}

nb::object updated(const Call& call) {
  if (PyObject* const* given = call.arguments; call.has_only(3)) {
    if (nb::object result = short_lookups::updated(given[0], given[1], given[2])) return result;
  }
  const auto [x_object, subscript, given_value, reduce, mode, unique, deterministic, include_self] =
      bind(call, "updated", kWriteNames, 3);
  if (is_stored(x_object)) return delegate("_stored.verbs", "updated", call);
  const WriteOptions options = write_options(reduce, mode, unique, deterministic, include_self);
  if (is_part(given_value)) return updated_part(x_object, {call, given_value, subscript, options});
  const Subject subject(x_object);
  const PythonIndex index(subscript, &form_of(subject, x_object).shape());
  const nb::object value_object =
      value_at(given_value, form_of(subject, x_object), index, options.reduce);
  if (subject) subject->check_takes_plain_values();
  if (!subject || index.is_traced() || needs_graph(value_object))
    return updated_tensor(x_object, index, value_object, options);
  const Operand& x = *subject;
  if (options.reduce != Reduce::None && needs_numpy_to_reduce(x))
    return delegate("reductions", "updated", call);
  const Value value(value_object, x, options.reduce);
  PythonCaller caller(x);
  index.join_streams();
  value.join_stream();
  return caller.finish(slicekit::updated(x.array(), index.index(), value.array(), options, caller));
}

nb::object embed(const Call& call) {
  const auto [value_object, lengths, subscript, reduce, mode, unique, deterministic] = bind(
      call, "embed", {"value", "shape", "index", "reduce", "mode", "unique", "deterministic"}, 3);
  const WriteOptions options = write_options(reduce, mode, unique, deterministic);
  if (is_part(value_object))
    return embed_part(to_shape(lengths, false), {call, value_object, subscript, options});
  const Subject subject(value_object);
  const Shape shape = to_shape(lengths, false);
  const PythonIndex index(subscript, &shape);
  if (!subject || index.is_traced()) {
    return result_like(value_object,
                       slicekit::embed(to_tensor(value_object), shape, index.subscript(), options));
  }
  const Operand& value = *subject;
  const bool adds = options.reduce == Reduce::None || options.reduce == Reduce::Add;
  if (needs_numpy_to_reduce(value) &&
      (!adds || (!options.unique && may_repeat(shape, index.index(), options.mode))))
    return delegate("reductions", "embed", call);
  PythonCaller caller(value);
  index.join_streams();
  return caller.finish(slicekit::embed(value.array(), shape, index.index(), options, caller));
}

nb::object shape(const Call& call) {
  const auto [lengths, subscript, mode] = bind(call, "shape", {"shape", "index", "mode"}, 2);
  const Shape shape = to_shape(lengths, true);
  const PythonIndex index(subscript, &shape);
  return to_python(slicekit::shape(
      shape, index.is_traced() ? inferable_index(index.subscript(), shape) : index.index(),
      to_mode(mode)));
}

nb::object explain(const Call& call) {
  if (call.has_only(2)) {
    if (nb::object text = short_lookups::explain(call.arguments[0], call.arguments[1])) return text;
  }
  const auto [x_object, subscript, mode, value, reduce, include_self] =
      bind(call, "explain", {"x", "index", "mode", "value", "reduce", "include_self"}, 2);
  const WriteOptions options = write_options(reduce, mode, {}, {}, include_self);
  if (value && !value.is_none()) {
    if (!is_part(value))
      fail<TypeError>("explain takes a part as its value, but got a ", class_name(value));
    return nb::str(
        explain_part(unless_stored(x_object), {call, value, subscript, options}).c_str());
  }
  if (is_in_file(x_object)) return delegate("files", "explain", call);
  if (is_stored(x_object)) return delegate("_stored.verbs", "explain", call);
  const Operand x(x_object);
  const PythonIndex index(subscript, &x.array().shape());
  return nb::str(slicekit::explain(x.array(), index.index(), to_mode(mode)).c_str());
}

using Verb = nb::object (*)(const Call&);

/// Whichever of the keywords names the first array, it is among the arguments.
bool is_for_pytorch(const Call& call) {
  const auto is_watched = [](nb::handle argument) {
    if (!is_part(argument)) return Operand::is_watched_by_pytorch(argument);
    return Operand::is_watched_by_pytorch(argument.attr("x"));
  };
  if (call.positional > 0) return is_watched(call.arguments[0]);
  return call.keywords != nullptr &&
         std::any_of(call.arguments, call.arguments + PyTuple_GET_SIZE(call.keywords), is_watched);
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

void bind_verbs(nb::module_& module) {
  if (PyModule_AddFunctions(module.ptr(), verbs) < 0) nb::raise_python_error();
}

}  // namespace slicekit::python
