"""`sk.open` with a dtype reads a file that has no header."""

import gzip
import os
import pickle
import zipfile

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

import slicekit as sk
import slicekit.dask
from reference import assert_same
from slicekit import s
from slicekit._files import opening

X = np.arange(24, dtype=np.uint16)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.tofile("x.bin")


def written(contents, name="y.bin"):
    with open(name, "wb") as file:
        file.write(contents)
    return name


@pytest.mark.parametrize(
    "shape", [None, -1, 24, np.int64(24), (-1, 4), [2, -1, 3], (6, -1), np.array([4, 6])]
)
def test_shapes(shape):
    expected = X.reshape(-1 if shape is None else shape)
    assert_same(sk.open("x.bin", dtype=X.dtype, shape=shape)[::-1], expected[::-1])


@pytest.mark.parametrize(
    "dtype",
    [
        "u1",
        ">i4",
        "c8",
        "S3",
        "M8[s]",
        float,
        "bfloat16",
        "float8_e4m3fn",
        ml_dtypes.float8_e5m2,
        [("a", "u1"), ("b", ">u2")],
        "(2,3)u2",
    ],
    ids=str,
)
@pytest.mark.parametrize("offset", [0, 3])
def test_types_and_offsets(dtype, offset):
    lazy = sk.open(written(bytes(offset) + X.tobytes()), dtype=dtype, offset=offset)
    expected = np.frombuffer(X.tobytes(), dtype)
    assert_same(lazy[[-1, 0]], expected[[-1, 0]])
    assert_same(pickle.loads(pickle.dumps(lazy))[...], expected)


def test_no_elements_and_no_axes():
    assert sk.open(written(b""), dtype="f4")[:].shape == (0,)
    assert sk.open("y.bin", dtype="f4", shape=(-1, 5))[:].shape == (0, 5)
    assert sk.open("x.bin", dtype="f4", offset=48).shape == (0,)
    assert sk.open("x.bin", dtype="u2", shape=(), offset=46)[...] == 23


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        (
            {"shape": (5, 5)},
            ValueError,
            r"x.bin.* 48 bytes, but shape \(5, 5\) of uint16 takes 50$",
        ),
        ({"shape": (3, 4)}, ValueError, "48 bytes, .* takes 24; .* -1"),
        ({"shape": (-1, 5)}, ValueError, "48 bytes, .* multiple of 10, which leaves 8 over"),
        ({"shape": (-1, 2**70)}, ValueError, "leaves 48 over"),
        ({"offset": 1}, ValueError, "47 bytes after the offset of 1, 48 in all"),
        ({"offset": 2**70}, ValueError, f"offset is {2**70}, but it has only 48 bytes"),
        ({"offset": -2}, ValueError, "from the file's start, but is -2"),
        ({"offset": 2.0}, TypeError, "must be an integer, not 2.0"),
        ({"shape": (-1, -1)}, ValueError, "one -1"),
        ({"shape": -2}, ValueError, "no other negative"),
        ({"shape": (0, -1)}, ValueError, "could be any length"),
        ({"shape": (48 / 2,)}, TypeError, "integers, not 24.0"),
        ({"shape": "4,6"}, TypeError, "integers, not '4,6'"),
        ({"dtype": "bf16"}, TypeError, "'bf16' is not a dtype.*bfloat16"),
        ({"dtype": [("a", "O")]}, ValueError, "Python objects"),
        ({"dtype": str}, ValueError, "no size"),
        ({"dtype": None, "shape": 24}, ValueError, "needs a dtype"),
        ({"dtype": None, "offset": 8}, ValueError, "needs a dtype"),
    ],
)
def test_a_bad_description(options, kind, message):
    with pytest.raises(kind, match=message):
        sk.open("x.bin", **{"dtype": "u2"} | options)


