"""`slicekit.dask` with indices that are Dask arrays, and with lengths that Dask does not know."""

import functools
import os
import subprocess
import sys
from pathlib import Path

import dask
import dask.array as da
import ml_dtypes
import numpy as np
import pytest

import slicekit as sk
import slicekit.dask as skd
from lazy_jobs import computed, random_job, unknown, without_computing
from reference import assert_agrees, assert_same, assigned
from slicekit import s

X = np.random.default_rng(0).normal(size=(7, 6, 4))
CHUNKS = (3, 4, 2)


def lazy(values, chunks=2):
    return da.from_array(np.asarray(values), chunks)


def test_random_jobs(tmp_path, rng):
    for number in range(100):
        random_job(rng, tmp_path / f"{number}.npy")


MASKS = {
    "bare": lambda x: x > 0,
    "in a tuple": lambda x: (x > 0,),
    "leading axes": lambda x: x[..., 0] > 0,
    "last axes": lambda x: s[::-2, x[0] > 0],
    "apart from an integer": lambda x: s[1, :, None, x[0, 0] > 0],
    "nothing true": lambda x: x[:, 0, 0] > 9,
    "outer": lambda x: sk.outer[1:, None, x[0, :, 0] > 0, 2],
}


@pytest.mark.parametrize("kind", MASKS)
def test_masks_with_every_kind_of_value(kind):
    x, index = lazy(X, CHUNKS), MASKS[kind](X)
    selected = sk.get(X, index)
    with without_computing():
        own = MASKS[kind](x)
        read = skd.get(x, own)
        values = [5, x.max(), 2 * read, 2 * selected, lazy(2 * selected, 5)]
        values.append(sk.part(x, own, scale=read))
        written = [skd.updated(x, own, value, reduce="add") for value in values]
    assert np.isnan(read.shape).sum() == 1
    assert_same(computed(read), selected)
    for actual, value in zip(written, [5, X.max(), *[2 * selected] * 3, selected**2], strict=True):
        assert actual.chunks == x.chunks
        assert_same(computed(actual), sk.updated(X, index, value, reduce="add"))


def test_a_value_that_another_mask_selected():
    x, mask = lazy(np.arange(8)), lazy(np.arange(8) < 3)
    for value in (skd.get(x, mask[::-1]), x[mask[::-1]]):
        assert computed(skd.updated(x, mask, value)).tolist() == [5, 6, 7, 3, 4, 5, 6, 7]
    assert computed(skd.updated(x, mask, skd.get(x, x == 7))).tolist() == [7, 7, 7, 3, 4, 5, 6, 7]
    with pytest.raises(ValueError, match="length 5 into one of length 3"):
        computed(skd.updated(x, mask, skd.get(x, ~mask)))


def test_masks_beside_other_arrays():
    x, rows, columns = lazy(X, CHUNKS), np.arange(7) % 3 == 0, np.arange(6) > 2
    for one in (rows, np.arange(7) == 5):
        assert_same(computed(skd.get(x, (lazy(one), lazy(columns)))), X[one, columns])
    with pytest.raises(IndexError, match="could not be broadcast"):
        computed(skd.get(x, (lazy(rows), [0, 1])))


@pytest.mark.parametrize(
    "index",
    [
        s[...],
        s[:, 1, ::-2],
        s[:, :, 3:1],
        s[:, False],
        s[None, :, [5, 0, 5]],
        s[:, sk.window([-1, 4], 3), [0, 9]],
        sk.outer[:, [1, 1], [True, False, True, True]],
        sk.along(np.arange(12).reshape(1, 6, 2) % 5, 2),
    ],
    ids=str,
)
def test_an_unknown_length_that_is_left_whole(index):
    keeps = np.array([1, 0, 1, 0, 0, 0, 1], bool)
    x, kept = lazy(X, CHUNKS)[lazy(keeps, 3)], X[keeps]
    selected = sk.get(kept, index, mode="drop", fill=3)
    with without_computing():
        read = skd.get(x, index, mode="drop", fill=3)
        values = 2 * read, 2 * selected
        written = [skd.updated(x, index, own, reduce="add", mode="drop") for own in values]
    assert_same(computed(read), selected)
    for actual in written:
        assert_same(computed(actual), sk.updated(kept, index, values[1], reduce="add", mode="drop"))


