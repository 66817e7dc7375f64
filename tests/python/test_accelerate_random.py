"""Seeded calls in any layout, some of them wrong, with `accelerate()` on and off."""

import numpy as np
import pytest
import torch

from acceleration import compare
from drawing import pick

aten = torch.ops.aten
TYPES = [torch.float32] * 4 + [torch.float64, torch.float16, torch.bfloat16, torch.complex64]
TYPES += [torch.uint8, torch.int8, torch.int64, torch.bool]


class Draw:
    """Tensors of small whole numbers, whose sums are exact. Now and then one is not as asked."""

    def __init__(self, rng, rank, may_slip):
        self.rng, self.dtype, self.may_slip = rng, pick(rng, TYPES), may_slip
        self.shape = [pick(rng, [1, 2, 3, 3, 5, 6]) for _ in range(rank or rng.integers(1, 5))]
        self.dim = int(rng.integers(-len(self.shape), len(self.shape) + self.slips()))
        self.length = self.shape[self.dim % len(self.shape)]
        self.x = self.values(self.shape)

    def slips(self):
        return int(self.may_slip and self.rng.random() < 0.025)

    def laid_out(self, make, shape, dtype):
        rng, shape = self.rng, list(shape)
        if self.slips():
            shape = pick(rng, [[1, *shape], shape[1:], [*shape[:-1], pick(rng, [0, 1, 7])]])
        if rng.random() < 0.4:
            return torch.tensor(make(shape)).to(dtype)
        order, step = rng.permutation(len(shape)), pick(rng, [1, 1, 2])
        if len(shape) > 3 and rng.random() < 0.5:
            order = np.array([0, *range(2, len(shape)), 1])
        stored = [1 if rng.random() < 0.06 else shape[axis] * step for axis in order]
        tensor = torch.tensor(make(stored)).to(dtype)[(slice(None, None, step),) * len(shape)]
        return tensor.permute(np.argsort(order).tolist()).expand(shape)

    def values(self, shape):
        dtype = pick(self.rng, TYPES) if self.slips() else self.dtype
        return self.laid_out(lambda own: self.rng.integers(0, 3, own), shape, dtype)

    def positions(self, shape, length=None, lowest=0):
        low, high = lowest - self.slips(), (length or self.length) + self.slips()
        usual = [torch.int64] * 4 + [torch.int32]
        dtype = pick(self.rng, [torch.int16, torch.uint8] if self.slips() else usual)
        return self.laid_out(lambda own: self.rng.integers(low, high, own), shape, dtype)

    def mask(self, shape):
        dtype = torch.uint8 if self.slips() else torch.bool
        return self.laid_out(lambda own: np.asarray(self.rng.random(own) < 0.6), shape, dtype)

    def broadcast(self, shape):
        kept = shape[self.rng.integers(len(shape) + 1) :] if self.rng.random() < 0.3 else shape
        return [1 if self.rng.random() < 0.2 else n for n in kept]

    def scalar(self):
        return pick(self.rng, [2, 2, 1, 0, True, -1, 0.5, 300, 1e6, float("inf"), 1j])

    def with_length(self, length):
        return [length if i == self.dim % len(self.shape) else n for i, n in enumerate(self.shape)]

    def along(self):
        shape = self.with_length(pick(self.rng, [1, 4]))
        return self.positions([max(n - (self.rng.random() < 0.2), 1) for n in shape])

    def indices(self):
        table, items, axis = pick(self.rng, [[], [1], [4], [2, 3], [3, 1, 2]]), [], 0
        while axis < len(self.shape) and (not items or self.rng.random() < 0.7):
            kind, length = pick(self.rng, ["all", "array", "array", "mask"]), self.shape[axis]
            covered = self.shape[axis : axis + (pick(self.rng, [1, 2]) if kind == "mask" else 1)]
            positions = self.positions(self.broadcast(table), length, -length)
            items.append({"all": None, "array": positions, "mask": self.mask(covered)}[kind])
            axis += len(covered)
        return items

    def pad(self, axes):
        return [pick(self.rng, [0, 1, 1, 2, 4]) - 2 * self.slips() for _ in range(2 * axes)]


def index_put(d):
    indices = d.indices()
    try:
        shape = list(aten.index(d.x, indices).shape)
    except (IndexError, RuntimeError):
        shape = []
    # Without `accumulate`, PyTorch leaves open which of repeated targets wins.
    accumulates = d.rng.random() < 0.5
    return d.x, indices, d.values(d.broadcast(shape) if accumulates else []), accumulates


def rows(d):
    return d.x, d.dim, d.positions([4]), d.values(d.with_length(4))


