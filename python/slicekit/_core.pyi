from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, Protocol, SupportsIndex, TypeAlias, TypeVar, final, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from slicekit._parts import Part

class _SpeaksDLPack(Protocol):
    def __dlpack_device__(self) -> Any: ...

_Mode: TypeAlias = Literal["raise", "clip", "wrap", "drop", "edge", "reflect", "symmetric"]
_Reduce: TypeAlias = Literal["add", "mul", "min", "max", "mean"] | None
_Lengths: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
_Element = TypeVar("_Element", bound=np.generic)
_Array = TypeVar("_Array", bound=_SpeaksDLPack)

__version__: str

@overload
def get(
    x: object, index: object, *, out: _Array, mode: _Mode = "raise", fill: object = 0
) -> _Array:
    """Return the selected elements as a new array. This is `x[index]`, but never a view.

    Args:
        x: An array of NumPy, PyTorch, JAX or any library that speaks DLPack, a `Tensor`, an array
            from `open`, h5py, Zarr or Dask, or a list.
        index: Any index that NumPy takes, with `window` and `segments` among its items, or else
            `along(...)` or `outer[...]` as the whole index. `s[...]` spells one.
        out: An array to write the result into. It has the result's exact shape and dtype, and any
            strides.
        mode: What a position outside its axis means in an index array or a window. "raise" makes it
            an error, "clip" moves it inside, with its whole window, and "drop" reads `fill`.
            "wrap", "edge", "reflect" and "symmetric" fold each position into the axis as
            `numpy.pad` does, however far out it is. A plain integer always follows "raise".
        fill: The one value that is read by dropped positions, and in every mode by the elements
            beyond a window's `lengths`.

    Returns:
        A C-contiguous array of x's library and type, or `out` if that is given.

    Raises:
        IndexError: A position is out of range, or the index is not valid for x's shape.
        ValueError: A step is zero, a window's length is not from 0 to its size, the indices of
            `along` have another rank than x, the offsets of segments are not valid, the mode is
            unknown, or `out` is read-only or has another shape.
        TypeError: x is not a supported array, or `out` is immutable or has another dtype.
        OverflowError: `fill` does not fit x's type.

    Example:
        >>> x = np.arange(6).reshape(2, 3)
        >>> sk.get(x, sk.s[:, ::-2])
        array([[2, 0],
               [5, 3]])
        >>> sk.get(x, sk.s[1, [0, 7]], mode="drop", fill=-1)
        array([ 3, -1])
        >>> sk.get(x, sk.s[0, sk.window(-2, 7)], mode="reflect")
        array([2, 1, 0, 1, 2, 1, 0])
    """

@overload
def get(
    x: NDArray[_Element],
    index: object,
    *,
    out: None = None,
    mode: _Mode = "raise",
    fill: object = 0,
) -> NDArray[_Element]: ...
@overload
def get(
    x: _Array, index: object, *, out: None = None, mode: _Mode = "raise", fill: object = 0
) -> _Array: ...
@overload
def get(
    x: ArrayLike, index: object, *, out: None = None, mode: _Mode = "raise", fill: object = 0
) -> NDArray[Any]: ...
def set(
    x: _SpeaksDLPack,
    index: object,
    value: object,
    *,
    reduce: _Reduce = None,
    mode: _Mode = "raise",
    unique: bool = False,
    deterministic: bool = False,
    include_self: bool = True,
) -> None:
    """Write into the selected elements, in place. This is `x[index] = value`.

    If x overlaps the value or the index, the result is that of copying them first. A call that
    raises has changed nothing.

    Args:
        x: An array that may be written, of any library.
        index: The elements to write, as for `get`. Those beyond a window's `lengths` are left out.
        value: An array, a number or a `part`. It is broadcast to the selection's shape and cast to
            x's type, as in NumPy's `x[index] = value`.
        reduce: With None, the value replaces the element, and the last write to a repeated target
            wins. With "add", "mul", "min" or "max", every value is combined with the element, as by
            NumPy's `ufunc.at`. With "mean", their sum, which cannot overflow, is divided by their
            count. The old value counts once, dropped values do not count, and integers round down.
        mode: As for `get`. Under "drop", a position outside its axis writes nothing. Under
            a mode that folds it, targets may repeat, even within one window.
        unique: A promise that no target is repeated, which can save time. If it is false, what the
            repeated targets hold is unspecified.
        deterministic: Makes a reduction on a GPU follow the index's order, as one on the CPU always
            does, so that it has the same bits in every run.
        include_self: If false, a reduction leaves out the old value of each element that it writes.

    Raises:
        IndexError: A position is out of range, or the index is not valid for x's shape. With a
            part, the message says whether that is in the part's index or in the target's.
        ValueError: The value or a part's scale does not broadcast, an item of the index is not
            valid, as for `get`, an option is unknown, or x is read-only.
        TypeError: x is immutable, as JAX's arrays are, the value is reduced into a lower kind, such
            as floats into integers, a part cannot have its scale's type, or x's type has no mean.
        OverflowError: A number does not fit x's type.

    Example:
        >>> x = np.zeros(4, int)
        >>> sk.set(x, sk.s[2:], 7)
        >>> sk.set(x, [0, 0, 3], 1, reduce="add")
        >>> x
        array([2, 0, 7, 8])
        >>> sk.set(x, [3, 3], sk.part(x, [0, 2], scale=10), reduce="mean", include_self=False)
        >>> x
        array([ 2,  0,  7, 45])
    """