def test_a_mask_over_an_unknown_length():
    x, kept = skd.get(lazy(X, CHUNKS), lazy(X > 0, 5)), X[X > 0]
    assert_same(computed(skd.get(x, x > 1)), kept[kept > 1])
    written = skd.updated(x, x > 1, -skd.get(x, x > 1))
    assert_same(computed(written), np.where(kept > 1, -kept, kept))
    with pytest.raises(IndexError, match="does not match"):
        computed(skd.get(x, lazy([True])))


def test_unknown_chunks_that_only_seem_to_match():
    x, value = (unknown(lazy(np.arange(4), (chunks,)), 0) for chunks in [(3, 1), (1, 3)])
    with pytest.raises(ValueError, match="expected to match"):
        computed(skd.updated(x, ..., value))


@pytest.mark.parametrize(
    "index", [0, s[1:], s[:99], s[::2], s[::-1], [0], sk.window(0, 1)], ids=str
)
def test_an_unknown_length_that_is_needed(index):
    x = unknown(lazy(X), 0)
    for call in (skd.get, lambda *arguments: skd.updated(*arguments, 0)):
        with pytest.raises(ValueError, match=r"axis 0 is not known.*compute_chunk_sizes"):
            call(x, index)


@pytest.mark.parametrize("cut", [sk.tf.slice, sk.xla.slice, sk.xla.dynamic_slice])
def test_an_unknown_length_that_a_convention_needs(cut):
    with pytest.raises(ValueError, match=r"axis 0 is not known.*compute_chunk_sizes"):
        cut(unknown(lazy(np.ones((4, 4))), 0), [0, 0], [1, 1])


@pytest.mark.parametrize(
    "index",
    [lazy([True] * 6), (lazy([0, 1]), lazy([0, 1, 2])), lazy([0.5]), (lazy([0]), 6)],
    ids=["mask", "arrays", "floats", "integer"],
)
def test_shapes_are_checked_at_once(index):
    with without_computing():
        with pytest.raises(IndexError):
            skd.get(lazy(X), index)
        with pytest.raises(IndexError, match="in the target's index"):
            skd.updated(lazy(X), index, sk.part(lazy(X), (0, 0, 0)))
        with pytest.raises(ValueError, match="could not broadcast"):
            skd.updated(lazy(X), lazy([0, 1]), sk.part(lazy(X), lazy([0, 1, 2])))


@pytest.mark.parametrize(
    ("index", "error", "message"),
    [
        (s[0, lazy([0, 1, 6])], IndexError, "index 6 is out of bounds for axis 1"),
        (s[:0, lazy([0, 1, 6])], IndexError, "index 6 is out of bounds for axis 1"),
        (sk.outer[0, lazy([0]), lazy([4])], IndexError, "index 4 is out of bounds for axis 2"),
        (sk.window(0, 2, step=lazy([1, 0])), ValueError, "step"),
        (sk.window(0, 2, lengths=lazy([1, 3])), ValueError, "length"),
        (sk.segments(lazy([0, 2, 1])), ValueError, "offsets"),
        (sk.segments(lazy([0, 2, 3]), 4), ValueError, "total"),
    ],
)
def test_values_are_checked_when_computed(index, error, message):
    for result in (skd.get(lazy(X), index), skd.updated(lazy(X), index, 0)):
        with pytest.raises(error, match=message):
            computed(result)


def test_steps_and_lengths_give_different_tasks():
    x, starts, twos = lazy(np.arange(8)), lazy([0, 1]), lazy([2, 2])
    reads = (skd.get(x, sk.window(starts, 2, **{name: twos})) for name in ("step", "lengths"))
    assert [read.tolist() for read in dask.compute(*reads)] == [[[0, 2], [1, 3]], [[0, 1], [1, 2]]]


def test_a_chunk_rounds_once_whatever_the_blocks():
    x, rows = lazy(np.zeros(2, ml_dtypes.bfloat16), 1), lazy(np.zeros(1000, int), 77)
    assert computed(skd.updated(x, rows, 1, reduce="add")).tolist() == [1000, 0]


def test_the_last_write_wins_across_columns_of_blocks():
    index, value = lazy([[0, 1], [1, 0]], (2, 1)), np.array([[1, 2], [3, 4]])
    assert computed(skd.updated(lazy([0, 0]), index, value)).tolist() == [4, 3]


