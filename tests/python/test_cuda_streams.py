"""The order of work and the life of memory among libraries, on the emulated GPU."""

import ctypes
import functools
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import slicekit as sk
from gpu_counts import bytes_allocated_by, counts_of, needs_emulation
from gpu_stand_ins import CupyArray, JaxArray, OtherArray, Stream, emulator
from reference import host
from slicekit import s

pytestmark = needs_emulation

VALUES = np.arange(10.0, 14.0)


def run_alone(name, *arguments):
    code = f"import gpu_stand_ins, {__name__} as tests; gpu_stand_ins.install(); "
    code += f"tests.{name}.__wrapped__(*{arguments!r})"
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


def alone(test):
    """Runs it in a process of its own, where the stand-ins replace the real libraries."""

    @functools.wraps(test)
    def run(**parameters):
        result = run_alone(test.__name__, *parameters.values())
        assert (result.returncode, result.stderr) == (0, "")

    return run


def on_gpu(values, requires_grad=False, device="cuda"):
    return sk.Tensor(sk.Tensor(np.array(values)).to(device), requires_grad)


def values_of(tensor):
    return host(tensor.detach()).tolist()


@alone
def make_mistake(kind):
    with Stream() as first:
        x = CupyArray.of(VALUES)
    second = Stream(gpu=int(kind == "GPU"))
    if kind == "GPU":
        emulator.copy(1, second.ptr, VALUES.ctypes.data, x.address, 8)
    if kind == "reading":
        second.wait_for(first)
    if kind == "destruction":
        second.destroy()
    with second:
        x.read()


@pytest.mark.parametrize("kind", ["writing", "reading", "destruction", "GPU"])
def test_the_emulation_finds_mistakes(kind):
    result = run_alone("make_mistake", kind)
    assert result.returncode != 0
    assert "found a fault" in result.stderr
    assert kind in result.stderr


MAKERS = {
    "verb": lambda x: sk.get(x, s[1:3]),
    "convention": lambda x: sk.tf.slice(x, [1], [2]),
    "program": lambda x: sk.trace(lambda t: sk.get(t, s[1:3]), sk.Spec((4,), "f8"))(x),
}


@pytest.mark.parametrize("maker", MAKERS)
@alone
def test_a_result_is_cupys_own_and_outlives_its_stream(maker):
    with Stream() as stream:
        x = CupyArray.of(VALUES)
        results = []
        counts = counts_of(lambda: results.append(MAKERS[maker](x)))
        assert (counts.launches, counts.waits) == (1, 0)
        assert (results[0].read(), results[0].lender, results[0].home) == ([11, 12], None, stream)
    stream.destroy()
    results.clear()


@pytest.mark.parametrize("maker", MAKERS)
@alone
def test_a_result_is_jaxs_own_and_is_complete(maker):
    result = MAKERS[maker](JaxArray.of(VALUES))
    assert (type(result), result.lender, result.read()) == (JaxArray, None, [11, 12])
    del result


@pytest.mark.parametrize("maker", MAKERS)
@alone
def test_an_exported_result_is_not_reused_while_its_importer_may_read_it(maker):
    result = MAKERS[maker](OtherArray.of(VALUES))
    assert (type(result), result.read()) == (OtherArray, [11, 12])
    del result
    sk.release_memory()


@alone
def test_exports_that_have_been_dropped_are_freed_in_batches():
    tensor = on_gpu(VALUES)

    def export_many():
        for _ in range(600):
            assert OtherArray.from_dlpack(tensor + 1).read() == [11, 12, 13, 14]

    # Each export waits, and each batch of 256 waits for the GPU and for its frees.
    assert counts_of(export_many).waits == 600 + 2 * 2


@pytest.mark.parametrize("role", ["index", "value", "fill", "out", "bound"])
@pytest.mark.parametrize("library", ["cupy", "hidden", "tensor"])
@alone
def test_another_librarys_operand_is_followed_and_then_follows(role, library):
    # Only `x` is CuPy's if the operand is not, so the two are always on different streams.
    x_class = OtherArray if library == "cupy" else CupyArray
    operand_class = CupyArray if library == "cupy" else OtherArray
    with Stream():
        x = x_class.of(VALUES)
        given = {"index": [2, 0], "value": [7.0, 8.0], "fill": 9.0, "out": [0.0, 0.0], "bound": [2]}
        operand = on_gpu(given[role]) + 0 if library == "tensor" else operand_class.of(given[role])
        calls = {
            "index": (lambda: sk.get(x, operand, mode="clip"), [12, 10]),
            "value": (lambda: sk.updated(x, s[:2], operand), [7, 8, 12, 13]),
            "fill": (lambda: sk.get(x, sk.window(3, 2), mode="drop", fill=operand), [13, 9]),
            "out": (lambda: sk.get(x, s[2:], out=operand), [12, 13]),
            "bound": (lambda: sk.onnx.gather(x, operand), [12]),
        }
        call, expected = calls[role]
        result = call()
        assert (values_of(result) if isinstance(result, sk.Tensor) else result.read()) == expected
        operand = result = None  # Its library may now reuse the memory.


