#pragma once

#include "binding/python.hpp"

// One table of NumPy's functions serves the whole module. numpy_arrays.cpp defines and fills it.
#define PY_ARRAY_UNIQUE_SYMBOL slicekit_numpy_api
#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#ifndef SLICEKIT_DEFINES_NUMPY_API
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>
