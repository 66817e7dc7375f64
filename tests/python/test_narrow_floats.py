"""Sums and products of float16, bfloat16 and float8 are worked out wide, and rounded once."""

from decimal import Decimal
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

import drawing
import reference
import slicekit as sk
from reference import assert_same
from slicekit import s

NARROW = [np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2fnuz]
WITHOUT_INFINITY = [ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e4m3fnuz, ml_dtypes.float8_e5m2fnuz]


@pytest.mark.parametrize("is_sorted", [True, False])
@pytest.mark.parametrize("row", [(), (3,), (64,)])
@pytest.mark.parametrize(
    ("dtype", "count"),
    [
        (ml_dtypes.bfloat16, 1000),
        (np.float16, 5000),
        (">f2", 5000),
        (ml_dtypes.float8_e4m3fn, 128),
        (ml_dtypes.float8_e4m3b11fnuz, 28),
    ],
)
def test_many_ones_into_one_target(dtype, count, row, is_sorted):
    x, ones = np.zeros((3, *row), dtype), np.ones((count + 1, *row), dtype)
    index = np.insert(np.zeros(count, int), count if is_sorted else 0, 1)
    expected = np.array([np.full(row, total) for total in (count, 1, 0)]).astype(dtype)
    assert_same(sk.embed(ones, x.shape, index), expected)
    assert_same(sk.updated(x, index, 1, reduce="add"), expected)
    sk.set(x, index, ones, reduce="add")
    assert_same(x, expected)


@pytest.mark.parametrize("mode", ["raise", "clip", "wrap", "drop"])
def test_overlapping_windows(mode):
    x = np.zeros(10, ml_dtypes.bfloat16)
    sk.set(x, sk.window(np.arange(1000) % 2, 3), 1, reduce="add", mode=mode)
    assert x[:5].tolist() == [500, 1000, 1000, 500, 0]


def test_a_window_that_laps_its_axis():
    x = np.zeros((2, 2), ml_dtypes.bfloat16)
    sk.set(x, s[[0, 1], sk.window([0, 1], 2000)], 1, reduce="add", mode="wrap")
    assert x.tolist() == [[1000, 1000]] * 2


def test_a_product_that_overflows_on_its_way():
    x = np.float16([0.001])
    sk.set(x, [0] * 5, np.float16([3000, 30000, 0.001, 0.001, 1]), reduce="mul")
    assert x[0] == pytest.approx(0.09, rel=0.01)


@pytest.mark.parametrize("dtype", WITHOUT_INFINITY)
@pytest.mark.parametrize("length", [1, 100])
def test_comparing_with_a_value_that_the_target_cannot_hold(dtype, length):
    x, large = np.ones(length, dtype), np.full(length, 1e6, np.float32)
    for index in (..., np.arange(length)):
        assert_same(sk.updated(x, index, large, reduce="min"), x)
        assert_same(sk.updated(x, index, -large.astype(np.int64), reduce="max"), x)
        assert_same(sk.updated(x, index, 1e6, reduce="min"), x)
    only_moved = np.ones(length, ml_dtypes.float8_e4m3b11fnuz)
    assert_same(sk.updated(only_moved, ..., -(10**6), reduce="max"), only_moved)


@pytest.mark.parametrize("dtype", NARROW)
def test_any_real_number_is_a_value(dtype):
    assert sk.updated(np.zeros(2, dtype), ..., [Fraction(1, 2), Decimal(3)]).tolist() == [0.5, 3]


@pytest.mark.parametrize("dtype", NARROW)
def test_a_value_just_above_a_tie_is_rounded_once(dtype):
    step, x = float(ml_dtypes.finfo(dtype).eps), np.zeros(40, dtype)
    assert sk.updated(x, ..., np.full(40, 1 + step / 2 + 2**-40))[0] == 1 + step
    assert sk.updated(x, [0, 0], [1 + step / 2, 2**-40], reduce="add")[0] == 1 + step


