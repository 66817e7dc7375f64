"""The conventions on arrays in files. A call on the array in memory is the oracle."""

import subprocess
import sys

import dask.array
import h5py
import jax
import numpy as np
import pytest
import torch
import zarr

import slicekit as sk
from reference import assert_same
from slicekit import onnx, paddle, s, tf
from test_conventions_in_frameworks import X, at, each_call


@each_call
def test_arrays_in_files(function, arrays, tmp_path, monkeypatch):
    x = X.astype(">f4") if arrays[1:2] == () else X
    np.save(tmp_path / "x.npy", x)
    expected = function(x, *arrays[1:])
    if expected.shape != X.shape:  # A write needs all of it.
        monkeypatch.delattr(sk.LazyArray, "__array__")
        monkeypatch.delattr(sk.LazyArray, "__getitem__")
    assert_same(function(sk.open(tmp_path / "x.npy"), *arrays[1:]), expected)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, i: onnx.gather(x, i),
        lambda x, i: tf.slice(x, [i, 0, 0], [-1, 1, 2]),
        lambda x, i: paddle.getitem(x, s[:, i:]),
    ],
)
def test_a_program_that_traces_the_index_into_a_file(function, tmp_path):
    np.save(tmp_path / "x.npy", X)
    program = sk.trace(lambda i: function(sk.open(tmp_path / "x.npy"), i), sk.Spec((), "int32"))
    assert_same(program(at(2)), function(X, at(2)))


def test_a_traced_index_into_a_file_is_refused(tmp_path):
    np.save(tmp_path / "x.npy", X)
    x = sk.open(tmp_path / "x.npy")
    for run in (
        lambda: jax.jit(lambda i: onnx.gather(x, i))(at(2)),
        lambda: torch.vmap(lambda i: sk.get(x, i))(torch.tensor([2])),
        lambda: sk.trace(lambda i: x[i], sk.Spec((), "int32")),
        lambda: sk.trace(lambda i: x[i:], sk.Spec((), "int32")),
    ):
        with pytest.raises(TypeError, match="index cannot be traced"):
            run()


def test_a_part_of_a_file_too_large_for_memory(tmp_path):
    np.lib.format.open_memmap(tmp_path / "x.npy", "w+", "u1", (2**20, 2**18))[-1, :3] = 1, 2, 3
    with sk.open(tmp_path / "x.npy") as x:
        assert tf.slice(x, [2**20 - 1, 1], [-1, 2]).tolist() == [[2, 3]]
        assert onnx.gather_nd(x, torch.tensor([[-1, 2]])).tolist() == [3]
        with pytest.raises(ValueError, match="out of bounds"):
            onnx.gather(x, torch.tensor([2**20]))


def test_other_libraries_stored_arrays_are_read_in_part_or_refused(tmp_path):
    with h5py.File(tmp_path / "x.h5", "w") as file:
        for x in (file.create_dataset("x", data=X), zarr.array(X), dask.array.from_array(X)):
            assert np.asarray(onnx.gather(x, [1])).tolist() == X[[1]].tolist()
            with pytest.raises(TypeError, match="would be read"):
                onnx.scatter_nd(x, [[0]], X[:1])


def test_no_framework_is_imported(tmp_path):
    np.save(tmp_path / "x.npy", X)
    code = (
        "import sys, slicekit as sk; sk.onnx.gather(sk.open(sys.argv[1]), [0]);"
        "assert not {'torch', 'jax'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "x.npy"], check=True)
