"""`slicekit.dask` against the same calls in memory."""

import os
import signal

import dask
import dask.array as da
import numpy as np
import pytest
import safetensors.numpy
from distributed import Client, LocalCluster

import drawing
import slicekit as sk
import slicekit.dask as skd
from kinds import KINDS, REDUCTIONS, SHAPE, operands
from reference import assert_same
from slicekit import s
from usage import bytes_read, peak_traced_bytes


@pytest.fixture(scope="module")
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**options) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


def computed(array):
    """Every chunk must have the shape that Dask believes."""
    for place, chunk in zip(np.ndindex(array.numblocks), array.to_delayed().flat, strict=True):
        if sum(place) < 2:
            lengths = tuple(along[i] for along, i in zip(array.chunks, place, strict=True))
            assert np.shape(chunk.compute(scheduler="sync")) == lengths
    return np.asarray(array.compute(scheduler="sync"))


def test_random_jobs(tmp_path, rng):
    for number in range(120):
        x = drawing.draw_values(rng, drawing.draw_shape(rng, 150), "i4")
        chunks = tuple(int(rng.integers(length // 3, length + 1)) or 1 for length in x.shape)
        mode = drawing.pick(rng, drawing.MODES)
        index = drawing.with_one_more_item(rng, drawing.draw_index(rng, x.shape, mode))
        expected, context = sk.get(x, index, mode=mode, fill=-7), f"{x.shape} {chunks} {index}"
        np.save(tmp_path / f"{number}.npy", x)
        with dask.config.set({"array.chunk-size": expected.nbytes // 3 + 4}):
            for source in (da.from_array(x, chunks), skd.from_file(tmp_path / f"{number}.npy")):
                assert_same(computed(skd.get(source, index, mode=mode, fill=-7)), expected, context)
        value = drawing.draw_broadcast(rng, expected.shape, "i4")
        options = {"reduce": drawing.pick(rng, REDUCTIONS), "mode": mode}
        given = da.from_array(value, 7) if rng.random() < 0.3 and value.size else value
        actual = skd.updated(da.from_array(x, chunks), index, given, **options)
        assert_same(computed(actual), sk.updated(x, index, value, **options), context)


def test_a_mask_stays_on_the_workers(client):
    def total(x):
        changed = skd.updated(x, x > 0, 2 * skd.get(x, x > 0))
        return client.compute(skd.get(changed, changed > 1).sum(), sync=True)

    total(da.ones((2, 2), chunks=1))  # The first call imports what the client needs.
    x = da.ones((2000, 2000), chunks=(1000, 2000))
    peak, found = peak_traced_bytes(lambda: total(x))
    assert found == 2 * x.size
    assert peak < x.size / 2  # The mask alone has a byte for each element.


@pytest.mark.parametrize(
    "index",
    [
        sk.window(np.array([2, 0]), 3, step=np.array([-1, 2]), lengths=np.array([3, 1])),
        sk.along(np.array([[[1]], [[0]], [[1]]]), -1),
        sk.outer[np.array([2, 2]), :, np.array([False, True])],
    ],
    ids=["window", "along", "outer"],
)
def test_dask_arrays_inside_items(client, rng, index):
    def lazy(item):
        return da.from_array(item, 1) if isinstance(item, np.ndarray) else item

    x, own = rng.normal(size=SHAPE), drawing.with_arrays(index, lazy)
    source = da.from_array(x, 2)
    for array in (x, source):
        part = sk.part(array, own, scale=2.0, fill=3)
        actual = client.compute(skd.updated(source, own, part, reduce="add"), sync=True)
        assert_same(actual, sk.updated(x, index, 2 * sk.get(x, index, fill=3), reduce="add"))


@pytest.mark.parametrize(
    "index",
    [
        s[sk.window(-4, 2008), sk.window(2003, 2008, step=-1)],
        sk.outer[np.arange(2000) * 7, np.arange(2000) * 3],
    ],
    ids=["padding", "outer"],
)
def test_separate_axes_need_no_position_for_each_element(rng, index):
    x = rng.integers(0, 256, (2000, 2000), np.uint8)
    source = da.from_array(x, 1000)
    peak, lazy = peak_traced_bytes(lambda: skd.get(source, index, mode="reflect"))
    assert peak < x.nbytes / 2
    assert_same(computed(lazy), sk.get(x, index, mode="reflect"))


@pytest.mark.parametrize("mode", ["drop", "wrap", "edge", "reflect", "symmetric"])
def test_windows_need_no_position_for_each_element(rng, mode):
    x = rng.normal(size=(600, 600)).astype("f4")
    tops, lefts = rng.integers(-200, 500, (2, 20))
    index = s[sk.window(tops, 300, lengths=tops % 300), sk.window(lefts, 300, step=-1)]
    source, value = da.from_array(x, 250), rng.normal(size=(20, 300, 300)).astype("f4")
    lazy_value = da.from_array(value, 200)
    peak, (read, written) = peak_traced_bytes(
        lambda: (
            skd.get(source, index, mode=mode, fill=3),
            skd.updated(source, index, lazy_value, reduce="add", mode=mode),
        )
    )
    assert peak < value.size / 2
    assert_same(computed(read), sk.get(x, index, mode=mode, fill=3))
    assert_same(computed(written), sk.updated(x, index, value, reduce="add", mode=mode))


def test_runs_of_unequal_lengths_are_not_all_padded():
    x, index = np.arange(2000.0), sk.window([0, 0], 20000, step=[1, 999])
    lazy = skd.get(da.from_array(x, 1000), index, mode="wrap")
    peak, found = peak_traced_bytes(lambda: computed(lazy))
    assert peak < 20 * found.nbytes
    assert_same(found, sk.get(x, index, mode="wrap"))


def test_a_long_window_over_a_short_chunk():
    x = da.ones(2**25 + 1, dtype="u1", chunks=2**25)
    assert skd.get(x, sk.window(2**25, 2**25), mode="edge").compute().all()


@pytest.mark.parametrize("index", [([0], [0]), (0, [0]), s[0, :1]])
def test_writing_a_single_string(index):
    x = da.from_array(np.array([["a", "b"]]))
    assert computed(skd.updated(x, index, ["z"])).tolist() == [["z", "b"]]


def test_bad_input_is_refused_before_any_work(tmp_path):
    x = da.zeros(4, dtype="u1", chunks=2)
    with pytest.raises(IndexError, match="index 4 is out of bounds"):
        skd.get(x, [4])
    with pytest.raises(ValueError, match="could not broadcast"):
        skd.updated(x, [0, 1], [1, 2, 3])
    with pytest.raises(TypeError, match="cannot reduce"):
        skd.updated(x, [0], 0.5, reduce="add")
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        skd.get(x[x > 0], 0)
    np.savez(tmp_path / "a.npz", x=[1], y=[2])
    with pytest.raises(ValueError, match="choose one, such as 'x', with name="):
        skd.from_file(tmp_path / "a.npz")


def test_a_file_that_was_replaced(tmp_path):
    np.save(tmp_path / "x.npy", np.zeros(4))
    x = skd.from_file(tmp_path / "x.npy")
    os.utime(tmp_path / "x.npy", (0, 0))
    with pytest.raises(ValueError, match="has changed"):
        computed(x)


def test_every_kind_on_a_cluster(client, tmp_path, rng):
    safetensors.numpy.save_file({"x": (x := rng.normal(size=SHAPE))}, tmp_path / "m.safetensors")
    source = skd.from_file(tmp_path / "m.safetensors", "x", chunks=2)
    for kind, (index, mode) in KINDS.items():
        value = operands(rng, kind)[1]
        changed = skd.updated(source, index, value, reduce="add", mode=mode)
        lazy = [skd.get(array, index, mode=mode) for array in (source, changed)]
        arrays = x, sk.updated(x, index, value, reduce="add", mode=mode)
        for actual, array in zip(client.compute(lazy, sync=True), arrays, strict=True):
            assert_same(np.asarray(actual), sk.get(array, index, mode=mode), kind)


@pytest.mark.parametrize("given", [np.asarray, da.from_array], ids=["NumPy's", "Dask's"])
def test_workers_read_only_their_rows(client, tmp_path, rng, given):
    np.save(tmp_path / "x.npy", x := rng.integers(0, 256, (10_000, 4096), np.uint8))
    rows, source = (
        rng.integers(0, len(x), 500),
        skd.from_file(tmp_path / "x.npy", chunks=(2500, -1)),
    )
    client.compute(skd.get(source, given([0])), sync=True)  # The workers import what they need.
    before = sum(client.run(bytes_read).values())
    assert_same(client.compute(skd.get(source, given(rows)), sync=True), x[rows])
    assert sum(client.run(bytes_read).values()) - before < 1.2 * x[rows].nbytes


def test_a_worker_is_killed_on_the_way(client, tmp_path, rng):
    np.save(tmp_path / "x.npy", x := rng.normal(size=(4000, 50)))
    rows, marker = rng.integers(0, len(x), 3000), tmp_path / "killed"

    def die_once(chunk):
        if not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return chunk

    changed = skd.updated(
        skd.from_file(tmp_path / "x.npy", chunks=(250, 50)), rows, 1, reduce="add"
    )
    held = client.persist(changed)  # About half of these chunks die with the worker.
    client.compute(held.sum(), sync=True)
    result = skd.get(held.map_blocks(die_once, meta=x[:0]), s[rows, ::-1])
    np.add.at(x, rows, 1)
    assert_same(client.compute(result, sync=True), x[rows, ::-1])
    assert marker.exists()


def test_empty_chunks():
    x = da.from_array(np.array([1, 2, 0, 0, 3]), chunks=2)
    kept, lone = (x[mask].compute_chunk_sizes() for mask in (x > 0, x == 1))
    assert computed(skd.get(kept, s[::-1])).tolist() == [3, 2, 1]
    assert computed(skd.updated(lone, lone > 0, 9)).tolist() == [9]
    assert computed(skd.updated(kept, s[1:], lone)).tolist() == [1, 1, 1]


def test_an_empty_value_with_a_long_axis():
    x = da.ones((2, 2, 2, 2), chunks=1)
    index = sk.outer[[], [0] * 500, :, :]
    assert computed(skd.updated(x, index, np.zeros((0, 500, 2, 2)))).all()


def test_records_as_tuples():
    x = da.from_array(np.zeros(3, "i4,f8"), chunks=2)
    result = skd.updated(skd.updated(x, 1, (1, 2.5)), [0, 2], [(3, 4), (5, 6)])
    assert computed(result).tolist() == [(3, 4), (1, 2.5), (5, 6)]


@pytest.mark.parametrize("values", [np.array([[926, 985]], ">i2"), np.array([["a", "bcd"]])])
@pytest.mark.parametrize("index", [(0, 0), (0, [0]), ([[0]], [0]), (0, None, 0), (0, np.array(5))])
def test_one_element_keeps_its_type(values, index):
    result = np.asarray(sk.dask.get(da.from_array(values, 1), index, mode="drop"))
    expected = sk.get(values, index, mode="drop")
    assert (result.dtype, result.tolist()) == (expected.dtype, expected.tolist())
