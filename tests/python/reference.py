"""What the verbs must do, stated with NumPy and plain loops."""

import functools

import numpy as np
import pytest

import slicekit as sk

UFUNCS = {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}
DROPPED = -1


@functools.lru_cache(maxsize=8)
def one_period(length, mode):
    """What `numpy.pad` repeats without end, in both directions."""
    mirrored = {"wrap": 0, "reflect": max(length - 2, 0), "symmetric": length}[mode]
    return np.pad(np.arange(length), (0, mirrored), mode).tolist()


def placed(positions, length, mode):
    """Where each of some positions lands, once its window has been checked or shifted."""
    if mode == "drop":
        return [p if 0 <= p < length else DROPPED for p in positions]
    if positions and length == 0:
        raise IndexError(positions)
    if mode == "edge":
        return [min(max(p, 0), length - 1) for p in positions]
    period = one_period(length, mode) if positions else []
    return [period[p % len(period)] for p in positions]


def positions_from(start, size, length, mode, step=1):
    """The positions of the `size` elements of one window."""
    reach = (size - 1) * step
    if mode in ("raise", "clip"):
        lowest, highest = (max(-reach, 0), length - 1 - max(reach, 0)) if size else (0, length)
        if lowest > highest or (mode == "raise" and not lowest <= start <= highest):
            raise IndexError(start)
        start = min(max(start, lowest), highest)
        return range(start, start + size * step, step)
    return placed(range(start, start + size * step, step), length, mode)


def positions_of_array(array, length, mode):
    """One position for each value, in C order."""
    values = array.ravel().tolist()
    if mode == "raise":
        if not all(-length <= value < length for value in values):
            raise IndexError(values)
        mode = "wrap"
    return np.array(placed(values, length, "edge" if mode == "clip" else mode), np.intp)


def entries_of(window):
    """Its starts, steps and lengths, broadcast together."""
    lengths = window.size if window.lengths is None else window.lengths
    if np.any(np.equal(window.step, 0)) or not all(
        0 <= n <= window.size for n in np.ravel(lengths).tolist()
    ):
        raise ValueError(window)
    return np.broadcast_arrays(window.starts, window.step, lengths)


def positions_of_window(window, length, mode):
    """A row for each of its entries, in C order."""
    entries = list(zip(*(array.ravel().tolist() for array in entries_of(window)), strict=True))
    table = np.full((len(entries), window.size), DROPPED, np.intp)
    for row, (start, step, count) in enumerate(entries):
        if count or window.lengths is None:
            table[row, :count] = positions_from(start, count, length, mode, step)
    return table


def axes_consumed(item):
    if item is None or item is Ellipsis or isinstance(item, bool):
        return 0
    return item.ndim if isinstance(item, np.ndarray) and item.dtype == bool else 1


def listed(item):
    if not isinstance(item, sk.Segments):
        return item
    return np.repeat(np.arange(len(item.offsets) - 1), np.diff(item.offsets).astype(int))


def spelled_out(shape, index, mode):
    """For each axis a table of positions, and the plain NumPy index into all those tables."""
    tables, plain, rejected = [], [], None
    for item in map(listed, index if isinstance(index, tuple) else (index,)):
        is_window = isinstance(item, sk.Window)
        if is_window or (isinstance(item, np.ndarray) and item.dtype != bool):
            length = shape[len(tables)]
            starts = entries_of(item)[0] if is_window else item
            is_whole = is_window and item.lengths is None and mode in ("raise", "clip")
            if is_whole and item.size > length:
                raise IndexError(item.size)
            try:
                table = (positions_of_window if is_window else positions_of_array)(
                    item, length, mode
                )
            except IndexError as error:
                if starts.ndim == 0:
                    raise
                table, rejected = (
                    np.zeros((starts.size, item.size) if is_window else starts.size, np.intp),
                    error,
                )
            tables.append(table)
            plain.append(np.arange(starts.size).reshape(starts.shape))
            plain += [slice(None)] * is_window
            continue
        count = axes_consumed(item)
        if item is Ellipsis:
            count = len(shape) - sum(map(axes_consumed, index if isinstance(index, tuple) else ()))
        tables += [np.arange(length) for length in shape[len(tables) :][:count]]
        plain.append(item)
    # Values that broadcast to nothing are never looked at.
    if rejected and not any(selects_nothing(item) for item in plain):
        raise rejected
    return tables + [np.arange(length) for length in shape[len(tables) :]], tuple(plain)


