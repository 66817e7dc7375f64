"""What the verbs must do, stated with NumPy and plain loops."""

import numpy as np
import pytest

import slicekit as sk

UFUNCS = {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}
DROPPED = -1


def positions_from(start, size, length, mode, is_window):
    """The positions that one value of an index array, or one start of a window, stands for."""
    if mode == "raise":
        if start < 0 and not is_window:
            start += length
        if not 0 <= start <= length - size:
            raise IndexError(start)
    if mode in ("clip", "wrap") and length == 0 and size > 0:
        raise IndexError(start)
    if mode == "clip":
        start = min(max(start, 0), length - size)
    if mode == "wrap":
        return [p % length for p in range(start, start + size)]
    return [p if 0 <= p < length else DROPPED for p in range(start, start + size)]


def axes_consumed(item):
    if item is None or item is Ellipsis or isinstance(item, bool):
        return 0
    return item.ndim if isinstance(item, np.ndarray) and item.dtype == bool else 1


def spelled_out(shape, index, mode):
    """For each axis a table of positions, and the plain NumPy index into all those tables."""
    tables, plain, rejected = [], [], None
    for item in index if isinstance(index, tuple) else (index,):
        is_window = isinstance(item, sk.Window)
        if is_window or (isinstance(item, np.ndarray) and item.dtype != bool):
            length = shape[len(tables)]
            starts, size = (np.asarray(item.starts), item.size) if is_window else (item, 1)
            if is_window and size > length and mode in ("raise", "clip"):
                raise IndexError(size)
            table = np.zeros((starts.size, size), np.intp)
            try:
                for row, start in enumerate(starts.ravel().tolist()):
                    table[row] = positions_from(start, size, length, mode, is_window)
            except IndexError as error:
                if starts.ndim == 0:
                    raise
                rejected = error
            tables.append(table if is_window else table[:, 0])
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


def element_numbers(shape, index, mode="raise"):
    """Each selected element's number in C order, or DROPPED."""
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


def updated(x, index, value, reduce=None, mode="raise"):
    numbers = element_numbers(x.shape, index, mode)
    kept = numbers != DROPPED
    targets, values = numbers[kept], np.broadcast_to(value, numbers.shape)[kept]
    result = np.array(x, order="C")
    with np.errstate(all="ignore"):
        if reduce and "float" in x.dtype.name and x.itemsize < 4:
            # Narrow floats are carried wide, and rounded once.
            is_double = values.itemsize >= (4 if values.dtype.kind in "iu" else 8)
            wide = result.reshape(-1).astype(np.float64 if is_double else np.float32)
            UFUNCS[reduce].at(wide, targets, values.astype(wide.dtype))
            result.reshape(-1)[targets] = wide[targets]
        elif reduce:
            UFUNCS[reduce].at(result.reshape(-1), targets, values)
        else:
            targets, last = np.unique(targets[::-1], return_index=True)
            result.reshape(-1)[targets] = values[::-1][last]
    return result


def assigned(x, index, value):
    """NumPy's own assignment, on a copy."""
    x = x.copy()
    x[index] = value
    return x


def gradients(x, index, value, reduce, mode, upstream):
    """Of `updated`, for x and for a value of the selection's shape, one target at a time."""
    numbers = element_numbers(x.shape, index, mode).reshape(-1)
    dx, dvalue = np.array(upstream).reshape(-1), np.zeros(value.size)
    for target in set(numbers.tolist()) - {DROPPED}:
        writers = np.flatnonzero(numbers == target)
        terms = np.array([x.flat[target], *value.flat[writers]])
        if reduce in ("min", "max"):
            ties = terms == UFUNCS[reduce].reduce(terms)
            shares = ties / ties.sum()
        elif reduce == "mul":
            shares = np.array([np.delete(terms, i).prod() for i in range(len(terms))])
        else:
            shares = np.ones(len(terms)) if reduce else np.arange(len(terms)) == len(writers)
        dx[target], dvalue[writers] = dx[target] * shares[0], dx[target] * shares[1:]
    return dx.reshape(x.shape), dvalue.reshape(value.shape)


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