@pytest.mark.parametrize("dtype", [">i2", "U3", "i4,f8", "M8[D]"])
def test_types_that_are_only_moved(dtype):
    values, rows = np.arange(12).reshape(3, 4).astype(dtype), np.array([2, 0, 2], ">i4")
    x, mask = lazy(values), np.arange(12).reshape(3, 4) % 5 == 0
    for index in (rows, mask):
        value = values[index][::-1]
        assert_same(computed(skd.get(x, lazy(index))), values[index])
        assert_same(computed(skd.updated(x, lazy(index), value)), sk.updated(values, index, value))


@pytest.mark.parametrize("reduce", ["add", "mean"])
def test_embed_stays_lazy(reduce):
    ids, offsets = np.array([6, 0, 0, 3, 5]), np.array([0, 2, 2, 5])
    with without_computing():
        part = sk.part(lazy(X, CHUNKS), lazy(ids), scale=0.5)
        bags = sk.embed(part, (3, 6, 4), sk.segments(lazy(offsets)), reduce=reduce)
    expected = sk.embed(X[ids] / 2, (3, 6, 4), sk.segments(offsets), reduce=reduce)
    assert_same(computed(bags), expected)


def test_a_dask_bool_with_no_axes():
    x = lazy(X)
    assert_same(computed(skd.get(x, x.max() > 0)), X[True])


@pytest.mark.parametrize(
    "bad",
    [np.array([0, 1], object), np.ma.array([0, 1], mask=[0, 1])],
    ids=["objects", "masked"],
)
def test_objects_and_masked_chunks_are_refused(bad):
    x, bad = lazy([0, 1]), da.from_array(bad, 1)
    calls = [
        lambda: skd.get(bad, s[:]),
        lambda: skd.get(bad, s[:0]),
        lambda: skd.get(bad, [0]),
        lambda: skd.get(bad, x > 0),
        lambda: skd.get(x, bad),
        lambda: skd.updated(bad, s[:0], 1),
        lambda: skd.updated(bad, x > 0, 1),
        lambda: skd.updated(x, sk.window(bad, 1), 1),
        lambda: skd.updated(x, s[:], bad),
        lambda: skd.updated(x, s[:], sk.part(bad, s[:])),
        lambda: skd.updated(x, s[:], sk.part(x, s[:], scale=bad)),
        lambda: sk.embed(sk.part(bad, s[:]), 2, s[:]),
    ]
    for call in calls:
        with pytest.raises(TypeError, match=r"(masked arrays|dtype object) are not supported"):
            call()


def tasks_in(array):
    return len(array.dask.cull(set(dask.core.flatten(array.__dask_keys__()))))


# Each has slicekit's call and Dask's own, for a matrix and as many chunks of row numbers.
RIVALS = {
    "masked read": (lambda x, _: skd.get(x, x > 0), lambda x, _: x[x > 0]),
    "masked write": (lambda x, _: skd.updated(x, x > 0, 1), lambda x, _: assigned(x, x > 0, 1)),
    "masked copy": (
        lambda x, _: skd.updated(x, x > 0, 2 * skd.get(x, x > 0)),
        lambda x, _: da.where(x > 0, 2 * x, x),
    ),
    "rows": (skd.get, lambda x, rows: x[rows]),
    "written rows": (lambda x, rows: skd.updated(x, rows, 1), lambda x, rows: assigned(x, rows, 1)),
    "outer": (
        lambda x, rows: skd.get(x, sk.outer[rows, rows]),
        lambda x, rows: x[rows][:, rows],
    ),
    "along": (lambda x, _: skd.get(x, sk.along(x, 1)), lambda x, _: x + x),
}


@pytest.mark.filterwarnings("ignore:Increasing number of chunks")
@pytest.mark.parametrize("job", RIVALS)
def test_graphs_grow_no_faster_than_dasks_own(job):
    def count(call, chunks):
        x = da.ones((4 * chunks, 8), dtype=int, chunks=4)
        return tasks_in(call(x, da.zeros(4 * chunks, dtype=int, chunks=4)))

    ours, theirs = (count(call, 24) / count(call, 6) for call in RIVALS[job])
    assert ours < 1.25 * theirs


