"""Sums into 16-bit floats whose targets repeat, beside `index_add_` and `scatter_add_`."""

from collections.abc import Iterator

import torch

import slicekit as sk
from report import Row
from timing import race

# The rows of x, the entries of the index, and the shape of a row.
SIZES = {
    "a histogram": (256, 1_000_000, ()),
    "as many elements as targets": (1_000_000, 1_000_000, ()),
    "scattered elements": (10_000_000, 1_000_000, ()),
    "a few short rows": (100, 32, (64,)),
    "graph messages": (100_000, 1_000_000, (64,)),
    "a few busy rows": (100, 100_000, (64,)),
    "an embedding's gradient": (50_000, 8192, (768,)),
}


def measure(dtype: torch.dtype, length: int, count: int, row: tuple[int, ...]) -> dict[str, float]:
    generator = torch.Generator().manual_seed(0)
    index = torch.randint(length, (count,), generator=generator)
    value = torch.randn(count, *row, generator=generator).to(dtype)
    x = torch.zeros(length, *row, dtype=dtype)
    expected = x.double().index_add_(0, index, value.double()).to(dtype)
    torch.testing.assert_close(sk.updated(x, index, value, reduce="add"), expected)
    spread = index.view(-1, *[1] * len(row)).expand_as(value)
    return race(
        {
            "slicekit": lambda: sk.set(x, index, value, reduce="add"),
            "PyTorch": lambda: x.index_add_(0, index, value),
            "PyTorch#scatter": lambda: x.scatter_add_(0, spread, value),
        }
    )


def all_rows() -> Iterator[Row]:
    for dtype in ("bfloat16", "float16"):
        for name, sizes in SIZES.items():
            yield Row(dtype, name, measure(getattr(torch, dtype), *sizes))


SETTINGS = {"Sums of 16-bit floats": all_rows}