@overload
def updated(
    x: _Array,
    index: object,
    value: object,
    *,
    reduce: _Reduce = None,
    mode: _Mode = "raise",
    unique: bool = False,
    deterministic: bool = False,
    include_self: bool = True,
) -> _Array:
    """Return a copy of x with the change that `set` would make, as JAX's `x.at[index]` does.

    Args:
        x: An array of any library, or a list. It is not changed.
        index: The elements to write, as for `get`.
        value: An array, a number or a `part`, as for `set`.
        reduce: None to replace the elements, or "add", "mul", "min", "max" or "mean", as for `set`.
        mode: What a position outside its axis means, as for `set`.
        unique: A promise that no target is repeated, as for `set`.
        deterministic: Makes a reduction on a GPU follow the index's order, as for `set`.
        include_self: If false, a reduction leaves out the old value of each element that it writes.

    Returns:
        A C-contiguous array of x's library, shape and type.

    Raises:
        IndexError: A position is out of range, or the index is not valid for x's shape.
        ValueError: The value or a part's scale does not broadcast, an item of the index is not
            valid, as for `get`, or an option is unknown.
        TypeError: x is not a supported array, or the types do not suit the reduction or a part's
            scale, as for `set`.
        OverflowError: A number does not fit x's type.

    Example:
        >>> x = np.array([3, -1, 4, -5])
        >>> sk.updated(x, x < 0, 0)
        array([3, 0, 4, 0])
        >>> sk.updated(x, [0, 0], [1, 2], reduce="max", include_self=False)
        array([ 2, -1,  4, -5])
    """

@overload
def updated(
    x: ArrayLike,
    index: object,
    value: object,
    *,
    reduce: _Reduce = None,
    mode: _Mode = "raise",
    unique: bool = False,
    deterministic: bool = False,
    include_self: bool = True,
) -> NDArray[Any]: ...
@overload
def embed(
    value: NDArray[_Element],
    shape: _Lengths,
    index: object,
    *,
    reduce: _Reduce = "add",
    mode: _Mode = "raise",
    unique: bool = False,
    deterministic: bool = False,
) -> NDArray[_Element]:
    """Return zeros with `value` added at `index`: a scatter-add, and the gradient of `get`.

    With an index array this sums by group, as `segment_sum` does. With slices it pads.

    Args:
        value: An array, a number or a `part`, which is broadcast to the selection's shape.
        shape: The shape of the result.
        index: The elements of the result to add into. Repeated targets all count.
        reduce: With "mul", "min", "max" or "mean", each target gets that of its own values in place
            of their sum. The zeros take no part, as under `include_self=False` in `set`, and an
            element that is no target stays zero.
        mode: What a position outside its axis means, as for `set`.
        unique: A promise that no target is repeated, as for `set`.
        deterministic: Makes sums on a GPU follow the index's order, as for `set`.

    Returns:
        A C-contiguous array of the value's library and type. A part has its x's library.

    Raises:
        IndexError: A position is out of range, or the index is not valid for the shape.
        ValueError: The value or a part's scale does not broadcast, an item of the index is not
            valid, as for `get`, a length is negative, or an option is unknown.
        TypeError: The value is not a supported array, its elements cannot be reduced as is asked,
            or a part cannot have its scale's type. A sum with no repeated target takes any type.

    Example:
        >>> sk.embed(np.array([1, 2, 4]), (3,), [2, 0, 2])
        array([2, 0, 5])
        >>> sk.embed(np.array([7, 8]), (4,), sk.s[1:-1])
        array([0, 7, 8, 0])
        >>> sk.embed(np.array([-1.0, 2, -4]), (3,), [2, 0, 2], reduce="max")
        array([ 2.,  0., -1.])
        >>> table = np.array([1.0, 2, 4])
        >>> sk.embed(sk.part(table, [0, 2, 1]), (2,), sk.segments([0, 2, 3]), reduce="mean")
        array([2.5, 2. ])
    """

