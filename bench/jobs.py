"""The benchmark's jobs. A peer's plain indexing is used unless a job spells out a better way.

Where that depends on the machine, a job has several, named "numpy", "numpy#take" and so on.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view

from slicekit import s, window

Way = Callable[[Any, Any, Any], Any]  # Takes the array, the index and the value.


@dataclass
class Job:
    group: str
    name: str
    verb: str  # get, set, fill, add, updated or embed
    dtype: str
    shape: tuple[int, ...]
    index: Any
    ways: dict[str, Way] = field(default_factory=dict)
    axes: tuple[int, ...] | None = None  # The array is first transposed so, as a view.

    @property
    def is_in_place(self) -> bool:
        return self.verb in ("set", "fill", "add")

    @property
    def has_static_shapes(self) -> bool:
        return self.group != "masks" or self.verb == "fill"


def flip(*axes: int) -> dict[str, Way]:
    return {"torch": lambda x, _, __: x.flip(axes)}


def take(axis: int) -> dict[str, Way]:
    return {
        "numpy": lambda x, i, _: x.take(i[-1], axis),
        "torch": lambda x, i, _: x.index_select(axis, i[-1]),
    }


def rows_under(x: Any, mask: Any) -> Any:
    return x.reshape(-1, *x.shape[mask.ndim :])


COMPRESS: dict[str, Way] = {
    "numpy": lambda x, i, _: rows_under(x, i[0]).compress(i[0].ravel(), 0),
    "numpy#take": lambda x, i, _: rows_under(x, i[0]).take(np.flatnonzero(i[0]), 0),
    "torch#select": lambda x, i, _: rows_under(x, i[0]).index_select(
        0, i[0].ravel().nonzero()[:, 0]
    ),
}
MASKED_FILL: dict[str, Way] = {
    "numpy": lambda x, i, v: np.putmask(x, i[0], v),
    "numpy#positions": lambda x, i, v: x.reshape(-1).__setitem__(np.flatnonzero(i[0]), v),
    "torch": lambda x, i, v: x.masked_fill_(i[0], v),
    "torch#where": lambda x, i, v: torch.where(i[0], x.new_full((), v), x, out=x),
    "jax": lambda x, i, v: jax.numpy.where(i[0], v, x),
}
MASKED_SCATTER: dict[str, Way] = {
    "numpy#positions": lambda x, i, v: x.__setitem__(np.flatnonzero(i[0]), v),
    "torch#scatter": lambda x, i, v: x.masked_scatter_(i[0], v),
}
INDEX_ADD: dict[str, Way] = {
    "numpy": lambda x, i, v: np.add.at(x, i, v),
    "torch": lambda x, i, v: x.index_add_(0, i[0], v),
    "torch#scatter": lambda x, i, v: x.scatter_add_(0, i[0][:, None].expand_as(v), v),
}
FRAMES: dict[str, Way] = {
    "numpy": lambda x, i, _: sliding_window_view(x, i[0].size)[i[0].starts],
    "torch": lambda x, i, _: x.unfold(0, i[0].size, 1)[i[0].starts],
    "jax": lambda x, i, _: jax.vmap(lambda at: jax.lax.dynamic_slice(x, [at], [i[0].size]))(
        i[0].starts
    ),
}
PATCHES: dict[str, Way] = {
    "numpy": lambda x, i, _: sliding_window_view(x, (i[0].size, i[1].size))[
        i[0].starts, i[1].starts
    ],
    "torch": lambda x, i, _: x.unfold(0, i[0].size, 1).unfold(1, i[1].size, 1)[
        i[0].starts, i[1].starts
    ],
    "jax": lambda x, i, _: jax.vmap(
        lambda *at: jax.lax.dynamic_slice(x, at, (i[0].size, i[1].size))
    )(i[0].starts, i[1].starts),
}


def cache_write(x: Any, i: Any, v: Any) -> None:
    x[i[0], :, i[2].starts] = v[:, :, 0]


CACHE_WRITE: dict[str, Way] = {
    "numpy": cache_write,
    "torch": cache_write,
    "jax": lambda x, i, v: x.at[i[0], :, i[2].starts].set(v[:, :, 0], unique_indices=True),
}


def all_jobs() -> Iterator[Job]:
    rng = np.random.default_rng(0)
    among = rng.integers

    def mask(share: float, *shape: int) -> Any:
        return rng.random(shape) < share

    yield Job("small", "part of a row", "get", "f4", (8, 8), s[3, 1:6])
    yield Job("small", "strided box", "get", "f8", (6, 7, 8), s[1:5, ::2, 2:])
    yield Job("small", "write a column", "set", "f4", (12, 5), s[:, 2])
    yield Job("small", "six rows", "get", "f4", (40, 10), among(0, 40, 6), take(0))
    yield Job("slices", "crop frames", "get", "u1", (12, 720, 1280, 3), s[:, 40:680, 160:1120])
    yield Job("slices", "flip channels", "get", "u1", (1200, 1600, 3), s[..., ::-1], flip(2))
    yield Job("slices", "mirror", "get", "u1", (1200, 1600, 3), s[:, ::-1], flip(1))
    yield Job("slices", "RGBA to RGB", "get", "u1", (1440, 2560, 4), s[..., :3])
    yield Job("slices", "every other half-float", "get", "f2", (24, 1500, 96), s[..., ::2])
    yield Job("slices", "split heads", "get", "f4", (3000, 1536), s[:, 512:1024])
    yield Job("slices", "to channels first", "get", "u1", (1200, 1600, 3), s[:], axes=(2, 0, 1))
    yield Job("slices", "transpose", "get", "f4", (1500, 2500), s[:], axes=(1, 0))
    yield Job("writes", "write one channel", "set", "u1", (1440, 2560, 3), s[..., 1])
    yield Job("writes", "add a tile", "add", "f4", (2000, 2000), s[300:1500, 250:1750])
    yield Job("writes", "copy with a band replaced", "updated", "f4", (2500, 2000), s[:, 500:1500])
    yield Job("writes", "pad", "embed", "f4", (256, 130, 130), s[:, 1:-1, 1:-1])
    yield Job("masks", "select 40%", "get", "f4", (3_000_000,), mask(0.4, 3_000_000), COMPRESS)
    yield Job(
        "masks", "select pixels", "get", "u1", (1200, 1600, 3), mask(0.25, 1200, 1600), COMPRESS
    )
    yield Job(
        "masks", "masked fill", "fill", "f4", (12, 500, 500), mask(0.5, 12, 500, 500), MASKED_FILL
    )
    yield Job(
        "masks", "write selected", "set", "f4", (3_000_000,), mask(0.4, 3_000_000), MASKED_SCATTER
    )
    yield Job(
        "gathers", "embedding rows", "get", "f2", (32_000, 1024), among(0, 32_000, 4096), take(0)
    )
    yield Job(
        "gathers", "table lookup", "get", "f4", (10_000,), among(0, 10_000, 1_500_000), take(0)
    )
    yield Job(
        "gathers",
        "reorder channels",
        "get",
        "u1",
        (1200, 1600, 4),
        s[:, :, np.array([2, 1, 0, 3])],
        take(2),
    )
    yield Job(
        "gathers", "sum into rows", "add", "f4", (20_000, 32), among(0, 20_000, 150_000), INDEX_ADD
    )
    yield Job(
        "windows",
        "audio frames",
        "get",
        "f4",
        (960_400,),
        window(np.arange(0, 960_000, 160), 400),
        FRAMES,
    )
    yield Job(
        "windows",
        "image patches",
        "get",
        "u1",
        (2000, 2000),
        s[window(among(0, 1900, 2000), 32), window(among(0, 1900, 2000), 32)],
        PATCHES,
    )
    yield Job(
        "windows",
        "KV cache step",
        "set",
        "f2",
        (48, 12, 512, 64),
        s[np.arange(48), :, window(among(0, 512, 48), 1)],
        CACHE_WRITE,
    )
