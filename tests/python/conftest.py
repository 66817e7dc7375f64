import os
import zlib

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import slicekit as sk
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


@pytest.fixture
def rng(request):
    """Seeded by the test's name. SLICEKIT_TEST_SEED draws other cases."""
    seed = int(os.environ.get("SLICEKIT_TEST_SEED", "0"))
    return np.random.default_rng([seed, zlib.crc32(request.node.name.encode())])
