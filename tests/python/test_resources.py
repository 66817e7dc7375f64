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
from slicekit import _core, s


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


def run_python(code, **environment):
    command = [sys.executable, "-c", f"import numpy as np, slicekit as sk\n{code}"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | environment
    return subprocess.run(command, env=environment, capture_output=True, text=True)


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


MEMORY_PROBE = """
from usage import kib
sk.set_num_threads(2)
x = np.ones((3000, 4000), np.float32)
mask = np.broadcast_to(np.arange(4000) % 2 == 0, x.shape).copy()
rows, columns, doubles = np.arange(3000), np.arange(4000), np.ones(x.shape)
halves, swapped, few = np.ones(x.shape, "f2"), np.ones(x.shape, ">i2"), np.arange(9000) % 3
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
        "sk.set(halves, few, 1, reduce='add')",
        "sk.set(halves.ravel(), sk.window([0, 6_000_000], 6_000_000), 1, reduce='add')",
        "sk.set(halves, (few, few), 1, reduce='add')",
        "sk.set(halves.ravel(), sk.window(few, 1000), 1, reduce='add')",
        "sk.set(swapped, ..., 1, reduce='add')",
    ],
)
def test_no_temporary_grows_with_the_result(call):
    done = run_python(MEMORY_PROBE.format(call=call))
    assert done.returncode == 0, done.stderr
    beyond_result, after_release = map(int, done.stdout.split())
    assert beyond_result <= 2 * 1024
    assert after_release <= 2 * 1024


WINDOW_PROBE = """
from usage import peak_kib
sk.set_num_threads(2)
mode, size = {mode!r}, 3_000_000
np.save({path!r}, x := np.ones(size, np.uint8))
stored, beyond = sk.open({path!r}), 0 if mode == "raise" else size // 3
windows = [
    sk.window(-beyond, size),
    sk.window([size - 1 + beyond, -beyond], size, step=[-1, 1]),
    sk.window([-beyond, 7], size, step=2, lengths=[size // 2, 9]),
]
calls = [
    lambda index: sk.get(x, index, mode=mode),
    lambda index: sk.get(stored, index, mode=mode),
    lambda index: sk.set(x, index, 1, reduce="add", mode=mode),
]
for call in calls:
    call(sk.s[:1_000_000:2])
    for index in windows:
        stored[np.arange(0, size, 4096)]  # The page cache counts as memory once it is mapped.
        peak, result = peak_kib(lambda: call(index))
        print(peak - (0 if result is None else result.nbytes // 1024))
        del result
"""


@pytest.mark.parametrize("mode", _core._modes)
def test_a_long_window_needs_no_memory_for_its_positions(tmp_path, mode):
    done = run_python(WINDOW_PROBE.format(mode=mode, path=str(tmp_path / "x.npy")))
    assert done.returncode == 0, done.stderr
    assert max(map(int, done.stdout.split())) <= 2 * 1024, done.stdout.split()


GRADIENT_PROBE = """
from usage import peak_kib
x = np.ones(2**21, np.float32)
value = sk.Tensor(x.copy(), requires_grad=True)
total = sk.updated(sk.Tensor(x), sk.window(-5, len(x)), value, mode="wrap").sum()
print(peak_kib(lambda: sk.grad(total, [value]))[0] * 1024 / x.nbytes)
"""


def test_the_gradient_of_a_write_to_a_ring_needs_no_positions():
    assert float(run_python(GRADIENT_PROBE).stdout) < 2.5


CACHE_PROBE = """
import os
def megabytes():
    return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6
x = np.ones(200_000_000, np.uint8)
sizes = np.random.default_rng(0).integers(1_000_000, 20_000_000, 300)
before = megabytes()
{first}
for size in sizes:
    sk.get(x, sk.s[:size])
{last}
print(megabytes() - before)
"""


@pytest.mark.parametrize(
    ("first", "last", "setting", "least", "most"),
    [
        ("", "", "", 19, 45),
        ("sk.get(x, ...)", "", "", 19, 45),
        ("sk.set_cache_limit(0)", "", "", 0, 5),
        ("", "sk.set_cache_limit(10_000_000)", "", 9, 15),
        ("", "", "0", 0, 5),
    ],
)
def test_freed_memory_that_is_kept(first, last, setting, least, most):
    done = run_python(CACHE_PROBE.format(first=first, last=last), SLICEKIT_CACHE_LIMIT=setting)
    assert least <= float(done.stdout) <= most


def test_bad_cache_limits():
    with pytest.raises(ValueError, match="negative"):
        sk.set_cache_limit(-1)
    assert "SLICEKIT_CACHE_LIMIT must be" in run_python("", SLICEKIT_CACHE_LIMIT="lots").stderr


def test_results_that_share_cached_memory_stay_apart(rng):
    kept = {}
    for number in range(400):
        size = int(rng.integers(600_000, 5_000_000))
        kept[rng.integers(8)] = (
            number % 256,
            sk.get(np.broadcast_to(np.uint8(number % 256), size), ...),
        )
        assert all(value == result[0] == result[-1] for value, result in kept.values())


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


def test_threads_read_one_array_and_write_their_own(rng, using_threads):
    shared, rows = rng.normal(size=(3000, 100)), rng.integers(0, 3000, 2000)
    expected = np.zeros_like(shared)
    np.add.at(expected, rows, shared[rows, ::-1])

    def work(_):
        leaf = sk.Tensor(shared, True)
        return sk.grad(sk.get(leaf, rows), leaf, sk.get(shared, s[rows, ::-1]))[0].numpy()

    with using_threads(), ThreadPoolExecutor(16) as pool:
        assert all(np.array_equal(result, expected) for result in pool.map(work, range(100)))


def test_more_than_32_bits_of_elements():
    """Only a few pages of these arrays are ever written."""
    length, last = 2**32 + 100, 2**32 + 99
    x = sk.embed(np.uint8([3, 4]), (length,), [5, last])
    sk.set(x, sk.window([last - 1, last], 2), 1, reduce="add", mode="wrap")
    assert sk.get(x, s[[0, 5, -2, -1]]).tolist() == [1, 3, 1, 6]
    assert sk.get(x, s[:: -(last - 5)]).tolist() == [6, 3]
    assert sk.get(x, x.view(bool)).tolist() == [1, 3, 1, 6]
