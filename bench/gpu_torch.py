"""The GPU jobs in PyTorch. A job's first spelling gives the result that all others must have."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, pad

from gpu_jobs import Job, crop_geometry, flipped_axis, folded

aten = torch.ops.aten
Call = Callable[[], Tensor]


@dataclass
class Spelling:
    way: Callable[..., Tensor]
    compiles: bool = True  # False where a shape depends on values, or there is nothing to generate.
    deterministic: bool = False


def plain(job: Job, x: Tensor, value: Any, *arrays: Tensor) -> Tensor:
    index = job.index_of(*arrays)
    if job.verb == "get":
        part = x[index]
        return part if arrays else part.clone(memory_format=torch.contiguous_format)
    if job.verb == "updated":
        x = x.clone()
    if "reduce" in job.options:
        x[index].add_(value)
    else:
        x[index] = value
    return x


def padded(job: Job, _: None, value: Tensor) -> Tensor:
    spans = zip(job.index[:0:-1], job.x.shape[:0:-1], strict=True)
    return pad(value, [side for span, n in spans for side in (span.start, n - span.stop)])


def selected_rows(_: Job, x: Tensor, __: None, mask: Tensor) -> Tensor:
    return x.flatten(0, mask.ndim - 1).index_select(0, mask.flatten().nonzero()[:, 0])


def gathered_rows(_: Job, x: Tensor, __: None, ids: Tensor) -> Tensor:
    return x.gather(0, ids[:, None].expand(-1, x.shape[1])) if x.ndim > 1 else x.gather(0, ids)


def summed(job: Job, _: None, value: Tensor, ids: Tensor) -> Tensor:
    sums = value.new_zeros(job.x.shape, dtype=torch.float32)
    return sums.index_add_(0, ids, value.float()).to(value.dtype)


def scatter_summed(job: Job, _: None, value: Tensor, ids: Tensor) -> Tensor:
    # Sums of bfloat16 are rounded at each step here, and so would stall on a hub.
    terms = value.float() if job.arrays[0].hub else value
    sums = terms.new_zeros(job.x.shape).scatter_add_(0, ids[:, None].expand_as(terms), terms)
    return sums.to(value.dtype)


def sorted_sum(job: Job, _: None, value: Tensor, ids: Tensor) -> Tensor:
    return aten.embedding_dense_backward(value, ids, job.x.shape[0], -1, False)


def bagged(job: Job, _: None, table: Tensor, ids: Tensor, weights: Tensor, ends: Tensor) -> Tensor:
    if job.options["reduce"] == "mean":
        return embedding_bag(ids, table, ends[:-1], mode="mean")
    return embedding_bag(ids, table, ends[:-1], mode="sum", per_sample_weights=weights[:, 0])


def messages(job: Job, _: None, table: Tensor, ids: Tensor, weights: Tensor, to: Tensor) -> Tensor:
    return summed(job, None, table.index_select(0, ids) * weights, to)


def last_written(_: Job, x: Tensor, value: Tensor, ids: Tensor) -> Tensor:
    """Every entry writes its target's last value, so that their order does not matter."""
    entries = torch.arange(len(ids), device=ids.device)
    last = ids.new_zeros(len(x)).scatter_reduce_(0, ids, entries, "amax")
    return x.index_copy_(0, ids, value.index_select(0, last[ids]))


def crops_by_positions(job: Job, x: Tensor, _: None, rows: Tensor, *starts: Tensor) -> Tensor:
    size, _, mode = crop_geometry(job)
    offsets, inside, lines = torch.arange(size, device=x.device), [], []
    for start, length in zip(starts, x.shape[1:3], strict=True):
        line = (start.clamp(0, length - size) if mode == "clip" else start)[:, None] + offsets
        lines.append(folded(line, length, mode))
        inside.append(line == lines[-1] if mode == "drop" else None)
    crops = x[rows[:, None, None], lines[0][:, :, None], lines[1][:, None]]
    if mode == "drop":
        crops *= (inside[0][:, :, None] & inside[1][:, None])[..., None]
    return crops


def crops_by_unfolding(job: Job, x: Tensor, _: None, rows: Tensor, *starts: Tensor) -> Tensor:
    size, margin, mode = crop_geometry(job)
    if mode == "clip":
        top, left = (at.clamp(0, n - size) for at, n in zip(starts, x.shape[1:3], strict=True))
    else:
        x = pad(x, (0, 0, *[margin] * 4), {"drop": "constant", "wrap": "circular"}.get(mode, mode))
        top, left = (at + margin for at in starts)
    views = x.unfold(1, size, 1).unfold(2, size, 1).permute(0, 1, 2, 4, 5, 3)
    return views[rows, top, left].contiguous()


