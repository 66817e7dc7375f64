"""The order of work and the life of memory among libraries, on a real GPU."""

import gc
import subprocess
import sys
import threading
import time

import cupy
import jax
import numpy as np
import pytest
import torch

import slicekit as sk
from slicekit import s

MAKERS = {
    "verb": lambda x: sk.get(x, s[1:]),
    "convention": lambda x: sk.tf.slice(x, [1], [-1]),
    "program": lambda x: sk.trace(lambda t: t[1:] * 1, sk.Spec((None,), "f4"))(x),
}


def stall(stream):
    """Keeps a stream of PyTorch's or CuPy's busy for a fifth of a second or more."""
    if isinstance(stream, cupy.cuda.Stream):
        stream = torch.cuda.ExternalStream(stream.ptr)
    with torch.cuda.stream(stream):
        torch.cuda._sleep(400_000_000)


def warmed(test):
    """Runs it twice. Loading a kernel for the first time may wait, and so hide a wrong order."""
    for _ in range(2):
        torch.cuda.synchronize()
        test()


@pytest.mark.parametrize("maker", MAKERS)
def test_record_stream_protects_a_result(maker):
    x, side = torch.ones(2**20, device="cuda"), torch.cuda.Stream()
    twos = 2 * x

    @warmed
    def _():
        before = torch.cuda.memory_allocated()
        result = MAKERS[maker](x)
        assert torch.cuda.memory_allocated() >= before + result.nbytes
        side.wait_stream(torch.cuda.current_stream())
        stall(side)
        with torch.cuda.stream(side):
            largest = result.max()
        result.record_stream(side)
        del result
        later = [MAKERS[maker](twos) for _ in range(4)]
        torch.cuda.synchronize()
        assert (largest.item(), later[0].max().item()) == (1, 2)


@pytest.mark.parametrize("maker", MAKERS)
def test_a_result_outlives_cupys_stream(maker):
    pool = cupy.get_default_memory_pool()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x = cupy.arange(1000, dtype="f4")
        before = pool.used_bytes()
        result = MAKERS[maker](x)
        assert pool.used_bytes() >= before + result.nbytes
        tensor = sk.Tensor(x) * 2
        stream.synchronize()
    del stream
    gc.collect()
    assert (result.sum().item(), float(tensor.sum())) == (499500, 999000)
    del result, tensor
    cupy.cuda.runtime.deviceSynchronize()
    assert sk.get(x, 3).item() == 3


@pytest.mark.parametrize("maker", MAKERS)
def test_a_result_is_in_jaxs_memory(maker):
    gpu = jax.devices("gpu")[0]
    x = jax.numpy.arange(2**20, dtype="f4").block_until_ready()
    gc.collect()
    before = gpu.memory_stats()["bytes_in_use"]
    result = MAKERS[maker](x)
    assert gpu.memory_stats()["bytes_in_use"] >= before + result.nbytes
    assert (result.device, result.committed) == (x.device, x.committed)
    assert np.array_equal(result, np.arange(1, 2**20))


def test_eager_jax_results_keep_their_type_and_are_distinct():
    weak = jax.numpy.full(3, 2.0)
    assert sk.get(weak, s[1:]).weak_type
    x = jax.numpy.arange(3, dtype="bfloat16")
    assert [float(result) for result in [sk.get(x, i) for i in range(3)]] == [0, 1, 2]
    assert sk.get(x, s[:0]).shape == (0,)
    assert jax.jit(lambda y: y + sk.get(x, 2))(1.0) == 3


def test_a_foreign_out_is_not_read_early():
    x, out = torch.ones(1000, device="cuda"), cupy.zeros(1000, "f4")
    own, foreign = torch.cuda.Stream(), cupy.cuda.Stream(non_blocking=True)

    @warmed
    def _():
        with torch.cuda.stream(own), foreign:
            out.fill(0)
            stall(own)
            sk.get(x, s[::-1], out=out)
            assert out.sum().item() == 1000


@pytest.mark.parametrize("call", ["verb", "convention", "tensor"])
def test_a_foreign_index_is_read_after_its_writes_and_before_its_reuse(call):
    x, start = torch.arange(4.0, device="cuda"), cupy.zeros((), "i8")
    own, foreign = torch.cuda.Stream(), cupy.cuda.Stream(non_blocking=True)
    read = {
        "verb": lambda: sk.get(x, sk.window(start, 2), mode="clip"),
        "convention": lambda: sk.xla.dynamic_slice(x, [start], [2]),
        "tensor": lambda: sk.get(sk.Tensor(x), sk.window(start, 2), mode="clip"),
    }[call]
    for slow in (own, foreign, own, foreign):
        torch.cuda.synchronize()
        with torch.cuda.stream(own), foreign:
            stall(slow)
            start.fill(2)
            result = read()
            start.fill(0)
            assert torch.from_dlpack(result).tolist() == [2, 3]


def test_a_tensor_follows_the_current_stream():
    x, side = torch.zeros(1000, device="cuda"), torch.cuda.Stream()
    tensor = sk.Tensor(x)

    @warmed
    def _():
        with torch.cuda.stream(side):
            x.zero_()
            stall(side)
            x.fill_(3)
            tensor[:500] = tensor[500:] * 2
            assert x.sum().item() == 4500


def test_an_exported_tensor_is_not_reused_while_it_is_read():
    ones, side = sk.Tensor(np.ones(2**20, "f4")).to("cuda"), torch.cuda.Stream()

    @warmed
    def _():
        exported = torch.from_dlpack(ones * 1)
        stall(side)
        with torch.cuda.stream(side):
            largest = exported.max()
        del exported
        later = [ones * 2 for _ in range(4)]
        torch.cuda.synchronize()
        assert (largest.item(), float(later[0][0])) == (1, 2)

    sk.release_memory()


@pytest.mark.parametrize("index", [[1, 0], [True, False]])
def test_other_threads_run_during_a_wait(index):
    x, index = torch.ones(2, device="cuda"), torch.tensor(index, device="cuda")
    sk.get(x, index)
    ticks, done = [], threading.Event()

    def tick():
        while not done.wait(0.001):
            ticks.append(time.perf_counter())

    (thread := threading.Thread(target=tick)).start()
    stall(torch.cuda.current_stream())
    start = time.perf_counter()
    sk.get(x, index)
    end = time.perf_counter()
    done.set()
    thread.join()
    assert sum(start < moment < end for moment in ticks) > 20


def test_a_threads_context_is_left_as_it_was():
    code = """
import ctypes, numpy as np, slicekit as sk
tensor = sk.Tensor(np.arange(3.0)).to("cuda") + 1
total = float(tensor.sum())
del tensor
context = ctypes.c_void_p()
ctypes.CDLL("libcuda.so.1").cuCtxGetCurrent(ctypes.byref(context))
print(total, context.value)
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("6.0 None\n", "")
