"""Threads, forks and memory."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import slicekit as sk
from slicekit import s


@pytest.mark.parametrize("row", [(), (5,), (64,)])
def test_sums_have_the_same_bits_for_any_number_of_threads(rng, row):
    targets = rng.integers(0, 900, 60_000)
    for index in (targets, sk.window(targets[:6000], 10)):
        values = rng.normal(size=sk.shape((1000, *row), index)).astype(np.float32)
        sums = set()
        for threads in (1, 2, 3, 7):
            sk.set_num_threads(threads)
            assert sk.get_num_threads() == threads
            sums.add(sk.embed(values, (1000, *row), index).tobytes())
        assert len(sums) == 1


def test_scatters_into_a_large_array(rng):
    index = rng.integers(0, 3_000_000, 200_000) // 100 * 100
    values, expected = rng.normal(size=index.size), np.zeros(3_000_000)
    np.add.at(expected, index, values)
    assert np.array_equal(sk.embed(values, expected.shape, index), expected)
    expected[index] = values
    assert np.array_equal(sk.updated(np.zeros_like(expected), index, values), expected)


@pytest.mark.usefixtures("simd_target")
def test_outputs_too_large_for_the_cache(rng):
    x = rng.integers(0, 256, (9000, 4100), np.uint8)
    for index in (s[:, 3:4000], s[:, :4032], s[rng.integers(0, 9000, 8000), 1:]):
        assert np.array_equal(sk.get(x, index), x[index])
    assert np.array_equal(sk.embed(x[:, 1:], x.shape, s[:, 1:])[:, 1:], x[:, 1:])
    assert np.count_nonzero(sk.embed(np.uint8(1), x.shape, s[7, 5:8])) == 3


@pytest.mark.usefixtures("simd_target")
def test_threads_write_interleaved_elements():
    image = np.zeros((200_000, 3), np.uint8)

    def paint(channel):
        mask = np.arange(image.size) % 3 == channel
        for value in range(1, 30):
            sk.set(image, s[:, channel], np.full(len(image), value, np.uint8))
            sk.set(image.reshape(-1), mask, 1, reduce="add")
            assert (sk.get(image, s[:, channel]) == value + 1).all()
            sk.set(image.reshape(-1), mask, value)
            assert (sk.get(image, s[:, channel]) == value).all()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(paint, range(3)))


def test_large_work_releases_the_gil():
    x, started, steps = np.zeros(4_000_000), threading.Event(), []
    other = threading.Thread(target=lambda: (started.wait(), steps.append("other")))
    other.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # The other thread can now run only while a call lets it.
    try:
        started.set()
        for _ in range(1000):
            if not steps:
                sk.get(x, s[::-1])
        assert steps
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_index_that_another_thread_changes():
    x, index, mask = np.ones(100_000), np.zeros(100_000, int), np.zeros(100_000, bool)
    done = threading.Event()

    def meddle():
        while not done.is_set():
            index[:] = 2**40 - index[0]
            mask[:] = not mask[0]

    meddler = threading.Thread(target=meddle)
    meddler.start()
    try:
        for _ in range(100):
            sk.set(x, index, 1, mode="clip")
            assert sk.get(x, index, mode="wrap").all()
            assert len(sk.get(x, mask)) <= len(x)
    finally:
        done.set()
        meddler.join()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_fork_after_and_during_threaded_work():
    x, done = np.arange(1_000_000), threading.Event()

    def work():
        while not done.is_set():
            sk.get(x, s[::-1])

    sk.get(x, s[::-1])
    worker = threading.Thread(target=work)
    worker.start()
    try:
        for _ in range(5):
            if (child := os.fork()) == 0:
                signal.alarm(20)
                os._exit(0 if np.array_equal(sk.get(x, s[::-1]), x[::-1]) else 1)
            assert os.waitpid(child, 0)[1] == 0
    finally:
        done.set()
        worker.join()


MEMORY_PROBE = """
import re, numpy as np, slicekit as sk
def kib(field):
    return int(re.search(field + r":\\s+(\\d+)", open("/proc/self/status").read())[1])
