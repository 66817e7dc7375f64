"""ONNX's slicing operators: inputs in the operator's order, attributes as keywords."""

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
    """Python's rules, but with a negative step the start is held to 0..n-1."""
    return engine.onnx_slice(data, starts, ends, axes, steps)


def gather(data: Array, indices: Array, axis: int = 0) -> Array:
    """The entries of `axis` at `indices`."""
    return engine.onnx_gather(data, indices, axis)


def gather_elements(data: Array, indices: Array, axis: int = 0) -> Array:
    """For each element of `indices`, the one of data at its position along `axis`."""
    return engine.onnx_gather_elements(data, indices, axis)


def gather_nd(data: Array, indices: Array, batch_dims: int = 0) -> Array:
    """The parts of data whose coordinates lie along the last axis of `indices`."""
    return engine.onnx_gather_nd(data, indices, batch_dims)


def scatter_elements(
    data: Array, indices: Array, updates: Array, axis: int = 0, reduction: str | bytes = "none"
) -> Array:
    """A copy of data with `updates` where `gather_elements` would read."""
    return engine.onnx_scatter_elements(data, indices, updates, axis, _reduce(reduction))


def scatter_nd(
    data: Array, indices: Array, updates: Array, reduction: str | bytes = "none"
) -> Array:
    """A copy of data with `updates` where `gather_nd` would read."""
    return engine.onnx_scatter_nd(data, indices, updates, _reduce(reduction))


def compress(input: Array, condition: Array, axis: int | None = None) -> Array:
    """The entries of `axis`, or of the flattened input, where the condition is true."""
    return engine.onnx_compress(input, condition, axis)


def tensor_scatter(
    past_cache: Array,
    update: Array,
    write_indices: Array | None = None,
    axis: int = -2,
    mode: str | bytes = "linear",
) -> Array:
    """A copy of the cache with `update` along the sequence axis, at a start for each row."""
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