@pytest.mark.usefixtures("simd_target")
@pytest.mark.parametrize("dtype", NARROW)
def test_doubles_on_either_side_of_every_tie(dtype):
    size = np.dtype(dtype).itemsize
    values = np.arange(2 ** (8 * size - 1), dtype=f"u{size}").view(dtype).astype(np.float32)
    values = values[np.isfinite(values)].astype(np.float64)
    ties = (values[:-1] + values[1:]) / 2
    for towards, expected in ((0, values[:-1]), (np.inf, values[1:])):
        result = sk.updated(np.zeros(len(ties), dtype), ..., np.nextafter(ties, towards))
        assert result.tolist() == expected.tolist()


@pytest.mark.parametrize(("source", "power"), [("i4", 30), ("u4", 31), ("i8", 62), ("u8", 63)])
def test_an_integer_just_above_a_tie_is_rounded_once(source, power):
    tie, x = 2**power + 2 ** (power - 8), np.zeros(2, ml_dtypes.bfloat16)
    for sign in (1, -1) if source[0] == "i" else (1,):
        result = sk.updated(x, ..., np.array([sign * tie, sign * (tie + 1)], source))
        assert result.tolist() == [sign * 2**power, sign * (2**power + 2 ** (power - 7))]


@pytest.mark.usefixtures("simd_target")
def test_random_jobs(rng):
    for _ in range(120):
        shape = drawing.draw_shape(rng, drawing.pick(rng, [30, 700, 5000, 20_000, 150_000]))
        dtype = drawing.pick(rng, NARROW)
        mode = drawing.pick(rng, drawing.MODES)
        x = drawing.draw_array(rng, shape, dtype)
        index = drawing.draw_lookup_index(rng, shape, mode)
        source = drawing.pick(rng, [dtype, dtype, dtype, "f4", "f8", "i1", "?"])
        value = drawing.draw_broadcast(rng, sk.shape(shape, index, mode=mode), source)
        reduce = drawing.pick(rng, ["add", "add", "mul"])
        expected = reference.updated(x, index, value, reduce, mode)
        sk.set(x, index, value, reduce=reduce, mode=mode)
        assert_same(x, expected, f"{shape} {x.strides} {dtype} {source} {reduce} {mode} {index}")


