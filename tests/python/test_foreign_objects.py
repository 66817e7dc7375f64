"""Other libraries' objects are read and written as their owners would, or else refused."""

import dask.array as da
import ml_dtypes
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
import torch.fx

import slicekit as sk
from slicekit import s


def writes_into(target, value):
    """Each way to write one value at position 0 of a target with one axis."""
    source = np.full(len(target), value)
    return [
        lambda: sk.set(target, 0, value),
        lambda: sk.set(target, [0], value, reduce="add"),
        lambda: sk.get(source, ..., out=target),
        lambda: sk.get(sk.Tensor(source), ..., out=target),
        lambda: sk.Tensor(target).__setitem__(0, value),
        lambda: sk.trace(lambda x: x.__setitem__(0, value), sk.Spec((None,), source.dtype))(target),
    ]


class OldCapsule:
    def __init__(self, array):
        self.array = array

    def __len__(self):
        return len(self.array)

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@pytest.mark.parametrize("wrap", [pa.array, lambda array: pa.chunked_array([array]), OldCapsule])
def test_what_may_be_immutable_is_never_written(wrap):
    memory = np.array([1, 2, 3])
    x = wrap(memory)
    for write in writes_into(x, 9):
        with pytest.raises((TypeError, ValueError), match=r"mutable|read-only|older than 1\.0"):
            write()
    assert sk.updated(x, 0, 9).tolist() == [9, 2, 3]
    assert sk.get(x, ...).tolist() == memory.tolist() == [1, 2, 3]


def test_arrow_arrays_that_dlpack_cannot_export():
    mask = pa.array([True, False, True])
    assert sk.get(np.arange(3), mask).tolist() == [0, 2]
    assert sk.get(mask, [1, 2]).tolist() == [False, True]
    assert sk.updated(np.arange(3), ..., mask).tolist() == [1, 0, 1]
    days = np.array(["2020-01-01", "2021-01-01"], "M8[s]")
    assert sk.get(pa.array(days), 1) == days[1]


@pytest.mark.parametrize(
    "x",
    [
        pd.Series([2**60 + 1, None], dtype="Int64"),
        pd.array([1, None], dtype="Int64"),
        pd.Series([1, None], dtype="category"),
        pd.DataFrame({"a": pd.array([1, None], dtype="Int64")}),
        pd.DataFrame({"a": [2**60 + 1, 2], "b": [0.5, 1.5]}),
        pa.array([1, None]),
        pa.chunked_array([[1], [None]], pa.int64()),
        pa.table({"a": [1, 2], "b": [0.5, 1.5]}),
        pa.table({"a": [1, None]}),
    ],
    ids=lambda x: type(x).__name__,
)
def test_what_would_become_floats_is_refused(x):
    for call in (sk.Tensor, lambda x: sk.get(x, 0), lambda x: sk.updated(x, 0, 1)):
        with pytest.raises(TypeError, match="to_numpy"):
            call(x)


@pytest.mark.parametrize("column", [pa.array, pd.array])
def test_missing_values_are_no_values_or_positions(column):
    with pytest.raises(TypeError, match="missing values"):
        sk.set(np.zeros(2), ..., column([1, None]))
    with pytest.raises(TypeError, match="missing values"):
        sk.get(np.zeros(2), column([True, None]))


def test_a_dask_array_of_one_element_is_no_integer():
    x = np.arange(3)
    assert sk.get(x, da.from_array(np.array([2]))).tolist() == [2]
    assert sk.get(x, sk.window(da.from_array(np.array([1])), 2)).tolist() == [[1, 2]]
    assert sk.updated(x[:1], da.zeros(1, dtype=bool), 9).tolist() == [0]


def test_pandas_objects_of_one_type():
    assert sk.get(pd.DataFrame({"a": [1, 2], "b": [3, 4]}), s[1]).tolist() == [2, 4]
    assert sk.get(pd.Series([2**60 + 1], dtype="Int64"), 0) == 2**60 + 1
    assert np.isnan(sk.get(pd.Series([1.0, np.nan]), 1))


