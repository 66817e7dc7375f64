"""Small inputs of the kinds that slicing libraries are known to get wrong."""

import numpy as np
import pytest

import slicekit as sk
from slicekit import s


def numbered(*shape):
    return np.arange(np.prod(shape)).reshape(shape)


@pytest.mark.parametrize(
    ("shape", "index", "expected"),
    [
        ((4,), s[-6:-6:-2], []),
        ((5,), s[0::-1], [0]),
        ((5,), s[4:1], []),
        ((5,), s[1 :: 2**63 - 1], [1]),
        ((5,), s[:: -(2**63)], [4]),
        ((5,), s[: 10**30], [0, 1, 2, 3, 4]),
        ((5,), s[10**30 : -(10**30) : -(10**30)], [4]),
        ((0,), s[::-1], []),
        ((2, 5, 1), s[..., None, -2:, 0], [[[3, 4]], [[8, 9]]]),
        ((2, 3, 4), s[0, :, [0, 1]], [[0, 4, 8], [1, 5, 9]]),
        ((140,), sk.window(np.uint8(130), 1), [130]),
        ((140,), sk.window(np.array([130], np.uint8), 1), [[130]]),
        ((140,), np.array([-1, -128], np.int8), [139, 12]),
    ],
)
def test_reads(shape, index, expected):
    assert sk.get(numbered(*shape), index).tolist() == expected
    assert sk.shape(shape, index) == np.shape(expected)


def test_writing_to_an_empty_backward_slice_changes_nothing():
    x = numbered(4)
    sk.set(x, s[-6:-6:-2], 9)
    assert x.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("shape", "target", "source", "expected"),
    [
        ((2, 4), s[:, 1:], s[:, :-1], [[0, 0, 1, 2], [4, 4, 5, 6]]),
        ((5,), s[::2], s[:3], [0, 1, 1, 3, 2]),
        ((5,), s[1:], s[:-1], [0, 0, 1, 2, 3]),
        ((4,), [3, 2, 1, 0], ..., [3, 2, 1, 0]),
    ],
)
def test_value_overlaps_target(shape, target, source, expected):
    x = numbered(*shape)
    sk.set(x, target, x[source])
    assert x.tolist() == expected


def test_index_overlaps_target():
    x = np.roll(np.arange(3000), -1)
    sk.set(x, x, np.arange(3000))
    assert np.array_equal(x, np.roll(np.arange(3000), 1))
    index = np.arange(3000)[::-1].copy()
    assert np.array_equal(sk.get(-np.arange(3000), index, out=index[::-1]), np.arange(-2999, 1))
    mask = np.arange(3000) < 1500
    sk.set(mask[::-1], mask, True)
    assert mask.all()


def test_strided_index_array():
    assert sk.updated(np.zeros(4), numbered(2, 1, 2)[:, :, 0], 7).tolist() == [7, 0, 7, 0]


def test_negative_index_in_a_sum():
    assert sk.updated(np.zeros(3), [-1, -1, 0], 1, reduce="add").tolist() == [1, 0, 2]


@pytest.mark.parametrize("truth", [True, False])
def test_mask_of_equal_size_and_other_shape(truth):
    with pytest.raises(IndexError, match="axis 0"):
        sk.get(numbered(2, 2), np.full((1, 4), truth))


def test_mask_then_integer():
    changed = sk.updated(numbered(2, 2, 3), s[[[True, False], [False, True]], 2], -1)
    assert np.flatnonzero(changed == -1).tolist() == [2, 11]


def test_no_half_done_write():
    x = numbered(5)
    with pytest.raises(IndexError, match="index 9 is out of bounds for axis 0 with size 5"):
        sk.set(x, [0, 9], 7)
    assert x.tolist() == [0, 1, 2, 3, 4]


def test_embed_is_the_gradient_of_get():
    assert sk.embed(np.array([5]), (2,), s[::-2]).tolist() == [0, 5]
    assert sk.embed(np.array([3, 4]), (2,), [0, 0]).tolist() == [7, 0]


def test_offsets_past_32_bits():
    x = np.zeros((32769, 65536), np.uint8)  # Only the pages that are written take memory.
    row = np.arange(65536).astype(np.uint8)
    sk.set(x, -1, row)
    assert np.array_equal(x[32768], row)
    for index in (-1, [32768], sk.window(np.array([32768], np.int32), 1), np.arange(32769) > 32767):
        assert np.array_equal(sk.get(x, index).ravel(), row)
    assert sk.get(x[:, 7], np.array([0, 32768], np.int32)).tolist() == [0, 7]


