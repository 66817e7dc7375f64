"""Random arrays and indices, large enough to reach the vector kernels and the threads."""

import numpy as np

import slicekit as sk

EVERY_WIDTH = ["u1", "u1", "i2", "f2", "f4", "f4", "f8", "c16", "S3", "V6", "V12", "V40", "V100"]
NUMBERS = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"]
INTEGERS = ["i8", "i8", "i8", "i4", "i4", "i2", "i1", "u1", "u2", "u4", "u8"]
MODES = ["raise", "clip", "wrap", "drop", "edge", "reflect", "symmetric"]
KEEP_WINDOWS_WHOLE = ("raise", "clip")


def pick(rng, options):
    return options[rng.integers(len(options))]


def draw_mode(rng):
    return pick(rng, ["raise", "raise", "raise", "drop", *MODES])


def draw_shape(rng, elements):
    rank = pick(rng, [1, 2, 2, 3, 3, 3, 4, 4, 5])
    lengths = [pick(rng, [1, 2, 3, 3, 4, 5, 8, 16, 17, 33, 64, 70]) for _ in range(rank)]
    while np.prod(lengths) > elements:
        lengths[np.argmax(lengths)] //= 2
    lengths[rng.integers(rank)] *= int(rng.integers(1, elements // np.prod(lengths) + 1))
    return tuple(lengths)


def draw_values(rng, shape, dtype):
    dtype = np.dtype(dtype)
    if dtype.kind in "SV" and "float" not in dtype.name:
        bits = rng.integers(1, 256, (*shape, dtype.itemsize), np.uint8)
        return bits.view(dtype)[..., 0]
    if dtype.kind in "biu":
        return np.asarray(rng.integers(-100, 100, shape) % (2 if dtype.kind == "b" else 999), dtype)
    values = np.asarray(rng.normal(size=shape))
    return np.asarray(values + 1j * rng.normal(size=shape) if dtype.kind == "c" else values, dtype)


def in_any_layout(rng, array):
    """The same values, perhaps transposed, reversed, spaced out or misaligned in memory."""
    if rng.random() < 0.5 or array.ndim == 0:
        return np.array(array, order="C")
    order = rng.permutation(array.ndim) if rng.random() < 0.6 else np.arange(array.ndim)
    steps = [pick(rng, [1, 1, 1, 1, -1, 2]) for _ in order]
    lengths = [array.shape[axis] * abs(step) for axis, step in zip(order, steps, strict=True)]
    skipped = pick(rng, [0, 0, 1])
    memory = np.zeros(skipped + int(np.prod(lengths)) * array.itemsize, np.uint8)
    view = memory[skipped:].view(array.dtype).reshape(lengths)
    view = view[tuple(slice(None, None, step) for step in steps)].transpose(np.argsort(order))
    view[...] = array
    return view


def memory_of(array):
    """The whole buffer that a view lies in."""
    return array if array.base is None else memory_of(array.base)


def draw_array(rng, shape, dtype):
    return in_any_layout(rng, draw_values(rng, shape, dtype))


def draw_broadcast(rng, shape, dtype):
    """A value for a selection of `shape`: as a rule of that shape, else one that broadcasts."""
    if rng.random() < 0.4:
        shape = [n if rng.random() < 0.5 else 1 for n in shape[rng.integers(len(shape) + 1) :]]
    return draw_array(rng, tuple(shape), dtype)


def draw_slice(rng, length):
    if rng.random() < 0.4:
        return slice(None)
    step = pick(rng, [1, 1, 1, -1, -1, 2, 2, -2, 3, 4, -5, 9])
    margins = [pick(rng, [0, 0, 1, length // 3]) for _ in range(2)]
    if step > 0:
        return slice(margins[0], length - margins[1], step)
    return slice(-1 - margins[0], margins[1] or None, step)


def draw_basic_index(rng, shape):
    items = [
        int(rng.integers(-n, n)) if n and rng.random() < 0.12 else draw_slice(rng, n) for n in shape
    ]
    if rng.random() < 0.2:
        items.insert(rng.integers(len(items) + 1), None)
    return tuple(items)


def draw_segments(rng, count, total):
    """Some are empty, and now and then one has most of the entries."""
    cuts = rng.integers(0, pick(rng, [total, total, total // 8]) + 1, count - 1)
    offsets = np.array([0, *np.sort(cuts), total], pick(rng, ["i8", "i8", "i4", "u4"]))
    return sk.segments(in_any_layout(rng, offsets), pick(rng, [None, total]))


def in_any_type(rng, values):
    """The same integers, in any layout and any type that holds them."""
    values, dtype = np.asarray(values), pick(rng, INTEGERS)
    fits = np.array_equal(values.astype(dtype), values)
    return in_any_layout(rng, values.astype(dtype) if fits else values)


def draw_broadcast_shape(rng, table):
    return tuple(n if rng.random() < 0.8 else 1 for n in table)


def draw_starts(rng, length, shape, mode, size=None):
    """Those of windows of `size`, or without that the values of an index array."""
    if mode != "raise" and (rng.random() < 0.7 or (size or 1) > length):
        margin = pick(rng, [2, 2, 3 * length])
        lowest, highest = -(size or 1) - margin, length + margin
    else:
        lowest, highest = (0 if size or rng.random() < 0.7 else -length), length - (size or 1)
    dtype = np.iinfo(pick(rng, INTEGERS))
    starts = rng.integers(max(lowest, dtype.min), min(highest, dtype.max) + 1, shape, dtype.dtype)
    return in_any_layout(rng, np.sort(starts) if starts.ndim and rng.random() < 0.25 else starts)


def draw_stepped_window(rng, length, table, size, mode):
    """A window with a step, lengths or both. Its arrays broadcast to `table`."""

    def shape():
        return draw_broadcast_shape(rng, table) if rng.random() < 0.6 else ()

    def spelled(values):
        return (
            int(values) if np.ndim(values) == 0 and rng.random() < 0.7 else in_any_type(rng, values)
        )

    is_whole = mode in KEEP_WINDOWS_WHOLE
    most = min(size, length) if is_whole else size
    longest = max((length - 1) // max(most - 1, 1), 1) if is_whole else 2 * length + 1
    is_ragged = most < size or rng.random() < 0.5
    counts = np.minimum(rng.integers(0, most + 2, shape()), most) if is_ragged else size
    steps = np.clip(rng.choice([1, -1, -1, 2, -2, 3, -7, longest], shape()), -longest, longest)
    steps = 1 if is_ragged and rng.random() < 0.4 else steps
    reach = np.maximum(counts - 1, 0) * steps
    if mode == "raise" or (rng.random() < 0.3 and np.all(np.abs(reach) < length)):
        starts = rng.integers(np.maximum(-reach, 0), length - np.maximum(reach, 0), table)
        starts = np.where(counts == 0, -5, starts)  # An entry with no elements has no bounds.
    else:
        starts = rng.integers(-size - length, 2 * length + size, table)
    lengths = spelled(counts) if is_ragged else None
    return sk.window(in_any_type(rng, starts), size, step=spelled(steps), lengths=lengths)


def draw_lookup(rng, length, table, mode, may_be_window=True):
    """An index array, segments or a window that broadcasts to `table`."""
    if table and rng.random() < 0.15:
        return draw_segments(rng, length + 2 * (mode != "raise" and rng.random() < 0.3), table[-1])
    shape = draw_broadcast_shape(rng, table)
    if not may_be_window or rng.random() < 0.5:
        return draw_starts(rng, length, shape, mode)
    is_stepped = rng.random() < 0.5
    longest = length + is_stepped if mode in KEEP_WINDOWS_WHOLE else 2 * length + 3
    size = int(rng.integers(1, min(longest, pick(rng, [3, 8, 70])) + 1))
    if is_stepped:
        return draw_stepped_window(rng, length, shape, size, mode)
    return sk.window(draw_starts(rng, length, shape, mode, size), size)


def draw_lookup_index(rng, shape, mode):
    """Index arrays and windows among slices, selecting about as many elements as there are."""
    items = [draw_slice(rng, length) for length in shape]
    axes = rng.permutation(len(shape))[: pick(rng, [1, 1, 2, 3])]
    entries = min(int(np.prod([shape[axis] for axis in axes])), pick(rng, [4, 40, 1500, 20000]))
    table = pick(rng, [(entries,), (entries,), (entries // 3 + 1, 3), (2, entries // 2 + 1), ()])
    for axis in axes:
        items[axis] = draw_lookup(rng, shape[axis], table, mode)
    if np.prod(sk.shape(shape, tuple(items), mode=mode)) > 8 * np.prod(shape) + 1000:
        return draw_lookup_index(rng, shape, mode)
    return tuple(items)


def draw_mask_index(rng, shape):
    first = int(rng.integers(len(shape))) if rng.random() < 0.4 else 0
    last = int(rng.integers(first, len(shape))) + 1 if rng.random() < 0.6 else len(shape)
    density = pick(rng, [0, 0.005, 0.1, 0.5, 0.5, 0.95, 1])
    mask = rng.random(shape[first:last]) < density
    # Any byte but zero is true.
    mask = in_any_layout(rng, mask * rng.integers(1, 256, mask.shape, np.uint8)).view(bool)
    if rng.random() < 0.1:
        mask = np.broadcast_to(mask[:1], mask.shape)
    after = list(draw_basic_index(rng, shape[last:])) if rng.random() < 0.5 else []
    if last < len(shape) and rng.random() < 0.2:
        after = [rng.integers(0, shape[last], np.count_nonzero(mask))]
    return (*draw_basic_index(rng, shape[:first]), mask, *after)


def draw_along(rng, shape, mode):
    axis, crops = int(rng.integers(-len(shape), len(shape))), bool(rng.random() < 0.3)
    if crops:
        lengths = [pick(rng, [n, int(rng.integers(1, n + 1))]) for n in shape]
    else:
        lengths = [pick(rng, [1, 3]) if n == 1 else pick(rng, [n, n, n, 1]) for n in shape]
    lengths[axis] = pick(rng, [1, 2, shape[axis] // 2 + 1, shape[axis], shape[axis] + 3])
    drawn = draw_broadcast_shape(rng, lengths) if rng.random() < 0.2 else lengths
    indices = np.broadcast_to(draw_starts(rng, shape[axis], drawn, mode), lengths)
    return sk.along(indices, axis, crop=crops)


def draw_outer(rng, shape, mode):
    def item(length):
        kind = pick(rng, ["array"] * 5 + ["mask", "mask", "slice", "slice", "integer", "no axes"])
        if kind == "mask":
            return in_any_layout(rng, rng.random(length) < pick(rng, [0.3, 0.8, 0.8, 1]))
        if kind in ("slice", "integer"):
            return (
                draw_slice(rng, length) if kind == "slice" else int(rng.integers(-length, length))
            )
        count = pick(rng, [1, 2, length // 2 + 1, length + 1])
        return draw_starts(rng, length, (count,) if kind == "array" else (), mode)

    items = [item(length) for length in shape]
    if rng.random() < 0.3:
        first = rng.integers(len(items) + 1)
        items[first : first + rng.integers(2)] = [...]
    if rng.random() < 0.2:
        items.insert(rng.integers(len(items) + 1), None)
    return sk.outer[tuple(items)]


def draw_whole_index(rng, shape, mode):
    """`along` or `outer`, as the only item of a tuple."""
    return (pick(rng, [draw_along, draw_outer])(rng, shape, mode),)


def draw_index(rng, shape, mode):
    kind = rng.integers(6)
    if kind < 4:
        return (draw_lookup_index if kind else draw_whole_index)(rng, shape, mode)
    return draw_basic_index(rng, shape) if kind == 4 else draw_mask_index(rng, shape)


def with_one_more_item(rng, index):
    """It takes no axis of the array, but can move the table. A whole index has no room for it."""
    if any(isinstance(item, sk.Along | sk.Outer) for item in index):
        return index
    return (*index, pick(rng, [True, None, ...]))


def with_arrays(index, convert):
    """The same index, with what `convert` makes of each item and of each array in one."""
    if isinstance(index, tuple):
        return tuple(with_arrays(item, convert) for item in index)
    if isinstance(index, sk.Window):
        starts, step, lengths = map(convert, (index.starts, index.step, index.lengths))
        return sk.window(starts, index.size, step=step, lengths=lengths)
    if isinstance(index, sk.Segments):
        return sk.segments(convert(index.offsets), index.total)
    if isinstance(index, sk.Along):
        return sk.along(convert(index.indices), index.axis, crop=index.crop)
    if isinstance(index, sk.Outer):
        return sk.outer[with_arrays(index.items, convert)]
    return convert(index)


def draw_whole_selection_of(rng, selected, mode):
    """A shape, and an `along` or an `outer` that gives `selected` there."""
    shape, axis = list(selected), int(rng.integers(len(selected)))
    if rng.random() < 0.5:
        crops = bool(rng.random() < 0.3)
        shape = [pick(rng, [1, 5, 20]) if i == axis else n + crops for i, n in enumerate(shape)]
        indices = draw_starts(rng, shape[axis], selected, mode)
        return tuple(shape), (sk.along(indices, axis, crop=crops),)
    items = [slice(None)] * len(shape)
    for own in {axis, int(rng.integers(len(selected)))}:
        shape[own] = pick(rng, [1, 5, 20])
        items[own] = draw_starts(rng, shape[own], (selected[own],), mode)
    return tuple(shape), (sk.outer[tuple(items)],)


def draw_selection_of(rng, selected, mode):
    """A shape, and an index of any kind that gives `selected` there."""
    kind = pick(
        rng, ["array"] * 4 + ["arrays", "segments", "mask", "slices"] + ["window", "whole"] * 2
    )
    if not selected or 0 in selected or kind == "slices":
        return tuple(n + 2 for n in selected), (*(slice(1, -1) for _ in selected), ...)
    if kind == "whole":
        return draw_whole_selection_of(rng, selected, mode)
    first = pick(rng, [0, 0, int(rng.integers(len(selected)))])
    length, count, taken = pick(rng, [1, 5, 60, 60]), selected[first], 1
    margin = 0 if mode == "raise" else 2
    if kind == "segments":
        lengths, items = [length], [draw_segments(rng, length + margin, count)]
    elif kind == "mask":
        lengths = pick(rng, [[2 * count], [count, 3]])
        items = [(rng.permutation(int(np.prod(lengths))) < count).reshape(lengths)]
    elif kind == "window" and first + 1 < len(selected):
        size, taken = selected[first + 1], 2
        lengths = [length + size - 1]
        items = [sk.window(rng.integers(-margin, length + margin, count), size)]
        if rng.random() < 0.6:
            items = [draw_stepped_window(rng, lengths[0], (count,), size, mode)]
    else:
        taken = min(pick(rng, [1, 1, 1, 2]), len(selected) - first)
        lengths = [length, 3][: 1 + (kind == "arrays")]
        table, dtype = selected[first : first + taken], pick(rng, ["i8", "i4"])
        items = [rng.integers(-margin, n + margin, table, dtype) for n in lengths]
    shape = (*selected[:first], *lengths, *selected[first + taken :])
    return shape, (*[slice(None)] * first, *items)


def draw_scale_shape(rng, selected):
    """As a rule one for each row, or for each group in a row."""
    if selected and rng.random() < 0.6:
        kept = int(rng.integers(1, len(selected) + 1))
        return (*selected[:kept], *[1] * (len(selected) - kept))
    return tuple(
        n if rng.random() < 0.6 else 1 for n in selected[rng.integers(len(selected) + 1) :]
    )
