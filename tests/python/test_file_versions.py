"""A file is never taken for another, even one with the same size and time of modification."""

import json
import os
import pickle
import shutil
import time

import numpy as np
import pytest
import safetensors.numpy
from dask.base import tokenize

import slicekit as sk
import slicekit.dask as skd
from slicekit._files.opening import reopen

KINDS = ["npy", "npz", "compressed", "safetensors"]


def save(path, kind, last, length=5000):
    """The files differ only far from both of their ends."""
    x = np.zeros(2 * length, np.int64)
    x[length] = last
    with open(path, "wb") as stream:
        if kind == "safetensors":
            stream.write(safetensors.numpy.save({"x": x}))
        elif kind == "npy":
            np.save(stream, x)
        else:
            (np.savez if kind == "npz" else np.savez_compressed)(stream, x=x)
    os.utime(path, (1000, 1000))
    time.sleep(0.02)  # File times may be this coarse.
    return path


def array_in(opened):
    return opened["x"] if isinstance(opened, sk.Archive) else opened


def marker(array):
    return int(array[len(array) // 2])


def move_link(path, other):
    path.unlink()
    path.symlink_to(other)


def delete_and_copy(path, other):
    path.unlink()
    shutil.copy2(other, path)


SWAPS = {
    "renamed over": lambda path, other: other.replace(path),
    "link moved": move_link,
    "inode used again": delete_and_copy,
    "written over": lambda path, other: shutil.copy2(other, path),
}


def two_files(folder, kind, swap):
    path, other = save(folder / "a", kind, 1), save(folder / "b", kind, 2)
    if swap == "link moved":
        path.symlink_to(path.rename(folder / "target"))
    return path, other


@pytest.mark.parametrize("swap", SWAPS)
@pytest.mark.parametrize("kind", KINDS)
def test_pickles(tmp_path, kind, swap):
    path, other = two_files(tmp_path, kind, swap)
    with sk.open(path) as opened, array_in(opened) as array:
        pickles = [pickle.dumps(opened), pickle.dumps(array)]
    pickles += [pickle.dumps(opened), pickle.dumps(array)]
    assert [marker(array_in(pickle.loads(each))) for each in pickles] == [1] * 4
    SWAPS[swap](path, other)
    for each in pickles:
        with pytest.raises(ValueError, match="has changed"):
            pickle.loads(each)


@pytest.mark.parametrize("swap", SWAPS)
def test_a_pickle_that_is_made_after_the_swap(tmp_path, swap):
    path, other = two_files(tmp_path, "npy", swap)
    array = sk.open(path)
    SWAPS[swap](path, other)
    with pytest.raises(ValueError, match="has changed"):
        pickle.loads(pickle.dumps(array))


@pytest.mark.parametrize("swap", SWAPS)
@pytest.mark.parametrize("kind", KINDS)
def test_dask(tmp_path, kind, swap):
    path, other = two_files(tmp_path, kind, swap)
    old, token = skd.from_file(path, chunks=3000), tokenize(sk.open(path))
    assert (marker(old), skd.from_file(path, chunks=3000).name) == (1, old.name)
    SWAPS[swap](path, other)
    new = skd.from_file(path, chunks=3000)
    assert (marker(new), new.name != old.name, tokenize(sk.open(path)) != token) == (2, True, True)
    with pytest.raises(ValueError, match="has changed"):
        marker(old)


@pytest.mark.parametrize("kind", KINDS)
def test_copies(tmp_path, kind):
    path = save(tmp_path / "a", kind, 1)
    plain, trusting = skd.from_file(path), skd.from_file(path, trust_copies=True)
    shutil.copy2(path, tmp_path / "copy").replace(path)
    assert marker(trusting) == 1
    if kind in ("npz", "compressed"):
        assert marker(plain) == 1
    else:
        with pytest.raises(ValueError, match="a copy"):
            marker(plain)
    save(path, kind, 2, length=6000)
    with pytest.raises(ValueError, match="has changed"):
        marker(trusting)


def test_a_pickle_with_no_version(tmp_path):
    assert marker(reopen(save(tmp_path / "a", "npy", 1), None, (10_000,), np.dtype("i8"))) == 1


@pytest.fixture
def checkpoint(tmp_path):
    for number in (1, 2):
        (folder := tmp_path / str(number)).mkdir()
        save(folder / "shard", "safetensors", number)
        (folder / "index").write_text(json.dumps({"weight_map": {"x": "shard"}}))
    (tmp_path / "latest").symlink_to("1")
    return tmp_path / "latest" / "index"


@pytest.mark.parametrize("swap", ["folder", "folder with no shard", "shard"])
def test_a_shard_that_is_opened_later(tmp_path, checkpoint, swap):
    if swap == "folder with no shard":
        (tmp_path / "1/shard").unlink()
    archive = sk.open(checkpoint)
    pickled = pickle.dumps(archive)
    if swap == "shard":
        (tmp_path / "2/shard").replace(tmp_path / "1/shard")
    else:
        move_link(tmp_path / "latest", "2")
    for opened in (lambda: archive, lambda: pickle.loads(pickled)):
        with pytest.raises(ValueError, match="has changed"):
            opened()["x"]
    assert marker(sk.open(checkpoint)["x"]) == 2


def test_a_shard_that_arrives_later(tmp_path, checkpoint):
    (tmp_path / "1/shard").rename(tmp_path / "download")
    archive = sk.open(checkpoint)
    (tmp_path / "download").rename(tmp_path / "1/shard")
    assert marker(archive["x"]) == marker(pickle.loads(pickle.dumps(archive))["x"]) == 1


@pytest.mark.parametrize(("length", "mode"), [(5000, 0o644), (5000, 0o600), (9000, 0o644)])
@pytest.mark.parametrize("kind", KINDS)
def test_a_copy_over_an_open_file(tmp_path, kind, length, mode):
    path, other = save(tmp_path / "a", kind, 1), save(tmp_path / "b", kind, 2, length)
    opened = sk.open(path)
    array = array_in(opened)
    assert marker(array) == 1
    other.chmod(mode)
    shutil.copy2(other, path)
    for _ in range(2):
        for read in (lambda: marker(array), lambda: marker(array_in(opened))):
            with pytest.raises(ValueError, match="open it again"):
                read()
        path = path.rename(path.with_name(path.name + "a"))


@pytest.mark.parametrize("kind", KINDS)
def test_renaming_linking_and_deleting_an_open_file(tmp_path, kind):
    (folder := tmp_path / "folder").mkdir()
    array = array_in(sk.open(save(tmp_path / "a", kind, 1)))
    os.link(tmp_path / "a", tmp_path / "link")
    assert marker(pickle.loads(pickle.dumps(array))) == 1
    for step in [
        lambda: (tmp_path / "a").rename(tmp_path / "b"),
        lambda: (tmp_path / "b").rename(folder / "b"),
        (tmp_path / "link").unlink,
        lambda: save(tmp_path / "c", kind, 2).replace(folder / "b"),
    ]:
        step()
        assert marker(array) == 1


@pytest.mark.parametrize("kind", KINDS)
def test_new_permissions_of_an_open_file(tmp_path, kind):
    opened = sk.open(path := save(tmp_path / "a", kind, 1))
    for mode in (0o400, 0o660, 0o400):
        path.chmod(mode)
        assert marker(array_in(opened)) == marker(array_in(pickle.loads(pickle.dumps(opened)))) == 1


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
@pytest.mark.parametrize("owner", [(1, -1), (-1, 1)])
def test_a_new_owner_of_an_open_file(tmp_path, owner):
    array = sk.open(save(tmp_path / "a", "npy", 1))
    os.chown(tmp_path / "a", *owner)
    assert marker(array) == 1


@pytest.mark.parametrize("kind", KINDS)
def test_a_rename_does_not_excuse_a_copy(tmp_path, kind):
    array = array_in(sk.open(save(tmp_path / "a", kind, 1)))
    shutil.copy2(save(tmp_path / "b", kind, 2), tmp_path / "a")
    (tmp_path / "a").rename(tmp_path / "c")
    with pytest.raises(ValueError, match="open it again"):
        marker(array)


def test_a_link_does_not_excuse_a_later_copy(tmp_path):
    (folder := tmp_path / "folder").mkdir()
    array = sk.open(save(folder / "a", "npy", 1))
    os.link(folder / "a", tmp_path / "link")
    assert marker(array) == 1
    folder.rename(tmp_path / "moved")
    shutil.copy2(save(tmp_path / "b", "npy", 2), tmp_path / "link")
    with pytest.raises(ValueError, match="open it again"):
        marker(array)
