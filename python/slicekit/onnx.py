"""ONNX's slicing operators, with inputs in the operator's order and attributes as keywords.

Bounds are a list of integers, in which one-element arrays may stand too, or a 1-D integer array. In
these docstrings, n is the length of the axis.

Example:
    >>> sk.onnx.gather(np.arange(10, 15), np.array([-1, 0]))
    array([14, 10])
"""

from slicekit._types import Array, Integers, engine

__all__ = [
    "compress",
    "gather",
    "gather_elements",
    "gather_nd",
    "scatter_elements",
    "scatter_nd",
    "slice",
    "tensor_scatter",
]


def slice(
    data: Array,
    starts: Integers,
    ends: Integers,
    axes: Integers | None = None,
    steps: Integers | None = None,
) -> Array:
    """ONNX's Slice: take a range of each listed axis.

    The rules are Python's, except that with a negative step the start is clamped to 0..n-1.

    Args:
        data: An array of any library, or a `Tensor`.
        starts: A start for each of `axes`.
        ends: A stop for each of `axes`.
        axes: The axes to slice. None means the leading ones.
        steps: A step for each of `axes`. None means ones.

    Returns:
        A new array of data's library.

    Raises:
        ValueError: An axis is out of range or named twice, the lists differ in length, or a step is
            zero.

    Example:
        >>> sk.onnx.slice(np.arange(6).reshape(2, 3), [1], [100], axes=[1])
        array([[1, 2],
               [4, 5]])
    """
    return engine.onnx_slice(data, starts, ends, axes, steps)


def gather(data: Array, indices: Array, axis: int = 0) -> Array:
    """ONNX's Gather: take the entries of one axis at `indices`, as `numpy.take` does.

    Args:
        data: An array of any library, or a `Tensor`.
        indices: Integers in -n..n-1, of any shape. Their axes replace `axis` in the result.
        axis: The axis to take from.

    Returns:
        A new array of data's library.

    Raises:
        ValueError: An index or the axis is out of range, or the indices are not integers.

    Example:
        >>> sk.onnx.gather(np.arange(6).reshape(2, 3), np.array([2, 0]), axis=1)
        array([[2, 0],
               [5, 3]])
    """
    return engine.onnx_gather(data, indices, axis)


def gather_elements(data: Array, indices: Array, axis: int = 0) -> Array:
    """ONNX's GatherElements: take one element for each index, as `torch.gather` does.

    Args:
        data: An array of any library, or a `Tensor`.
        indices: Integers with data's rank. Each is a position on `axis`, and its own place gives
            the positions on the other axes.
        axis: The axis that the indices choose along.

    Returns:
        A new array of data's library, with the shape of `indices`.

    Raises:
        ValueError: An index or the axis is out of range, or the indices' shape does not fit.

    Example:
        >>> sk.onnx.gather_elements(np.arange(6).reshape(2, 3), np.array([[2], [0]]), axis=1)
        array([[2],
               [3]])
    """
    return engine.onnx_gather_elements(data, indices, axis)


def gather_nd(data: Array, indices: Array, batch_dims: int = 0) -> Array:
    """ONNX's GatherND: take the parts of data at a list of coordinates.

    Args:
        data: An array of any library, or a `Tensor`.
        indices: Integers whose last axis holds coordinates for data's leading axes, after those of
            the batch.
        batch_dims: The number of leading axes that data and the indices have in common.

    Returns:
        A new array of data's library.

    Raises:
        ValueError: A coordinate is out of range, or the indices' shape does not fit.

    Example:
        >>> sk.onnx.gather_nd(np.arange(6).reshape(2, 3), np.array([[0, 1], [1, 2]]))
        array([1, 5])
    """
    return engine.onnx_gather_nd(data, indices, batch_dims)