def selects_nothing(item):
    if isinstance(item, bool | np.ndarray):
        return not np.any(item) if np.asarray(item).dtype == bool else item.size == 0
    return False


def numbers_with_margin(shape, axes):
    """Each of `axes` ends in one more position, which holds DROPPED and which DROPPED selects."""
    numbers = np.arange(np.prod(shape, dtype=int)).reshape(shape)
    widths = [(0, int(axis in axes)) for axis in range(len(shape))]
    return np.pad(numbers, widths, constant_values=DROPPED) if shape else numbers


def numbers_along(shape, along, mode):
    indices, axis = np.asarray(along.indices), range(len(shape))[along.axis]
    numbers = numbers_with_margin(shape, [axis])
    if along.crop:
        numbers = numbers[
            tuple(slice(None if i == axis else n) for i, n in enumerate(indices.shape))
        ]
    positions = positions_of_array(indices, shape[axis], mode).reshape(indices.shape)
    return np.take_along_axis(numbers, positions, axis)


def numbers_of_outer(shape, items, mode):
    lists, selected = [], []
    for item in items if any(item is Ellipsis for item in items) else (*items, ...):
        if item is None:
            selected.append(1)
            continue
        spare = len(shape) - sum(map(axes_consumed, items))
        for own in [slice(None)] * spare if item is Ellipsis else [item]:
            positions = element_numbers((shape[len(lists)],), (own,), mode)
            lists.append(positions.reshape(-1))
            selected += positions.shape
    return np.array(numbers_with_margin(shape, range(len(shape)))[np.ix_(*lists)]).reshape(selected)


def element_numbers(shape, index, mode="raise"):
    """Each selected element's number in C order, or DROPPED."""
    whole = index[0] if isinstance(index, tuple) and len(index) == 1 else index
    if isinstance(whole, sk.Along):
        return numbers_along(shape, whole, mode)
    if isinstance(whole, sk.Outer):
        return numbers_of_outer(shape, whole.items, mode)
    tables, plain = spelled_out(shape, index, mode)
    whole = [length for table in tables for length in table.shape]
    numbers = np.array(np.broadcast_to(np.intp(0), whole)[plain])
    dropped, after = np.zeros(numbers.shape, bool), len(whole)
    for table, length in zip(tables, shape, strict=True):
        after -= table.ndim
        positions = np.broadcast_to(table.reshape(table.shape + (1,) * after), whole)[plain]
        numbers, dropped = numbers * length + positions, dropped | (positions == DROPPED)
    return np.where(dropped, DROPPED, numbers)


def get(x, index, mode="raise", fill=None):
    numbers = element_numbers(x.shape, index, mode)
    result = np.zeros(numbers.shape, x.dtype)
    if fill is not None:
        result[...] = fill
    result[numbers != DROPPED] = x.reshape(-1)[numbers[numbers != DROPPED]]
    return result


def is_narrow(dtype):
    return "float" in dtype.name and dtype.itemsize < 4


def value_of(part, reduce):
    """A product of narrow floats is not rounded before it is summed."""
    values = get(part.x, part.index, part.mode, part.fill or None)
    if part.scale is None:
        return values
    dtype = part.x.dtype
    if dtype.kind in "biu" and "float" in np.asarray(part.scale).dtype.name:
        dtype = getattr(part.scale, "dtype", np.dtype("f4"))
    working = np.float32 if is_narrow(dtype) else dtype
    values, scale = values.astype(working), np.asarray(part.scale).astype(working)
    if dtype.kind == "c":  # NumPy's own products may be fused.
        real = values.real * scale.real - values.imag * scale.imag
        return np.asarray(real + 1j * (values.real * scale.imag + values.imag * scale.real), dtype)
    product = np.asarray(values * scale)
    return product if reduce in ("add", "mul", "mean") else product.astype(dtype)


def identity(dtype, reduce):
    if reduce in ("add", "mul"):
        return reduce == "mul"
    if dtype.kind in "biu":
        limits = (False, True) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        return limits[reduce == "min"]
    infinity = np.inf if reduce == "min" else -np.inf
    return complex(infinity, infinity) if dtype.kind == "c" else infinity


