"""`sk.open` gives what the same array in memory gives."""

import concurrent.futures
import io
import json
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
import safetensors.torch
import torch

import drawing
import slicekit as sk
from reference import assert_agrees, assert_same
from slicekit import s
from usage import bytes_read

X = np.arange(60, dtype=np.float32).reshape(3, 4, 5)
RECORDS = np.array([(1, (2.5, 3), b"ab")] * 3, [("é名", "i2"), ("xy", ">f4", 2), ("s", "S3")])
NUMPY_FORMS = {
    "C": X,
    "Fortran": np.asfortranarray(X),
    "big-endian": X.astype(">i4"),
    "no axes": np.array(2.5),
    "empty": np.zeros((0, 3)),
    "records": RECORDS,
    "dates": np.arange(4).astype("M8[D]"),
    "text": np.array(["a", "βγ"]),
}


def assert_reads_as(lazy, array):
    assert (lazy.shape, lazy.dtype, lazy.nbytes) == (array.shape, array.dtype, array.nbytes)
    for index in [..., None, s[::-1], s[-1], s[[0, 0]], s[..., sk.window([1, 0], 2)]]:
        assert_agrees(lambda i=index: lazy[i], lambda i=index: sk.get(array, i))


def npy_bytes(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
@pytest.mark.parametrize("form", NUMPY_FORMS)
def test_npy_and_npz(tmp_path, form):
    array = NUMPY_FORMS[form]
    for version in [(1, 0), (2, 0), (3, 0)][2 * (form == "records") :]:
        (tmp_path / "A.NPY").write_bytes(npy_bytes(array, version))
        assert_reads_as(sk.open(tmp_path / "A.NPY"), array)
    for save in (np.savez, np.savez_compressed):
        save(tmp_path / "a.npz", odd=np.zeros(3, "u1"), **{"a/b.c": array})
        with sk.open(str(tmp_path / "a.npz")) as archive:
            assert list(archive) == ["odd", "a/b.c"]
            assert_reads_as(archive["a/b.c"], array)


@pytest.mark.filterwarnings("ignore:Reading `.npy`")
def test_a_shape_from_python_2(tmp_path):
    (tmp_path / "a.npy").write_bytes(npy_bytes(np.arange(2)).replace(b"(2,), } ", b"(2L,), }"))
    assert sk.open(tmp_path / "a.npy")[::-1].tolist() == [1, 0]


def test_a_zip_file_made_by_hand(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("notes.txt", "text")
        archive.writestr("__MACOSX/._x.npy", "twin")
        archive.writestr("x.NPY", npy_bytes(X), zipfile.ZIP_LZMA)
    assert_reads_as(dict(sk.open(tmp_path / "a.npz")).pop("x"), X)


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_members_are_told_by_their_first_bytes(tmp_path, method):
    members = ["a", "b.npy", "c.npy", "c", "d.NPY", "d.npy", "e.npy.npy", "e.npy"]
    with zipfile.ZipFile(tmp_path / "a.npz", "w", method) as archive:
        for name in ["metadata.pkl", "run/data.pkl", "folder/"]:
            archive.writestr(name, b"" if name.endswith("/") else pickle.dumps({}))
        for number, name in enumerate(members):
            archive.writestr(name, npy_bytes(X + number))
    archive = sk.open(tmp_path / "a.npz")
    assert list(archive) == ["a", "b", "c.npy", "c", "d.NPY", "d", "e.npy", "e"]
    for number, lazy in enumerate(archive.values()):
        assert_same(pickle.loads(pickle.dumps(lazy))[...], X + number)


@pytest.mark.parametrize("kind", "SUV")
def test_elements_of_no_length(tmp_path, kind):
    array = np.ndarray((2, 30), f"{kind}0")
    np.save(tmp_path / "a.npy", array)
    np.savez(tmp_path / "a.npz", x=array, y=X)
    np.savez_compressed(tmp_path / "b.npz", x=array, y=X)
    members = [sk.open(tmp_path / name)["x"] for name in ("a.npz", "b.npz")]
    for lazy in [sk.open(tmp_path / "a.npy"), *members]:
        assert_reads_as(lazy, array.copy())
        assert sk.get(lazy, 0, out=array[0].copy()).tolist() == array[0].tolist()
        assert "read:    0 bytes" in sk.explain(lazy, 0)


def test_numbers_that_are_not_finite_in_an_index(tmp_path):
    safetensors.numpy.save_file({"x": X}, tmp_path / "1.st")
    index = {"metadata": {"loss": np.nan, "best": -np.inf}, "weight_map": {"x": "1.st"}}
    (tmp_path / "index.json").write_text(json.dumps(index))
    archive = sk.open(tmp_path / "index.json")
    assert repr(archive.metadata) == "{'loss': nan, 'best': -inf}"
    assert_same(archive["x"][...], X)


def test_safetensors(tmp_path):
    names = ["bool", "uint8", "int64", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"]
    tensors = {name: torch.tensor(X).to(getattr(torch, name)) for name in [*names, "complex64"]}
    tensors |= {"scalar": torch.tensor(2.5), "empty": torch.zeros(0, 3)}
    safetensors.torch.save_file(tensors, tmp_path / "m.safetensors", {"format": "pt"})
    archive = sk.open(tmp_path / "m.safetensors")
    assert (set(archive), archive.metadata) == (set(tensors), {"format": "pt"})
    for name, tensor in tensors.items():
        assert_reads_as(archive[name], sk.Tensor(tensor).numpy())
    assert archive["bfloat16"].dtype == ml_dtypes.bfloat16
    out = torch.zeros(5, 4, dtype=torch.bfloat16).T
    assert sk.get(archive["bfloat16"], 1, out=out) is out
    assert torch.equal(out, tensors["bfloat16"][1])


def test_four_bit_tensors_are_bytes(tmp_path):
    pairs = torch.arange(6, dtype=torch.uint8).reshape(2, 3)
    safetensors.torch.save_file({"w": pairs.view(torch.float4_e2m1fn_x2)}, tmp_path / "m")
    assert_reads_as(sk.open(tmp_path / "m")["w"], pairs.numpy())


@pytest.mark.parametrize("padding", [0, 1, 3_000_001])
def test_safetensors_at_odd_addresses(tmp_path, padding):
    header = {
        "b": {"dtype": "F32", "shape": [3, 4, 5], "data_offsets": [1, 241]},
        "a": {"dtype": "U8", "shape": [], "data_offsets": [0, 1]},
    }
    text = json.dumps(header).encode() + b" " * padding
    (tmp_path / "m").write_bytes(len(text).to_bytes(8, "little") + text + b"\7" + X.tobytes())
    assert_reads_as(sk.open(tmp_path / "m")["b"], X)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_shards_behind_links(tmp_path, encoding):
    (snapshot := tmp_path / "snapshot").mkdir()
    safetensors.numpy.save_file({"x": X}, tmp_path / "blob")
    index = {"metadata": {"total_size": 9}, "weight_map": {"x": "1.st", "elsewhere": "2.st"}}
    (tmp_path / "index").write_text(json.dumps(index), encoding)
    (snapshot / "1.st").symlink_to("../blob")
    (snapshot / "model.index.json").symlink_to("../index")
    archive = sk.open(snapshot / "model.index.json")
    assert_reads_as(archive["x"], X)
    assert ("elsewhere" in archive, "y" in archive, archive.metadata) == (
        True,
        False,
        index["metadata"],
    )
    with pytest.raises(FileNotFoundError, match=r"2\.st"):
        archive["elsewhere"]


@pytest.mark.parametrize("elements", [300, 2_000_000])
def test_random_indices(tmp_path, rng, elements):
    for _ in range(200 if elements < 1000 else 25):
        dtype = np.dtype(drawing.pick(rng, drawing.EVERY_WIDTH))
        shape = drawing.draw_shape(rng, max(elements // dtype.itemsize, 70))
        x = np.asarray(drawing.draw_values(rng, shape, dtype), order=drawing.pick(rng, "CCF"))
        np.save(tmp_path / "x.npy", x)
        lazy = sk.open(tmp_path / "x.npy")
        for mode in rng.choice(drawing.MODES, 4, replace=False).tolist():
            index = drawing.draw_index(rng, shape, mode)
            options = {"mode": mode, "fill": x.flat[0]}
            expected = sk.get(x, index, **options)
            assert_same(sk.get(lazy, index, **options), expected, f"{shape} {index}")
            out = drawing.in_any_layout(rng, np.zeros_like(expected))
            assert_same(sk.get(lazy, index, out=out, **options), expected, f"{shape} {index}")


def test_a_table_that_is_sorted_in_several_parts(tmp_path, rng):
    np.save(tmp_path / "x.npy", x := np.arange(1000, dtype=np.int16))
    picks = rng.integers(0, 1000, 2_500_000)
    assert_same(sk.open(tmp_path / "x.npy")[picks], x[picks])


@pytest.mark.parametrize("rows", [s[100:900], s[::-2], np.arange(0, 1000, 3)[::-1], s[5]])
def test_whole_rows_read_nothing_else(tmp_path, rows):
    np.save(tmp_path / "x.npy", np.ones((1000, 1024), np.uint8))
    lazy = sk.open(tmp_path / "x.npy")
    # A thread that blocks SIGBUS uses no mapping, so all that it reads is counted.
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGBUS])
    try:
        before, size = bytes_read(), lazy[rows].nbytes
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
    assert size <= bytes_read() - before < size + 200
    assert f"read:    {size} bytes" in sk.explain(lazy, rows)


def test_cached_rows_take_no_system_call_each(tmp_path, rng):
    np.save(tmp_path / "x.npy", x := rng.normal(size=(20_000, 32)))
    lazy, rows = sk.open(tmp_path / "x.npy"), rng.integers(0, len(x), 500)

    def bytes_of_one_read():
        before = bytes_read()
        lazy[rows]
        return bytes_read() - before

    # A thread that is kept waiting takes the file for a slow one, so there are several tries.
    assert min(bytes_of_one_read() for _ in range(5)) < 500
    assert_same(lazy[rows], x[rows])


def test_a_file_that_cannot_be_mapped(tmp_path):
    np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.uint8, (2**24, 2**16))[:: 2**22, 0] = 5
    code = (
        "import resource, sys, slicekit as sk;"
        "resource.setrlimit(resource.RLIMIT_AS, (2**38,) * 2);"
        "assert sk.open(sys.argv[1])[[2**23, 1, 0, 2**22], 0].tolist() == [5, 0, 5, 5]"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "x.npy"], check=True)


def test_a_file_that_shrinks_while_threads_read_it(tmp_path, rng):
    np.save(tmp_path / "x.npy", np.ones((2**16, 64), "f4"))
    lazy, rows = sk.open(tmp_path / "x.npy"), rng.integers(0, 2**16, 50_000)

    def read_until_it_fails():
        with pytest.raises(ValueError, match="truncated"):
            all(lazy[rows].all() for _ in range(10_000))

    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        readers = [pool.submit(read_until_it_fails) for _ in range(3)]
        lazy[rows]
        os.truncate(tmp_path / "x.npy", 4096)
        for reader in readers:
            reader.result()


@pytest.mark.parametrize(
    "start",
    [
        "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGBUS])",
        "threading.Thread(target=lambda: [x[rows] is None for _ in range(999)]).start()\n"
        "time.sleep(0.01); (child := os.fork()) and os._exit(os.waitpid(child, 0)[1] != 0)\n"
        "faulthandler.enable()",
    ],
    ids=["blocked", "forked"],
)
def test_a_file_that_shrinks_where_the_signal_is_not_ours(tmp_path, start):
    for name in "xy":
        np.save(tmp_path / f"{name}.npy", np.ones((2**14, 64), "f4"))
    code = f"""if True:
        import faulthandler, os, signal, threading, time, numpy as np, slicekit as sk
        x, y, rows = sk.open("x.npy"), sk.open("y.npy"), np.arange(10**5) % 2**14
        y[rows]
        exec({start!r})
        os.truncate("y.npy", 4096)
        try:
            y[rows]
        except ValueError:
            os._exit(0)
        os._exit(1)"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_the_arrays_of_a_file_share_one_mapping(tmp_path):
    safetensors.numpy.save_file({str(i): np.ones((8, 512)) for i in range(50)}, tmp_path / "m")
    archive = sk.open(tmp_path / "m")
    assert all(archive[name][:, :8].all() for name in archive)
    assert Path("/proc/self/maps").read_text().count(str(tmp_path / "m")) <= 2


def test_offsets_past_32_bits(tmp_path):
    sparse = np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.uint8, (81921, 65536))
    sparse[-1, -2:] = 3, 4
    assert sk.open(tmp_path / "x.npy")[[0, -1], :-3:-1].tolist() == [[0, 0], [4, 3]]


def interrupt(call):
    """Signals that wait are handled as one, so a third shows that the call lets them in."""
    handled = []

    def handle(*_):
        handled.append(True)
        if len(handled) == 3:
            raise KeyboardInterrupt

    previous = signal.signal(signal.SIGALRM, handle)
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


@pytest.mark.parametrize("columns", [512, 4096, 65536])
def test_a_long_read_can_be_interrupted(tmp_path, columns):
    np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.uint8, (2**34 // columns, columns))
    lazy = sk.open(tmp_path / "x.npy")
    out = np.ones(len(lazy), np.uint8)
    interrupt(lambda: sk.get(lazy, s[:, 0], out=out))
    assert out.any()
    assert lazy[:3, 0].tolist() == [0, 0, 0]


def test_a_read_in_another_thread_goes_on_without_the_gil(tmp_path):
    np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.uint8, (2**18, 4096))
    lazy, out = sk.open(tmp_path / "x.npy"), np.ones(2**18, np.uint8)
    interval, deadline = sys.getswitchinterval(), time.monotonic() + 20
    sys.setswitchinterval(1000)  # This thread then keeps the GIL for as long as it runs.
    try:
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            pool.submit(sk.get, lazy, s[:, 0], out=out)
            while out[-1] and time.monotonic() < deadline:
                pass
            assert out[-1] == 0
    finally:
        sys.setswitchinterval(interval)


def test_sorting_and_explaining_can_be_interrupted(tmp_path, rng):
    np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.uint8, (2**28, 2048))
    lazy, rows = sk.open(tmp_path / "x.npy"), rng.integers(0, 1000, 20_000_000, np.int16)
    interrupt(lambda: sk.explain(lazy, s[:, 0]))
    interrupt(lambda: sk.explain(lazy, s[rows, 0]))
    interrupt(lambda: lazy[np.broadcast_to(rows, (20, len(rows))), 0])


def test_unpacking_can_be_interrupted(tmp_path, rng):
    x = rng.integers(0, 4, 4_000_000, np.uint8)
    with zipfile.ZipFile(tmp_path / "a.npz", "w", zipfile.ZIP_BZIP2, compresslevel=1) as archive:
        archive.writestr("x.npy", npy_bytes(x))
        archive.writestr("y.npy", npy_bytes(X))
    lazy, other = sk.open(tmp_path / "a.npz").values()
    interrupt(lambda: lazy[0])
    assert_same(other[...], X)
    assert_same(lazy[...], x)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::RuntimeWarning")
def test_threads_and_other_processes(tmp_path):
    np.savez_compressed(tmp_path / "a.npz", x=X)
    archive = sk.open(tmp_path / "a.npz")
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert_same(np.stack(list(pool.map(lambda i: archive["x"][i], range(3)))), X)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_same(pool.apply(sk.get, (archive["x"], 1)), X[1])
    assert_same(np.asarray(pickle.loads(pickle.dumps(archive))["x"]), X)


def test_an_array_keeps_the_file_that_it_opened(tmp_path):
    np.save(tmp_path / "x.npy", X)
    with sk.open(tmp_path / "x.npy") as lazy:
        (tmp_path / "x.npy").unlink()
        assert_same(np.stack(list(lazy)), X)
        with pytest.raises(TypeError, match="read-only"):
            sk.set(lazy, 0, 1)
    with pytest.raises(ValueError, match="closed"):
        lazy[0]
