"""`get` on h5py's datasets and Zarr's arrays, against the same call in memory."""

import dask.array as da
import h5py
import numpy as np
import pytest
import torch
import zarr

import drawing
import slicekit as sk
from reference import assert_same
from slicekit import s
from slicekit._stored import hdf5, reading, zarr_arrays
from usage import peak_traced_bytes

X = np.arange(60.0).reshape(3, 4, 5)


def dataset(path, values, mode="r", **options):
    with h5py.File(path, "w") as file:
        file.create_dataset("x", data=values, **options)
    return h5py.File(path, mode)["x"]


def zarr_array(values, chunks, shards=None):
    array = zarr.create_array(
        {}, shape=values.shape, dtype=values.dtype, chunks=chunks, shards=shards, compressors=None
    )
    array[...] = values
    return array


def stored(kind, path, values, chunks):
    if kind.startswith("zarr"):
        return zarr_array(values, chunks, tuple(2 * n for n in chunks) if "shard" in kind else None)
    if kind == "gzip" and values.ndim and values.size:
        return dataset(path, values, chunks=chunks, compression="gzip", compression_opts=1)
    return dataset(path, values, "r+" if kind == "writable" else "r")


KINDS = ["contiguous", "writable", "gzip", "zarr", "zarr shards"]


@pytest.mark.parametrize("kind", KINDS)
def test_random_jobs(kind, tmp_path, rng, monkeypatch):
    for number in range(25 if "zarr" in kind else 60):
        shape = drawing.draw_shape(rng, drawing.pick(rng, [40, 600]))
        x = drawing.draw_values(rng, shape, drawing.pick(rng, ["u1", "<i2", "f4", "c16"]))
        parts = max(1, round(12 ** (1 / max(x.ndim, 1))))
        chunks = tuple(int(rng.integers(length // parts, length + 1)) or 1 for length in shape)
        array = stored(kind, tmp_path / f"{number}.h5", x, chunks)
        for _ in range(6):
            # Small arrays then take the ways of large ones too.
            for library in (hdf5, zarr_arrays):
                monkeypatch.setattr(library, "_STEP_BYTES", drawing.pick(rng, [1, 300, 10**6]))
            monkeypatch.setattr(hdf5, "_FEW_IN_BOX", drawing.pick(rng, [0, 10**6]))
            monkeypatch.setattr(hdf5, "_SIEVE_BYTES", x.nbytes // 7 + 16)
            monkeypatch.setattr(zarr_arrays, "_POSITIONS_FOR_CALL", drawing.pick(rng, [1, 10**6]))
            monkeypatch.setattr(reading, "_FEW_TRUE", drawing.pick(rng, [1, 1, 10**6]))
            monkeypatch.setattr(reading, "_FEW_TRUE_IN_CHUNK", 0)
            options = {"mode": drawing.draw_mode(rng), "fill": 7}
            index = drawing.with_one_more_item(rng, drawing.draw_index(rng, shape, options["mode"]))
            result = sk.get(array, index, **options)
            assert_same(result, sk.get(x, index, **options), f"{shape} {chunks} {options} {index}")
            assert result.flags.c_contiguous


@pytest.mark.parametrize("shape", [(2**40,), (2**20, 2**20)])
@pytest.mark.parametrize("kind", ["contiguous", "gzip", "zarr", "zarr shards"])
def test_three_elements_of_four_terabytes(kind, shape, tmp_path):
    chunks = (2**14,) if len(shape) == 1 else (128, 128)
    options = {"shape": shape, "dtype": "f4", "chunks": chunks}
    step = shape[0] // 2 - 1
    positions = [5 + 2 * step - 4, 1, 1 + step]
    with h5py.File(tmp_path / "x.h5", "w") as file:
        if "zarr" in kind:
            shards = tuple(4 * n for n in chunks) if "shard" in kind else None
            x = zarr.create_array({}, shards=shards, **options)
        elif kind == "gzip":
            x = file.create_dataset("x", compression="gzip", **options)
        else:
            x = file.create_dataset("x", shape, "f4", fill_time="never")
        for value, position in enumerate(positions, 1):
            x[(position,) * len(shape)] = value
    x = x if "zarr" in kind else h5py.File(tmp_path / "x.h5")["x"]
    peak, (points, stepped) = peak_traced_bytes(
        lambda: (sk.get(x, (positions,) * len(shape)), sk.get(x, (s[1::step],) * len(shape)))
    )
    assert points.tolist() == [1, 2, 3]
    assert (stepped if len(shape) == 1 else stepped.diagonal()).tolist() == [2, 3, 1]
    assert peak < 5e6


class Counting(zarr.storage.MemoryStore):
    async def get(self, key, *arguments, **options):
        self.keys = [*getattr(self, "keys", []), key]
        return await super().get(key, *arguments, **options)


@pytest.mark.parametrize(
    ("index", "touched"),
    [
        (s[[95, 3, 97], ::-45], ["0/0", "0/5", "0/9", "9/0", "9/5", "9/9"]),
        (s[[95, 3], [0, 50]], ["0/5", "9/0"]),
        (s[sk.window([8, 70], 4), sk.window([0, 20], 3)], ["0/0", "1/0", "7/2"]),
    ],
)
@pytest.mark.parametrize("positions_for_call", [1e-3, 1e6])
def test_each_touched_chunk_is_read_once(index, touched, positions_for_call, monkeypatch):
    monkeypatch.setattr(zarr_arrays, "_POSITIONS_FOR_CALL", positions_for_call)
    values = np.arange(1, 10_001).reshape(100, 100)
    x = zarr.create_array(Counting(), data=values, chunks=(10, 10))
    x.store.keys = []
    assert sk.explain(x, index).endswith(f"{len(touched)} of 100 chunks")
    assert_same(sk.get(x, index), sk.get(values, index))
    assert sorted(x.store.keys) == [f"c/{key}" for key in touched]


@pytest.mark.parametrize("kind", ["gzip", "zarr", "zarr shards"])
@pytest.mark.parametrize("form", ["mask", "flip", "padding", "outer", "rows"])
def test_memory_is_the_result_and_a_few_chunks(kind, form, tmp_path, rng, monkeypatch):
    for library in (hdf5, zarr_arrays):
        monkeypatch.setattr(library, "_STEP_BYTES", 1 << 18)
    values, lines = np.resize(np.arange(251, dtype="f4"), (1024, 1024)), rng.integers(0, 1024, 1024)
    index = {
        "mask": values > 60,
        "rows": lines,
        "flip": s[::-1, ::-1],
        "padding": s[sk.window(-9, 1050), sk.window(-9, 1050)],
        "outer": sk.outer[lines, lines],
    }[form]
    x = stored(kind, tmp_path / "x.h5", values, (128, 128))
    peak, result = peak_traced_bytes(lambda: sk.get(x, index, mode="reflect"))
    assert peak < result.nbytes + 2.5e6
    assert_same(result, sk.get(values, index, mode="reflect"))


@pytest.mark.parametrize(
    "values",
    [
        X.astype(">i4"),
        X > 20,
        X.astype("f2"),
        X.astype("S4"),
        X.astype(np.dtype("u1,f8", align=True)),
        X.astype(h5py.enum_dtype({"a": 1}, "i2")),
    ],
    ids=lambda values: str(values.dtype),
)
@pytest.mark.parametrize("chunks", [None, (2, 2, 2)])
def test_hdf5_types(values, chunks, tmp_path):
    x = dataset(tmp_path / "x.h5", values, chunks=chunks)
    for index in (s[[2, 0], ::-1], s[1:], (1, 2, 3)):
        result = sk.get(x, index)
        assert (result.dtype, result.tolist()) == (x.dtype, values[index].tolist())


def test_hdf5_layouts_that_are_not_plain_bytes(tmp_path):
    with h5py.File(tmp_path / "x.h5", "w", userblock_size=512) as file:
        file["plain"], file["scalar"] = X, 2.5
        file.create_dataset("unwritten", X.shape, "f8", fillvalue=4)
        file.create_dataset("outside", data=X, external=[(tmp_path / "raw", 8, X.nbytes)])
        layout = h5py.VirtualLayout(X.shape, X.dtype)
        layout[...] = h5py.VirtualSource(file["plain"])
        file.create_virtual_dataset("virtual", layout)
        shifted = h5py.h5t.STD_I32LE.copy()
        shifted.set_precision(12)
        shifted.set_offset(4)
        h5py.h5d.create(file.id, b"shifted", shifted, h5py.h5s.create_simple(X.shape))
        file["shifted"][...] = X
    with h5py.File(tmp_path / "link.h5", "w") as file:
        file["plain"] = h5py.ExternalLink("x.h5", "plain")
    with open(tmp_path / "x.h5", "rb") as stream:
        for source, options in [("x.h5", {}), ("x.h5", {"driver": "core"}), ("link.h5", {})]:
            with h5py.File(tmp_path / source, **options) as file:
                for x in file.values():
                    index = s[[2, 0], ::-1] if x.ndim else s[True]
                    assert_same(sk.get(x, index), np.asarray(x)[index], x.name)
        assert_same(sk.get(h5py.File(stream)["plain"], [2, 0]), X[[2, 0]])


@pytest.mark.parametrize("chunks", [None, (10, 10)])
@pytest.mark.parametrize("index", [s[[55, 3], 50:53], s[[55, 3], [1, 2]], s[5:2:-1, :2]])
def test_what_was_never_written_is_zero(chunks, index, tmp_path):
    with h5py.File(tmp_path / "x.h5", "w") as file:
        x = file.create_dataset("x", (100, 100), "i8", chunks=chunks, fill_time="never")
        np.full(sk.shape(x.shape, index), 77)  # NumPy hands out this memory again.
        assert not sk.get(x, index).any()


def test_only_a_file_that_cannot_change_is_read_directly(tmp_path):
    x = dataset(tmp_path / "x.h5", X)
    assert "160 bytes in 1 range" in sk.explain(x, 1)
    assert_same(sk.get(x, s[:, :, 1]), X[:, :, 1])
    x.file.close()
    with pytest.raises(ValueError, match="closed"):
        sk.get(x, 0)
    with h5py.File(tmp_path / "x.h5", "r+") as file, h5py.File(tmp_path / "x.h5") as again:
        file["x"][0, 0, 0] = -1
        assert sk.get(again["x"], s[[0], 0, 0]).tolist() == [-1]


@pytest.fixture(params=["contiguous", "gzip", "zarr"])
def x(request, tmp_path, monkeypatch):
    array = stored(request.param, tmp_path / "x.h5", X, (2, 2, 2))
    monkeypatch.setattr(type(array), "__array__", lambda *_, **__: pytest.fail("it was all read"))
    return array


def test_out_parts_and_conventions(x):
    out = torch.zeros(2, 4, 5, dtype=torch.float64)
    assert sk.get(x, torch.tensor([2, 0]), out=out) is out
    assert_same(out.numpy(), X[[2, 0]])
    assert_same(sk.embed(sk.part(x, [2, 0], scale=2), (1, 4, 5), [0, 0])[0], 2 * (X[2] + X[0]))
    assert_same(sk.onnx.gather(x, [-1, 0], axis=1), X[:, [-1, 0]])


def test_bad_input(x):
    with pytest.raises(IndexError, match="index 3 is out of bounds"):
        sk.get(x, [0, 3])
    with pytest.raises(IndexError, match="boolean index did not match"):
        sk.get(x, np.ones(4, bool))
    with pytest.raises(ValueError, match="mode"):
        sk.get(x, 0, mode="nearest")
    for write in (sk.set, sk.updated):
        with pytest.raises(TypeError, match="its own brackets write one"):
            write(x, 0, 1)


def test_datasets_that_are_no_arrays_of_values(tmp_path):
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file["text"], file["none"] = ["a", "bc"], h5py.Empty("f4")
        file.create_dataset("nested", (4,), ("f4", (3,)))
        for name, cause in [("text", "object"), ("none", "no shape"), ("nested", "are arrays")]:
            with pytest.raises((TypeError, ValueError), match=cause):
                sk.get(file[name], [0])


def test_a_dask_array_stays_one():
    x = da.from_array(X, 2)
    assert_same(sk.get(x, s[[2, 0], ::-1]).compute(), X[[2, 0], ::-1])
    assert_same(sk.updated(x, [0, 0], 1, reduce="add").compute()[0], X[0] + 2)
    assert_same(sk.onnx.gather(x, [2]).compute(), X[[2]])
    with pytest.raises(TypeError, match="no out"):
        sk.get(x, 0, out=np.empty((4, 5)))
    with pytest.raises(TypeError, match=r"slicekit\.updated"):
        sk.set(x, 0, 1)