def means(old, targets, values, include_self):
    """For each of `targets`. Python's integers are exact, and floats are summed in 64 bits."""
    wide = {"i": object, "u": object, "c": np.complex128}.get(old.dtype.kind, np.float64)
    sums = old.astype(wide) if include_self else np.zeros(old.shape, wide)
    np.add.at(sums, targets, values.astype(wide))
    sums, counts = sums[targets], np.bincount(targets)[targets] + include_self
    if wide is object:
        return (sums // counts.astype(object) % 2**64).astype(np.uint64).astype(old.dtype)
    return (
        sums.real / counts + 1j * (sums.imag / counts) if old.dtype.kind == "c" else sums / counts
    )


def updated(x, index, value, reduce=None, mode="raise", include_self=True):
    numbers = element_numbers(x.shape, index, mode)
    kept = numbers != DROPPED
    result = np.array(x, order="C")
    flat = result.reshape(-1)
    with np.errstate(all="ignore"):
        value = value_of(value, reduce) if isinstance(value, sk.Part) else value
        targets, values = numbers[kept], np.broadcast_to(value, numbers.shape)[kept]
        if reduce in UFUNCS and not include_self:
            flat[targets] = identity(x.dtype, reduce)
        if reduce == "mean":
            flat[targets] = means(flat, targets, values, include_self)
        elif reduce and is_narrow(x.dtype):
            # Narrow floats are carried wide, and rounded once.
            is_double = values.itemsize >= (4 if values.dtype.kind in "iu" else 8)
            wide = flat.astype(np.float64 if is_double else np.float32)
            UFUNCS[reduce].at(wide, targets, values.astype(wide.dtype))
            flat[targets] = wide[targets]
        elif reduce:
            UFUNCS[reduce].at(flat, targets, values)
        else:
            targets, last = np.unique(targets[::-1], return_index=True)
            flat[targets] = values[::-1][last]
    return result


def assigned(x, index, value):
    """NumPy's own assignment, on a copy."""
    x = x.copy()
    x[index] = value
    return x


def gradients(x, index, value, reduce, mode, upstream, include_self=True):
    """Of `updated`, for x and for a value of the selection's shape, one target at a time."""
    numbers = element_numbers(x.shape, index, mode).reshape(-1)
    dx, dvalue = np.array(upstream).reshape(-1), np.zeros(value.size)
    for target in set(numbers.tolist()) - {DROPPED}:
        writers = np.flatnonzero(numbers == target)
        terms = np.array([x.flat[target], *value.flat[writers]])[0 if include_self else 1 :]
        if reduce in ("min", "max"):
            ties = terms == UFUNCS[reduce].reduce(terms)
            shares = ties / ties.sum()
        elif reduce == "mul":
            shares = np.array([np.delete(terms, i).prod() for i in range(len(terms))])
        elif reduce:
            shares = np.ones(len(terms)) / (len(terms) if reduce == "mean" else 1)
        else:
            shares = np.arange(len(terms)) == len(terms) - 1
        shares = shares if include_self else np.array([0, *shares])
        dx[target], dvalue[writers] = dx[target] * shares[0], dx[target] * shares[1:]
    return dx.reshape(x.shape), dvalue.reshape(value.shape)


def host(tensor):
    return tensor.to("cpu").numpy()


def assert_same(actual, expected, context=""):
    """Equal in shape, type and bits, but for which NaN it is."""
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), context
    if actual.tobytes() != expected.tobytes():
        wide = np.complex128 if actual.dtype.kind == "c" else np.float64
        assert actual.dtype.kind in "fc" or "float" in actual.dtype.name, context
        with np.errstate(invalid="ignore"):
            actual, expected = actual.astype(wide), expected.astype(wide)
        np.testing.assert_array_equal(actual, expected, err_msg=context)


def assert_agrees(ours, theirs, context=""):
    """Both calls give the same array, or raise the same type of exception."""
    try:
        expected = np.asarray(theirs())
    except (IndexError, ValueError, TypeError, OverflowError) as error:
        with pytest.raises(type(error)):
            ours()
    else:
        assert_same(ours(), expected, context)
