"""The GPU benchmark's jobs as descriptions, which need neither a GPU nor PyTorch."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import ml_dtypes  # noqa: F401  It teaches NumPy the name bfloat16.
import numpy as np

import slicekit as sk
from slicekit import s, window

Shape = tuple[int, ...]
Scaled = Callable[[int], int]


@dataclass(frozen=True)
class Random:
    """Whole numbers in low..stop-1, so that sums are exact in any order."""

    shape: Shape
    dtype: str
    low: int = 0
    stop: int = 128
    hub: float = 0  # The share of them that is `low`, beyond its even share.


@dataclass(frozen=True)
class Range:
    shape: tuple[int]
    step: int = 1
    dtype: str = "int64"


@dataclass(frozen=True)
class Mask:
    shape: Shape
    count: int  # How many elements are true, at random places.
    dtype: str = "bool"


Operand = Random | Range | Mask


@dataclass(frozen=True)
class Job:
    name: str
    verb: str
    x: Random
    index: Any  # An index, or a function from `arrays` to one.
    arrays: tuple[Operand, ...] = ()
    value: Random | int | None = None
    options: dict[str, Any] = field(default_factory=dict)
    axes: Shape | None = None  # x is transposed by these first.
    idiom: str = ""  # Names the peers' spellings, where plain indexing is not the best.
    part: Callable[..., Any] | None = None  # From the value and `arrays` to the part to write.

    @property
    def operands(self) -> tuple[Any, ...]:
        """What each library's call takes. `embed` needs only the shape of x."""
        return (None if self.verb == "embed" else self.x, self.value, *self.arrays)

    def index_of(self, *arrays: Any) -> Any:
        return self.index(*arrays) if self.arrays else self.index

    def run(self, x: Any, value: Any, *arrays: Any) -> Any:
        """Does the job with slicekit, and gives the array that holds its result."""
        index = self.index_of(*arrays)
        value = self.part(value, *arrays) if self.part else value
        if self.verb == "get":
            return sk.get(x, index, **self.options)
        if self.verb == "embed":
            return sk.embed(value, self.x.shape, index, **self.options)
        if self.verb == "updated":
            return sk.updated(x, index, value, **self.options)
        sk.set(x, index, value, **self.options)
        return x

    @property
    def selected(self) -> int:
        """The number of elements that the index selects."""
        if self.arrays and isinstance(mask := self.arrays[0], Mask):
            return mask.count * math.prod(self.x.shape[len(mask.shape) :])
        if self.part:
            return self.arrays[0].shape[0] * math.prod(self.x.shape[1:])
        zeros = [np.broadcast_to(0, array.shape) for array in self.arrays]
        return math.prod(sk.shape(self.x.shape, self.index_of(*zeros)))

    @property
    def traffic(self) -> int:
        """The bytes that any library must read and write, counting no waste of cache lines."""
        whole, part = size_of(self.x), self.selected * np.dtype(self.x.dtype).itemsize
        reduces = "reduce" in self.options
        of_x = {
            "get": 2 * part,
            "set": min(part, whole) * (1 + reduces),
            "updated": 2 * whole - (0 if reduces else part),
            "embed": whole,
        }
        of_value = part if self.part else size_of(self.value)
        return of_x[self.verb] + of_value + sum(map(size_of, self.arrays))


def size_of(operand: Operand | int | None) -> int:
    if not isinstance(operand, Operand):
        return 0
    return math.prod(operand.shape) * np.dtype(operand.dtype).itemsize


def positions(count: int, stop: int, dtype: str = "int64", hub: float = 0) -> tuple[Random]:
    return (Random((count,), dtype, stop=stop, hub=hub),)


def alone(array: Any) -> Any:
    return array


# PyTorch, CuPy and JAX raise no error that a caller could catch for a position out of range. This
# mode, which does not wait for the GPU either, is their equal.
CLIP = {"mode": "clip"}


def small(n: Scaled) -> Iterator[Job]:
    """These have the default options, and time the host's work more than the GPU's."""
    yield Job("small-slice", "get", Random((48, 80), "float32"), s[4:36, 8:72])
    table = Random((n(5000), 384), "float16")
    yield Job("few-rows", "get", table, alone, positions(24, n(5000)), idiom="rows")
    cache, step = Random((6, 12, n(1536), 64), "float16"), Random((6, 12, 64), "float16")
    arrays = (Range((6,)), *positions(6, n(1536)))
    yield Job("kv-cache-step", "set", cache, lambda rows, at: s[rows, :, at], arrays, step)


