"""Bad input on either side of a write with a part names the side and the cause."""

import jax
import numpy as np
import pytest
import torch

import slicekit as sk
from slicekit import s
from writers import each_way, jitted, listed

X = np.arange(8.0).reshape(4, 2)
SOURCE = np.arange(10.0).reshape(5, 2)
GOOD = np.array([0, 1, 1])
PART, TARGET = "in the part's index: .*", "in the target's index: .*"

BAD_INDICES = {
    "position": (np.array([0, 1, 9]), IndexError, "index 9 is out of bounds"),
    "position from the end": (np.array([0, 1, -9]), IndexError, "index -9 is out of bounds"),
    "column": (s[GOOD, 2], IndexError, "index 2 is out of bounds for axis 1"),
    "too many": (s[GOOD, :, 0], IndexError, "too many indices"),
    "floats": (np.array([0.0, 1, 1]), IndexError, "integer"),
    "mask": (np.ones(3, bool), IndexError, "boolean index did not match"),
    "zero step": (s[::0], ValueError, "zero"),
    "falling offsets": (sk.segments([0, 2, 1, 3]), ValueError, "never fall, but go from 2 to 1"),
    "first offset": (sk.segments([1, 2, 3]), ValueError, "start at 0, but start at 1"),
    "total": (sk.segments([0, 1, 4], 3), ValueError, "given as 3, but their last offset is 4"),
    "negative total": (sk.segments([0, 3], -3), ValueError, "is negative"),
    "rank of offsets": (sk.segments([[0, 3]]), ValueError, r"one axis.*shape \(1, 2\)"),
    "no offsets": (sk.segments(np.zeros(0, int)), ValueError, "start with 0"),
    "type of offsets": (sk.segments(np.array([0.0, 3])), IndexError, "integer"),
    "listed offsets": (sk.segments([0.0, 3]), IndexError, "offsets of segments must be integers"),
    "too many segments": (sk.segments([0, 1, 1, 1, 1, 1, 3]), IndexError, "5 is out of bounds"),
}

# These take the same route through every interface as another does.
ALIKE = ("position from the end", "too many", "first offset", "negative total", "no offsets")

# Each has the target's index, the part's index, its scale, and the error.
FAULTS = {
    **{f"part's {n}": (GOOD, i, None, e, PART + m) for n, (i, e, m) in BAD_INDICES.items()},
    **{f"target's {n}": (i, GOOD, None, e, TARGET + m) for n, (i, e, m) in BAD_INDICES.items()},
    "scale's length": (GOOD, GOOD, np.ones(3), ValueError, r"scale has shape \(3,\).*\(3, 2\)"),
    "scale's rank": (GOOD, GOOD, np.ones((1, 3, 2)), ValueError, "the part's scale has shape"),
    "scale that stretches": (GOOD, [0], np.ones((3, 1)), ValueError, "the part's scale has shape"),
    "complex scale": (GOOD, GOOD, np.ones(2, "c8"), TypeError, "part of float64.*scale of complex"),
    "complex number": (GOOD, GOOD, 1j, TypeError, "complex"),
    "part's length": (GOOD, [0, 1], None, ValueError, r"\(2, ?2\).*\(3, ?2\)"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_nothing_changes(fault, put):
    index, source_index, scale, error, message = FAULTS[fault]
    for make in (np.array, put):
        x, part = make(X), sk.part(make(SOURCE), source_index, scale=scale)
        for reduce in (None, "add", "mul", "max", "mean"):
            for include_self in (True, False):
                with pytest.raises(error, match=message):
                    sk.set(x, index, part, reduce=reduce, include_self=include_self)
            with pytest.raises(error, match=message):
                sk.embed(part, X.shape, index, reduce=reduce)
        assert listed(x) == X.tolist()


@each_way
@pytest.mark.parametrize("reduce", ["add", "mul"])
@pytest.mark.parametrize("fault", [name for name in FAULTS if not name.endswith(ALIKE)])
def test_every_interface_says_the_same(way, fault, reduce):
    index, source_index, scale, error, message = FAULTS[fault]

    def write(updated, x, source):
        return updated(x, index, sk.part(source, source_index, scale=scale), reduce=reduce)

    # JAX wraps what is raised while a compiled program runs.
    errors = (error, jax.errors.JaxRuntimeError) if way is jitted else error
    with pytest.raises(errors, match=message.removeprefix(PART).removeprefix(TARGET)) as caught:
        way(write, X, SOURCE)
    # A compiled product is a plain read and a plain write, which know nothing of sides.
    if reduce != "mul" or caught.type is not jax.errors.JaxRuntimeError:
        caught.match(message)


@pytest.mark.parametrize("side", ["part", "target"])
@pytest.mark.parametrize("reduce", [None, "add", "mul", "mean"])
def test_a_bad_position_at_the_end_of_a_long_index(rng, side, reduce):
    indices = {name: rng.integers(0, 50, 20_000) for name in ("part", "target")}
    indices[side][-1] = 50
    for x in (np.ones((50, 16), "f4"), torch.ones(50, 16, requires_grad=True) * 1):
        part = sk.part(x * 2, indices["part"], scale=3.0)
        with pytest.raises(IndexError, match=f"in the {side}'s index: index 50 is out"):
            sk.set(x, indices["target"], part, reduce=reduce, include_self=False)
        assert (x == 1).all()


@each_way
@pytest.mark.parametrize(
    ("target", "source", "scale", "reduce", "message"),
    [
        ("i4", "f4", None, "add", "float32.*int32"),
        ("i4", "i4", 0.5, "add", "float32.*int32"),
        ("i4", "i4", 0.5, "mean", "float32.*int32"),
        ("f4", "c8", None, "add", "complex64.*float32"),
        ("?", "?", 2, None, "bool"),
        ("?", "?", np.ones(2, "i4"), None, "part of bool.*scale of int32"),
        ("?", "?", None, "mean", "mean"),
    ],
)
def test_kinds_that_do_not_go_together(way, target, source, scale, reduce, message):
    def write(updated, x, source):
        return updated(x, GOOD, sk.part(source, GOOD, scale=scale), reduce=reduce)

    with pytest.raises(TypeError, match=message):
        way(write, X.astype(target), SOURCE.astype(source))


@each_way
def test_a_masked_scale_is_refused(way):
    def write(updated, x, source):
        return updated(x, GOOD, sk.part(source, GOOD, scale=np.ma.array([1.0, 2], mask=[0, 1])))

    with pytest.raises(TypeError, match="masked arrays"):
        way(write, X, SOURCE)


def test_text_has_no_scale():
    with pytest.raises(TypeError, match="cannot have a scale"):
        sk.embed(sk.part(np.array(["a", "bc"]), [1, 0], scale=2), 2, ...)


def test_a_part_is_only_a_value():
    part = sk.part(SOURCE, GOOD)
    for misuse in (
        lambda: np.asarray(part),
        lambda: X * part,
        lambda: sk.get(part, 0),
        lambda: sk.get(X, part),
        lambda: sk.updated(X, [0], [part]),
        lambda: sk.embed(sk.part(part, ...), X.shape, GOOD),
        lambda: sk.embed(sk.part(SOURCE, GOOD, scale=part), X.shape, GOOD),
    ):
        with pytest.raises(TypeError, match=r"use slicekit\.get"):
            misuse()
    with pytest.raises(ValueError, match="mode"):
        sk.embed(sk.part(SOURCE, GOOD, mode="nearest"), X.shape, GOOD)
