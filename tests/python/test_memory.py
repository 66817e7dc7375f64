"""The memory that calls take, keep and give back."""

import contextlib

import numpy as np
import pytest

import slicekit as sk
from slicekit import _core, s
from usage import kib, peak_kib, run_python

MEMORY_PROBE = """
from usage import kib, peak_kib
sk.set_num_threads(2)
x = np.ones((3000, 4000), np.float32)
mask = np.broadcast_to(np.arange(4000) % 2 == 0, x.shape).copy()
rows, columns, doubles = np.arange(3000), np.arange(4000), np.ones(x.shape)
halves, swapped, few = np.ones(x.shape, "f2"), np.ones(x.shape, ">i2"), np.arange(9000) % 3
sk.get(x, sk.s[:100])
sk.release_memory()
before, code = kib("RssAnon"), kib("RssFile")
peak, result = peak_kib(lambda: {call})
peak -= kib("RssFile") - code  # The library's own pages are mapped as they are first used.
print(peak - (0 if result is None else result.nbytes // 1024))
del result
sk.release_memory()
print(kib("RssAnon") - before)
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
        "sk.set(halves[0, :300], sk.window(rows[:20], 1_000_000), 1, reduce='add', mode='wrap')",
        "sk.set(halves.ravel(), sk.window(rows * 1500, 2000), 1, reduce='add')",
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


def test_the_gradient_of_an_outer_assignment_numbers_no_elements():
    value, rows = sk.Tensor(np.array(2.0), True), np.arange(2000) % 100
    total = sk.updated(sk.Tensor(np.zeros((100, 100))), np.ix_(rows, rows), value).sum()
    peak, _ = peak_kib(total.backward)
    assert peak < 4000, "the selection has four million elements"
    assert value.grad.numpy() == 100 * 100


def test_narrow_sums_of_patches_take_no_scratch_for_the_rest_of_x(rng):
    x = np.ones((256, 200_000), np.float16)
    index = sk.window(rng.integers(0, 190, 5000), 64), sk.window(rng.integers(0, 36, 5000), 16)
    peak, _ = peak_kib(lambda: sk.set(x, index, np.float32(1), reduce="add"))
    assert peak < 12_000, "x has 100 MB, of which 13,000 elements are touched"


CACHE_PROBE = """
from usage import kib
x = np.ones(200_000_000, np.uint8)
sizes = np.random.default_rng(0).integers(1_000_000, 20_000_000, 300)
before = kib("VmRSS")
{first}
for size in sizes:
    sk.get(x, sk.s[:size])
{last}
print((kib("VmRSS") - before) * 1024 / 1e6)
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


def test_an_embed_too_large_for_the_cache_leaves_its_zeros_unwritten():
    done = run_python(
        """
import numpy as np, slicekit as sk
from usage import peak_kib
rows = np.ones((3, 2**23), "u1")
peak, result = peak_kib(lambda: sk.embed(rows, (12, 2**23), sk.s[::4]))
assert result.sum(1).tolist() == [2**23, 0, 0, 0] * 3
print(peak * 1024 / result.nbytes)
""",
        SLICEKIT_CACHE_LIMIT="0",
    )
    assert float(done.stdout) < 0.5, done.stderr


@pytest.mark.parametrize(
    ("malloc", "is_kept"),
    [({}, False), ({"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**40)}, True)],
)
def test_malloc_decides_on_a_result_too_large_for_the_cache(malloc, is_kept):
    code = """
from usage import kib
before = kib("VmRSS")
assert sk.get(np.broadcast_to(np.uint8(1), 300_000_000), ...).all()
print(kib("VmRSS") - before)
"""
    done = run_python(code, SLICEKIT_CACHE_LIMIT="0", **malloc)
    assert (int(done.stdout) > 150_000) == is_kept, done.stderr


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
        sizes.append(kib("VmRSS"))
    assert sizes[1] - sizes[0] < 500


def test_more_than_32_bits_of_elements():
    """Only a few pages of these arrays are ever written."""
    length, last = 2**32 + 100, 2**32 + 99
    x = sk.embed(np.uint8([3, 4]), (length,), [5, last])
    sk.set(x, sk.window([last - 1, last], 2), 1, reduce="add", mode="wrap")
    assert sk.get(x, s[[0, 5, -2, -1]]).tolist() == [1, 3, 1, 6]
    assert sk.get(x, s[:: -(last - 5)]).tolist() == [6, 3]
    assert sk.get(x, x.view(bool)).tolist() == [1, 3, 1, 6]