sk.set_num_threads(2)
x = np.ones((3000, 4000), np.float32)
mask = np.broadcast_to(np.arange(4000) % 2 == 0, x.shape).copy()
rows, columns, doubles = np.arange(3000), np.arange(4000), np.ones(x.shape)
sk.get(x, sk.s[:100])
sk.release_memory()
open("/proc/self/clear_refs", "w").write("5")
before = kib("VmRSS")
result = {call}
print(kib("VmHWM") - before - (0 if result is None else result.nbytes // 1024))
del result
sk.release_memory()
print(kib("VmRSS") - before)
"""


@pytest.mark.parametrize(
    "call",
    [
        "sk.get(x.T, sk.s[::-1, 1:])",
        "sk.get(x, mask)",
        "sk.get(x, (rows[:, None], columns))",
        "sk.get(x, (sk.window(rows, 50), sk.window(rows, 50)), mode='drop')",
        "sk.set(x, (rows[:, None], columns), doubles, reduce='add')",
        "sk.set(x, mask, doubles.ravel()[::2])",
    ],
)
def test_no_temporary_grows_with_the_result(call):
    probe = [sys.executable, "-c", MEMORY_PROBE.format(call=call)]
    beyond_result, after_release = map(int, subprocess.check_output(probe).split())
    assert beyond_result <= 2 * 1024
    assert after_release <= 2 * 1024


def test_large_results_own_their_memory():
    result = sk.get(np.arange(100_000), s[::-1])
    result.resize(200_000, refcheck=False)
    assert result[[0, 99_999, 100_000]].tolist() == [99_999, 0, 0]


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def test_a_million_calls_with_flat_memory(tmp_path):
    import torch

    x, rows = np.zeros((4, 5)), np.array([1, 1])
    np.save(tmp_path / "x.npy", x)
    lazy, leaf, foreign = sk.open(tmp_path / "x.npy"), sk.Tensor(x, True), torch.zeros(4, 5)
    program = sk.trace(lambda t: t[::-1] * 2, sk.Spec(x.shape, x.dtype))

    def ten_calls():
        sk.get(x, s[[0, 2], sk.window(1, 2)], mode="drop", fill=2)
        sk.set(x, rows, [1, 2, 3, 4, 5], reduce="min")
        sk.embed(sk.updated(foreign, x > 0, 1), (9, 5), s[2:6])
        sk.grad(leaf[rows], leaf)
        sk.tf.slice(program(lazy[...]), [0, 1], [2, 2])
        with contextlib.suppress(IndexError):
            sk.get(x, 9)

    sizes = []
    for count in (10_000, 100_000):
        for _ in range(count):
            ten_calls()
        sizes.append(resident_bytes())
    assert sizes[1] - sizes[0] < 500_000


def test_threads_read_one_array_and_write_their_own(rng):
    shared, rows = rng.normal(size=(3000, 100)), rng.integers(0, 3000, 2000)
    expected = np.zeros_like(shared)
    np.add.at(expected, rows, shared[rows, ::-1])

    def work(_):
        leaf = sk.Tensor(shared, True)
        return sk.grad(sk.get(leaf, rows), leaf, sk.get(shared, s[rows, ::-1]))[0].numpy()

    with ThreadPoolExecutor(16) as pool:
        assert all(np.array_equal(result, expected) for result in pool.map(work, range(100)))


def test_more_than_32_bits_of_elements():
    """Only a few pages of these arrays are ever written."""
    length, last = 2**32 + 100, 2**32 + 99
    x = sk.embed(np.uint8([3, 4]), (length,), [5, last])
    sk.set(x, sk.window([last - 1, last], 2), 1, reduce="add", mode="wrap")
    assert sk.get(x, s[[0, 5, -2, -1]]).tolist() == [1, 3, 1, 6]
    assert sk.get(x, s[:: -(last - 5)]).tolist() == [6, 3]
    assert sk.get(x, x.view(bool)).tolist() == [1, 3, 1, 6]