@overload
def embed(
    value: Part,
    shape: _Lengths,
    index: object,
    *,
    reduce: _Reduce = "add",
    mode: _Mode = "raise",
    unique: bool = False,
    deterministic: bool = False,
) -> Any: ...
@overload
def embed(
    value: _Array,
    shape: _Lengths,
    index: object,
    *,
    reduce: _Reduce = "add",
    mode: _Mode = "raise",
    unique: bool = False,
    deterministic: bool = False,
) -> _Array: ...
@overload
def embed(
    value: ArrayLike,
    shape: _Lengths,
    index: object,
    *,
    reduce: _Reduce = "add",
    mode: _Mode = "raise",
    unique: bool = False,
    deterministic: bool = False,
) -> NDArray[Any]: ...
@overload
def shape(shape: _Lengths, index: object, *, mode: _Mode = "raise") -> tuple[int, ...]:
    """Return the shape that `get` would give, without needing an array.

    Args:
        shape: The shape of the array to be indexed. None is a length that is not known.
        index: As for `get`. A `Spec` may stand for an array whose values are not known, such as an
            index array, the indices of `along`, or a window's starts, step or lengths.
        mode: As for `get`.

    Returns:
        A tuple of lengths, with None for those that depend on something unknown.

    Raises:
        IndexError: The index is not valid for the shape.
        ValueError: A length is negative, or `get` would refuse an item or the mode.

    Example:
        >>> sk.shape((3, None, 5), sk.s[:, 0:3, ::2])
        (3, None, 3)
    """

@overload
def shape(
    shape: Sequence[SupportsIndex | None], index: object, *, mode: _Mode = "raise"
) -> tuple[int | None, ...]: ...
def explain(
    x: object,
    index: object,
    *,
    mode: _Mode = "raise",
    value: Part | None = None,
    reduce: _Reduce = None,
    include_self: bool = True,
) -> str:
    """Describe how `get` would do its work, or `set` with a part, without doing it.

    Args:
        x: The array, as for `get`.
        index: The elements to read, as for `get`.
        mode: As for `get`.
        value: A `part`, to describe writing that to the elements instead.
        reduce: As for `set`, if there is a value.
        include_self: As for `set`, if there is a value.

    Returns:
        Lines of text: the result, the loops that are left after merging axes, the kernel, and the
        bytes moved. With a part, the target and the part stand in place of the result. The lines
        are for people to read, and their wording may change.

    Raises:
        IndexError: The index is not valid for x's shape.
        ValueError: An item is not valid, as for `get`, an option is unknown, or the part does not
            broadcast.
        TypeError: x is not a supported array, the value is not a part of an array in memory, or
            `set` would refuse the types.

    Example:
        >>> print(sk.explain(np.zeros((480, 640, 3), np.uint8), sk.s[..., ::-1]))
        result:  (480, 640, 3) of uint8
        ...
        moved:   921600 bytes
        >>> rows = sk.part(np.ones((9, 4)), [8, 0, 3])
        >>> print(sk.explain(np.zeros((2, 4)), sk.segments([0, 2, 3]), value=rows, reduce="mean"))
        target:  (3, 4) of float64
        part:    (3, 4) of float64
        ...
    """

def parse_index(text: str) -> tuple[Any, ...]:
    """Read an index as it is typed in Python. Nothing is evaluated.

    Args:
        text: What would stand between the brackets, such as "1:-1, ..., ::-1". Brackets around the
            whole text are the subscript's own, so "[1, 2]" is `x[1, 2]`. It may have
            `window(...)` and `segments(...)`, or be `along(...)` or `outer[...]`.

    Returns:
        A tuple of items, which every verb takes as its index. `along` or `outer` is its only item.

    Raises:
        IndexError: The text is not an index. The message names the column.

    Example:
        >>> sk.parse_index("1:-1, ..., 0")
        (slice(1, -1, None), Ellipsis, 0)
        >>> sk.parse_index("window(9, 4, step=-2, lengths=3)")
        (window(9, 4, step=-2, lengths=3),)
    """

