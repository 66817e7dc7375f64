"""A value, an odd index or a wrong `out` has NumPy's outcome, or an error that names it."""

import dask.array as da
import numpy as np
import pytest

import slicekit as sk
import slicekit.dask
from reference import assert_agrees, assert_same, assigned
from slicekit import s

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def by_set(x, index, value):
    x = x.copy()
    sk.set(x, index, value)
    return x


UPDATES = {
    "set": by_set,
    "updated": sk.updated,
    "with a keyword": lambda *arguments: sk.updated(*arguments, mode="raise"),
    "Tensor": lambda x, *rest: assigned_tensor(x, *rest),
    "trace": lambda x, *rest: sk.trace(lambda t: sk.updated(t, *rest), sk.Spec(x.shape, x.dtype))(
        x
    ),
    "Dask": lambda x, *rest: sk.dask.updated(da.from_array(x, 1), *rest).compute(scheduler="sync"),
}


def assigned_tensor(x, index, value):
    tensor = sk.Tensor(x.copy())
    tensor[index] = value
    return tensor.numpy()


@pytest.mark.parametrize("update", UPDATES)
@pytest.mark.parametrize(
    "value",
    [
        300,
        np.int64(300),
        np.uint8(200),
        np.float64(300.5),
        np.float32("nan"),
        np.datetime64("2020-01-01"),
        np.timedelta64(300, "s"),
        np.str_("3"),
        np.array(300),
    ],
    ids=repr,
)
def test_scalars_follow_numpys_rule_for_the_index(update, value):
    x = np.zeros(2, np.int8)
    for index in (0, np.array(0), s[:], ..., [0], np.array([0]), np.array([True, False]), True):
        assert_agrees(
            lambda index=index: UPDATES[update](x, index, value),
            lambda index=index: assigned(x, index, value),
            index,
        )


@pytest.mark.parametrize("update", UPDATES)
@pytest.mark.parametrize("dtype", ["i8,i8", "?"])
def test_one_element_with_axes_into_a_record_or_a_bool(update, dtype):
    x = np.zeros(2, dtype)
    for shape in [(1,), (1, 1)]:
        assert_same(
            UPDATES[update](x, 0, np.ones(shape, dtype)), assigned(x, 0, np.ones((), dtype))
        )


@pytest.mark.parametrize(
    "index",
    [s[0.0:, 0.0], s[0.0:, 0, 0], s[5, 0.0:], s[0.0:, 5], s[0.0:, ..., ...], s[0.0:, [0.5]]],
)
def test_which_of_two_faults_is_reported(index):
    x = np.zeros((1, 1))
    for call in (
        lambda: sk.get(x, index),
        lambda: sk.set(x, index, 1),
        lambda: sk.Tensor(x)[index],
        lambda: sk.shape(x.shape, index),
        lambda: sk.explain(x, index),
    ):
        assert_agrees(call, lambda: x[index])


class ListWithIndex(list):
    def __index__(self):
        return 2


class ListWithBrokenIndex(list):
    def __index__(self):
        raise TypeError("not one integer")


def test_whatever_gives_an_integer_is_one():
    import jax
    import torch

    x = np.arange(5.0)
    for index in (ListWithIndex([0, 1]), ListWithBrokenIndex([0, 1])):
        assert_same(sk.get(x, index), np.asarray(x[index]))
        assert sk.get(torch.tensor(x, requires_grad=True), index).tolist() == x[index].tolist()
        assert jax.jit(lambda x, index=index: sk.get(x, index))(x).tolist() == x[index].tolist()
    assert sk.get(x, sk.window(ListWithIndex([0, 1]), 2)).tolist() == [2, 3]


@pytest.mark.parametrize("wrap", [np.asarray, sk.Tensor])
@pytest.mark.parametrize(
    ("ours", "outs"),
    [("M8[s]", "M8[D]"), ("M8[s]", "f8"), ("f8", ">f8"), ("S4", "U1"), ("V3", "V4")],
)
def test_out_of_another_type_names_both(wrap, ours, outs):
    x, out = np.zeros(2, ours), np.zeros(2, outs)
    with pytest.raises(TypeError) as caught:
        sk.get(wrap(x), ..., out=out)
    assert str(caught.value) == f"out holds {out.dtype}, but the result holds {x.dtype}"


def test_messages_use_numpys_names():
    dates = np.zeros(2, "M8[s]")
    assert "datetime64[s]" in sk.explain(dates, 0)
    assert "datetime64[s]" in repr(sk.Spec((2,), dates.dtype))
    with pytest.raises(TypeError, match=r"datetime64\[s\]"):
        sk.Tensor(dates).sum()
    with pytest.raises(TypeError, match="<U3"):
        sk.embed(np.array(["abc"] * 2), (2,), [0, 0])


def test_renaming_fields_does_not_rename_another_arrays():
    first = np.zeros(1, [("left", "i1"), ("right", "i1")])
    tensor = sk.Tensor(np.zeros(1, first.dtype.descr))
    sk.get(first, 0)
    first.dtype.names = "a", "b"
    assert tensor.dtype.names == ("left", "right")


@pytest.mark.parametrize("dtype", [">i2", ">f4", ">c8", "m8[s]", "g"])
@pytest.mark.parametrize("reduce", ["add", "max"])
def test_reductions_in_types_that_the_engine_only_moves(rng, dtype, reduce):
    ufunc = {"add": np.add, "max": np.maximum}[reduce]
    for index in (..., s[::-2, None, 1], s[1, 2], s[:0], rng.random(40) < 0.5, [3, 3, 0], [1] * 99):
        for x in (rng.integers(0, 9, (40, 3)).astype(dtype), np.ones((40, 6), dtype)[:, ::2]):
            value, expected = rng.integers(0, 9, np.shape(x[index])).astype(dtype), x.copy()
            ufunc.at(expected, index, value)
            sk.set(x, index, value, reduce=reduce)
            assert np.array_equal(x, expected), index


def test_a_program_returns_none_in_a_tuple():
    program = sk.trace(lambda x: (None, x, None), sk.Spec((2,), "f8"))
    first, second, third = program(np.ones(2))
    assert (first, second.tolist(), third) == (None, [1, 1], None)
