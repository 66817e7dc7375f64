"""Reading all of a stored .npz member compares its checksum, and reading a part does not."""

import pickle
import subprocess
import sys

import dask
import numpy as np
import pytest
import torch

import slicekit as sk
import slicekit.dask as skd
from reference import assert_same
from slicekit import s
from usage import bytes_read

X = np.arange(200_000, dtype=np.int32).reshape(100, 2000)
WHOLE_READS = {
    "ellipsis": lambda x: x[...],
    "slice": lambda x: x[:],
    "reversal": lambda x: x[::-1, ::-1][::-1, ::-1],
    "positions": lambda x: x[np.arange(100)],
    "mask": lambda x: x[np.ones(100, bool)],
    "window": lambda x: x[sk.window(0, 100)],
    "asarray": np.asarray,
    "rows": lambda x: np.stack(list(x)),
    "get": lambda x: sk.get(x, ..., mode="drop"),
    "out": lambda x: sk.get(x, ..., out=np.empty_like(X)),
    "tensor": lambda x: sk.get(x, ..., out=torch.empty(X.shape, dtype=torch.int32)).numpy(),
    "updated": lambda x: sk.updated(x, (0, 0), 0),
    "pickle": lambda x: pickle.loads(pickle.dumps(x))[...],
    "Dask": lambda x: skd.from_file(x.path, "x", chunks=(30, 700)).compute(),
    "Dask's work": lambda x: (skd.from_file(x.path, "x", chunks=30) + 0)[::-1].compute()[::-1],
    "Dask's get": lambda x: skd.get(skd.from_file(x.path, "x"), s[::-1]).compute()[::-1],
}


@pytest.fixture
def damaged(tmp_path):
    np.savez(path := tmp_path / "damaged.npz", x=X, y=X[:3])
    contents = bytearray(path.read_bytes())
    contents[X.nbytes // 2] ^= 1
    path.write_bytes(contents)
    return path


@pytest.mark.parametrize("way", WHOLE_READS)
def test_all_of_a_member(tmp_path, damaged, way):
    np.savez(tmp_path / "sound.npz", x=X)
    lazy = sk.open(damaged)["x"]
    with dask.config.set({"array.chunk-size": X.nbytes // 4}):
        assert_same(WHOLE_READS[way](sk.open(tmp_path / "sound.npz")["x"]), X)
        for _ in range(2):
            with pytest.raises(ValueError, match=r"'x' in .*damaged.npz.*CRC"):
                WHOLE_READS[way](lazy)


def test_out_is_left_as_it_was(damaged):
    with pytest.raises(ValueError, match="CRC"):
        sk.get(sk.open(damaged)["x"], ..., out=(out := np.zeros_like(X)))
    assert not out.any()


@pytest.mark.parametrize("index", ["...", "::-1"])
def test_the_command_in_several_boxes(tmp_path, damaged, index):
    program = (
        "from slicekit._command import main, writing; writing._BOX_BYTES = 100_000; "
        "raise SystemExit(main.main())"
    )
    command = [sys.executable, "-c", program, "get", damaged, index, "--tensor", "x", "-o", "a.npy"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "CRC" in done.stderr) == (1, True)
    assert list(tmp_path.iterdir()) == [damaged]


def test_a_part_reads_nothing_else(damaged):
    archive, chunked = sk.open(damaged), skd.from_file(damaged, "x", chunks=(10, -1))
    assert_same(archive["y"][...], X[:3])
    assert_same(next(iter(archive["x"])), X[0])
    assert_same(chunked[-15:].compute(), X[-15:])
    assert_same(skd.get(chunked, s[-15:]).compute(), X[-15:])
    lazy, before = archive["x"], bytes_read()
    assert_same(lazy[-15:], X[-15:])
    assert bytes_read() - before < X[-15:].nbytes + 200


def test_the_checksum_is_compared_once(tmp_path):
    np.savez(tmp_path / "a.npz", x=X)
    archive = sk.open(tmp_path / "a.npz")
    archive["x"][...]
    before = bytes_read()
    archive["x"][...]
    assert bytes_read() - before < 1.1 * X.nbytes