def test_stored_arrays_of_other_libraries_are_not_read_whole():
    members = {"__module__": "netCDF4", "__array__": lambda *_, **__: pytest.fail("it was read")}
    stored = type("Variable", (), members)()
    for verb in (sk.get, sk.explain, lambda *a: sk.set(*a, 1), lambda *a: sk.updated(*a, 1)):
        with pytest.raises(TypeError, match="all of this netCDF4 Variable would be read"):
            verb(stored, s[100:110])


class Metres(np.ndarray):
    def __setitem__(self, index, kilometres):
        super().__setitem__(index, 1000 * kilometres)


class MetresTensor(torch.Tensor):
    def __setitem__(self, index, kilometres):
        super().__setitem__(index, 1000 * kilometres)


@pytest.mark.parametrize(
    "make",
    [lambda: np.zeros(2).view(Metres), lambda: torch.zeros(2).double().as_subclass(MetresTensor)],
)
def test_a_class_with_its_own_assignment_is_not_bypassed(make):
    x = make()
    copies = [lambda: sk.updated(x, 0, 2.0), lambda: sk.get(x, [5], mode="drop", fill=2.0)]
    for write in [*writes_into(x, 2.0), *copies]:
        with pytest.raises((TypeError, ValueError), match=r"own __setitem__|read-only"):
            write()
    assert sk.get(x, [1, 0]).tolist() == [0, 0]


class Labelled(torch.Tensor):
    @classmethod
    def __torch_function__(cls, *arguments, **keywords):
        return super().__torch_function__(*arguments, **keywords)


def test_a_class_that_intercepts_functions_takes_only_plain_values():
    x, value = torch.zeros(2).as_subclass(Labelled), torch.ones(1).as_subclass(Labelled)
    for verb in (sk.set, sk.updated):
        with pytest.raises(TypeError, match="own __setitem__"):
            verb(x, [0], value)
    sk.set(x, [1], torch.ones(1))
    assert x.tolist() == [0, 1]


def test_what_is_no_array_is_named():
    for x in ({"a": 1}, {1, 2}, None, object()):
        with pytest.raises(TypeError, match=f"got a {type(x).__name__}"):
            sk.get(x, 0)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: sk.get(x, s[: x.shape[0] - 1]),
        lambda x: sk.get(torch.ones(3), x),
        lambda x: sk.updated(torch.ones(3), 0, x),
    ],
)
def test_symbolic_trace_is_refused(function):
    with pytest.raises(TypeError, match=r"torch\.export"):
        torch.fx.symbolic_trace(function)


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2", "float8_e8m0fnu"])
def test_a_tensor_exports_narrow_floats(name):
    memory = np.array([1, 2, 4, 8], getattr(ml_dtypes, name))
    exported = torch.from_dlpack(sk.Tensor(memory)[::2])
    memory[0] = 16
    assert exported.dtype == getattr(torch, name)
    assert exported.float().tolist() == [16, 4]


def test_a_type_that_is_only_moved_is_the_same_in_every_library(tmp_path):
    from safetensors.torch import save_file

    tensor = torch.tensor([1.0, 2, 4]).to(torch.float8_e8m0fnu)
    save_file({"x": tensor}, tmp_path / "x.safetensors")
    array = np.array([1, 2, 4], ml_dtypes.float8_e8m0fnu)
    for x in (sk.open(tmp_path / "x.safetensors")["x"], array, sk.Tensor(tensor)):
        out = torch.empty_like(tensor)
        assert sk.get(x, s[::-1], out=out).float().tolist() == [4, 2, 1]
    assert sk.updated(tensor, 0, array[2, ...]).float().tolist() == [4, 2, 4]
    assert sk.updated(array, 0, tensor[2]).tolist() == [4, 2, 4]