def slices(n: Scaled) -> Iterator[Job]:
    maps, video = Random((n(800), 448, 448), "float32"), Random((n(768), 270, 480, 3), "uint8")
    yield Job("crop", "get", maps, s[:, 32:416, 32:416])
    yield Job("crop-unaligned", "get", Random((n(1536), 500, 500), "uint8"), s[:, 13:462, 7:458])
    yield Job("flip-channels", "get", video, s[..., ::-1], idiom="flip")
    yield Job("reorder-channels", "get", video, s[..., [2, 0, 1]], idiom="reorder")
    yield Job("mirror", "get", video, s[:, :, ::-1, :], idiom="flip")
    yield Job("steps", "get", maps, s[:, ::2, ::2])


def layouts(n: Scaled) -> Iterator[Job]:
    video, planes = (n(768), 270, 480, 3), (n(768), 3, 270, 480)
    yield Job("channels-first", "get", Random(video, "uint8"), ..., axes=(0, 3, 1, 2))
    yield Job("channels-last", "get", Random(planes, "uint8"), ..., axes=(0, 2, 3, 1))
    for dtype in ("uint8", "float16", "float32"):
        matrix = Random((16 * n(1500), 10240), dtype)
        yield Job(f"transpose-{dtype}", "get", matrix, ..., axes=(1, 0))


def writes(n: Scaled) -> Iterator[Job]:
    count, inside = n(600), s[:, 32:416, 32:416]
    video, alpha = Random((count, 360, 640, 4), "uint8"), Random((count, 360, 640), "uint8")
    maps, tiles = Random((count, 448, 448), "float32"), Random((count, 384, 384), "float32")
    yield Job("write-channel", "set", video, s[..., 3], value=alpha)
    yield Job("add-tile", "set", maps, inside, value=tiles, options={"reduce": "add"}, idiom="tile")
    yield Job("cast", "set", Random(maps.shape, "float16"), inside, value=tiles, idiom="tile")
    yield Job("updated", "updated", maps, inside, value=tiles, idiom="tile")
    yield Job("pad", "embed", maps, inside, value=tiles, idiom="pad")


def masks(n: Scaled) -> Iterator[Job]:
    def mask(shape: Shape, share: float) -> tuple[Mask]:
        return (Mask(shape, round(share * math.prod(shape))),)

    x = Random((n(12000), 8000), "float32")
    video, table = Random((n(512), 270, 480, 3), "uint8"), Random((n(1_000_000), 96), "float32")
    half = mask(x.shape, 0.5)
    yield Job("mask-dense", "get", x, alone, half, idiom="select")
    yield Job("mask-sparse", "get", x, alone, mask(x.shape, 0.02), idiom="select")
    yield Job("mask-pixels", "get", video, alone, mask(video.shape[:3], 0.4), idiom="select")
    yield Job("mask-rows", "get", table, alone, mask(table.shape[:1], 0.6), idiom="select")
    yield Job("mask-fill", "set", x, alone, half, -1, idiom="masked fill")
    value = Random((half[0].count,), "float32")
    yield Job("mask-write", "set", x, alone, half, value, idiom="masked write")


def gathers(n: Scaled) -> Iterator[Job]:
    table, ids = Random((n(600_000), 640), "float16"), positions(n(300_000), n(600_000))
    yield Job("rows", "get", table, alone, ids, options=CLIP, idiom="rows")
    yield Job("rows-checked", "get", table, alone, ids, idiom="rows")
    points, ids = Random((n(12_000_000), 3), "float32"), positions(n(12_000_000), n(12_000_000))
    yield Job("narrow-rows", "get", points, alone, ids, options=CLIP, idiom="rows")
    matrix, ids = Random((n(24000), 5000), "float32"), positions(3000, 5000)
    yield Job("columns", "get", matrix, lambda at: s[:, at], ids, options=CLIP, idiom="columns")
    line = Random((n(3_000_000),), "float32")
    for dtype in ("int64", "int32"):
        ids = positions(n(40_000_000), n(3_000_000), dtype)
        yield Job(f"scalars-{dtype}", "get", line, alone, ids, options=CLIP, idiom="rows")


def lookups(n: Scaled) -> Iterator[Job]:
    scores = Random((n(40_000), 1000), "float32")
    order = (Random(scores.shape, "int64", stop=1000),)
    yield Job("along", "get", scores, sk.along, order, options=CLIP, idiom="along")