def format_index(index: object) -> str:
    """Write an index as it is typed in Python.

    Args:
        index: Any index that `get` takes.

    Returns:
        Text that `parse_index` reads back.

    Raises:
        IndexError: An item is not one that an index can hold.

    Example:
        >>> sk.format_index((slice(1, None), [0, 2], sk.window(4, 2)))
        '1:, [0, 2], window(4, 2)'
        >>> sk.format_index(sk.outer[[0, 2], :, [1]])
        'outer[[0, 2], :, [1]]'
    """

def set_num_threads(n: int) -> None:
    """Set the most threads that one call may use.

    Until this is called, the limit is OpenMP's, which `OMP_NUM_THREADS` and `torch.set_num_threads`
    set.

    Args:
        n: The number of threads, from 1 to 1024.

    Raises:
        ValueError: The number is outside that range.

    Example:
        >>> sk.set_num_threads(2)
        >>> sk.get_num_threads()
        2
    """

def get_num_threads() -> int:
    """Tell how many threads one call may use. Small calls use fewer.

    Returns:
        The number that `set_num_threads` was given, or OpenMP's limit before that.

    Example:
        >>> sk.get_num_threads() >= 1
        True
    """

def set_cache_limit(bytes: int) -> None:
    """Set the most freed memory that is kept for reuse by later results.

    Until this is called, the limit is the number in the environment variable
    `SLICEKIT_CACHE_LIMIT`, or else 512 MiB.

    Args:
        bytes: The limit. 0 keeps nothing.

    Raises:
        ValueError: The number is negative.

    Example:
        >>> sk.set_cache_limit(512 * 2**20)
    """

def release_memory() -> None:
    """Return to the system all the freed memory that is kept for reuse.

    Example:
        >>> large = sk.get(np.ones(1_000_000), sk.s[::-1])
        >>> del large  # Its memory is kept for the next result.
        >>> sk.release_memory()
    """

def _force_bands(forces: bool, /) -> None: ...
def _force_streaming(forces: bool, /) -> None: ...
def _force_threads(forces: bool, /) -> None: ...
def _count_of_teams() -> int: ...
def _simd_targets() -> list[str]: ...
def _use_simd_target(name: str, /) -> None: ...
def _verb_objects(methods: dict[str, Any], /) -> dict[str, Any]: ...
def _resolve(shape: object, index: object, mode: object, value_shape: object, /) -> Any: ...
def _lookups(shape: object, index: object, mode: object, /) -> list[tuple[int, Any, bool]]: ...
def _view_of_tensor(tensor: object, is_new: bool, /) -> Any: ...
def _runs_by_chunk(
    mode: object, windows: object, length: int, width: int, starts: object, /
) -> Any: ...
def _value(value: object, dtype: object, reduce: object, has_arrays: bool, /) -> Any: ...
def _assigned(value: object, dtype: object, shape: object, index: object, /) -> Any: ...
def _check_out(out_type: object, out_shape: object, dtype: object, shape: object, /) -> None: ...
def _may_overlap_itself(shape: object, strides: object, /) -> bool: ...
def _derivative(verb: str, operands: tuple[Any, ...], /, *call: object) -> Any: ...
def _scaled_type(
    shape: object, dtype: object, scale_shape: object, scale_type: object, /
) -> Any: ...
def _is_array(x: object, /) -> bool: ...
def _is_number(dtype: object, /) -> bool: ...
def _working_type(dtype: object, /) -> Any: ...
def _scale_target(scale: object, dtype: object, /) -> Any: ...

_modes: tuple[str, ...]

def _option_numbers(reduce: object, mode: object, /) -> tuple[int, int]: ...

_conventions: Any
_xla_handlers: dict[tuple[str, str], object]

class _File:
    def __init__(self, descriptor: int, name: str, /) -> None: ...
    @staticmethod
    def growing(descriptor: int, name: str, /) -> _File: ...
    def fileno(self) -> int: ...
    def has_changed(self) -> bool: ...
    def check(self) -> None: ...

