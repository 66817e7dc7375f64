import contextlib
import gc
import os
import zlib

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import slicekit as sk
from reference import host
from slicekit import _core

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=1000,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """The frameworks' modules hold millions of objects, which each collection would go through."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(params=_core._simd_targets())
def simd_target(request):
    """Runs the test once with each instruction set that this machine has."""
    _core._use_simd_target(request.param)
    yield request.param
    _core._use_simd_target(_core._simd_targets()[0])


@pytest.fixture(autouse=True)
def three_threads():
    """An odd number, whatever the machine, so that work is always shared and shared unevenly."""
    sk.set_num_threads(3)
    _core._force_threads(True)
    yield
    _core._force_streaming(False)


@pytest.fixture
def using_threads():
    """A context whose work must really be shared among threads."""

    @contextlib.contextmanager
    def context():
        before = _core._count_of_teams()
        yield
        assert _core._count_of_teams() > before, "the work ran on one thread"

    return context


@pytest.fixture
def rng(request):
    """Seeded by the test's name. SLICEKIT_TEST_SEED draws other cases."""
    seed = int(os.environ.get("SLICEKIT_TEST_SEED", "0"))
    return np.random.default_rng([seed, zlib.crc32(request.node.name.encode())])


@pytest.fixture(params=os.environ.get("SLICEKIT_TEST_DEVICES", "cpu").split())
def device(request):
    return request.param


@pytest.fixture
def put(device):
    """Makes a Tensor with a copy of some values, on the device."""
    return lambda values, requires_grad=False: sk.Tensor(
        sk.Tensor(np.array(values)).to(device), requires_grad
    )


@pytest.fixture(params=["eager", "traced", "traced with unknown lengths"])
def run(request, put):
    """Calls a function on tensors with these values, and gives its results as NumPy arrays.

    Floats require a gradient. Bounds keep their lengths, because those decide the rank of an index.
    """

    def spec_for(array):
        is_float = array.dtype.kind not in "biu"
        hides = "unknown" in request.param and array.dtype.kind not in "iu"
        shape = (None,) * array.ndim if hides else array.shape
        return sk.Spec(shape, array.dtype, requires_grad=is_float)

    def call(function, *values):
        arrays = [np.asarray(value) for value in values]
        if request.param == "eager":
            results = function(*(put(array, array.dtype.kind not in "biu") for array in arrays))
        else:
            program = sk.trace(function, *map(spec_for, arrays))
            results = program(*map(put, arrays))
            listed = results if isinstance(results, tuple) else [results]
            for result, inferred in zip(listed, program.shapes, strict=True):
                lengths = zip(inferred, result.shape, strict=True)
                assert all(static in (None, actual) for static, actual in lengths), program
        if isinstance(results, sk.Tensor):
            return host(results)
        return [host(result) for result in results]

    return call
