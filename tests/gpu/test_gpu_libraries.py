"""PyTorch's, CuPy's and JAX's arrays on a real GPU. `scripts/check-gpu` runs these."""

import cupy
import jax
import numpy as np
import pytest
import torch

import slicekit as sk
from slicekit import s

LIBRARIES = {
    "torch": (lambda a: torch.as_tensor(a, device="cuda"), lambda t: t.cpu().numpy()),
    "cupy": (cupy.asarray, cupy.asnumpy),
    "jax": (lambda a: jax.device_put(a, jax.devices("gpu")[0]), np.asarray),
}


@pytest.mark.parametrize("library", LIBRARIES)
def test_results_stay_in_the_library_and_on_the_gpu(library):
    put, take = LIBRARIES[library]
    x, rows = np.arange(12, dtype="f4").reshape(3, 4), np.int32([2, 0, 2])
    on_gpu = put(x)
    result = sk.get(on_gpu, s[put(rows), ::-1])
    assert (type(result), result.device) == (type(on_gpu), on_gpu.device)
    assert np.array_equal(take(result), x[rows, ::-1])
    assert np.array_equal(take(sk.updated(on_gpu, put(x > 5), -1)), np.where(x > 5, -1, x))
    assert np.array_equal(take(sk.tf.slice(on_gpu, [1, 1], [-1, 2])), x[1:, 1:3])


def test_work_goes_on_the_current_stream():
    side = torch.cuda.Stream()
    with torch.cuda.stream(side):
        x = torch.zeros(1000, device="cuda")
        torch.cuda._sleep(200_000_000)  # Work on any other stream would overtake the fill below.
        x.fill_(3)
        result = sk.get(x, s[::-2])
        assert result.sum().item() == 1500


def test_graph_capture():
    cache, new = torch.zeros(2, 8, device="cuda"), torch.ones(2, 1, device="cuda")
    rows, positions = torch.arange(2, device="cuda"), torch.tensor([0, 1], device="cuda")

    def step():
        sk.set(cache, s[rows, sk.window(positions, 1)], new, mode="wrap")
        sk.set(cache, cache > 5, 0)
        return sk.get(cache, s[:, ::-1])

    step()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        flipped = step()
    positions += 10
    graph.replay()
    assert flipped.flip(1).nonzero().tolist() == [[0, 0], [0, 2], [1, 1], [1, 3]]


def test_a_bad_index_leaves_the_target_and_the_context_usable():
    x = torch.zeros(3, device="cuda")
    with pytest.raises(IndexError, match="index 3"):
        sk.set(x, torch.tensor([0, 3], device="cuda"), 1)
    with pytest.raises(ValueError, match="is on cpu"):
        sk.set(x, ..., torch.ones(3))
    assert (x + 1).tolist() == [1, 1, 1]


def test_offsets_past_32_bits():
    torch.cuda.reset_peak_memory_stats()
    x = torch.zeros(32769, 65536, dtype=torch.uint8, device="cuda")
    sk.set(x, s[[32768], 1::2], 7)
    assert sk.get(x, s[::-1])[0].tolist() == x[-1].tolist() == [0, 7] * 32768
    # PyTorch would widen all of x to int64 for a sum, but it takes a maximum as it is.
    assert x[:-1].max().item() == 0
    assert torch.cuda.max_memory_allocated() < 3 * x.nbytes


def test_autograd_and_compile():
    x, rows = torch.ones(3, device="cuda", requires_grad=True), torch.tensor([2, 2], device="cuda")
    for pick in (sk.get, torch.compile(lambda x, rows: sk.get(x, rows), fullgraph=True)):
        assert torch.autograd.grad(pick(x, rows).sum(), x)[0].tolist() == [0, 0, 2]


def test_jit():
    put = LIBRARIES["jax"][0]
    gradient = jax.jit(jax.grad(lambda x, rows: sk.get(sk.updated(x, rows[:1], 0), rows).sum()))
    assert gradient(put(np.ones(3, "f4")), put(np.int32([0, 2, 2]))).tolist() == [0, 0, 2]
    with pytest.raises(jax.errors.JaxRuntimeError, match="index 7"):
        gradient(put(np.ones(3, "f4")), put(np.int32([0, 2, 7]))).block_until_ready()
