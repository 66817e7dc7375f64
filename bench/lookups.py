"""Times seeded lookups and windows beside the routines that are made for them.

Each job has its own random numbers, so `--only` with its number runs it again alone. A rival is
given beforehand what a user could keep between calls, such as indices of the type that it needs.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import cv2
import numba
import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from torch import from_numpy
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

import lookup_loops as loops
import report
import slicekit as sk
from rivals import log_uniform, parser, pick, share_thread_count, summarise
from timing import Call, race

SMALLEST = 1e4
LARGEST_BATCH = 4096
ELEMENTS = ["uint8", "int16", "float32", "float32", "int64", "float64"]
PIXELS = ["uint8", "uint8", "int16", "float32"]
INDICES = ["int32", "int64"]
CHANNELS = [1, 3, 4]
BORDERS = {
    "edge": cv2.BORDER_REPLICATE,
    "reflect": cv2.BORDER_REFLECT_101,
    "symmetric": cv2.BORDER_REFLECT,
    "wrap": cv2.BORDER_WRAP,
}
TORCH_MODES = {"edge": "replicate", "reflect": "reflect", "wrap": "circular"}


@dataclass
class Job:
    """Every call returns its result. One that works in place has a target of its own."""

    name: str
    ours: Call
    rivals: dict[str, Call]


def values(rng: Generator, shape: Any, dtype: Any) -> np.ndarray:
    """Whole numbers, so that sums are exact in any order."""
    return rng.integers(0, 100, shape, np.uint8).astype(dtype)


def described(array: np.ndarray) -> str:
    return f"{array.dtype}{list(array.shape)}"


def lengths_of(rng: Generator, elements: float, rank: int, evenness: float = 3) -> list[int]:
    """A shape of about so many elements."""
    return [max(round(elements**share), 2) for share in rng.dirichlet([evenness] * rank)]


def picture(rng: Generator, pixels: float) -> tuple[int, int]:
    height = max(round(math.sqrt(pixels * rng.uniform(0.5, 1.5))), 8)
    return height, max(round(pixels / height), 8)


def in_three_axes(array: np.ndarray, axis: int) -> np.ndarray:
    return array.reshape(math.prod(array.shape[:axis]), array.shape[axis], -1)


def positions_along(
    rng: Generator, elements: float, ratios: list[float]
) -> tuple[list[int], int, np.ndarray]:
    """An array's shape, an axis, and positions: one of `ratios` for each element of that axis."""
    ratio, rank = pick(rng, ratios), int(rng.integers(2, 5))
    shape, axis = lengths_of(rng, elements / max(ratio, 1), rank), int(rng.integers(rank))
    selected = [*shape[:axis], math.ceil(shape[axis] * ratio), *shape[axis + 1 :]]
    return shape, axis, rng.integers(0, shape[axis], selected, pick(rng, INDICES))


def gather(rng: Generator, size: float) -> Job:
    dtype = np.dtype(pick(rng, ELEMENTS))
    shape, axis, at = positions_along(rng, size / dtype.itemsize, [0.1, 0.5, 1, 1, 2])
    x = values(rng, shape, dtype)
    rivals = {
        "take_along_axis": partial(np.take_along_axis, x, at, axis),
        "torch.gather": partial(from_numpy(x).gather, axis, from_numpy(at).long()),
        "Numba": partial(loops.gather, in_three_axes(x, axis), in_three_axes(at, axis)),
    }
    name = f"{described(x)} by {described(at)} on axis {axis}"
    return Job(name, lambda: sk.get(x, sk.along(at, axis)), rivals)


def scatter(rng: Generator, size: float) -> Job:
    """No target repeats, because the rivals leave open which write would win."""
    dtype = np.dtype(pick(rng, ELEMENTS))
    shape, axis, some = positions_along(rng, size / dtype.itemsize, [0.1, 0.5, 1, 1])
    every = np.indices(shape, some.dtype, sparse=True)[axis]
    at = rng.permuted(np.broadcast_to(every, shape), axis=axis).take(range(some.shape[axis]), axis)
    v = values(rng, at.shape, dtype)
    x, for_numpy, for_torch, for_numba = (np.zeros(shape, dtype) for _ in range(4))
    planes = [in_three_axes(array, axis) for array in (for_numba, at, v)]

    def ours() -> np.ndarray:
        sk.set(x, sk.along(at, axis), v)
        return x

    def by_numpy() -> np.ndarray:
        np.put_along_axis(for_numpy, at, v, axis)
        return for_numpy

    rivals = {
        "put_along_axis": by_numpy,
        "scatter_": partial(
            from_numpy(for_torch).scatter_, axis, from_numpy(at).long(), from_numpy(v)
        ),
        "Numba": partial(loops.scatter, *planes, False),
    }
    return Job(f"{described(x)} by {described(at)} on axis {axis}", ours, rivals)


