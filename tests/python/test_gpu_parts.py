"""Parts and segments on a GPU, where they take no temporary of the selection's size."""

import ml_dtypes
import numpy as np
import pytest

import reference
import slicekit as sk
from gpu_counts import bytes_allocated_by, counts_of, needs_emulation
from reference import assert_same, host

FLOATS = [np.float32, np.float16, ml_dtypes.bfloat16]
ENTRIES = 3000


def whole_numbers(rng, shape, dtype):
    return rng.integers(-2, 3, shape).astype(dtype)


def draw_offsets(rng, count):
    """One segment is long enough to be shared among threads, and some are empty."""
    return np.array([0, *np.sort(rng.integers(ENTRIES // 2, ENTRIES, count - 1)), ENTRIES])


@pytest.mark.parametrize("dtype", [*FLOATS, np.float64, np.int32])
@pytest.mark.parametrize("reduce", [None, "add", "max", "mean"])
@pytest.mark.parametrize("width", [8, 9])
def test_rows_are_gathered_scaled_and_reduced(rng, put, dtype, reduce, width):
    x, table = whole_numbers(rng, (400, width), dtype), whole_numbers(rng, (50, width), dtype)
    ids, weights = rng.integers(-3, 53, ENTRIES), whole_numbers(rng, (ENTRIES, 1), dtype)
    offsets = draw_offsets(rng, len(x))
    targets = np.repeat(np.arange(len(x)), np.diff(offsets))
    shuffled = rng.permutation(targets)
    on_host = sk.part(table, (ids,), scale=weights, mode="drop", fill=1)
    part = sk.part(put(table), put(ids), scale=put(weights), mode="drop", fill=1)
    for positions, index in [
        (targets, sk.segments(put(offsets), ENTRIES)),
        (shuffled, put(shuffled)),
    ]:
        options = {"reduce": reduce, "include_self": bool(rng.integers(2))}
        result = sk.updated(put(x), index, part, **options)
        assert_same(host(result), reference.updated(x, (positions,), on_host, **options))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("row", [(64,), (3, 8), (2, 5), (1100,)])
@pytest.mark.parametrize("mode", ["raise", "drop"])
def test_gradients_of_weighted_rows(rng, put, dtype, row, mode):
    entries, margin = 1500 if row != (1100,) else 40, 3 * (mode == "drop")
    table, upstream = whole_numbers(rng, (50, *row), dtype), whole_numbers(rng, (70, *row), dtype)
    weights = whole_numbers(rng, (4100 if row == (64,) else entries, *row[:-1], 1), dtype)
    sources, targets = (rng.integers(-margin, n + margin, len(weights)) for n in (50, 70))
    leaves = [put(table, True), put(weights, True)]
    part = sk.part(leaves[0], put(sources), scale=leaves[1], mode=mode, fill=1)
    result = sk.embed(part, upstream.shape, put(targets), mode=mode)
    found = sk.grad(result, leaves, put(upstream))

    reached = reference.get(upstream.astype("f8"), (targets,), mode, 0)
    rows = reference.get(table.astype("f8"), (sources,), mode, 1)
    terms = reached * weights.astype("f8")
    by_table = reference.updated(np.zeros(table.shape), (sources,), terms, "add", mode)
    assert np.array_equal(host(found[0]), by_table.astype(dtype))
    assert np.array_equal(host(found[1]), (reached * rows).sum(-1, keepdims=True).astype(dtype))


@pytest.mark.parametrize("total", [None, 6])
@pytest.mark.parametrize("mode", ["raise", "drop"])
@pytest.mark.parametrize(
    ("offsets", "cause"),
    [([1, 2, 6], "must start at 0"), ([0, 4, 2, 6], "must never fall"), ([0, 9, -5, 6], "fall")],
)
def test_bad_offsets_change_nothing(put, offsets, cause, mode, total):
    x, table = put(np.ones((3, 8), "f4")), put(np.ones((6, 8), "f4"))
    bags = sk.segments(put(offsets), total)
    for value in (table, sk.part(table, put(np.arange(6)), scale=2.0)):
        with pytest.raises(ValueError, match=cause):
            sk.set(x, bags, value, reduce="add", mode=mode)
    with pytest.raises(ValueError, match=cause):
        sk.get(x, bags, mode=mode)
    assert (host(x) == 1).all()


@pytest.mark.parametrize("total", [2, 7, 2**45])
def test_a_wrong_total_changes_nothing(put, total):
    x = put(np.ones((3, 8), "f4"))
    with pytest.raises(ValueError, match=f"given as {total}, but their last offset is 6"):
        sk.set(x, sk.segments(put(np.array([0, 2, 6], "i4")), total), 5)
    assert (host(x) == 1).all()


def test_bad_offsets_are_refused_where_nothing_is_selected(put):
    index = (put(np.zeros((0, 1), int)), sk.segments(put([0, 4, 2, 6]), 6))
    with pytest.raises(ValueError, match="must never fall"):
        sk.get(put(np.ones((3, 8))), index)


@pytest.mark.parametrize("dtype", [*FLOATS, np.uint8, np.complex128])
@pytest.mark.parametrize("width", [16, 17])
def test_an_assigned_part_keeps_its_bits(rng, put, dtype, width):
    table = rng.integers(0x7C, 0x100, (200, width * np.dtype(dtype).itemsize), "u1").view(dtype)
    x, ids, targets = np.zeros_like(table), *rng.integers(-5, 200, (2, 300))
    expected = sk.updated(x, targets, sk.get(table, ids, mode="drop", fill=1))
    result = sk.updated(put(x), put(targets), sk.part(put(table), put(ids), mode="drop", fill=1))
    assert host(result).tobytes() == expected.tobytes()


@pytest.mark.parametrize("scale", [None, 2.0])
@pytest.mark.parametrize("reduce", [None, "add", "max"])
def test_a_bad_position_on_either_side_changes_nothing(put, scale, reduce):
    x, table = put(np.ones((3, 8), "f4")), put(np.full((5, 8), 7, "f4"))
    for targets, sources, side in [([0, 1], [4, 5], "part"), ([0, 3], [4, 1], "target")]:
        part = sk.part(table, put(sources), scale=scale)
        with pytest.raises(IndexError, match=f"the {side}'s index"):
            sk.set(x, put(targets), part, reduce=reduce)
    assert (host(x) == 1).all()


@needs_emulation
def test_a_bag_on_cuda_waits_once_and_keeps_no_rows(rng):
    def on_gpu(array, requires_grad=False):
        return sk.Tensor(sk.Tensor(array).to("cuda"), requires_grad)

    entries, width = 5000, 128
    leaves = [on_gpu(np.ones(shape, "f4"), True) for shape in [(50, width), (entries, 1)]]
    part = sk.part(leaves[0], on_gpu(rng.integers(0, 50, entries)), scale=leaves[1])
    bags = sk.segments(on_gpu(np.arange(0, entries + 1, 100)), entries)
    upstream = on_gpu(np.ones((50, width), "f4"))

    def pooled():
        return sk.embed(part, upstream.shape, bags)

    assert counts_of(pooled).waits == 1
    assert bytes_allocated_by(lambda: sk.grad(pooled(), leaves, upstream)) < entries * width * 2