def scatter(d):
    index = d.along()
    return d.x, d.dim, index, d.values([n + (d.rng.random() < 0.2) for n in index.shape])


def pad_backward(d, axes):
    pad, shape = d.pad(axes), list(d.shape)
    pad = [min(amount, shape[-1 - i // 2] - 1) for i, amount in enumerate(pad)]
    for i, amount in enumerate(pad):
        shape[-1 - i // 2] += amount
    return d.values(shape), d.x, pad


def slice_backward(d):
    bounds = *map(int, d.rng.integers([-7, 1], [2, 8])), pick(d.rng, [1, 1, 2, 3])
    shape = d.with_length(len(range(d.length)[slice(*bounds)]))
    return d.values(shape), d.shape, d.dim, *bounds


def select_backward(d):
    shape = [n for i, n in enumerate(d.shape) if i != d.dim % len(d.shape)]
    return d.values(shape), d.shape, d.dim, int(d.rng.integers(-d.length, d.length + d.slips()))


FORMATS = [None, torch.contiguous_format, torch.preserve_format, torch.channels_last]
REDUCTIONS = ["sum", "prod", "mean", "amax", "amin"]
WRITES = {
    "index_put": index_put,
    "index_add": rows,
    "index_copy": rows,
    "index_fill.int_Scalar": lambda d: (d.x, d.dim, d.positions([4], lowest=-d.length), d.scalar()),
    "index_fill.int_Tensor": lambda d: (*rows(d)[:3], d.values([])),
    "scatter.src": scatter,
    "scatter.value": lambda d: (d.x, d.dim, d.along(), d.scalar()),
    "scatter.value_reduce": lambda d: (d.x, d.dim, d.along(), d.scalar()),
    "scatter_add": scatter,
    "scatter_reduce.two": lambda d: (*scatter(d), pick(d.rng, REDUCTIONS)),
    "masked_fill.Scalar": lambda d: (d.x, d.mask(d.broadcast(d.shape)), d.scalar()),
    "masked_fill.Tensor": lambda d: (d.x, d.mask(d.broadcast(d.shape)), d.values([])),
    "masked_scatter": lambda d: (d.x, d.mask(d.broadcast(d.shape)), d.values(d.shape)),
}
CALLS = {
    **WRITES,
    **{"_.".join([*name.split("."), ""][:2]).rstrip("."): draw for name, draw in WRITES.items()},
    "index.Tensor": lambda d: (d.x, d.indices()),
    "index_select": lambda d: rows(d)[:3],
    "gather": lambda d: (d.x, d.dim, d.along()),
    "masked_select": lambda d: (d.x, d.mask(d.broadcast(d.shape))),
    "flip": lambda d: (d.x, [d.dim, 0][: pick(d.rng, [1, 1, 2])]),
    "clone": lambda d: (d.x,),
    "constant_pad_nd": lambda d: (d.x, d.pad(pick(d.rng, [1, 2])), d.scalar()),
    "slice_backward": slice_backward,
    "select_backward": select_backward,
    "embedding_dense_backward": lambda d: (
        *(d.x, d.positions(d.shape[:-1], 4), 4),
        *(pick(d.rng, [-1, 2]), d.rng.random() < 0.1),
    ),
}
for kind in ("reflection", "replication"):
    for axes in (1, 2, 3):
        CALLS[f"{kind}_pad{axes}d"] = lambda d, axes=axes: (d.x, d.pad(axes))
        CALLS[f"{kind}_pad{axes}d_backward"] = lambda d, axes=axes: pad_backward(d, axes)
NAMED = {
    "clone": lambda rng: {"memory_format": pick(rng, FORMATS)},
    "value_reduce": lambda rng: {"reduce": pick(rng, ["add", "multiply"])},
    "two": lambda rng: {"include_self": rng.random() < 0.5},
}


def call_of(name, seed):
    packet, _, overload = name.partition(".")
    operator = getattr(getattr(aten, packet), overload or "default")

    def call():
        rng = np.random.default_rng(seed)
        rank = int(name.split("_pad")[1][0]) + pick(rng, [1, 2]) if "n_pad" in name else None
        # PyTorch trusts the arguments of a backward pass, and would crash on wrong ones.
        arguments = CALLS[name](Draw(rng, rank, may_slip="backward" not in name))
        named = NAMED.get(overload or packet, lambda _: {})(rng)
        return operator(*arguments, **named)

    return f"{name} with seed {seed}", call


@pytest.mark.parametrize("name", CALLS)
def test_random_calls(rng, name):
    calls = [call_of(name, seed) for seed in rng.integers(2**32, size=100)]
    assert compare(calls, tolerance=0.01 if "reduce" in name else 0)() > 0