@pytest.mark.parametrize(
    "start",
    [b"", b"\x80\4", b"{", b"\0\0{", b"PK\3\4", b"\x1f\x8b", b"GGUF", b"\5" + bytes(7) + b"{"],
)
def test_first_bytes_that_look_like_another_format(start):
    contents = start + X.tobytes()
    assert sk.open(written(contents), dtype="u1")[:].tobytes() == contents
    with pytest.raises(ValueError, match="if it is a raw file, give its dtype"):
        sk.open("y.bin")


def save_pickled_model(name):
    with zipfile.ZipFile(name, "w") as archive:
        archive.writestr("model/data.pkl", b"")


OTHER_FORMATS = {
    "a.npy": (lambda name: np.save(name, X), "leave out the dtype, or give an offset of 128"),
    "a.st": (lambda name: safetensors.numpy.save_file({"x": X}, name), "an offset of 64"),
    "a.npz": (lambda name: np.savez(name, X), "a .npz file; leave out the dtype"),
    "index": (lambda name: written(b'{"weight_map": {}}', name), "checkpoint's index"),
    "pytorch_model.bin": (save_pickled_model, "pickled PyTorch"),
    "a.bin.gz": (lambda name: written(gzip.compress(X), name), "unpack it first"),
    "a.bin": (lambda name: written(b"version https://git-lfs.github.com", name), "git lfs pull"),
}


@pytest.mark.parametrize("name", OTHER_FORMATS)
def test_another_format_is_raw_only_with_its_exact_shape(name):
    save, message = OTHER_FORMATS[name]
    save(name)
    for options in [{"dtype": "u1"}, {"dtype": X.dtype, "shape": X.shape}]:
        with pytest.raises(ValueError, match=f"{message}.*exact shape"):
            sk.open(name, **options)
    lazy = sk.open(name, dtype="u1", shape=os.path.getsize(name))
    assert_same(pickle.loads(pickle.dumps(lazy))[:], np.fromfile(name, "u1"))


@pytest.mark.parametrize(("name", "offset"), [("a.npy", 128), ("a.st", 64)])
def test_the_offset_that_is_advised(name, offset):
    OTHER_FORMATS[name][0](name)
    assert_same(sk.open(name, dtype="i4", offset=offset)[:], X.view("i4"))


def test_parts_conventions_and_explain():
    lazy, x = sk.open("x.bin", dtype="u2", shape=(-1, 4), offset=8), X[4:].reshape(-1, 4)
    for call in [
        lambda a: sk.embed(sk.part(a, [0, 4, 1]), (2, 4), sk.segments([0, 2, 3])),
        lambda a: sk.tf.slice(a, [1, 1], [2, -1]),
        lambda a: sk.get(a, sk.window([-1, 4], 2), mode="reflect"),
    ]:
        assert_same(call(lazy), call(x))
    assert "16 bytes in 1 range" in sk.explain(lazy, s[1:3])


def test_dask():
    chunked = sk.dask.from_file("x.bin", chunks=2, dtype="u2", shape=(-1, 4), offset=8)
    x = X[4:].reshape(-1, 4)
    assert_same(pickle.loads(pickle.dumps(chunked)).compute(), x)
    assert_same(sk.dask.get(chunked, s[[4, 0], ::-1]).compute(), x[[4, 0], ::-1])


def test_a_pickle_refuses_a_file_that_has_changed():
    stored = pickle.dumps(sk.open("x.bin", dtype="u2"))
    X[1:].tofile("x.bin")
    with pytest.raises(ValueError, match="has changed"):
        pickle.loads(stored)


def test_an_array_with_a_header_is_pickled_with_five_arguments():
    """Stored pickles have them."""
    np.save("x.npy", X)
    lazy = sk.open("x.npy")
    arguments = (lazy.path, None, X.shape, X.dtype, lazy._version())
    assert pickle.dispatch_table[sk.LazyArray](lazy) == (opening.reopen, arguments)
    assert_same(opening.reopen(*arguments)[:], X)