@alone
def test_an_operand_follows_when_the_call_fails():
    with Stream():
        x, rows = OtherArray.of(VALUES), CupyArray.of([0, 4])
        with pytest.raises(IndexError, match="index 4"):
            sk.get(x, rows)
        assert rows.write(1).read() == [1, 1]


@alone
def test_a_tensor_follows_the_callers_stream():
    with Stream() as first:
        x = CupyArray.of(VALUES)
        tensor = sk.Tensor(x)
        x.write(VALUES + 10)

        def work():
            tensor[:2] = tensor[2:] * 2
            assert x.read() == [44, 46, 22, 23]

        assert counts_of(work).waits == 0
        doubled = tensor * 2
    first.destroy()
    with Stream() as second:  # It has not waited for the first.
        total = doubled.sum()
        del doubled
    second.destroy()
    assert values_of(total) == 270


@alone
def test_a_tensor_gives_jax_its_memory_back_only_once_it_has_been_read():
    with Stream():
        assert sk.get(CupyArray.of(VALUES), 0).read() == 10
        assert values_of(sk.Tensor(JaxArray.of(VALUES)) * 2) == [20, 22, 24, 26]


@alone
def test_capture_holds_the_calls_that_do_not_wait():
    kept, dropped = on_gpu([1, 1]), [on_gpu([0])]
    with Stream() as stream:
        x, rows = CupyArray.of(VALUES), CupyArray.of([5, 0, 5])
    with stream.capturing():
        sk.set(x, rows, sk.get(x, rows, mode="wrap"), reduce="max", mode="clip")
        dropped.clear()
        results = [sk.get(x, kept, mode="clip"), sk.tf.slice(x, [2], [2]), sk.Tensor(x) + 1]
    assert [results[0].read(), results[1].read()] == [[11, 11], [12, 13]]
    assert values_of(results[2]) == [11, 12, 13, 14]


@alone
def test_a_captured_sort_of_windows_keeps_few_keys():
    starts, size = np.arange(3000) % 7, 512
    with Stream() as stream:
        x, index = CupyArray.of(np.zeros(size, "f2")), sk.window(CupyArray.of(starts), size)
    with stream.capturing():
        taken = bytes_allocated_by(lambda: sk.set(x, index, 0.125, reduce="add", mode="drop"))
        counts = (starts[:, None] <= np.arange(size)).sum(axis=0)
        assert x.read() == (counts / 8).astype("f2").tolist()
    assert 0 < taken < 4 * len(starts) * size, "a key would take 16 bytes"


@alone
def test_a_blocking_stream_is_captured_without_the_default_one():
    """CuPy's streams block unless they are asked not to."""
    kept, dropped = on_gpu([1, 1]), [sk.Tensor(JaxArray.of(VALUES)), on_gpu([0])]
    of_jax = JaxArray.of(VALUES)
    with Stream(is_blocking=True) as stream:
        x = CupyArray.of(VALUES)
    with stream.capturing():
        dropped.clear()
        results = [sk.get(x, kept, mode="clip"), sk.Tensor(x) + 1]
        with pytest.raises(RuntimeError, match="being captured"):
            sk.get(x, of_jax, mode="clip")
    assert results[0].read() == [11, 11]
    assert values_of(results[1]) == [11, 12, 13, 14]


@alone
def test_a_call_that_must_wait_leaves_a_capture_whole():
    with Stream() as stream:
        x, rows, mask = CupyArray.of(VALUES), CupyArray.of([1, 0]), CupyArray.of(VALUES > 11)
    of_jax = JaxArray.of([1, 0])
    calls = [
        lambda: sk.get(x, rows),
        lambda: sk.set(x, rows, 0),
        lambda: sk.get(x, mask),
        lambda: sk.get(x, np.zeros(1000, int)),
        lambda: sk.get(x, of_jax, mode="clip"),
        lambda: sk.Tensor(x).to("cpu"),
    ]
    with stream.capturing():
        for call in calls:
            with pytest.raises(RuntimeError, match=r'being captured.*mode="clip"'):
                call()
        assert x.read() == VALUES.tolist()


