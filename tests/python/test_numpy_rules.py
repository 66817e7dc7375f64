"""Results and exception types, compared with NumPy's own indexing."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as numpy_strategies
from ndindex.tests import helpers as ndindex_strategies

import slicekit as sk
from reference import assert_agrees, assigned

BOUNDS = [None, *range(-7, 8)]


def numbered(shape):
    return np.arange(1, np.prod(shape, dtype=int) + 1, dtype=np.int16).reshape(shape)


def after_set(x, index, value):
    result = x.copy()
    try:
        sk.set(result, index, value)
    except Exception:
        assert np.array_equal(result, x), "a call that raised has changed its target"
        raise
    return result


@pytest.mark.usefixtures("simd_target")
@pytest.mark.parametrize("length", range(6))
def test_every_small_slice(length):
    x = numbered((length,))
    for index in itertools.starmap(slice, itertools.product(BOUNDS, repeat=3)):
        if index.step == 0:
            with pytest.raises(ValueError, match="step cannot be zero"):
                sk.get(x, index)
            continue
        part = x[index]
        assert sk.get(x, index).tolist() == part.tolist(), index
        assert sk.shape(x.shape, index) == part.shape, index
        changed = assigned(x, index, -part).tolist()
        assert sk.updated(x, index, -part).tolist() == changed, index
        assert after_set(x, index, -part).tolist() == changed, index
        assert sk.embed(part, x.shape, index).tolist() == assigned(0 * x, index, part).tolist()


shapes = numpy_strategies.array_shapes(min_dims=0, max_dims=5, min_side=0, max_side=4)


@st.composite
def likely_valid_indices(draw, shape):
    """ndindex's indices mostly fail on a given shape. These are every mixture that mostly works."""
    table = draw(numpy_strategies.array_shapes(min_dims=0, max_dims=2, min_side=0, max_side=3))
    items, axis = [], 0
    while axis < len(shape) and draw(st.integers(0, 9)):
        kind = draw(st.sampled_from(["int", "slice", "slice", "array", "list", "mask", "other"]))
        positions = st.integers(-max(shape[axis], 1), max(shape[axis] - 1, 0))
        if kind == "other":
            items.append(draw(st.sampled_from([None, None, ..., ..., True, False, np.True_])))
            axis += draw(st.integers(0, 1)) if items[-1] is ... else 0
            continue
        if kind == "mask":
            items.append(
                draw(numpy_strategies.arrays(bool, shape[axis:][: draw(st.integers(1, 3))]))
            )
        elif kind in ("array", "list"):
            array = draw(numpy_strategies.arrays(np.int32, table, elements=positions))
            items.append(array if kind == "array" else array.tolist())
        else:
            items.append(draw(positions if kind == "int" else st.slices(shape[axis])))
        axis += items[-1].ndim if kind == "mask" else 1
    return items[0] if len(items) == 1 and draw(st.booleans()) else tuple(items)


def shapes_and_indices():
    likely = shapes.flatmap(lambda shape: st.tuples(st.just(shape), likely_valid_indices(shape)))
    return st.one_of(likely, likely, st.tuples(shapes, ndindex_strategies.ndindices))


@given(shapes_and_indices())
def test_get(case):
    shape, index = case
    x = numbered(shape)
    assert_agrees(lambda: sk.get(x, index), lambda: x[index])
    assert_agrees(lambda: np.array(sk.shape(shape, index)), lambda: x[index].shape)


@given(shapes_and_indices(), st.data())
def test_set(case, data):
    shape, index = case
    x = numbered(shape)
    try:
        selected = x[index].shape
    except (IndexError, ValueError, TypeError):
        value_shape = ()
    else:
        fitting = st.tuples(*(st.sampled_from([length, 1, 1, 2]) for length in selected))
        value_shape = data.draw(st.one_of(st.just(selected), st.just((1, *selected)), fitting))
        value_shape = value_shape[data.draw(st.integers(0, len(value_shape))) :]
    value = -numbered(value_shape)
    assert_agrees(lambda: after_set(x, index, value), lambda: assigned(x, index, value))
    assert_agrees(lambda: sk.updated(x, index, value), lambda: assigned(x, index, value))


@pytest.mark.parametrize(
    "index",
    [
        *[1.0, "a", b"a", [1.5], [None], [slice(None)], {}, {0}, 10**30, [10**30], [[0], [0, 1]]],
        *[slice(1.0, None), slice(None, "a"), slice(np.int8(1), np.uint64(3), True)],
        *[np.float32(1), np.array([1.0]), np.array([], float), np.array([1], object), [], [[]]],
        *[np.int8(-1), np.uint64(2), np.array(1), np.array(True), np.False_, range(1, 3)],
        *[np.array([2, 0], ">i4"), np.array([2**64 - 1], np.uint64), [True, 2], (0, (1, 2))],
        *[(..., ...), (0, 0, 0), (None,) * 63, (None,) * 200, np.zeros(0, bool), ([], [9])],
    ],
    ids=lambda index: repr(index)[:30],
)
def test_odd_indices(index):
    x = numbered((3, 4))
    assert_agrees(lambda: sk.get(x, index), lambda: x[index])
    assert_agrees(lambda: after_set(x, index, 7), lambda: assigned(x, index, 7))


@pytest.mark.parametrize("dtype", ["?", "u1", "i8", "f2", "f4", "c8", ">i4", "g", "S2", "M8[s]"])
@pytest.mark.parametrize(
    "value",
    [
        *[True, 3, -1, 300, 2**70, 2.7, float("nan"), 1j, "12", "x", None, [1, 2], (1.5, 2)],
        *[[1, 2, 3], [[1], [2, 3]], np.float32(2.5), np.int64(300), np.array([1, 2], ">f8")],
    ],
    ids=repr,
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_values_convert_as_in_numpy(dtype, value):
    x, index = np.zeros(3, dtype), slice(1, None)
    assert_agrees(
        lambda: after_set(x, index, value).astype(str),
        lambda: assigned(x, index, value).astype(str),
    )


def test_sixty_four_axes():
    x = numbered((2,) * 10 + (1,) * 54)
    index = (slice(None, None, -1),) * 64
    assert np.array_equal(sk.get(x.T, index), x.T[index])
    assert np.array_equal(sk.updated(x, index, x), assigned(x, index, x))


def test_unknown_lengths():
    assert sk.shape((3, None, 5), sk.s[:, 0:3, ::2]) == (3, None, 3)
    assert sk.shape((None, None), sk.s[100, None, ...]) == (1, None)
    assert sk.shape((None, 4), sk.s[[7, 8, 9], 1:]) == (3, 3)
    assert sk.shape((None, 4), sk.window([0, 5], 6)) == (2, 6, 4)
    assert sk.shape((None, 4), np.array([True, False, True])) == (2, 4)
    with pytest.raises(IndexError, match="axis 1"):
        sk.shape((None, 4), sk.s[:, 4])
