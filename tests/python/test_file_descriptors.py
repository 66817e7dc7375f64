"""An archive takes a few descriptors, however many of its arrays are in use."""

import concurrent.futures
import json
import multiprocessing
import os
import resource

import numpy as np
import pytest
import safetensors.numpy

import slicekit as sk

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::RuntimeWarning")

COUNT = 400


@pytest.fixture(autouse=True)
def few_descriptors():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def save(folder, kind):
    arrays = {str(number): np.full(1000, number) for number in range(COUNT)}
    if kind == "members":
        np.savez_compressed(folder / "a.npz", **arrays)
        return folder / "a.npz"
    for name, array in arrays.items():
        if kind == "shards":
            safetensors.numpy.save_file({name: array}, folder / f"{name}.npz")
        else:
            np.savez_compressed(folder / f"{name}.npz", **{name: array})
    index = {"weight_map": {name: f"{name}.npz" for name in arrays}}
    (folder / "index.json").write_text(json.dumps(index))
    return folder / "index.json"


def check(arrays, order):
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda number: arrays[number][-1], order)) == list(order)


@pytest.mark.parametrize("kind", ["members", "shards", "compressed shards"])
def test_all_arrays_alive_in_threads_and_a_fork(tmp_path, kind):
    with sk.open(save(tmp_path, kind)) as archive:
        arrays = list(archive.values())
    check(arrays, range(0, COUNT, 3))
    child = multiprocessing.get_context("fork").Process(
        target=check, args=(arrays, range(COUNT)[::-1])
    )
    child.start()
    check(arrays, range(COUNT))
    child.join()
    assert child.exitcode == 0
    check(arrays, range(COUNT))


@pytest.mark.parametrize("kind", ["members", "shards", "compressed shards"])
def test_closing_gives_the_descriptors_back(tmp_path, kind):
    path, before = save(tmp_path, kind), len(os.listdir("/proc/self/fd"))
    with sk.open(path) as archive, archive["7"] as array:
        assert array[...].tolist() == [7] * 1000
    assert len(os.listdir("/proc/self/fd")) <= before


def test_a_shard_that_was_replaced_while_it_was_closed(tmp_path):
    arrays = list(sk.open(save(tmp_path, "shards")).values())
    safetensors.numpy.save_file({"0": np.full(1000, -1)}, tmp_path / "new")
    (tmp_path / "new").replace(tmp_path / "0.npz")
    with pytest.raises(ValueError, match=r"0\.npz' has changed"):
        arrays[0][0]
