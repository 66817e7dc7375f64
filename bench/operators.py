"""PyTorch's own operators with `accelerate()` on and off, at several sizes."""

import argparse
import statistics
from collections.abc import Callable, Iterator

import torch
from torch.nn import functional

import slicekit.torch
from report import Row
from timing import seconds_per_call

aten = torch.ops.aten
Job = tuple[str, Callable[[], object]]


def lookups(elements: int, width: int) -> Iterator[Job]:
    count = elements // width
    x, value = torch.randn(max(count // 4, 1), width), torch.randn(count, width)
    rows = torch.randint(len(x), (count,))
    spread = rows[:, None].expand(-1, width)
    yield "index", lambda: x[rows]
    yield "index_select", lambda: x.index_select(0, rows)
    yield "expanded gather", lambda: x.gather(0, spread)
    yield "index_put", lambda: x.index_put_((rows,), value)
    yield "index_put, summed", lambda: x.index_put_((rows,), value, accumulate=True)
    yield "index_add", lambda: x.index_add_(0, rows, value)
    yield "index_copy", lambda: x.index_copy_(0, rows, value)
    yield "index_fill", lambda: x.index_fill_(0, rows, 1.0)
    yield "expanded scatter_add", lambda: x.scatter_add_(0, spread, value)
    yield "expanded amax", lambda: x.scatter_reduce_(0, spread, value, "amax", include_self=False)
    yield (
        "embedding's gradient",
        lambda: aten.embedding_dense_backward(value, rows, len(x), -1, False),
    )


def others(elements: int) -> Iterator[Job]:
    x = torch.randn(elements // 256, 256)
    order, mask, columns = x.argsort(), x > 0.2, torch.randperm(256)
    out, causal = x.clone(), torch.ones(32, 32, dtype=torch.bool).triu()
    images = x.view(-1, 8, 32, 32)
    padded = functional.pad(images, [2] * 4)
    down = torch.randint(len(x), x.shape)
    yield "gather", lambda: x.gather(1, order)
    yield "gather down", lambda: x.gather(0, down)
    yield "scatter", lambda: out.scatter_(1, order, x)
    yield "scatter a value", lambda: out.scatter_(1, order, 1.0)
    yield "scatter_add", lambda: out.scatter_add_(1, order, x)
    yield "scatter_add down", lambda: out.scatter_add_(0, down, x)
    yield "columns", lambda: x.index_select(1, columns)
    yield "sum into columns", lambda: out.index_add_(1, columns, x)
    yield "points", lambda: x[down, order]
    yield "masked_select", lambda: x.masked_select(mask)
    yield "masked_fill", lambda: out.masked_fill_(mask, 0)
    yield "causal mask", lambda: out.view(images.shape).masked_fill_(causal, 0)
    yield "masked_scatter", lambda: out.masked_scatter_(mask, x)
    yield "flip rows", lambda: x.flip(0)
    yield "flip columns", lambda: x.flip(1)
    yield "transpose", lambda: x.t().contiguous()
    yield "split heads", lambda: images.transpose(1, 2).contiguous()
    yield "channels last", lambda: images.contiguous(memory_format=torch.channels_last)
    yield "a half", lambda: x[:, :128].contiguous()
    for mode in ("constant", "reflect", "replicate"):
        yield f"pad, {mode}", lambda mode=mode: functional.pad(images, [2] * 4, mode)
    yield "pad's gradient", lambda: aten.reflection_pad2d_backward(padded, images, [2] * 4)
    yield "slice's gradient", lambda: aten.slice_backward(x, [len(x), 300], 1, 20, 276, 1)
    yield "select's gradient", lambda: aten.select_backward(x, [len(x), 2, 256], 1, 1)


def settled(call: Callable[[], object]) -> float:
    """The shortest time, because after other work malloc gives fresh pages to several results."""
    times = [seconds_per_call(call, 1)]
    while len(times) < 24 and sum(times) < 0.4:
        times.append(seconds_per_call(call, 1))
    return min(times)


def measure(call: Callable[[], object]) -> dict[str, float]:
    """The switch is for the whole process, so `race` cannot make the two take turns."""
    times: dict[str, list[float]] = {"slicekit": [], "PyTorch": []}
    for _ in range(3):
        times["PyTorch"].append(settled(call))
        with slicekit.torch.accelerate():
            times["slicekit"].append(settled(call))
    return {name: statistics.median(own) for name, own in times.items()}


def all_rows(sizes: tuple[int, ...] = (2**13, 2**18, 2**22)) -> Iterator[Row]:
    torch.manual_seed(0)
    for size in sizes:
        jobs = [(f"{name}, rows of {w}", call) for w in (1, 64) for name, call in lookups(size, w)]
        for name, call in [*jobs, *others(size)]:
            yield Row(str(size), name, measure(call))


SETTINGS = {"PyTorch's operators under `accelerate()`": all_rows}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="+", help="in elements, multiples of 8192")
    print(*all_rows(tuple(parser.parse_args().sizes)), sep="\n")