def scatters(n: Scaled) -> Iterator[Job]:
    entries, targets = n(1_200_000), n(150_000)
    even, uneven = positions(entries, targets), positions(entries, targets, hub=0.2)

    def rows(dtype: str) -> tuple[Random, Random]:
        return Random((targets, 96), dtype), Random((entries, 96), dtype, -3, 4)

    x, value = rows("float32")
    for dtype in ("float32", "bfloat16"):
        sums, terms = rows(dtype)
        yield Job(f"sum-{dtype}", "embed", sums, alone, even, terms, CLIP, idiom="sum")
        yield Job(f"sum-{dtype}-hub", "embed", sums, alone, uneven, terms, CLIP, idiom="sum")
    options = CLIP | {"deterministic": True}
    yield Job("sum-deterministic", "embed", x, alone, even, value, options, idiom="ordered sum")
    options, wide = CLIP | {"reduce": "max"}, Random(value.shape, "float32")
    yield Job("max-rows", "updated", x, alone, even, wide, options, idiom="max")
    table, ids = Random((entries, 96), "float32"), positions(entries, entries)
    yield Job("last-write-wins", "set", table, alone, ids, wide, CLIP, idiom="last write")
    bins, ids = Random((1000,), "int32"), positions(n(60_000_000), 1000, "int32")
    yield Job("histogram", "set", bins, alone, ids, 1, CLIP | {"reduce": "add"}, idiom="histogram")


def parts(n: Scaled) -> Iterator[Job]:
    """The arrays are the rows to read, their weights, and the offsets or the rows to add to."""
    bags, rows, size = n(60_000), n(2_000_000), 32
    table, pooled = Random((rows, 128), "float32", -3, 4), Random((bags, 128), "float32")
    ids, weights = *positions(bags * size, rows), Random((bags * size, 1), "float32", -2, 3)

    def job(name: str, index: Any, targets: Operand, reduce: str) -> Job:
        def part(table: Any, ids: Any, weights: Any, _: Any) -> Any:
            return sk.part(table, ids, scale=weights if reduce == "add" else None)

        arrays = (ids, weights, targets)
        return Job(
            name, "embed", pooled, index, arrays, table, {"reduce": reduce}, None, name, part
        )

    def segments(ids: Any, _: Any, offsets: Any) -> Any:
        return sk.segments(offsets, len(ids))

    yield job("bag", segments, Range((bags + 1,), size), "add")
    yield job("mean-bag", segments, Range((bags + 1,), size), "mean")
    yield job("edges", lambda *arrays: arrays[-1], *positions(bags * size, bags), "add")


def windows(n: Scaled) -> Iterator[Job]:
    def crops(name: str, x: Random, rows: Operand, size: int, margin: int, mode: str) -> Job:
        def index(rows: Any, top: Any, left: Any) -> Any:
            return s[rows, window(top, size), window(left, size)]

        stops = (length - size + margin + 1 for length in x.shape[1:3])
        starts = (Random(rows.shape, "int64", -margin, stop) for stop in stops)
        return Job(name, "get", x, index, (rows, *starts), options={"mode": mode}, idiom="crops")

    photos, (rows,) = Random((n(320), 480, 640, 3), "uint8"), positions(n(60_000), n(320))
    for mode in ("clip", "drop", "wrap", "reflect"):
        yield crops(f"patches-{mode}", photos, rows, 40, 20, mode)
    batch = Random((n(10_000), 96, 96, 3), "uint8")
    yield crops("padded-crops", batch, Range(batch.shape[:1]), 96, 8, "drop")

    def framed(starts: Any) -> Any:
        return s[:, window(starts, 640)]

    count, hops = n(400), (Range((400,), step=160),)
    sound, frames = Random((count, 403 * 160), "float32"), Random((count, 400, 640), "float32")
    yield Job("overlap-add", "embed", sound, framed, hops, frames, CLIP, idiom="overlap-add")


GROUPS = (small, slices, layouts, writes, masks, gathers, lookups, scatters, parts, windows)


def jobs_by_group(scale: float = 1) -> dict[str, list[Job]]:
    """`scale` multiplies the number of images, rows or entries, and leaves each as it is."""

    def scaled(length: int) -> int:
        return max(2, round(length * scale))

    return {group.__name__: list(group(scaled)) for group in GROUPS}


def jobs_by_name(scale: float = 1) -> dict[str, Job]:
    return {job.name: job for jobs in jobs_by_group(scale).values() for job in jobs}


def crop_geometry(job: Job) -> tuple[int, int, str]:
    """The side of a job's crops, how far they may reach outside the image, and the mode."""
    margin = -job.arrays[1].low
    return job.x.shape[1] + margin + 1 - job.arrays[1].stop, margin, job.options["mode"]


def folded(line: Any, length: int, mode: str) -> Any:
    """For any library's positions. Under drop, those outside may come to lie anywhere inside."""
    if mode == "reflect":
        return length - 1 - abs(length - 1 - abs(line))
    return line if mode == "clip" else line % length


def flipped_axis(job: Job) -> int:
    return job.index.index(s[::-1]) - len(job.index)