@alone
def test_work_on_the_second_gpu_makes_no_context_on_the_first():
    def work():
        with Stream(gpu=1):
            x = CupyArray.of(VALUES, gpu=1)
            assert sk.get(x, CupyArray.of([3], gpu=1)).read() == [13]
        return on_gpu(VALUES, device="cuda:1") + 1

    with ThreadPoolExecutor() as threads:
        result = threads.submit(work).result()
    assert values_of(result) == [11, 12, 13, 14]
    del result
    sk.release_memory()
    assert (emulator.has_context(0), emulator.has_context(1)) == (False, True)


@alone
def test_operands_on_two_gpus_are_refused():
    with Stream(gpu=0), Stream(gpu=1):
        x = CupyArray.of(VALUES)
        for index in ([0, 1], VALUES > 11):
            with pytest.raises(ValueError, match="is on cuda:1"):
                sk.get(x, CupyArray.of(index, gpu=1))
    with pytest.raises(RuntimeError, match="invalid device"):
        on_gpu(VALUES, device="cuda:2")
    assert values_of(on_gpu(VALUES).to("cuda:1")) == VALUES.tolist()


@alone
def test_no_wait_holds_the_gil():
    emulator.watch_lock(ctypes.cast(ctypes.pythonapi.PyGILState_Check, ctypes.c_void_p))
    x, rows, mask = CupyArray.of(VALUES), CupyArray.of([1, 0]), CupyArray.of(VALUES > 11)
    calls = [
        lambda: sk.get(x, rows),
        lambda: sk.set(x, rows, 0),
        lambda: sk.get(x, mask),
        lambda: sk.shape((4,), mask),
        lambda: sk.get(x, np.zeros(1000, int)),
        lambda: sk.get(OtherArray.of(VALUES), 0),
        lambda: sk.onnx.gather(x, rows),
        lambda: sk.Tensor(x)[sk.Tensor(rows)],
        lambda: float(on_gpu(1.0)),
        lambda: on_gpu(1.0).__dlpack__(),
        sk.release_memory,
    ]
    assert all(counts_of(call).waits > 0 for call in calls)
    assert emulator.waits_with_lock() == 0


@alone
def test_a_small_call_is_one_launch_and_the_callers_allocation():
    with Stream():
        x, rows = CupyArray.of(VALUES), CupyArray.of([1, 0])
        assert counts_of(lambda: sk.get(x, s[::-1])) == (1, 1, 0)
        assert counts_of(lambda: sk.get(x, rows)) == (1, 1, 1)
        assert counts_of(lambda: sk.set(x, s[::2], 1)) == (1, 0, 0)
        assert counts_of(lambda: sk.set(x, s[::2], [2])) == (1, 0, 0)
        assert counts_of(lambda: sk.set(sk.Tensor(x), s[1::2], 3)) == (1, 0, 0)
        assert x.read() == [2, 3, 2, 3]


@pytest.mark.parametrize("is_program", [False, True])
def test_the_gradient_of_a_default_gather_does_not_wait(is_program):
    def gather(x, rows, starts):
        return sk.get(x, rows).sum() + sk.get(x, sk.window(starts, 2)).sum()

    inputs = on_gpu(VALUES, requires_grad=True), on_gpu([-1, 0, 3]), on_gpu([2])
    specs = [sk.Spec(t.shape, t.dtype, requires_grad=t.requires_grad) for t in inputs]
    total = (sk.trace(gather, *specs) if is_program else gather)(*inputs)
    assert counts_of(total.backward).waits == 0
    assert values_of(inputs[0].grad) == [1, 0, 1, 3]


def test_a_program_of_only_a_gradient_checks_its_indices():
    rows = on_gpu([4])
    program = sk.trace(
        lambda x, rows: sk.grad(sk.get(x, rows).sum(), x)[0],
        sk.Spec((4,), "f8", requires_grad=True),
        sk.Spec((1,), "i8"),
    )
    with pytest.raises(IndexError, match="index 4"):
        program(on_gpu(VALUES), rows)