def scatter_add(rng: Generator, size: float) -> Job:
    dtype = np.dtype(pick(rng, ["float32", "float32", "float64", "int32", "int64"]))
    shape, axis, at = positions_along(rng, size / dtype.itemsize, [0.5, 1, 4, 16])
    v = values(rng, at.shape, dtype)
    long, tensor = from_numpy(at).long(), from_numpy(v)
    planes = in_three_axes(at, axis), in_three_axes(v, axis)
    rivals = {
        "scatter_add_": lambda: tensor.new_zeros(shape).scatter_add_(axis, long, tensor),
        "Numba": lambda: loops.scatter(in_three_axes(np.zeros(shape, dtype), axis), *planes, True),
    }
    name = f"{dtype}{shape} by {described(at)} on axis {axis}"
    return Job(name, lambda: sk.embed(v, shape, sk.along(at, axis)), rivals)


def table(rng: Generator, size: float) -> Job:
    dtype, channels = np.dtype(pick(rng, PIXELS)), pick(rng, CHANNELS)
    entries, index_type = pick(rng, [(256, "uint8")] * 3 + [(20, "uint8"), (4096, "uint16")])
    shape = (*picture(rng, size / dtype.itemsize / channels), channels)
    x, image = values(rng, entries, dtype), rng.integers(0, entries, shape, index_type)
    rivals = {
        "numpy.take": partial(x.take, image),
        "Numba": partial(loops.take, x, image.reshape(-1)),
    }
    if index_type == "uint8":
        rivals["cv2.LUT"] = partial(cv2.LUT, image, np.resize(x, 256))
    return Job(f"{described(x)} by {described(image)}", lambda: sk.get(x, image), rivals)