class _FileArray:
    def __init__(
        self, file: _File, offset: int, like: object, shape: object, is_fortran: bool, /
    ) -> None: ...
    def read(self, index: object, out: object, mode: object, fill: object, /) -> Any: ...
    def explain(self, index: object, mode: object, /) -> str: ...

class ChainedAssignmentError(AttributeError):
    """An assignment into a temporary copy of a `Tensor`'s elements, which would be lost.

    Example:
        >>> t = sk.Tensor([1, 2, 3])
        >>> t[t > 1][0] = 0
        Traceback (most recent call last):
        slicekit.ChainedAssignmentError: t[a][b] = value would write into the temporary copy ...
    """

_no_gain: str
_invalid: str

class _AtenKernel:
    takes_everything: bool
    taken: int
    seconds: float
    reasons: dict[str, int]
    def __init__(self, name: str, original: object, general: object, /) -> None: ...
    def __call__(self, *arguments: Any, **named: Any) -> Any: ...
    def attempt(self, *arguments: Any, **named: Any) -> Any: ...

class PositionError(IndexError, ValueError):
    """A position that a `TensorArray` does not have, or that a framework's rules reject.

    It is both an IndexError and a ValueError.

    Example:
        >>> sk.TensorArray()[0]
        Traceback (most recent call last):
        slicekit.PositionError: cannot read position 0 of a tensor array with 0 elements
    """

@final
class Tensor:
    """An array whose operations are recorded, for gradients and for traced programs.

    `t[index]` is a view for integers, slices, `...` and None, and otherwise a copy. `t[index] =
    value` writes in place. `+`, `-`, `*` and comparisons follow NumPy's broadcasting and type
    promotion. Every verb takes a Tensor too.

    Args:
        array: An array of any library, or another Tensor, whose memory is shared. A list or a
            number is copied.
        requires_grad: Whether `backward` and `grad` are to find gradients for this tensor.

    Raises:
        TypeError: The array is not a supported one.
        RuntimeError: PyTorch or JAX is differentiating or tracing the array.

    Example:
        >>> t = sk.Tensor([1.0, 2.0, 3.0], requires_grad=True)
        >>> (t[[0, 0, 2]] * 10).sum().backward()
        >>> t.grad
        Tensor([20.,  0., 10.], dtype=float64)
    """

    def __new__(cls, array: object, requires_grad: bool = False) -> Tensor: ...
    @property
    def shape(self) -> tuple[Any, ...]:
        """The length of each axis. While tracing, one that is not yet known is None."""
    @property
    def dtype(self) -> np.dtype[Any]:
        """The element type as NumPy's. bfloat16 and float8 are those of ml_dtypes."""
    @property
    def device(self) -> str:
        """Where the memory is: "cpu", "pinned", "cuda", or a numbered GPU such as "cuda:1"."""
    @property
    def requires_grad(self) -> bool:
        """Whether operations on this tensor are recorded for gradients."""
    @property
    def _is_traced(self) -> bool: ...
    @property
    def grad(self) -> Tensor | None:
        """The sum of what `backward` has found for this leaf, or None. Set it to None to reset."""
    @grad.setter
    def grad(self, value: None) -> None: ...
    def numpy(self) -> NDArray[Any]:
        """View the tensor as a NumPy array. Writes through that are not recorded.

        Returns:
            An array of the same memory.

        Raises:
            TypeError: The tensor is on a GPU.
            RuntimeError: The tensor is being traced, and so has no values.
        """
    def detach(self) -> Tensor:
        """View the tensor without its history.

        Returns:
            A tensor of the same memory, through which no gradient passes.
        """
    def to(self, device: str) -> Tensor:
        """Move the tensor to a device. Gradients pass through the copy.

        Args:
            device: "cpu", "pinned", "cuda", or a numbered GPU such as "cuda:1".

        Returns:
            A copy on that device, or the tensor itself if it is already there.

        Raises:
            ValueError: The name is none of those.
            RuntimeError: There is no such GPU.
        """
    def astype(self, dtype: object) -> Tensor:
        """Convert the elements to another type.

        Args:
            dtype: A NumPy dtype, or its name.

        Returns:
            A copy with that type.

        Raises:
            TypeError: There is no cast between the two types.
        """
    def sum(self) -> Tensor:
        """Add up all the elements.

        Returns:
            A tensor with no axes.

        Raises:
            TypeError: The elements are not numbers.
        """
    def backward(self, grad: object = None) -> None:
        """Add this tensor's gradient to the `grad` of each leaf that it depends on.

        A leaf is a tensor that was made with `requires_grad=True`. The history is kept, so this may
        be called again.

        Args:
            grad: The gradient that arrives at this tensor. None means ones.

        Raises:
            ValueError: `grad` does not fit this tensor's shape.
            RuntimeError: A write that was not recorded has made the gradient wrong.
        """
    def __getitem__(self, index: object) -> Tensor: ...
    def __setitem__(self, index: object, value: object) -> None: ...
    def __add__(self, other: object) -> Tensor: ...
    def __radd__(self, other: object) -> Tensor: ...
    def __sub__(self, other: object) -> Tensor: ...
    def __rsub__(self, other: object) -> Tensor: ...
    def __mul__(self, other: object) -> Tensor: ...
    def __rmul__(self, other: object) -> Tensor: ...
    def __lt__(self, other: object) -> Tensor: ...
    def __le__(self, other: object) -> Tensor: ...
    def __gt__(self, other: object) -> Tensor: ...
    def __ge__(self, other: object) -> Tensor: ...
    def __eq__(self, other: object) -> Tensor: ...  # type: ignore[override]
    def __ne__(self, other: object) -> Tensor: ...  # type: ignore[override]
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Tensor]: ...
    def __index__(self) -> int: ...
    def __int__(self) -> int: ...
    def __float__(self) -> float: ...
    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]: ...
    def __dlpack__(self, **options: Any) -> Any: ...
    def __dlpack_device__(self) -> Any: ...

