#include "binding/errors.hpp"

#include <new>

#include "docstrings.hpp"

namespace slicekit::python {
namespace {

PyObject* position_error = nullptr;
PyObject* chained_assignment_error = nullptr;

PyObject* add_class(nb::module_& module, const char* name, const char* doc, nb::handle bases) {
  nb::object type = checked(
      PyErr_NewExceptionWithDoc(joined("slicekit.", name).c_str(), doc, bases.ptr(), nullptr));
  module.attr(name) = type;
  return type.release().ptr();
}

}  // namespace

void bind_errors(nb::module_& module) {
  position_error =
      add_class(module, "PositionError", doc::PositionError,
                nb::make_tuple(nb::handle(PyExc_IndexError), nb::handle(PyExc_ValueError)));
  chained_assignment_error = add_class(module, "ChainedAssignmentError",
                                       doc::ChainedAssignmentError, PyExc_AttributeError);
  nb::register_exception_translator([](const std::exception_ptr& exception, void* /*payload*/) {
    sleep_if_thread_is_ending(exception);
    try {
      std::rethrow_exception(exception);
    } catch (const Error&) {
      set_python_error();
    }
  });
}

void raise_chained_assignment() {
  PyErr_SetString(chained_assignment_error,
                  "t[a][b] = value would write into the temporary copy that t[a] makes, and be "
                  "lost; combine the two indices into one");
  nb::raise_python_error();
}

void set_python_error() {
  try {
    throw;
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const PositionError& error) {
    PyErr_SetString(position_error, error.what());
  } catch (const IndexError& error) {
    PyErr_SetString(PyExc_IndexError, error.what());
  } catch (const ValueError& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  } catch (const TypeError& error) {
    PyErr_SetString(PyExc_TypeError, error.what());
  } catch (const FileError& error) {
    PyErr_SetObject(PyExc_OSError, nb::make_tuple(error.code(), error.what()).ptr());
  } catch (const MemoryError& error) {
    PyErr_SetString(PyExc_MemoryError, error.what());
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
}

}  // namespace slicekit::python