def outer_job(name: str, image: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> Job:
    tensor, down, across = map(from_numpy, (image, rows, columns))
    rivals = {
        "numpy.take": lambda: image.take(rows, 0).take(columns, 1),
        "index_select": lambda: tensor.index_select(0, down).index_select(1, across),
        "Numba": partial(loops.outer(image.shape[2]), image, rows, columns),
    }
    name = f"{described(image)} by {name} {described(rows)} and {described(columns)}"
    return Job(name, lambda: sk.get(image, sk.outer[rows, columns]), rivals)


def outer(rng: Generator, size: float) -> Job:
    dtype, channels = np.dtype(pick(rng, ELEMENTS)), pick(rng, [1, 1, 3, 16])
    height, width = picture(rng, size / dtype.itemsize / channels)
    order, index_type = pick(rng, ["sorted", "unsorted"]), pick(rng, INDICES)
    lists = [rng.integers(0, n, int(n * rng.uniform(0.3, 1)), index_type) for n in (height, width)]
    image = values(rng, (height, width, channels), dtype)
    return outer_job(order, image, *(map(np.sort, lists) if order == "sorted" else lists))


def resize(rng: Generator, size: float) -> Job:
    dtype, channels = np.dtype(pick(rng, PIXELS)), pick(rng, CHANNELS)
    zoom = pick(rng, [0.5, 2, *rng.uniform(0.3, 2.5, 3)])
    old = picture(rng, size / dtype.itemsize / channels / max(zoom, 1) ** 2)
    new = [round(length * zoom) for length in old]
    image = values(rng, (*old, channels), dtype)

    def resized(array: np.ndarray, height: int, width: int) -> np.ndarray:
        return cv2.resize(array, (width, height), interpolation=cv2.INTER_NEAREST)

    # OpenCV's own rounding gives the positions.
    rows, columns = (
        resized(np.arange(before, dtype=np.float32)[None], 1, after)[0].astype(np.int64)
        for before, after in zip(old, new, strict=True)
    )
    job = outer_job("nearest", image, rows, columns)
    job.rivals["cv2.resize"] = partial(resized, image, *new)
    return job


def points(rng: Generator, size: float) -> Job:
    dtype, rank = np.dtype(pick(rng, ELEMENTS)), pick(rng, [2, 3])
    shape = lengths_of(rng, log_uniform(rng, size / 10, size) / dtype.itemsize, rank, evenness=30)
    grid, index_type = values(rng, shape, dtype), pick(rng, INDICES)
    at = tuple(rng.integers(0, length, int(size / 8), index_type) for length in shape)
    tensor, tensors = from_numpy(grid), tuple(from_numpy(array).long() for array in at)
    rivals = {
        "NumPy": lambda: grid[at],
        "PyTorch": lambda: tensor[tensors],
        "Numba": partial(loops.points_2d if rank == 2 else loops.points_3d, grid, *at),
    }
    return Job(f"{described(grid)} at {described(at[0])}", lambda: sk.get(grid, at), rivals)


def padding(rng: Generator, size: float) -> Job:
    dtype, mode = np.dtype(pick(rng, PIXELS)), pick(rng, list(BORDERS))
    layout, channels = pick(rng, ["HWC", "HWC", "CHW", "CW", "CDHW"]), pick(rng, CHANNELS)
    sides = lengths_of(rng, size / dtype.itemsize / channels, len(layout) - 1, evenness=100)
    margin = min(pick(rng, [1, 2, 4, 16, 50]), max(min(sides) // 4, 1))
    windows = [sk.window(-margin, side + 2 * margin) for side in sides]
    rivals: dict[str, Call] = {}
    if layout == "HWC":
        x, index = values(rng, (*sides, channels), dtype), tuple(windows)
        rivals["copyMakeBorder"] = partial(cv2.copyMakeBorder, x, *[margin] * 4, BORDERS[mode])
    else:
        x, index = values(rng, (channels, *sides), dtype), (slice(None), *windows)
        if mode in TORCH_MODES:
            margins = [margin] * 2 * len(sides)
            rivals["F.pad"] = partial(pad, from_numpy(x)[None], margins, TORCH_MODES[mode])
    widths = [(0, 0) if axis == "C" else (margin, margin) for axis in layout]
    rivals["numpy.pad"] = partial(np.pad, x, widths, mode)
    name = f"{described(x)} as {layout}, {mode} by {margin}"
    return Job(name, lambda: sk.get(x, index, mode=mode), rivals)


def crops(rng: Generator, size: float) -> Job:
    """Half of them are mirrored."""
    dtype, channels = np.dtype(pick(rng, PIXELS)), pick(rng, CHANNELS)
    pixels, is_last = size / dtype.itemsize / channels, rng.random() < 0.5
    least = max(math.sqrt(pixels / LARGEST_BATCH), 12)
    side = round(log_uniform(rng, least, min(math.sqrt(pixels / 2), 25 * least)))
    batch, margin = max(round(pixels / side**2), 2), side // 8
    stored = side + pick(rng, [0, 0, side // 4])
    image = (stored, stored, channels) if is_last else (channels, stored, stored)
    images, rows = values(rng, (2 * batch, *image), dtype), rng.integers(0, 2 * batch, batch)
    tops, lefts = rng.integers(-margin, stored - side + margin + 1, (2, batch))
    steps = rng.choice([1, -1], batch)
    firsts = np.where(steps < 0, lefts + side - 1, lefts)
    planes = images[:, None] if is_last else images[..., None]
    lead = (rows,) if is_last else (rows, slice(None))

    def ours() -> np.ndarray:
        index = (*lead, sk.window(tops, side), sk.window(firsts, side, step=steps))
        return sk.get(images, index, mode="reflect")

    def by_opencv() -> np.ndarray:
        out = np.empty((batch, planes.shape[1], side, side, planes.shape[4]), dtype)
        for n, (row, y, x, step) in enumerate(zip(rows, tops, lefts, steps, strict=True)):
            borders = [max(over, 0) for over in (-y, y + side - stored, -x, x + side - stored)]
            inside = planes[row, :, max(y, 0) : y + side, max(x, 0) : x + side]
            for plane, to in zip(inside, out[n], strict=True):
                cv2.copyMakeBorder(plane, *borders, cv2.BORDER_REFLECT_101, to)
                if step < 0:
                    cv2.flip(to, 1, to)
        return out

    loop = loops.crops(planes.shape[4])
    rivals = {"OpenCV": by_opencv, "Numba": partial(loop, planes, rows, tops, firsts, steps, side)}
    return Job(f"{batch} of side {side} from {described(images)}, {margin} outside", ours, rivals)


def padded_batch(rng: Generator, size: float) -> Job:
    dtype, width = pick(rng, [("int16", 1), ("int32", 1), ("int64", 1), ("float32", 40)])
    steps = size / np.dtype(dtype).itemsize / width
    least = max(steps / LARGEST_BATCH, 8)
    longest = round(log_uniform(rng, least, min(steps / 2, 500 * least)))
    batch, index_type = round(steps / longest), pick(rng, INDICES)
    x = values(rng, (2 * batch * longest, width) if width > 1 else 2 * batch * longest, dtype)
    starts = rng.integers(0, len(x) - longest, batch, index_type)
    lengths = rng.integers(1, longest + 1, batch, index_type)
    lengths[0] = longest
    tensor, spans = from_numpy(x), list(zip(starts.tolist(), lengths.tolist(), strict=True))
    flat = x.reshape(-1), starts * width, lengths * width, longest * width
    rivals = {
        "pad_sequence": lambda: pad_sequence([tensor[a : a + n] for a, n in spans], True),
        "Numba": partial(loops.padded, *flat),
    }
    name = f"{described(starts)} starts in {described(x)}, lengths 1 to {longest}"
    return Job(name, lambda: sk.get(x, sk.window(starts, longest, lengths=lengths)), rivals)


def frames(rng: Generator, size: float) -> Job:
    """Centred, as a short-time Fourier transform takes them."""
    dtype = np.dtype(pick(rng, ["int16", "float32", "float32", "float64"]))
    elements = size / dtype.itemsize
    frame = pick(rng, [n for n in (16, 64, 256, 400, 1024, 2048) if 16 * n <= elements])
    signals = pick(rng, [n for n in (1, 2, 16, 64) if 8 * n * frame <= elements])
    hop, half = int(frame * pick(rng, [0.25, 0.4, 0.5])), frame // 2
    x = values(rng, (signals, int(elements / signals / frame * hop)), dtype)
    tensor, starts = from_numpy(x), np.arange(-half, x.shape[1] - half + 1, hop)

    def by_numpy() -> np.ndarray:
        longer = np.pad(x, [(0, 0), (half, half)], "reflect")
        return sliding_window_view(longer, frame, 1)[:, ::hop].copy()

    rivals = {
        "numpy.pad": by_numpy,
        "unfold": lambda: pad(tensor, (half, half), "reflect").unfold(1, frame, hop).contiguous(),
    }
    name = f"{described(x)} in frames of {frame}, {hop} apart"
    return Job(name, lambda: sk.get(x, sk.s[:, sk.window(starts, frame)], mode="reflect"), rivals)


KINDS: dict[str, Callable[[Generator, float], Job]] = {
    "gather": gather,
    "scatter": scatter,
    "scatter-add": scatter_add,
    "table": table,
    "outer": outer,
    "resize": resize,
    "points": points,
    "padding": padding,
    "crops": crops,
    "padded batch": padded_batch,
    "frames": frames,
}


def measure(seed: int, number: int, largest: float) -> report.Row:
    rng, kind = np.random.default_rng([seed, number]), list(KINDS)[number % len(KINDS)]
    job = KINDS[kind](rng, log_uniform(rng, SMALLEST, largest))
    name, result = f"#{number} {job.name}", np.asarray(job.ours())
    for rival, call in job.rivals.items():
        # Rivals add and drop axes of length one, and some merge axes.
        theirs = np.asarray(call()).reshape(result.shape)
        assert theirs.dtype == result.dtype, f"{kind} {name} has another type than {rival}'s"
        assert np.array_equal(theirs, result), f"{kind} {name} differs from {rival}"
    return report.Row(kind, name, race({"slicekit": job.ours, **job.rivals}, rounds=3))


def main() -> None:
    options = parser(__doc__, jobs=10 * len(KINDS), largest=5e7)
    options.add_argument("--only", type=int, nargs="+", help="the numbers of the jobs to run")
    arguments = options.parse_args()
    share_thread_count(torch.set_num_threads, cv2.setNumThreads, numba.set_num_threads)
    numbers = arguments.only or range(arguments.jobs)
    rows = (measure(arguments.seed, number, arguments.largest) for number in numbers)
    summarise(rows, arguments, heading="Kind", groups=KINDS, marker="lookups")


if __name__ == "__main__":
    main()
