"""`reduce="mean"`, and reductions that leave out the old values."""

import itertools

import ml_dtypes
import numpy as np
import pytest

import slicekit as sk
from reference import assert_same, host
from writers import each_way, listed


@pytest.fixture(params=["array", "segments", "part"])
def mean_of(request, put):
    """The mean of a list of values, in each of `width` columns, by each of the kernels' routes."""

    def mean(values, dtype, width=17):
        rows, count = np.array(values, dtype)[:, None].repeat(width, 1), len(values)
        index = sk.segments([0, count]) if request.param == "segments" else [0] * count
        value = sk.part(put(rows), np.arange(count)) if request.param == "part" else put(rows)
        result = host(sk.embed(value, (1, width), index, reduce="mean"))
        assert result.dtype == dtype
        assert_same(result, result[:, :1].repeat(width, 1))
        return result[0, 0]

    return mean


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "i4", "u4", "i8", "u8"])
def test_integers_do_not_overflow(mean_of, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    for values in ([high] * 300, [low] * 300, [high, high, low], [high, high - 1], [low, low + 1]):
        assert int(mean_of(values, dtype)) == sum(values) // len(values)


@pytest.mark.parametrize("dtype", ["f2", ml_dtypes.bfloat16, "f4", "f8", "c8", "c16"])
def test_floats_do_not_overflow(mean_of, dtype):
    limits = ml_dtypes.finfo(dtype)
    high, tiny = float(limits.max), float(limits.smallest_subnormal)
    assert mean_of([high] * 4, dtype) == high
    assert mean_of([-high] * 4, dtype) == -high
    assert mean_of([high, high, -high, -high], dtype) == 0
    assert mean_of([high, high, 0, 0], dtype) == high / 2
    assert mean_of([tiny] * 3, dtype) == tiny
    assert mean_of([-high, -high, np.inf], dtype).real == np.inf
    assert np.isnan(mean_of([np.inf, 1, -np.inf], dtype))


@pytest.mark.parametrize(("values", "mean"), [([1, 2], 1), ([-1, -2], -2), ([-1, 0, 0], -1)])
def test_integers_round_down(mean_of, values, mean):
    assert mean_of(values, "i4") == mean_of(values, "i8", width=1) == mean


@each_way
def test_the_old_value_counts_once_and_dropped_entries_do_not(way):
    def mean(updated, x, values):
        return updated(x, [0, 7, 0, -1, 2, 0], values, reduce="mean", mode="drop")

    values = np.array([1.0, 100, 2, 100, 5, 3])
    assert way(mean, np.array([10.0, 20, 30]), values).tolist() == [4, 20, 17.5]


@each_way
def test_a_fill_that_a_part_reads_counts(way):
    def mean(updated, x, source):
        part = sk.part(source, [0, 9], scale=2, mode="drop", fill=5)
        return updated(x, [1, 1], part, reduce="mean", include_self=False)

    assert way(mean, np.array([7.0, 7]), np.array([1.0])).tolist() == [7, 6]


def test_an_empty_segment_keeps_its_value():
    bags = sk.segments([0, 0, 2, 2])
    assert sk.embed([1.0, 2], 3, bags, reduce="mean").tolist() == [0, 1.5, 0]
    kept = sk.updated([7.0, 8, 9], bags, [1, 2], reduce="mean", include_self=False)
    assert kept.tolist() == [7, 1.5, 9]


@pytest.mark.parametrize("index", [sk.s[1:], np.array([False, True, True]), [1, 2]], ids=str)
def test_a_mean_with_one_value_for_each_target(put, index):
    x = put([1, 2, -7])
    assert listed(sk.updated(x, index, 4, reduce="mean")) == [1, 3, -2]
    assert listed(sk.updated(x, index, 4, reduce="mean", include_self=False)) == [1, 4, 4]


@pytest.mark.parametrize("dtype", ["?", "g", "m8[s]"])
def test_types_that_have_no_mean(dtype):
    x = np.ones(2, dtype)
    for value in (x, sk.part(x, [0, 1])):
        with pytest.raises(TypeError, match="mean"):
            sk.set(x, [0, 0], value, reduce="mean")
        with pytest.raises(TypeError, match="mean"):
            sk.embed(value, 2, [0, 0], reduce="mean")


@pytest.mark.parametrize(("dtype", "reduce"), [("f4", "mean"), ("c8", "mean"), ("f2", "max")])
def test_a_large_gradient_is_shared_among_the_values(rng, dtype, reduce):
    """It is divided in blocks. The values are all equal, so they share a maximum too."""
    counts, upstream = rng.choice([1, 2, 4], 1501), rng.integers(0, 99, (1501, 400)).astype(dtype)
    values = sk.Tensor(np.ones((counts.sum(), 400), dtype), True)
    result = sk.embed(values, upstream.shape, np.arange(1501).repeat(counts), reduce=reduce)
    expected = (upstream / counts[:, None]).astype(dtype).repeat(counts, 0)
    assert_same(sk.grad(result, values, upstream)[0].numpy(), expected)


WITHOUT_OLD_VALUES = {
    None: [-4, 5],
    "add": [-6, 5],
    "mul": [8, 5],
    "min": [-4, 5],
    "max": [-2, 5],
    "mean": [-3, 5],
}


@each_way
@pytest.mark.parametrize("reduce", WITHOUT_OLD_VALUES)
def test_old_values_are_left_out(way, reduce):
    def write(updated, x, values):
        once = updated(x, [0, 2, 0], values, reduce=reduce, include_self=False)
        part = sk.part(values, [0, 2, 1])
        return updated(once, sk.segments([0, 2, 2, 3]), part, reduce=reduce, include_self=False)

    old, (first, last) = np.array([np.nan, 7, np.inf]), WITHOUT_OLD_VALUES[reduce]
    assert way(write, old, np.array([-2.0, 5, -4])).tolist() == [first, 7, last]


@pytest.mark.parametrize(
    ("reduce", "dtype"),
    [
        *itertools.product(["add", "mul", "min", "max"], ["f2", "i1", "i8", "c8", "g", ">f4"]),
        *itertools.product(["add", "min", "max"], ["m8[s]"]),
    ],
)
def test_old_values_are_left_out_in_any_type(reduce, dtype):
    x, values = np.array([99, 7, 99]).astype(dtype), np.array([-2, 5, -4]).astype(dtype)
    first, last = WITHOUT_OLD_VALUES[reduce]
    sk.set(x, [0, 2, 0], values, reduce=reduce, include_self=False)
    assert np.array_equal(x, np.array([first, 7, last]).astype(dtype))
    embedded = sk.embed(values, 3, [0, 2, 0], reduce=reduce)
    assert np.array_equal(embedded, np.array([first, 0, last]).astype(dtype))


@pytest.mark.parametrize("rows", [[0, 0, 2], sk.segments([0, 2, 2, 3])])
def test_forgetting_old_values_in_rows_with_gaps(rows):
    x = np.full((3, 2, 5), 9, "f4")
    values = np.arange(18, dtype="f4").reshape(3, 2, 3)
    expected = x.copy()
    expected[[0, 2], :, :3] = values[1:]
    sk.set(x, sk.s[rows, :, :3], values, reduce="max", include_self=False)
    np.testing.assert_array_equal(x, expected)


def test_a_swapped_array_with_no_axes():
    x = np.array(1.0, ">f8")
    assert sk.updated(x, (), 4.0, reduce="mean") == 2.5
    assert sk.updated(x, ..., 4.0, reduce="add", include_self=False) == 4
    assert sk.embed(x, (), (), reduce="max") == 1
