"""One call has one answer: drawn programs give the same through every interface.

Eager calls on NumPy arrays are the standard for values and errors, and `Tensor` for gradients.
Other tests hold those two to NumPy and to plain loops.
"""

import re
from functools import partial
from typing import NamedTuple

import dask
import jax
import ml_dtypes
import numpy as np
import pytest

import interfaces
from programs import ERRORS, NUMBERS, OTHERS, Drawer, kind_of
from reference import assert_same

pytestmark = pytest.mark.filterwarnings(
    "ignore::RuntimeWarning", "ignore::numpy.exceptions.ComplexWarning"
)

EVERY_TYPE = NUMBERS + OTHERS
IN_32_BITS = [dtype for dtype in NUMBERS if dtype.itemsize < 8 or dtype == np.complex64]


def as_it_is(function):
    return function


class Interface(NamedTuple):
    run: object
    count: int
    dtypes: list = NUMBERS
    wraps_errors: bool = False
    refusal: str | None = None
    """What the manual says that it refuses, where an eager call succeeds."""


ONLY_NUMPY = "they can only be moved|cannot cast a value"
OVERWRITTEN = "modified by an inplace operation"
NUMPY_SCALAR = "cannot tell a NumPy"

VALUES = {
    "keywords": Interface(interfaces.on_numpy_with_keywords, 1000, EVERY_TYPE),
    "Tensor": Interface(interfaces.on_tensors, 500, EVERY_TYPE, refusal=ONLY_NUMPY),
    "trace": Interface(interfaces.traced, 500, EVERY_TYPE, refusal=ONLY_NUMPY),
    "file": Interface(interfaces.through_files, 300, EVERY_TYPE),
    "Dask": Interface(interfaces.on_dask, 120, EVERY_TYPE),
    "PyTorch": Interface(interfaces.on_torch, 500),
    "autograd": Interface(interfaces.under_autograd, 500),
    "Inductor": Interface(
        partial(interfaces.on_torch, compiles=True), 6, NUMBERS, True, NUMPY_SCALAR
    ),
    "JAX": Interface(partial(interfaces.on_jax, transform=as_it_is, x64=True), 50),
    "JAX in 32 bits": Interface(
        partial(interfaces.on_jax, transform=as_it_is, x64=False), 50, IN_32_BITS
    ),
    "jit": Interface(partial(interfaces.on_jax, transform=jax.jit, x64=True), 50, NUMBERS, True),
    "jit in 32 bits": Interface(
        partial(interfaces.on_jax, transform=jax.jit, x64=False), 50, IN_32_BITS, True
    ),
}

GRADIENTS = {
    "trace": Interface(partial(interfaces.tensor_gradients, traces=True), 300),
    "autograd": Interface(interfaces.torch_gradients, 300, refusal=OVERWRITTEN),
    "Inductor": Interface(
        partial(interfaces.torch_gradients, compiles=True),
        4,
        refusal=f"{NUMPY_SCALAR}|{OVERWRITTEN}",
    ),
    "JAX": Interface(partial(interfaces.jax_gradients, transform=as_it_is, x64=True), 6),
    "jit": Interface(partial(interfaces.jax_gradients, transform=jax.jit, x64=True), 25),
    "jit in 32 bits": Interface(
        partial(interfaces.jax_gradients, transform=jax.jit, x64=False), 25, IN_32_BITS
    ),
}


def outcome(run, *arguments):
    try:
        return run(*arguments)
    except Exception as error:
        return error


def is_refusal(interface, actual):
    is_error = isinstance(actual, Exception)
    return is_error and interface.refusal and re.search(interface.refusal, str(actual))


def check_values(interface, program, expected, actual):
    if isinstance(expected, Exception):
        assert isinstance(expected, ERRORS), program
        kind = Exception if interface.wraps_errors else type(expected)
        assert isinstance(actual, kind), f"{actual!r}, but eagerly {expected!r}:{program}"
    elif isinstance(actual, Exception):
        raise AssertionError(f"it raised, where an eager call does not:{program}") from actual
    else:
        for ours, theirs in zip(actual, expected, strict=True):
            assert_same(ours, theirs, str(program))


@pytest.mark.parametrize("name", VALUES)
def test_values_and_errors(rng, tmp_path, name):
    interface, refused = VALUES[name], 0
    run = partial(interface.run, folder=tmp_path) if name == "file" else interface.run
    for _ in range(interface.count):
        program = Drawer(rng, interface.dtypes).draw()
        with dask.config.set(scheduler="synchronous"):
            actual = outcome(run, program)
        if is_refusal(interface, actual):
            refused += 1
        else:
            check_values(interface, program, outcome(interfaces.on_numpy, program), actual)
    assert refused <= 2 + interface.count / 4


def check_gradients(program, expected, actual):
    """A framework adds the gradients of several calls in their own type, and in its own order."""
    types = [array.dtype for array in program.inputs.values() if interfaces.is_inexact(array)]
    error = 8 * max(float(ml_dtypes.finfo(dtype).eps) for dtype in types)
    for ours, theirs in zip(actual, expected, strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype), program
        ours, theirs = ours.astype(complex), theirs.astype(complex)
        size = np.abs(theirs).max(initial=1)
        np.testing.assert_allclose(ours, theirs, 0, error * size, err_msg=str(program))


@pytest.mark.parametrize("name", GRADIENTS)
def test_gradients(rng, name):
    interface, refused = GRADIENTS[name], 0
    # PyTorch cannot add two gradients of float8.
    dtypes = [dtype for dtype in interface.dtypes if kind_of(dtype) >= 2 and dtype.itemsize > 1]
    for _ in range(interface.count):
        program = Drawer(rng, dtypes, for_gradients=True).draw()
        results = interfaces.on_numpy(program)
        upstreams = [rng.integers(1, 4, result.shape).astype(result.dtype) for result in results]
        expected = interfaces.tensor_gradients(program, upstreams)
        actual = outcome(interface.run, program, upstreams)
        if is_refusal(interface, actual):
            refused += 1
            continue
        if isinstance(actual, Exception):
            raise AssertionError(f"it raised, where Tensor does not:{program}") from actual
        check_gradients(program, expected, actual)
    assert refused <= 2 + interface.count / 4