def scatter_elements(
    data: Array, indices: Array, updates: Array, axis: int = 0, reduction: str | bytes = "none"
) -> Array:
    """ONNX's ScatterElements: write where `gather_elements` would read.

    Args:
        data: An array of any library, or a `Tensor`.
        indices: As for `gather_elements`.
        updates: An array of the indices' shape and data's dtype.
        axis: The axis that the indices choose along.
        reduction: "none" to replace, or "add", "mul", "min", "max" or "mean" to combine.

    Returns:
        A changed copy of data.

    Raises:
        ValueError: `gather_elements` would reject the indices, the updates have another shape or
            dtype, or the reduction is unknown.

    Example:
        >>> indices, updates = np.array([2, 2]), np.array([10, 20])
        >>> sk.onnx.scatter_elements(np.arange(3), indices, updates, reduction="add")
        array([ 0,  1, 32])
    """
    return engine.onnx_scatter_elements(data, indices, updates, axis, _reduce(reduction))


def scatter_nd(
    data: Array, indices: Array, updates: Array, reduction: str | bytes = "none"
) -> Array:
    """ONNX's ScatterND: write where `gather_nd` would read.

    Args:
        data: An array of any library, or a `Tensor`.
        indices: As for `gather_nd`, with no batch axes.
        updates: An array of the shape that `gather_nd` would give, and of data's dtype.
        reduction: "none" to replace, or "add", "mul", "min", "max" or "mean" to combine.

    Returns:
        A changed copy of data.

    Raises:
        ValueError: `gather_nd` would reject the indices, the updates have another shape or dtype,
            or the reduction is unknown.

    Example:
        >>> sk.onnx.scatter_nd(np.zeros((2, 2), int), np.array([[1, 0]]), np.array([7]))
        array([[0, 0],
               [7, 0]])
    """
    return engine.onnx_scatter_nd(data, indices, updates, _reduce(reduction))


def compress(input: Array, condition: Array, axis: int | None = None) -> Array:
    """ONNX's Compress: keep the entries of one axis where a condition is true.

    Args:
        input: An array of any library, or a `Tensor`.
        condition: A 1-D array of bools. If it is shorter than the axis, the rest count as false.
        axis: The axis to choose along. None flattens the input.

    Returns:
        A new array of the input's library.

    Raises:
        ValueError: The condition is not 1-D bools or is true beyond the axis, or the axis is out of
            range.

    Example:
        >>> sk.onnx.compress(np.arange(5), np.array([True, False, True]))
        array([0, 2])
    """
    return engine.onnx_compress(input, condition, axis)


def tensor_scatter(
    past_cache: Array,
    update: Array,
    write_indices: Array | None = None,
    axis: int = -2,
    mode: str | bytes = "linear",
) -> Array:
    """ONNX's TensorScatter: write new steps into a KV cache, at a start for each batch row.

    Args:
        past_cache: An array of any library, or a `Tensor`. Axis 0 is the batch.
        update: An array of the cache's dtype and shape, except that it may be shorter on `axis`.
        write_indices: A start on `axis` for each batch row. None means zeros.
        axis: The sequence axis.
        mode: "linear", or "circular" to go around the end of the sequence axis.

    Returns:
        A changed copy of the cache.

    Raises:
        ValueError: The axis is the batch's, the shapes or dtypes do not fit, the mode is unknown,
            or a linear write would pass an end of the axis.

    Example:
        >>> cache, update = np.zeros((2, 3), int), np.array([[7], [8]])
        >>> sk.onnx.tensor_scatter(cache, update, np.array([0, 2]), axis=1)
        array([[7, 0, 0],
               [0, 0, 8]])
    """
    is_circular = _chosen("mode", mode, ("linear", "circular"))
    return engine.onnx_tensor_scatter(past_cache, update, write_indices, axis, is_circular)


def _chosen(attribute: str, value: str | bytes, choices: tuple[str, ...]) -> int:
    """Its place among the choices. ONNX's own attributes hold bytes."""
    text = value.decode(errors="replace") if isinstance(value, bytes) else value
    if text not in choices:
        raise ValueError(f"{attribute} must be one of {choices}, but is {value!r}")
    return choices.index(text)


def _reduce(reduction: str | bytes) -> int:
    return _chosen("reduction", reduction, ("none", "add", "mul", "min", "max", "mean"))
