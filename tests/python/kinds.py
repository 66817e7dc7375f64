"""One index of each kind into an array of SHAPE, for the tests of the frameworks' bridges."""

import numpy as np

import drawing
import slicekit as sk
from slicekit import s
from slicekit._frameworks.shared.arguments import leaves

SHAPE = (3, 4, 2)
MASK = np.array([[1, 0, 0, 1], [0, 0, 1, 0], [1, 1, 0, 0]], bool)
REDUCTIONS = [None, "add", "mul", "min", "max", "mean"]

KINDS = {
    "slices": (s[1:, ::-2], "raise"),
    "integer, new axis and ellipsis": (s[-1, None, ..., :1], "raise"),
    "one element": (s[1, 2, 0], "raise"),
    "nothing": (s[:, 3:1], "raise"),
    "repeated rows": (s[np.array([2, 0, 2, -1])], "raise"),
    "arrays apart": (s[np.array([[0], [2]]), 1:3, np.array([1, 1, 0])], "raise"),
    "integer beside an array": (s[0, :, np.array([1, 0, 1])], "raise"),
    "array with no axes": (s[:, np.array(7)], "clip"),
    "mask": (s[MASK], "raise"),
    "inner mask": (s[::-1, MASK[0]], "raise"),
    "mask and array": (s[:, MASK[0], np.array([1, 1])], "raise"),
    "truth value": (s[:, True, 1], "raise"),
    "window": (s[:, sk.window(1, 2)], "raise"),
    "window for each row": (s[np.arange(3), sk.window(np.array([2, 0, 1]), 2)], "raise"),
    "clipped windows": (s[:, sk.window(np.array([-2, 1, 9]), 3)], "clip"),
    "ring": (s[0, sk.window(np.array([3, -1]), 5)], "wrap"),
    "dropped rows": (s[np.array([-1, 1, 3, 1])], "drop"),
    "padded crop": (s[sk.window(-1, 3), sk.window(np.array([2, 3]), 3)], "drop"),
}
SAMPLED_KINDS = {
    "along": (sk.along(np.array([[[3, 0], [-1, 0], [1, 2]]]), -2), "raise"),
    "cropped along": (sk.along(np.array([[[4], [-1]], [[1], [7]]]), 0, crop=True), "symmetric"),
    "outer": (sk.outer[np.array([2, -4, 0]), None, ::-2, np.array([1, 5])], "edge"),
    "outer with an array and a mask": (sk.outer[np.array([-1, 2]), MASK[0], 1], "raise"),
    "reflected flips": (s[:, sk.window(np.array([-1, 4]), 3, step=np.array([1, -2]))], "reflect"),
    "ragged windows": (
        s[1, sk.window(np.array([3, 9, 2]), 3, step=-1, lengths=np.array([3, 0, 2]))],
        "raise",
    ),
}
KINDS |= SAMPLED_KINDS


def sampled_reductions(kind):
    """For the slow tests. Three kinds meet all reductions, sampled ones one, and others two."""
    if kind in ("slices", "repeated rows", "mask"):
        return REDUCTIONS
    if kind in SAMPLED_KINDS:
        return [REDUCTIONS[list(SAMPLED_KINDS).index(kind) % len(REDUCTIONS)]]
    return REDUCTIONS[list(KINDS).index(kind) % 3 :: 3]


def arrays_in(index):
    return [leaf for leaf in leaves(index) if isinstance(leaf, np.ndarray)]


def with_arrays(index, arrays):
    """The same index with other arrays, such as a framework's own."""
    supply = iter(arrays)
    return drawing.with_arrays(
        index, lambda item: next(supply) if isinstance(item, np.ndarray) else item
    )


def operands(rng, kind):
    """x, and a value that broadcasts along the selection's last axis."""
    index, mode = KINDS[kind]
    selected = sk.shape(SHAPE, index, mode=mode)
    return rng.normal(size=SHAPE), rng.normal(size=(*selected[:-1], 1)[: len(selected)])


def every_verb(x, value, index, mode, reductions=REDUCTIONS):
    """The result of each verb that returns one, with each reduction."""
    writes = [sk.updated(x, index, value, reduce=reduce, mode=mode) for reduce in reductions]
    return sk.get(x, index, mode=mode, fill=3), sk.embed(value, SHAPE, index, mode=mode), *writes


def other_member(array):
    """An index array for a second member of a batch."""
    return np.flip(array) if array.ndim else array - 5
