"""A bad file is a ValueError or an OSError that names the cause, and never a crash."""

import contextlib
import gzip
import json
import os
import pickle
import struct
import threading

import h5py
import numpy as np
import pytest
import safetensors.numpy
import torch
import zarr

import slicekit as sk

X = np.arange(24, dtype=np.int16).reshape(4, 6)
SAVERS = {
    "a.npy": lambda path: np.save(path, X),
    "a.npz": lambda path: np.savez(path, x=X),
    "packed.npz": lambda path: np.savez_compressed(path, x=X),
    "a.safetensors": lambda path: safetensors.numpy.save_file({"x": X}, path),
}


def read_all(path):
    opened = sk.open(path)
    return [a[...] for a in (opened.values() if isinstance(opened, sk.Archive) else [opened])]


def safetensors_with(header, size):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + bytes(size)


def tensor(dtype, shape, *offsets):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


def npy_with(shape, descr="<i2"):
    text = f"{{'descr': {descr!r}, 'fortran_order': False, 'shape': {shape}}}".encode()
    return b"\x93NUMPY\1\0" + len(text).to_bytes(2, "little") + text + bytes(8)


@pytest.mark.parametrize("name", SAVERS)
def test_cut_at_every_length(tmp_path, name):
    SAVERS[name](path := tmp_path / name)
    for length in reversed(range(path.stat().st_size)):
        os.truncate(path, length)
        with pytest.raises((ValueError, OSError), match=name):
            read_all(path)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", SAVERS)
def test_any_byte_changed(tmp_path, rng, name):
    SAVERS[name](path := tmp_path / name)
    whole, refused = path.read_bytes(), 0
    for position in list(range(len(whole))) * 3:
        path.write_bytes(whole[:position] + rng.bytes(1) + whole[position + 1 :])
        try:
            read_all(path)
        except (ValueError, OSError):
            refused += 1
    assert refused > len(whole)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "is empty"),
        (b"a,b\n1,2\n", "is not .npy, .npz"),
        (pickle.dumps(X), "pickle"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        *((b"GGUF" + struct.pack("<IQQ", 3, n, 0), "a GGUF file") for n in (1, ord("{"))),
        (gzip.compress(b"text"), "a gzip file.*unpack"),
        (b"PAR1" + bytes(8), "a Parquet file"),
        (b"\x93NUMPY\4\0", "version 4.0"),
        (b"\x93NUMPY\2\0\xff\xff\xff\xff", "limit is 1048576"),
        (npy_with("(-1,)"), "impossible shape"),
        (npy_with(f"({2**70}, 0)"), "no array can have"),
        (npy_with(f"({2**40}, {2**40})"), "too big"),
        (npy_with("(1,)", "|O"), "pickled objects"),
        (npy_with("(" * 5000), "cannot read"),
        ((10**8 + 1).to_bytes(8, "little") + b"{", "limit is 100000000"),
        (safetensors_with(b'{"x":' + b"[" * 100_000, 0), "recursion"),
        (safetensors_with(b'{"x": 1, "x": 2}', 0), "given twice"),
        (safetensors_with({"x": tensor("U8", [True], 0, 1)}, 1), "lacks a valid"),
        (safetensors_with({"x": tensor("U8", [2], 0, 1)}, 1), "takes 2 bytes"),
        (safetensors_with({"x": tensor("Q9", [1], 0, 1)}, 1), "'Q9' is not supported"),
        (safetensors_with({"x": tensor("F4", [2, 3], 0, 3)}, 3), "not whole bytes"),
        (safetensors_with({n: tensor("U8", [1], 0, 1) for n in "xy"}, 1), "does not begin"),
        (safetensors_with({"x": tensor("U8", [1], 0, 1)}, 2), "too long"),
        (b'{"layers": 3}', "no weight_map"),
        (b'{"weight_map": {"x": "bad"}}', "is not .safetensors"),
        *(
            (json.dumps({"weight_map": {"x": shard}}).encode(), "outside the index's folder")
            for shard in ["/abs/m", "../m", "a/../../m", "..\\m", "C:\\m"]
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_cause_is_named(tmp_path, contents, message):
    (tmp_path / "bad").write_bytes(contents)
    with pytest.raises(ValueError, match=message):
        read_all(tmp_path / "bad")


def test_pickles_in_zip_files(tmp_path):
    torch.save({"x": torch.ones(2)}, tmp_path / "model.pt")
    with pytest.raises(ValueError, match="pickled PyTorch file"):
        sk.open(tmp_path / "model.pt")
    np.savez(tmp_path / "a.npz", x=X, objects=np.array([{}]))
    assert sk.open(tmp_path / "a.npz")["x"][1, 0] == 6
    with pytest.raises(ValueError, match=r"'objects' in .*pickled objects"):
        sk.open(tmp_path / "a.npz")["objects"]


@pytest.mark.parametrize("user_block", [None, 512])
def test_hdf5_is_named(tmp_path, user_block):
    with h5py.File(tmp_path / "a", "w", userblock_size=user_block) as file:
        file["x"] = X
    with pytest.raises(ValueError, match="it is an HDF5 file"):
        sk.open(tmp_path / "a")


@pytest.mark.parametrize(("version", "metadata"), [(2, ".zarray"), (3, "zarr.json")])
def test_zarr_is_named(tmp_path, version, metadata):
    zarr.save_array(tmp_path / "a", X, zarr_format=version)
    with zarr.storage.ZipStore(tmp_path / "b", mode="w") as store:
        zarr.create_array(store, data=X, zarr_format=version)
    for name in ["a", f"a/{metadata}", "b"]:
        with pytest.raises((ValueError, OSError), match="it is a Zarr store"):
            sk.open(tmp_path / name)


def test_what_is_no_regular_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path, tmp_path / "pipe", tmp_path / "missing"):
        with pytest.raises(OSError, match=path.name):
            sk.open(path)


def test_a_file_that_has_shrunk_leaves_out_as_it_was(tmp_path):
    np.save(path := tmp_path / "a.npy", X)
    lazy, out = sk.open(path), np.full_like(X, -1)
    os.truncate(path, 150)
    with pytest.raises(ValueError, match="truncated"):
        sk.get(lazy, ..., out=out)
    assert (out == -1).all()


def test_a_file_that_shrinks_during_reads(tmp_path):
    np.save(path := tmp_path / "a.npy", np.zeros((1000, 4000), np.uint8))
    size, is_done = path.stat().st_size, threading.Event()

    def shrink_and_grow():
        while not is_done.is_set():
            os.truncate(path, size // 2)
            os.truncate(path, size)

    (thread := threading.Thread(target=shrink_and_grow)).start()
    try:
        for index in [np.s_[::-1], np.s_[:, :999]] * 100:
            with contextlib.suppress(ValueError, OSError):
                assert not sk.open(path)[index].any()
    finally:
        is_done.set()
        thread.join()


def test_a_file_that_is_saved_again(tmp_path):
    np.save(path := tmp_path / "a.npy", np.arange(4))
    os.utime(path, (0, 0))
    lazy = sk.open(path)
    np.save(path, np.arange(4.0))
    with pytest.raises(ValueError, match="open it again"):
        lazy[:]
