"""CUDA graphs on a real GPU, captured by hand and by `torch.compile`."""

import cupy
import pytest
import torch
from torch._dynamo.utils import counters

import slicekit as sk
from slicekit import s


def on_gpu(values):
    return torch.tensor(values, device="cuda")


@pytest.mark.parametrize("call", ["gather", "scatter", "mask", "download"])
def test_a_call_that_must_wait_leaves_the_capture_whole(call):
    x, rows, mask = on_gpu([1.0, 2.0]), on_gpu([1, 0]), on_gpu([True, False])
    waiting = {
        "gather": lambda: sk.get(x, rows),
        "scatter": lambda: sk.set(x, rows, 0),
        "mask": lambda: sk.get(x, mask),
        "download": lambda: sk.Tensor(x).to("cpu"),
    }[call]
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        with pytest.raises(RuntimeError, match=r'being captured.*mode="clip"'):
            waiting()
        result = sk.get(x, rows, mode="clip")
    x += 10
    graph.replay()
    assert result.tolist() == [12, 11]


def test_scratch_conventions_and_tensors_are_captured():
    x, rows, values = on_gpu([0.0, 0.0, 0.0]), on_gpu([2, 0, 2]), on_gpu([1.0, 2.0, 3.0])

    def step():
        written = sk.updated(x, rows, values, mode="clip")  # Repeated targets need scratch.
        return written, sk.tf.slice(written, [1], [2]), sk.Tensor(written) * 2 + 1

    step()
    dropped = [sk.Tensor(x) + 1]
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        written, part, tensor = step()
        dropped.clear()
    for offset in (10, 20):
        values += 10
        graph.replay()
        assert written.tolist() == [2 + offset, 0, 3 + offset]
        assert part.tolist() == [0, 3 + offset]
        assert tensor.to("cpu").numpy().tolist() == [5 + 2 * offset, 1, 7 + 2 * offset]


def test_a_captured_sort_finds_its_rounds_again_for_new_starts():
    x, starts = torch.zeros(5000, dtype=torch.float16, device="cuda"), on_gpu([0] * 40_000)

    def count(x, starts):
        return sk.updated(x, sk.window(starts, 1000), 2**-6, reduce="add", mode="reflect")

    count(x, starts)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        result = count(x, starts)
    for highest in (3, 5000):
        starts.random_(highest)
        graph.replay()
        assert torch.equal(result.cpu(), count(x.cpu(), starts.cpu()))


@pytest.mark.parametrize("non_blocking", [True, False])
def test_cupy_captures_too(non_blocking):
    x, out = cupy.arange(3.0), cupy.zeros(3)
    sk.get(x, s[::-1], out=out)
    cupy.cuda.runtime.deviceSynchronize()
    with cupy.cuda.Stream(non_blocking=non_blocking) as stream:
        stream.begin_capture()
        sk.get(x, s[::-1], out=out)
        graph = stream.end_capture()
        x += 1
        graph.launch()
        assert out.tolist() == [3, 2, 1]


def test_reduce_overhead_on_a_default_get():
    pick = torch.compile(lambda x, rows: sk.get(x + 1, rows) * 2, mode="reduce-overhead")
    x = on_gpu([0.0, 1.0, 2.0])
    for row in (0, 1, 2, -1, 0):
        assert pick(x, on_gpu([row, 0])).tolist() == [2 * (row % 3 + 1), 2]
    with pytest.raises(IndexError, match="index 3"):
        pick(x, on_gpu([3, 0]))


def test_reduce_overhead_replays_the_calls_that_do_not_wait(monkeypatch):
    @torch.compile(mode="reduce-overhead", fullgraph=True)
    def step(x, rows):
        y = x + 1
        sk.set(y, y > 2, -1.5)
        return sk.get(y, rows, mode="drop", fill=7) * 2

    calls, get = [], sk._core.get
    x, skips = on_gpu([0.0, 1.0, 2.0]), counters["inductor"]["cudagraph_skips"]
    for _ in range(3):
        step(x, on_gpu([0, 0]))
    monkeypatch.setattr(sk._core, "get", lambda *a, **k: calls.append(a) or get(*a, **k))
    assert step(x, on_gpu([2, 3])).tolist() == [-3, 14]
    assert (calls, counters["inductor"]["cudagraph_skips"]) == ([], skips)