@pytest.mark.parametrize(
    ("mode", "values", "windows"),
    [
        ("clip", [0, 0, 4, 4], [[0, 1, 2], [2, 3, 4]]),
        ("wrap", [4, 4, 0, 2], [[4, 0, 1], [4, 0, 1]]),
        ("drop", [9, 9, 9, 9], [[9, 0, 1], [4, 9, 9]]),
    ],
)
def test_modes(mode, values, windows):
    x = numbered(5)
    assert sk.get(x, [-6, -1, 5, 2**63 - 1], mode=mode, fill=9).tolist() == values
    assert sk.get(x, sk.window([-1, 4], 3), mode=mode, fill=9).tolist() == windows
    assert sk.get(x, np.array(-1), mode=mode, fill=9) == values[1]
    assert sk.get(x, -1, mode=mode) == 4
    with pytest.raises(IndexError):
        sk.get(x, 5, mode=mode)


def test_extreme_values_in_every_mode():
    x, highest = numbered(5), np.array([2**64 - 1], np.uint64)
    assert [sk.get(x, highest, mode=m, fill=9)[0] for m in ("clip", "wrap", "drop")] == [4, 0, 9]
    extremes = sk.window([-(2**63), 2**63 - 1], 2)
    assert sk.get(x, extremes, mode="clip").tolist() == [[0, 1], [3, 4]]
    assert sk.get(x, extremes, mode="wrap").tolist() == [[2, 3], [2, 3]]
    assert sk.get(x, extremes, mode="drop", fill=9).tolist() == [[9, 9], [9, 9]]
    assert sk.get(np.zeros(0), [3], mode="drop", fill=9).tolist() == [9]


def test_an_integer_that_can_be_indexed_is_still_an_integer():
    class Bits(int):
        def __getitem__(self, position):
            return self >> position & 1

    assert sk.get(np.arange(6), Bits(-1), mode="drop") == 5


@pytest.mark.parametrize("count", [1, 2])
def test_embed_adds_whatever_the_length_of_the_index(count):
    assert not np.signbit(sk.embed(np.full(count, -0.0), (3,), np.arange(count))).any()


@pytest.mark.parametrize("index", [np.array([2, 0, 2]), np.array([True, False, True, True])])
def test_short_lookups_that_overlap_or_fail(index):
    x, expected = np.arange(4), np.arange(4)
    sk.set(x, index, x[1:])
    expected[index] = np.arange(1, 4)
    assert x.tolist() == expected.tolist()
    with pytest.raises(OverflowError):
        sk.set(x, index, 2**70)
    with pytest.raises(IndexError):
        sk.set(x, np.append(index, index[:1] + 7 if index.dtype != bool else True), 0)
    assert x.tolist() == expected.tolist()


@pytest.mark.parametrize("mode", ["wrap", "drop"])
def test_a_window_much_longer_than_a_short_inner_axis(mode):
    x, value = np.zeros((30, 20, 3), np.int16), np.arange(1000, 0, -1, dtype=np.int16)[::-1]
    sk.set(x, sk.s[sk.window([0, 10], 20), :, sk.window([0, 0], 1000)], value, mode=mode)
    assert (x == ([1000, 998, 999] if mode == "wrap" else [1, 2, 3])).all()


@pytest.mark.parametrize("columns", [4, 5, 7, 9])
def test_a_value_that_is_cast_into_short_rows_of_wide_elements(columns):
    x, value = np.zeros((50, 10), complex), np.arange(50 * columns).reshape(50, columns)
    sk.set(x, sk.s[:, :columns], value, reduce="add")
    assert np.array_equal(x[:, :columns], value)


@pytest.mark.parametrize("index", [slice(None, None, 2), [True, False, True], [0, 2]])
def test_a_complex_product_starts_from_one_at_any_index(index):
    result = sk.embed(np.array([-np.inf, 2 + 1j]), 3, index, reduce="mul")
    assert str(result.tolist()) == "[(-inf+nanj), 0j, (2+1j)]"
    assert sk.embed(np.array(2j), 3, index, reduce="mul").tolist() == [2j, 0, 2j]