@pytest.mark.parametrize(
    ("length", "count", "row"), [(10**7, 300_000, ()), (3000, 30_000, (64,)), (10**6, 3000, (17,))]
)
def test_many_targets(rng, length, count, row):
    index = rng.choice(rng.integers(0, length, count // 2), count)
    value = rng.normal(size=(count, *row)).astype(ml_dtypes.bfloat16)
    expected = sk.embed(value.astype(np.float32), (length, *row), index).astype(value.dtype)
    assert_same(sk.embed(value, expected.shape, index), expected)


@pytest.mark.parametrize("hop", [1000, 999, 250, -1000])
def test_many_windows(rng, hop):
    index = sk.window(np.arange(0, 200_000, abs(hop))[:: np.sign(hop)], 1000)
    value = rng.normal(size=sk.shape((201_000,), index)).astype(np.float16)
    expected = sk.embed(value.astype(np.float32), 201_000, index).astype(value.dtype)
    assert_same(sk.embed(value, 201_000, index), expected)


@pytest.mark.usefixtures("simd_target")
def test_random_windows_in_large_arrays(rng):
    for _ in range(25):
        shape = drawing.draw_shape(rng, 300_000)
        dtype, mode = drawing.pick(rng, NARROW), drawing.pick(rng, drawing.MODES)
        x = drawing.draw_array(rng, shape, dtype)
        index = [slice(None)] * len(shape)
        table = drawing.pick(rng, [(2,), (5,), (3, 2)])
        for axis in rng.permutation(len(shape))[: rng.integers(1, 3)]:
            size = int(rng.integers(1, shape[axis] + 1))
            index[axis] = (
                sk.window(drawing.draw_starts(rng, shape[axis], table, mode, size), size)
                if rng.random() < 0.6
                else drawing.draw_stepped_window(rng, shape[axis], table, size, mode)
            )
        index = tuple(index)
        source = drawing.pick(rng, [dtype, dtype, "f4", "f8"])
        value = drawing.draw_broadcast(rng, sk.shape(shape, index, mode=mode), source)
        reduce = drawing.pick(rng, ["add", "add", "mul"])
        expected = reference.updated(x, index, value, reduce, mode)
        sk.set(x, index, value, reduce=reduce, mode=mode)
        assert_same(x, expected, f"{shape} {x.strides} {dtype} {source} {reduce} {mode} {index}")


def test_patches_that_each_cross_many_zones(rng):
    x, corners = np.zeros((100, 16384), np.float16), rng.integers(0, 36, (2, 3000))
    index = tuple(sk.window(starts, 64) for starts in corners)
    expected = sk.updated(x.astype(np.float32), index, 1, reduce="add").astype(x.dtype)
    assert_same(sk.updated(x, index, 1, reduce="add"), expected)


@pytest.mark.parametrize("dtype", NARROW)
@pytest.mark.parametrize("row", [(), (3,)])
def test_elements_between_dense_targets_keep_their_bits(rng, dtype, row):
    """Some are NaNs that a cast would alter."""
    bits = np.dtype(f"u{np.dtype(dtype).itemsize}")
    x = rng.integers(0, np.iinfo(bits).max, (70_000, *row), bits, endpoint=True).view(dtype)
    index = 2 * rng.integers(0, len(x) // 2, 2 * len(x))
    x[::2], value = 1, rng.integers(-1, 2, (len(index), *row)).astype(dtype)
    between, expected = x[1::2].tobytes(), x[::2].astype("f4")
    np.add.at(expected, index // 2, value.astype("f4"))
    sk.set(x, index, value, reduce="add")
    assert x[1::2].tobytes() == between
    assert_same(x[::2], expected.astype(dtype))


def test_a_bad_window_changes_nothing():
    x = np.zeros(1000, np.float16)
    for verb in (sk.set, sk.updated):
        with pytest.raises(IndexError, match="901"):
            verb(x, sk.window([5, 0, 901], 100), 1, reduce="add")
    assert not x.any()


@pytest.mark.parametrize("index", [[0, 0, 4], [1, 0, 4]])
def test_a_bad_index_changes_nothing(index):
    x = np.zeros((4, 64), np.float16)
    for target in (x, x[:, 0], x[0, :4]):
        for verb in (sk.set, sk.updated):
            with pytest.raises(IndexError, match="index 4 "):
                verb(target, index, 1, reduce="add")
    assert not x.any()


def test_gradient_of_a_row_that_is_read_many_times(run):
    def at_once(x):
        return sk.grad(x[np.zeros(1000, int)], [x])[0]

    def one_by_one(x):
        return sk.grad(sk.stack([x[0] for _ in range(1000)]), [x])[0]

    for function in (at_once, one_by_one):
        gradient = run(function, np.ones((2, 3), ml_dtypes.bfloat16))
        assert_same(gradient, np.array([[1000] * 3, [0] * 3], ml_dtypes.bfloat16))


def test_gradients_of_a_product(run):
    def gradients(x, value):
        return sk.grad(sk.updated(x, [0] * 5, value, reduce="mul"), [x, value])

    dx, dvalue = run(gradients, np.float16([0.001]), np.float16([300, 300, 0.01, 0.01, 1]))
    assert (dx.dtype, dvalue.dtype) == (np.float16, np.float16)
    np.testing.assert_allclose(dx, [9], rtol=0.002)
    np.testing.assert_allclose(dvalue, [3e-5, 3e-5, 0.9, 0.9, 0.009], rtol=0.004)
    _, dvalue = run(gradients, np.float16([0.001]), np.float16([300, 300, 1, 1, 0.5]))
    np.testing.assert_allclose(dvalue[-1], 90, rtol=0.002)


def test_gradient_of_a_wide_value_that_is_broadcast(run):
    def gradient(x, value):
        return sk.grad(sk.updated(x, ..., value, reduce="add"), [value])[0]

    assert run(gradient, np.zeros(70_001, np.float16), np.float32(1)) == 70_001


def test_gradient_of_a_minimum_with_a_value_that_the_target_cannot_hold(run):
    def gradients(x, value):
        return sk.grad(sk.updated(x, [0], value, reduce="min"), [x, value])

    dx, dvalue = run(gradients, np.ones(1, ml_dtypes.float8_e4m3fn), np.float32([1000]))
    assert (dx.tolist(), dvalue.tolist()) == ([1], [0])