@pytest.mark.parametrize("chunk_size", ["1B", "1MB"])
def test_a_mask_over_many_columns_of_chunks(rng, chunk_size):
    values = rng.normal(size=(8, 9))
    x, given = lazy(values, (5, 1)), values[values > 0][::-1]
    with dask.config.set({"array.chunk-size": chunk_size}):
        read, written = skd.get(x, x > 0), skd.updated(x, x > 0, given)
    assert written.chunks == x.chunks
    assert_same(computed(read), values[values > 0])
    assert_same(computed(written), sk.updated(values, values > 0, given))


@pytest.mark.parametrize("side", [20, 4000])
def test_bands_take_about_as_many_tasks_as_dasks_own(side):
    x = da.ones((2 * side, 16 * side), chunks=side)
    assert tasks_in(skd.get(x, x > 0)) < 1.25 * tasks_in(x[x > 0])


def test_bands_of_a_square_grid_grow_no_faster_than_dasks_own():
    def counts(chunks):
        x = da.ones((4000 * chunks,) * 2, chunks=4000)
        return tasks_in(skd.get(x, x > 0)), tasks_in(x[x > 0])

    ours, theirs = np.subtract(counts(16), counts(4))
    assert ours < theirs


def test_only_selected_elements_leave_a_chunk():
    x, rows = da.ones((1000, 500), chunks=(250, 500)), lazy([1, 999, 500])
    for result in (skd.get(x, rows), skd.get(x, da.arange(1000) % 400 == 0)):
        needs = result.dask.get_all_dependencies()
        readers = [key for key in needs if any(source[0] == x.name for source in needs[key])]
        assert sum(piece.nbytes for piece in dask.get(dict(result.dask), readers)) == 3 * 500 * 8


def test_query_planning(tmp_path):
    """Dask reads the setting once, when it is imported."""
    program = Path(__file__).with_name("planned_jobs.py")
    environment = {**os.environ, "DASK_ARRAY__QUERY_PLANNING": "True"}
    subprocess.run([sys.executable, program, tmp_path], env=environment, check=True)


@pytest.mark.parametrize(
    "rest", [(lazy([False] * 6),), (np.zeros(0, int),), (lazy(np.zeros(0, int)),), (s[:0],)]
)
@pytest.mark.parametrize(
    ("field", "bad", "message"),
    [("lengths", 2, "one for axis 0 is 2"), ("step", 0, "is 0 for axis 0")],
)
def test_a_window_is_checked_where_nothing_is_selected(rest, field, bad, message):
    x = lazy(X, CHUNKS)
    for values in (lazy(bad), lazy([bad]), lazy([1, bad])[lazy([False, True])]):
        index = (sk.window(0, 1, **{field: values}), *rest)
        with pytest.raises(ValueError, match=message):
            skd.get(x, index).compute()
        with pytest.raises(ValueError, match=message):
            skd.updated(x, index, 1).compute()


def test_a_known_position_is_checked_at_once_beside_a_mask_that_may_be_empty():
    with pytest.raises(IndexError, match="index 99 "):
        skd.get(lazy(X, CHUNKS), ([99], lazy([False] * 6)))


@pytest.mark.parametrize("spell", [s, sk.outer])
def test_no_position_is_a_fault_beside_an_empty_array(spell):
    outside, empty = np.array([99]), np.zeros(0, int)
    result = skd.get(lazy(X, CHUNKS), spell[outside, lazy(empty)]).compute()
    assert_same(result, sk.get(X, spell[outside, empty]))


@pytest.mark.parametrize("other", [[False] * 6, [True] + [False] * 5, np.zeros(0, int), [2]])
@pytest.mark.parametrize(("position", "convert"), [(99, np.asarray), (99, lazy), ([99], lazy)])
def test_a_position_outside_is_a_fault_where_it_is_one_eagerly(other, position, convert):
    x = lazy(X, CHUNKS)
    for item in (lambda at: at, lambda at: sk.window(at, 2), lambda at: sk.window(at, 2, step=2)):
        index, eager = (item(convert(position)), lazy(other)), (item(np.array(position)), other)
        for verb, extra in (("get", ()), ("updated", (1,))):
            assert_agrees(
                lambda: getattr(skd, verb)(x, index, *extra).compute(),  # noqa: B023
                functools.partial(getattr(sk, verb), X, eager, *extra),
            )