def stack(tensors: Iterable[object], axis: int = 0) -> Tensor:
    """Join tensors of one shape along a new axis. Gradients pass through.

    Args:
        tensors: Tensors, or arrays of any library.
        axis: The place of the new axis in the result.

    Returns:
        A new Tensor, of the type to which NumPy would promote theirs.

    Raises:
        ValueError: There are no tensors, their shapes or devices differ, or the axis is out of
            range.

    Example:
        >>> sk.stack([sk.Tensor([1, 2]), sk.Tensor([3, 4])], axis=1).numpy()
        array([[1, 3],
               [2, 4]])
    """

def concat(tensors: Iterable[object], axis: int = 0) -> Tensor:
    """Join tensors along an axis that they have. Gradients pass through.

    Args:
        tensors: Tensors, or arrays of any library.
        axis: The only axis on which their lengths may differ.

    Returns:
        A new Tensor, of the type to which NumPy would promote theirs.

    Raises:
        ValueError: There are no tensors, their other lengths or their devices differ, or the axis
            is out of range.

    Example:
        >>> sk.concat([sk.Tensor([1, 2]), sk.Tensor([3])]).numpy()
        array([1, 2, 3])
    """

def grad(
    y: Tensor, xs: Tensor | Iterable[Tensor], grad: object = None, create_graph: bool = False
) -> list[Tensor]:
    """Compute gradients and return them, leaving each tensor's `grad` as it is.

    Args:
        y: The Tensor to differentiate.
        xs: The Tensor, or the Tensors, to differentiate it by.
        grad: The gradient that arrives at y. None means ones.
        create_graph: Whether to record this computation too, for gradients of a higher order.

    Returns:
        A list with a Tensor for each of xs. It holds zeros where y does not depend on one.

    Raises:
        ValueError: `grad` does not fit y's shape.
        RuntimeError: One of xs does not require a gradient, or was written after y used it.

    Example:
        >>> x = sk.Tensor([2.0, 3.0], requires_grad=True)
        >>> sk.grad(x * x, [x])
        [Tensor([4., 6.], dtype=float64)]
    """

