"""Each way to make one call of a writing verb, for the directed tests of parts and means.

A way takes a function and NumPy arrays, and returns the function's result as a NumPy array. The
function gets `updated` first, because Dask has its own.
"""

import dask.array as da
import jax
import numpy as np
import pytest

import slicekit as sk
import slicekit.dask
from interfaces import from_torch, is_inexact, specs_of, to_torch
from reference import host


def listed(array):
    return (host(array) if isinstance(array, sk.Tensor) else array).tolist()


def on_numpy(function, *arrays):
    return function(sk.updated, *arrays)


def on_tensors(function, *arrays):
    return function(sk.updated, *(sk.Tensor(a, is_inexact(a)) for a in arrays)).numpy()


def traced(function, *arrays):
    return sk.trace(lambda *inputs: function(sk.updated, *inputs), *specs_of(arrays))(*arrays)


def under_autograd(function, *arrays):
    tensors = (to_torch(a).requires_grad_(is_inexact(a)) for a in arrays)
    return from_torch(function(sk.updated, *tensors))


def jitted(function, *arrays):
    with jax.enable_x64(True):
        return np.asarray(jax.jit(lambda *inputs: function(sk.updated, *inputs))(*arrays))


def on_dask(function, *arrays):
    result = function(sk.dask.updated, *(da.from_array(a, 2) for a in arrays))
    return result.compute(scheduler="synchronous")


WAYS = [on_numpy, on_tensors, traced, under_autograd, jitted, on_dask]
each_way = pytest.mark.parametrize("way", WAYS)
