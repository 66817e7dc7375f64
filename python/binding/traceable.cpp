// Dynamo cannot see into a built-in function, but it does trace an object's `__call__`. So each
// verb is an object that Python calls straight into C++, and whose `__call__` is written in Python.
#include <Python.h>
#include <structmember.h>

#include "binding/classes.hpp"

namespace slicekit::python {
namespace {

struct VerbObject {
  PyObject base;
  vectorcallfunc call;
  PyObject* attributes;
  PyObject* weak_references;
};

nb::object make_verb_class() {
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(VerbObject, call), READONLY, nullptr},
      {"__weaklistoffset__", T_PYSSIZET, offsetof(VerbObject, weak_references), READONLY, nullptr},
      {"__dictoffset__", T_PYSSIZET, offsetof(VerbObject, attributes), READONLY, nullptr},
      {}};
  static PyGetSetDef properties[] = {
      {"__dict__", PyObject_GenericGetDict, nullptr, nullptr, nullptr}, {}};
  static PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                                {Py_tp_members, members},
                                {Py_tp_getset, properties},
                                {}};
  static PyType_Spec spec = {
      "slicekit.Verb", sizeof(VerbObject), 0,
      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  return checked(PyType_FromSpec(&spec));
}

/// The verbs ignore their first argument, so they can be called with the object in its place.
nb::object as_object(nb::handle type, nb::handle builtin) {
  nb::object verb = checked(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type.ptr()), 0));
  reinterpret_cast<VerbObject*>(verb.ptr())->call = reinterpret_cast<vectorcallfunc>(
      reinterpret_cast<void (*)()>(PyCFunction_GetFunction(builtin.ptr())));
  return verb;
}

}  // namespace

void bind_traceable(nb::module_& module) {
  module.def("_verb_objects", [core = nb::handle(module)](const nb::dict& methods) {
    const nb::object type = make_verb_class();
    // Setting an attribute would redirect the calls too.
    auto* slots = reinterpret_cast<PyTypeObject*>(type.ptr());
    if (PyDict_Update(slots->tp_dict, methods.ptr()) < 0) nb::raise_python_error();
    PyType_Modified(slots);
    nb::dict verbs;
    for (const char* name : {"get", "set", "updated", "embed"})
      verbs[name] = as_object(type, nb::getattr(core, name));
    return verbs;
  });
}

}  // namespace slicekit::python
