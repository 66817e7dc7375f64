"""Jobs for which the CPU reorders or regroups a plan's loops, beside NumPy."""

import numpy as np
import pytest

import slicekit as sk
from reference import assert_same
from slicekit import s

pytestmark = pytest.mark.usefixtures("simd_target")


def assert_reads_and_writes_agree(x, index, rng):
    assert_same(sk.get(x, index), x[index])
    value = rng.integers(100, size=x[index].shape).astype(x.dtype)
    for each in (value, 7):
        ours, theirs = x.copy("K"), x.copy("K")
        sk.set(ours, index, each)
        theirs[index] = each
        assert_same(ours, theirs)
    sk.set(ours, index, value, reduce="add")
    np.add.at(theirs, index, value)
    assert_same(ours, theirs)


@pytest.mark.parametrize("rows", [3, 20, 300])
@pytest.mark.parametrize("positions", [[4], [5, 0, 5]])
def test_a_short_table_under_short_and_long_loops(rng, rows, positions):
    x = rng.integers(100, size=(rows, 5, 7, 6))
    assert_reads_and_writes_agree(x, s[::-1, ::3, 1::3, positions], rng)


@pytest.mark.parametrize("dtype", ["u1", "f4"])
@pytest.mark.parametrize("length", [600, 15_000])
@pytest.mark.parametrize("count", [0, 1, 24, 26, 512, 513])
def test_one_mask_for_many_rows(rng, dtype, length, count):
    x = rng.integers(100, size=(9, length)).astype(dtype)
    assert_reads_and_writes_agree(x, s[:, rng.permutation(length) < count], rng)


@pytest.mark.parametrize("entries", [2, 45, 512, 513])
@pytest.mark.parametrize("mode", ["wrap", "drop"])
def test_a_transposed_gather(rng, entries, mode):
    x = rng.integers(100, size=(9, 40, 4, 5), dtype=np.int32).transpose(2, 3, 1, 0)[::-1, 3:]
    positions = rng.integers(11, size=entries)
    expected = x[..., positions % 9]
    if mode == "drop":
        expected[..., positions >= 9] = -1
    assert_same(sk.get(x, s[..., positions], mode=mode, fill=-1), expected)
    out = np.empty(expected.shape, x.dtype)[:, ::-1, :, ::-1]
    assert_same(sk.get(x, s[..., positions], mode=mode, fill=-1, out=out), expected)


@pytest.mark.parametrize("size", [1023, 1024, 4097, 40_000])
def test_copies_between_any_two_alignments(rng, size):
    source = rng.integers(1, 256, size + 64, np.uint8)
    for start, to in rng.integers(64, size=(100, 2)):
        ours, theirs = np.zeros((2, size + 64), np.uint8)
        sk.set(ours, s[to : to + size], source[start : start + size])
        theirs[to : to + size] = source[start : start + size]
        assert_same(ours, theirs)
