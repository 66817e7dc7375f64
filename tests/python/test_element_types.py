import itertools

import ml_dtypes
import numpy as np
import pytest

import drawing
import reference
import slicekit as sk
from reference import assert_same
from slicekit import s

MINIFLOATS = [
    np.float16,
    ml_dtypes.bfloat16,
    ml_dtypes.float8_e4m3fn,
    ml_dtypes.float8_e4m3fnuz,
    ml_dtypes.float8_e5m2,
    ml_dtypes.float8_e5m2fnuz,
]
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def cast(values, dtype):
    return sk.updated(np.empty(values.shape, dtype), ..., values)


@pytest.mark.usefixtures("simd_target")
@pytest.mark.parametrize("dtype", MINIFLOATS)
def test_minifloats_round_at_every_boundary(dtype):
    size = np.dtype(dtype).itemsize
    every = np.arange(256**size, dtype=f"u{size}").view(dtype)
    assert_same(cast(every, np.float32), every.astype(np.float32))
    finite = np.unique(every.astype(float)[np.isfinite(every.astype(float))])
    beyond = 1.5 * finite[-1] - 0.5 * finite[-2]
    ties = np.concatenate([(finite[1:] + finite[:-1]) / 2, [beyond, -beyond, np.inf, np.nan, -0.0]])
    for source in [np.float32, np.float64][: 1 + (dtype is np.float16)]:
        values = np.concatenate([finite, ties]).astype(source)
        values = np.concatenate([values, *(np.nextafter(values, to) for to in (-np.inf, np.inf))])
        assert_same(cast(values, dtype), values.astype(dtype))


@pytest.mark.usefixtures("simd_target")
def test_casts_between_all_numbers(rng):
    for source, target in itertools.product(drawing.NUMBERS, repeat=2):
        values = drawing.draw_values(rng, (100,), source)
        if values.dtype.kind in "fc":
            values = (abs(values) * 30).astype(source)
        if values.dtype.kind == "c" and np.dtype(target).kind not in "cb":
            with pytest.warns(np.exceptions.ComplexWarning):
                assert_same(cast(values, target), values.real.astype(target))
        else:
            assert_same(cast(values, target), values.astype(target), f"{source} to {target}")


@pytest.mark.parametrize("reduce", reference.UFUNCS)
@pytest.mark.parametrize("dtype", [*MINIFLOATS, "f4", "f8", "c8", "g", ">f4"])
def test_reductions_keep_nan_and_infinity(reduce, dtype):
    x, value = np.meshgrid(*[np.array([np.nan, np.inf, -np.inf, -2, 0.5] * 8).astype(dtype)] * 2)
    expected = reference.UFUNCS[reduce](x, value).astype(dtype)
    assert_same(sk.updated(x, ..., value, reduce=reduce), expected)


def test_reductions_use_a_wide_value_at_its_own_width():
    assert sk.updated(np.uint8([100]), [0], [300], reduce="min").tolist() == [100]
    assert sk.updated(np.uint64([2**63 + 1]), [0], [-1], reduce="max").tolist() == [2**63 + 1]
    just_over_half_a_step = np.array([2.0**-24 + 2.0**-50])
    assert sk.updated(np.float32([1]), [0], just_over_half_a_step, reduce="add")[0] > 1


@pytest.mark.parametrize("dtype", [">i4", ">f8", "g", "G", "m8[s]"])
def test_reductions_in_types_that_only_numpy_knows(dtype):
    x, value = np.arange(6).astype(dtype).reshape(2, 3), np.array([5, 6, 7, 8]).astype(dtype)
    index = s[:, np.array([2, 2, -1, 0])]
    expected = reference.updated(x, index, value, "add", "drop")
    assert_same(sk.updated(x, index, value, reduce="add", mode="drop").real, expected.real)
    assert sk.embed(value, (3,), index[1]).astype(int).tolist() == [8, 0, 18]
    sk.set(x, index, value, reduce="add", mode="drop")
    assert np.array_equal(x, expected)


@pytest.mark.parametrize(
    "dtype", ["U3", "S5", "M8[D]", ">i2", "g", "i1,f8,(2,)u2", ml_dtypes.int4, "V70"]
)
def test_every_fixed_width_type_moves(dtype):
    x = np.arange(24 * np.dtype(dtype).itemsize).astype(np.uint8).view(dtype).reshape(4, 6)
    for index in (s[::-1, 1::2], s[[3, 0], 1:], np.eye(4, 6, dtype=bool)):
        assert sk.get(x, index).tobytes() == x[index].tobytes()
        assert sk.get(x, index).dtype == x.dtype
    assert sk.get(x, [9], mode="drop").tobytes() == bytes(6 * x.itemsize)


def test_values_convert_to_types_that_only_numpy_knows():
    assert sk.updated(np.array(["abc", "d"]), 1, "wxyz").tolist() == ["abc", "wxy"]
    days = sk.updated(np.zeros(2, "M8[D]"), 1, np.array(86400, "M8[s]"))
    assert days.astype(int).tolist() == [0, 1]
    assert sk.updated(np.zeros(2, "i1,f8"), 0, (1, 2.5)).tolist() == [(1, 2.5), (0, 0)]
    with pytest.raises(TypeError, match="can only be moved"):
        sk.set(np.array(["a"]), 0, "b", reduce="add")


def test_writing_some_fields_keeps_the_others():
    records = np.array([(1, 10, 100), (0, 20, 200), (2, 30, 300)], "i4,i2,i8")
    sk.set(records[["f0", "f2"]], records["f0"][:2], (2, -1))
    assert records.tolist() == [(2, 10, -1), (2, 20, -1), (2, 30, 300)]
    sk.get(records[["f0", "f2"]], s[::-1], out=records[["f0", "f2"]])
    assert records.tolist() == [(2, 10, 300), (2, 20, -1), (2, 30, -1)]


def test_subclasses_and_other_objects(tmp_path):
    class Measured(np.ndarray):
        def __array_finalize__(self, source):
            self.unit = getattr(source, "unit", None)

    x = np.arange(4).view(Measured)
    x.unit = "m"
    assert sk.get(x, s[1:]).unit == "m"
    mapped = np.memmap(tmp_path / "x", np.int32, "w+", shape=(3,))
    sk.set(mapped, 1, 5)
    assert type(sk.get(mapped, ...)) is np.ndarray
    assert mapped.tolist() == [0, 5, 0]
    assert sk.get([[1, 2], [3, 4]], s[:, 1]).tolist() == [2, 4]
    assert sk.get(np.arange(3), 1).shape == ()


def test_reductions_in_rare_types_follow_the_same_rules():
    assert sk.updated(np.array([2**60 + 1], ">u8"), [0], 0, reduce="add").tolist() == [2**60 + 1]
    for dtype, value, error in [
        (">i2", 70_000, OverflowError),
        (">f4", 1j, TypeError),
        ("g", 1j, TypeError),
        (ml_dtypes.int4, 1.5, TypeError),
        (">f4", np.ma.masked_array([1], [1]), TypeError),
    ]:
        with pytest.raises(error):
            sk.set(np.ones(1, dtype), [0], value, reduce="add")
    assert sk.updated(np.zeros(1, "i4"), [], [], reduce="add").tolist() == [0]


def test_embed_copies_where_no_target_can_repeat():
    days = np.ones(2, "M8[D]")
    assert sk.embed(days, 3, sk.window(1, 2)).astype(int).tolist() == [0, 1, 1]
    assert sk.embed(days, 3, sk.window(2, 2), mode="drop").astype(int).tolist() == [0, 0, 1]
