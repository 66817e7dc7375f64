"""Threads and forks."""

import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import slicekit as sk
from slicekit import s
from usage import run_python


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((600_000,), "f4"), ((1000, 9), "f4"), ((1000, 64), "f4"), ((1000, 128), "f2")],
)
def test_sums_have_the_same_bits_for_any_number_of_threads(rng, using_threads, shape, dtype):
    targets = rng.integers(0, 900, 60_000) * (shape[0] // 1000)
    for index in (targets, sk.window(targets[:30_000], 10)):
        values = rng.normal(size=sk.shape(shape, index)).astype(dtype)
        sk.set_num_threads(1)
        expected = sk.updated(np.zeros(shape, dtype), index, values, reduce="add").tobytes()
        # A few threads lose to one on single elements, and are then not used.
        for threads in (2, 3, 7) if shape[1:] else (4, 7):
            sk.set_num_threads(threads)
            assert sk.get_num_threads() == threads
            x = np.zeros(shape, dtype)
            with using_threads():
                sk.set(x, index, values, reduce="add")
            assert x.tobytes() == expected


def test_scatters_into_a_large_array(rng, using_threads):
    sk.set_num_threads(5)
    index = rng.integers(0, 3_000_000, 200_000) // 100 * 100
    values, expected, x = rng.normal(size=index.size), np.zeros(3_000_000), np.zeros(3_000_000)
    np.add.at(expected, index, values)
    with using_threads():
        sk.set(x, index, values, reduce="add")
    assert np.array_equal(x, expected)
    assert np.array_equal(sk.embed(values, expected.shape, index), expected)
    expected[index] = values
    with using_threads():
        sk.set(x, index, values)
    assert np.array_equal(x, expected)


@pytest.mark.parametrize("first", [True, False])
def test_workers_follow_the_callers_floating_point_state(first):
    """The first call starts the workers, which inherit its state."""
    done = run_python(f"""
import torch
from slicekit import _core
sk.set_num_threads(3)
_core._force_threads(True)
tiny = np.array(1e-40, np.float32)
for flushes in ({first}, {not first}):
    x, teams = np.zeros(2_000_000, np.float32), _core._count_of_teams()
    torch.set_flush_denormal(flushes)
    sk.set(x, ..., tiny, reduce="add")
    assert _core._count_of_teams() > teams
    assert np.count_nonzero(x.view(np.int32)) == (0 if flushes else x.size)
""")
    assert done.returncode == 0, done.stderr


def test_threads_add_to_one_gradient():
    leaf = sk.Tensor(np.ones(20_000), requires_grad=True)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: (leaf * 1.0).sum().backward(), range(2000)))
    assert (leaf.grad.numpy() == 2000).all()


@pytest.mark.parametrize(
    "call",
    [
        "sk.get(x, sk.s[::-1])",
        "sk.set(x, ..., numbers)",
        "sk.set(swapped, ..., 1, reduce='add')",
        "(sk.Tensor(x, True) * 2.0).sum().backward()",
        "sk.tf.slice(x, [1], [-1])",
        "sk.trace(lambda t: sum(range(10**5)) * t, sk.Spec(x.shape, x.dtype))(x)",
        "lazy[::2]",
    ],
)
def test_exit_while_daemon_threads_work(tmp_path, call):
    np.save(tmp_path / "x.npy", np.ones(100_000))
    done = run_python(f"""
import sys, threading, time
x, swapped, lazy = np.ones(100_000), np.ones(100_000, ">f8"), sk.open({str(tmp_path / "x.npy")!r})
numbers, started = memoryview(np.ones(100_000, np.float32)), threading.Semaphore(0)
def work():
    while True:
        {call}
        started.release()
class Slow:
    def __del__(self, sleep=time.sleep):
        sleep(0.05)  # The threads ask for the GIL while the interpreter is finalising.
sys.slow = Slow()
for _ in range(3):
    threading.Thread(target=work, daemon=True).start()
    started.acquire()
""")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.usefixtures("simd_target")
def test_outputs_too_large_for_the_cache(rng, using_threads):
    x = rng.integers(0, 256, (9000, 4100), np.uint8)
    for index in (s[:, 3:4000], s[:, :4032], s[rng.integers(0, 9000, 8000), 1:]):
        with using_threads():
            assert np.array_equal(sk.get(x, index), x[index])
    assert np.array_equal(sk.embed(x[:, 1:], x.shape, s[:, 1:])[:, 1:], x[:, 1:])
    assert np.count_nonzero(sk.embed(np.uint8(1), x.shape, s[7, 5:8])) == 3


@pytest.mark.usefixtures("simd_target")
def test_threads_write_interleaved_elements(using_threads):
    image = np.zeros((200_000, 3), np.uint8)

    def paint(channel):
        mask = np.arange(image.size) % 3 == channel
        for value in range(1, 30):
            sk.set(image, s[:, channel], np.full(len(image), value, np.uint8))
            sk.set(image.reshape(-1), mask, 1, reduce="add")
            assert (sk.get(image, s[:, channel]) == value + 1).all()
            sk.set(image.reshape(-1), mask, value)
            assert (sk.get(image, s[:, channel]) == value).all()

    with using_threads(), ThreadPoolExecutor(3) as pool:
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


def test_index_that_another_thread_changes(using_threads):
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
            with using_threads():
                assert sk.get(x, index, mode="wrap").all()
            assert len(sk.get(x, mask)) <= len(x)
    finally:
        done.set()
        meddler.join()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_fork_after_and_during_threaded_work(using_threads):
    x, done = np.arange(1_000_000), threading.Event()

    def work():
        while not done.is_set():
            sk.get(x, s[::-1])

    with using_threads():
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


def test_threads_read_one_array_and_write_their_own(rng, using_threads):
    shared, rows = rng.normal(size=(3000, 100)), rng.integers(0, 3000, 2000)
    expected = np.zeros_like(shared)
    np.add.at(expected, rows, shared[rows, ::-1])

    def work(_):
        leaf = sk.Tensor(shared, True)
        return sk.grad(sk.get(leaf, rows), leaf, sk.get(shared, s[rows, ::-1]))[0].numpy()

    with using_threads(), ThreadPoolExecutor(16) as pool:
        assert all(np.array_equal(result, expected) for result in pool.map(work, range(100)))
