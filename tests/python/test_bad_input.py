"""Bad input names its cause, and changes nothing."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided, sliding_window_view

import slicekit as sk
from slicekit import s, window


@pytest.mark.parametrize(
    ("index", "mode", "error", "message"),
    [
        (s[:, -5], "raise", IndexError, r"index -5 .* axis 1 with size 4 \(allowed: -4 to 3\)"),
        (s[:, [0] * 2000 + [4]], "raise", IndexError, r"index 4 .* axis 1 .*-4 to 3"),
        (s[:0, [7]], "raise", IndexError, r"index 7 .* axis 1"),
        (s[:, ::0], "raise", ValueError, "step cannot be zero.* axis 1"),
        (s[0, 0, 0], "raise", IndexError, "2-dimensional, but 3 were indexed"),
        (s[[0, 1], [0, 1, 2]], "raise", IndexError, r"shapes \(2,\) and \(3,\)"),
        (s[:, np.ones(5, bool)], "drop", IndexError, "axis 1; size of axis is 4 .* is 5"),
        (np.array([1.0]), "clip", IndexError, "integer .* float64"),
        ("1:", "raise", IndexError, "parse_index"),
        (s[:, window([0, 3], 2)], "raise", IndexError, r"start 3 .* axis 1 .*0 to 2"),
        (window(-1, 2), "raise", IndexError, r"start -1 .* axis 0 .*0 to 1"),
        (window(0, 4), "clip", IndexError, "size 4 does not fit axis 0 with size 3"),
        (window(0, -1), "wrap", ValueError, "size -1 for axis 0"),
        (window(0, 2**40), "wrap", ValueError, "more than 16777216 times"),
        (window([True], 1), "raise", IndexError, "must be integers"),
        (window(0.5, 1), "raise", IndexError, "0.5"),
        (0, "Clip", ValueError, "mode must be .*'Clip'"),
    ],
)
def test_bad_index(index, mode, error, message):
    x = np.arange(12).reshape(3, 4)
    for call in (
        lambda: sk.get(x, index, mode=mode),
        lambda: sk.set(x, index, -1, mode=mode),
        lambda: sk.set(x, index, -1, mode=mode, reduce="add"),
        lambda: sk.updated(x, index, -1, mode=mode),
        lambda: sk.embed(1, x.shape, index, mode=mode),
        lambda: sk.shape(x.shape, index, mode=mode),
        lambda: sk.explain(x, index, mode=mode),
    ):
        with pytest.raises(error, match=message):
            call()
    assert np.array_equal(x.ravel(), np.arange(12))


@pytest.mark.parametrize("mode", ["raise", "clip", "wrap"])
def test_no_position_on_an_empty_axis(mode):
    with pytest.raises(IndexError, match="axis 0 with size 0"):
        sk.get(np.zeros((0, 2)), [0, 1], mode=mode)


def test_bad_index_leaves_out_unchanged():
    index, out = np.zeros(300_000, int), np.ones(300_000)
    index[-1] = 5
    with pytest.raises(IndexError, match="index 5"):
        sk.get(np.zeros(5), index, out=out)
    assert out.all()
    with pytest.raises(IndexError, match="index 5"):
        sk.get(np.zeros(5), index)


def test_value_that_does_not_broadcast():
    with pytest.raises(ValueError, match=r"\(2, 3\) into .* \(2, 4\): axis 1 .* length 3"):
        sk.set(np.zeros((2, 4)), ..., np.ones((2, 3)))


@pytest.mark.parametrize("value", [0.5, np.float32(1), [1.0, 2.0], np.ones(2), np.ones(2, ">f4")])
@pytest.mark.parametrize("dtype", ["i4", ">i4"])
def test_floats_do_not_reduce_into_integers(value, dtype):
    x = np.zeros(2, dtype)
    with pytest.raises(TypeError, match="cannot reduce"):
        sk.set(x, ..., value, reduce="add")
    assert not x.any()


def test_targets_that_cannot_be_written():
    memory = np.zeros(6)
    read_only = memory.view()
    read_only.flags.writeable = False
    for target, message in [
        (read_only, "read-only"),
        (as_strided(memory, (6,), (0,)), "broadcast: its 6 elements along axis 0"),
        (sliding_window_view(memory, 3, writeable=True), "may share memory"),
    ]:
        with pytest.raises(ValueError, match=message):
            sk.set(target, ..., 1)
        with pytest.raises(ValueError, match=message):
            sk.get(np.ones(target.shape), ..., out=target)
        assert sk.updated(target, ..., 1).all()
    assert not memory.any()
    sk.set(sliding_window_view(memory, 3, writeable=True), 1, 7)
    assert memory.tolist() == [0, 7, 7, 7, 0, 0]
    with pytest.raises(TypeError, match="must be a NumPy array"):
        sk.set([1, 2], 0, 1)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([1, None]), "dtype object"),
        (np.zeros(2, [("a", object)]), "refer to objects"),
        (np.array(["a", "b"], np.dtypes.StringDType()), "StringDType"),
        (np.ndarray(2, "S0"), "no length"),
        (np.ma.masked_array([1, 0], [0, 1]), "masked arrays"),
    ],
)
def test_refused_arrays(array, message):
    with pytest.raises(TypeError, match=message):
        sk.get(array, 0)
    with pytest.raises(TypeError, match=message):
        sk.set(np.zeros(2), ..., array)


def test_bad_out():
    x = np.zeros((2, 3), "M8[s]")
    with pytest.raises(ValueError, match=r"out has shape \(1, 3\), .* \(3,\)"):
        sk.get(x, 0, out=np.zeros((1, 3), "M8[s]"))
    for dtype in ("M8[ms]", "i8"):
        with pytest.raises(TypeError, match="out holds"):
            sk.get(x, 0, out=np.zeros(3, dtype))


def test_sizes_past_the_limits():
    with pytest.raises(ValueError, match="too big"):
        sk.embed(1.0, (2**40, 2**40), 0)
    with pytest.raises(ValueError, match="too big"):
        sk.get(np.zeros(3), window(0, 2**62), mode="drop")
    with pytest.raises(ValueError, match="negative length -2 for axis 1"):
        sk.embed(1.0, (2, -2), 0)
    with pytest.raises(MemoryError):
        sk.get(np.broadcast_to(0.0, (2**28, 2**28)), ...)


def test_bad_arguments():
    x = np.zeros(2)
    for call, message in [
        (lambda: sk.get(x), "missing required argument 'index'"),
        (lambda: sk.get(x, 0, None), "takes 2 positional arguments"),
        (lambda: sk.get(x, 0, reduce="add"), "unexpected keyword argument 'reduce'"),
        (lambda: sk.get(x, 0, index=0), "multiple values"),
        (lambda: list(s), "not iterable"),
    ]:
        with pytest.raises(TypeError, match=message):
            call()
    with pytest.raises(ValueError, match=r"reduce must be .*'sum'"):
        sk.set(x, 0, 1, reduce="sum")
    with pytest.raises(ValueError, match="from 1 to 1024, but is 0"):
        sk.set_num_threads(0)
    assert sk.get(index=1, x=x + 3) == 3