class TensorArray:
    """A list of tensors of one type, whose shapes may differ.

    It keeps a copy of each, through which gradients pass. `array[i]` is a copy of one element, or a
    `PositionError` if there is none, and `array[a:b]` is another TensorArray.

    Args:
        dtype: The elements' type. None takes that of the first element.

    Raises:
        TypeError: The dtype is not a supported one.

    Example:
        >>> steps = sk.TensorArray("int32")
        >>> steps.append([1, 2])
        >>> steps.append([3])
        >>> len(steps), steps.shape, steps.concat()
        (2, (None,), Tensor([1, 2, 3], dtype=int32))
    """

    def __init__(self, dtype: object = None) -> None: ...
    @property
    def dtype(self) -> np.dtype[Any] | None:
        """The elements' type, or None if none was given and there is no element yet."""
    @property
    def shape(self) -> tuple[int | None, ...] | None:
        """The elements' shape, with None for each length on which they differ.

        It is None itself if there are no elements, or if their ranks differ.
        """
    def append(self, t: object) -> None:
        """Add a copy of a tensor at the end.

        Args:
            t: A Tensor or an array of the elements' type, or a list or a number, which is converted
                to it.

        Raises:
            ValueError: The tensor has another type.
        """
    def write(self, i: SupportsIndex, t: object) -> None:
        """Replace an element with a copy of a tensor, or append one.

        Args:
            i: The position, from 0 to the length, where it appends. It may be a Tensor.
            t: The new element, as for `append`.

        Raises:
            PositionError: The position is outside that range.
            ValueError: The tensor has another type.
        """
    def stack(self, axis: int = 0) -> Tensor:
        """Join the elements along a new axis.

        Args:
            axis: The place of the new axis in the result.

        Returns:
            A new Tensor.

        Raises:
            ValueError: There are no elements, their shapes differ, or the axis is out of range.
        """
    def concat(self, axis: int = 0) -> Tensor:
        """Join the elements along an axis that they have.

        Args:
            axis: The only axis on which their lengths may differ.

        Returns:
            A new Tensor.

        Raises:
            ValueError: There are no elements, their other lengths differ, or the axis is out of
                range.
        """
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Tensor]: ...
    @overload
    def __getitem__(self, position: SupportsIndex) -> Tensor: ...
    @overload
    def __getitem__(self, position: slice) -> TensorArray: ...

class Spec:
    """The description of one input of a `Program`, or of an index array for `shape`.

    Args:
        shape: The length of each axis. None is a length that may differ from call to call.
        dtype: A NumPy dtype, or its name.
        requires_grad: Whether the traced function may take gradients by this input.
        bounded: Lets the input have any shape of the same rank with no more elements than `shape`,
            whose lengths must then all be given.

    Raises:
        ValueError: A length is negative.
        TypeError: The dtype is not a supported one.

    Example:
        >>> sk.Spec((None, 3), "float32")
        Spec((None, 3), float32)
    """

    def __init__(
        self,
        shape: Sequence[SupportsIndex | None],
        dtype: object,
        *,
        requires_grad: bool = False,
        bounded: bool = False,
    ) -> None: ...
    @property
    def shape(self) -> tuple[int | None, ...]:
        """The length of each axis, or None where it is not known."""
    @property
    def dtype(self) -> np.dtype[Any]:
        """The element type, as NumPy's."""
    @property
    def requires_grad(self) -> bool:
        """Whether the traced function may take gradients by this input."""
    @property
    def bounded(self) -> bool:
        """Whether `shape` only limits the number of elements."""

class Program:
    """A function that `trace` has recorded. It runs wholly in C++, and prints as its steps.

    Example:
        >>> program = sk.trace(lambda x: x[1:][::2], sk.Spec((6,), "int64"))
        >>> program.shapes
        [(3,)]
        >>> program(np.arange(6))
        array([1, 3, 5])
    """

    @property
    def shapes(self) -> list[tuple[int | None, ...]]:
        """A shape for each output, with None for a length that depends on the inputs."""
    def __call__(self, *arrays: object) -> Any:
        """Run the program, on the device that its inputs are on.

        Args:
            arrays: An array of any library for each `Spec`. A number fits one with no axes.

        Returns:
            What the function returned: one result, None, or a tuple of those. Results are new
            arrays of the first array's library, or Tensors if any argument is one.

        Raises:
            TypeError: The number of arguments is wrong.
            ValueError: An argument does not fit its `Spec`.
            IndexError: A position is out of range.
        """

def trace(fn: Callable[..., object], *specs: Spec) -> Program:
    """Record a function of Tensors as a `Program`.

    Args:
        fn: The function. It is called once, with Tensors that have no values, so it cannot branch
            on them. Arrays and numbers that it captures become constants.
        specs: A `Spec` for each of its arguments.

    Returns:
        A Program, in which chains of slices are merged and unused steps are dropped.

    Raises:
        TypeError: One of `specs` is not a Spec.
        RuntimeError: The function asks for the values of a traced Tensor.

    Example:
        >>> tail = sk.trace(lambda x, n: x[n:] * 2, sk.Spec((None,), "int64"), sk.Spec((), "int64"))
        >>> tail(np.arange(5), 3)
        array([6, 8])
    """