def overlapped(job: Job, _: None, frames: Tensor, __: Tensor) -> Tensor:
    return aten.unfold_backward(frames, job.x.shape, 1, frames.shape[2], job.arrays[0].step)


def shifted_sum(job: Job, _: None, frames: Tensor, __: Tensor) -> Tensor:
    hops = frames.split(job.arrays[0].step, 2)
    first, *rest = (pad(hop, (0, 0, k, len(hops) - 1 - k)) for k, hop in enumerate(hops))
    return sum(rest, first).flatten(1)


SPELLINGS = {
    "flip": [Spelling(lambda job, x, _: x.flip(flipped_axis(job)))],
    "reorder": [
        Spelling(lambda job, x, _: x[job.index]),
        Spelling(lambda job, x, _: torch.stack([x[..., c] for c in job.index[-1]], -1)),
    ],
    "pad": [Spelling(padded)],
    "select": [Spelling(plain, compiles=False), Spelling(selected_rows, compiles=False)],
    "masked fill": [Spelling(lambda _, x, value, mask: x.masked_fill_(mask, value))],
    "masked write": [
        Spelling(lambda _, x, value, mask: x.masked_scatter_(mask, value)),
        Spelling(plain, compiles=False),
    ],
    "rows": [
        Spelling(lambda _, x, __, ids: x.index_select(0, ids)),
        Spelling(plain, compiles=False),
        Spelling(gathered_rows, compiles=False),
    ],
    "columns": [
        Spelling(lambda _, x, __, ids: x.index_select(1, ids)),
        Spelling(plain, compiles=False),
        Spelling(lambda _, x, __, ids: x.gather(1, ids.expand(len(x), -1)), compiles=False),
    ],
    "along": [Spelling(lambda _, x, __, order: x.gather(1, order))],
    "bag": [Spelling(bagged)],
    "mean-bag": [Spelling(bagged)],
    "edges": [Spelling(messages)],
    "sum": [Spelling(summed), Spelling(scatter_summed), Spelling(sorted_sum, compiles=False)],
    "ordered sum": [Spelling(summed, deterministic=True), Spelling(sorted_sum, compiles=False)],
    "max": [
        Spelling(lambda _, x, v, ids: x.scatter_reduce(0, ids[:, None].expand_as(v), v, "amax")),
        Spelling(lambda _, x, v, ids: x.index_reduce(0, ids, v, "amax"), compiles=False),
    ],
    "last write": [Spelling(last_written), Spelling(plain, compiles=False, deterministic=True)],
    "histogram": [
        Spelling(lambda _, x, __, ids: x.add_(ids.bincount(minlength=len(x))), compiles=False),
        Spelling(lambda _, x, __, ids: x.add_(ids.histc(len(x), 0, len(x))), compiles=False),
        Spelling(lambda _, x, __, ids: x.index_add_(0, ids, x.new_ones(1).expand(len(ids)))),
    ],
    "crops": [Spelling(crops_by_positions), Spelling(crops_by_unfolding)],
    "overlap-add": [Spelling(overlapped, compiles=False), Spelling(shifted_sum)],
}


def bound(job: Job, way: Callable[..., Tensor], x: Tensor | None, *rest: Any) -> Call:
    """A call of `way` that leaves the operands as they are for the next library."""
    if job.verb == "set":
        x = x.clone()
    return functools.partial(way, x.permute(job.axes) if job.axes else x, *rest)


def deterministically(call: Call) -> Tensor:
    torch.utils.deterministic.fill_uninitialized_memory = False
    torch.use_deterministic_algorithms(True)
    try:
        return call()
    finally:
        torch.use_deterministic_algorithms(False)


def compiled(job: Job, way: Callable[..., Tensor]) -> Callable[..., Tensor]:
    torch.compiler.reset()  # Dynamo would take each job for one more recompilation of the last.
    # A choice that was timed while other processes shared the GPU must not be kept.
    options = {"autotune_local_cache": False}
    return torch.compile(
        lambda *operands: way(job, *operands), fullgraph=True, dynamic=False, options=options
    )


def calls(job: Job, operands: tuple[Any, ...], compiling: bool = False) -> Iterator[Call]:
    for spelling in SPELLINGS.get(job.idiom, [Spelling(plain)]):
        if spelling.compiles or not compiling:
            way = compiled(job, spelling.way) if compiling else functools.partial(spelling.way, job)
            call = bound(job, way, *operands)
            yield functools.partial(deterministically, call) if spelling.deterministic else call
