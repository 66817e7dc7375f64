"""Writes through windows with more elements than a GPU keeps keys for."""

import numpy as np
import pytest

import slicekit as sk
from gpu_counts import bytes_allocated_by, counts_of, needs_emulation, read_counts
from reference import assert_same, host

SIZE = 128
# A round has 131,072 keys for each multiprocessor, of which the emulation has two.
STARTS = 3000 if read_counts else 300_000
LENGTH = 20_000


@pytest.fixture(autouse=True)
def on_a_gpu(device):
    if device != "cuda":
        pytest.skip("only a GPU sorts its writes")


def draw_starts(rng, spread):
    if spread == "even":
        return rng.integers(-SIZE, LENGTH, STARTS)
    # Under `edge`, one target then has more writes than a round has room for.
    return np.where(rng.random(STARTS) < 0.9, -4 * SIZE, rng.integers(9000, 9003, STARTS))


@pytest.mark.parametrize(
    ("dtype", "reduce", "mode", "spread"),
    [
        ("f4", None, "drop", "even"),
        ("u1", None, "edge", "crowded"),
        ("f2", "add", "reflect", "even"),
        ("f2", "add", "clip", "crowded"),
        ("i4", "mean", "edge", "crowded"),
        ("f4", "max", "wrap", "even"),
        ("f2", "add", "edge", "crowded"),
    ],
)
def test_rounds_give_the_result_of_the_cpu(rng, put, dtype, reduce, mode, spread):
    x, value = (rng.integers(-2, 3, shape).astype(dtype) for shape in (LENGTH, (STARTS, SIZE)))
    # A total that was lost or rounded between two rounds would then show.
    if reduce == "mean":
        value += np.arange(STARTS, dtype=dtype)[:, None]
    elif reduce == "add":
        value = (value + np.linspace(4, -4, STARTS)[:, None] * 3000 / STARTS).astype(dtype)
    starts = draw_starts(rng, spread)
    options = {"reduce": reduce, "mode": mode, "deterministic": True}
    found = sk.updated(put(x), sk.window(put(starts), SIZE), put(value), **options)
    assert_same(host(found), sk.updated(x, sk.window(starts, SIZE), value, **options))


def test_rounds_of_dropped_writes_change_nothing(rng, put):
    starts, lengths = rng.integers(0, LENGTH - SIZE, 2 * STARTS), rng.integers(0, 9, 2 * STARTS)
    x, index = np.zeros(LENGTH, "f2"), sk.window(starts, SIZE, lengths=lengths)
    found = sk.updated(put(x), index, 1, reduce="add")
    assert_same(host(found), sk.updated(x, index, 1, reduce="add"))


@pytest.mark.parametrize("mode", ["drop", "reflect"])
def test_the_last_write_wins_among_more_targets_than_the_table_holds(rng, put, mode):
    x, value = np.zeros(3 * STARTS * SIZE, "u1"), rng.integers(1, 256, (STARTS, SIZE), "u1")
    starts = rng.integers(-len(x) // 8, len(x), STARTS)
    found = sk.updated(put(x), sk.window(put(starts), SIZE), put(value), mode=mode)
    assert_same(host(found), sk.updated(x, sk.window(starts, SIZE), value, mode=mode))


@pytest.mark.parametrize("reduce", [None, "max"])
def test_a_bad_start_stops_every_round(rng, put, reduce):
    length = 3 * STARTS * SIZE
    x, starts = put(np.zeros(length, "u1")), rng.integers(0, length - SIZE, STARTS)
    starts[-1] = length
    with pytest.raises(IndexError):
        sk.set(x, sk.window(put(starts), SIZE), put(np.ones(SIZE, "u1")), reduce=reduce)
    assert not host(x).any()


@pytest.mark.parametrize("scale", [None, 2.0])
def test_a_part_goes_through_rounds(rng, put, scale):
    x, source = (rng.integers(-2, 3, (LENGTH, 4)).astype("f4") for _ in range(2))
    starts = rng.integers(0, LENGTH - SIZE, (2, STARTS))

    def written(place):
        part = sk.part(place(source), sk.window(place(starts[0]), SIZE), scale=scale)
        return sk.updated(place(x), sk.window(place(starts[1]), SIZE), part, reduce="max")

    assert_same(host(written(put)), written(np.asarray))


@needs_emulation
@pytest.mark.parametrize(
    ("reduce", "mode", "spread", "length"),
    [
        ("add", "clip", "even", LENGTH),
        ("mean", "edge", "crowded", LENGTH),
        (None, "edge", "even", 200 * LENGTH),
    ],
)
def test_the_keys_of_windows_take_bounded_memory(rng, put, reduce, mode, spread, length):
    x, index = put(np.ones(length, "f2")), sk.window(put(draw_starts(rng, spread)), 4 * SIZE)
    value = put(np.ones(4 * SIZE, "f2"))
    taken = bytes_allocated_by(lambda: sk.set(x, index, value, reduce=reduce, mode=mode))
    assert 0 < taken < 4 * STARTS * 4 * SIZE, "a key would take 16 bytes"


@needs_emulation
def test_a_part_lists_one_offset_for_each_window(rng, put):
    x, source = (put(np.ones((LENGTH, 4), "f4")) for _ in range(2))
    index = sk.window(put(rng.integers(0, LENGTH - SIZE, 100)), SIZE)
    taken = bytes_allocated_by(lambda: sk.set(x, index, sk.part(source, index), reduce="add"))
    assert taken < 100 * SIZE


@needs_emulation
@pytest.mark.parametrize(("mode", "waits"), [("raise", 1), ("clip", 0)])
def test_rounds_add_no_waits(rng, put, mode, waits):
    x, starts = put(np.zeros(10**7, "f2")), put(rng.integers(1, 5, 2 * STARTS) * 10**6)
    counts = counts_of(lambda: sk.set(x, sk.window(starts, SIZE), 1, reduce="max", mode=mode))
    assert counts.waits == waits
