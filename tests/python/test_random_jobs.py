"""Seeded jobs of every index kind, layout and width, on each instruction set."""

import numpy as np
import pytest

import drawing
import reference
import slicekit as sk
from drawing import pick
from reference import assert_same

pytestmark = [
    pytest.mark.usefixtures("simd_target"),
    pytest.mark.parametrize("kind", ["basic", "lookup", "mask", "whole"]),
]


def jobs(rng, kind, dtypes, count=150):
    for number in range(count // 2 if kind == "whole" else count):
        sk._core._force_streaming(number % 3 == 0)
        shape = drawing.draw_shape(rng, pick(rng, [30, 700, 5000, 5000, 20_000, 20_000, 150_000]))
        x = drawing.draw_array(rng, shape, pick(rng, dtypes))
        mode = drawing.draw_mode(rng)
        if kind == "lookup":
            index = drawing.draw_lookup_index(rng, shape, mode)
        elif kind == "whole":
            index = drawing.draw_whole_index(rng, shape, mode)
        else:
            draw = drawing.draw_basic_index if kind == "basic" else drawing.draw_mask_index
            index = draw(rng, shape)
        yield x, index, mode, f"{x.shape} {x.strides} {x.dtype} {mode} {index}"


def check_write(x, index, value, context, **options):
    expected = reference.updated(x, index, value, **options)
    assert_same(sk.updated(x, index, value, **options), expected, context)
    before = x.copy()
    memory = drawing.memory_of(x).tobytes()
    sk.set(x, index, value, **options)
    assert_same(x, expected, context)
    x[...] = before
    assert drawing.memory_of(x).tobytes() == memory, f"wrote outside the array: {context}"


def test_get(rng, kind):
    for x, index, mode, context in jobs(rng, kind, drawing.EVERY_WIDTH):
        fill = drawing.draw_values(rng, (), x.dtype)
        expected = reference.get(x, index, mode, fill)
        result = sk.get(x, index, mode=mode, fill=fill)
        assert_same(result, expected, context)
        assert result.flags.c_contiguous
        assert result.flags.owndata
        assert sk.shape(x.shape, index, mode=mode) == expected.shape
        out = drawing.in_any_layout(rng, np.zeros_like(expected))
        assert sk.get(x, index, out=out, mode=mode, fill=fill) is out
        assert_same(out, expected, context)


def test_set_and_updated(rng, kind):
    for x, index, mode, context in jobs(rng, kind, drawing.EVERY_WIDTH):
        value = drawing.draw_broadcast(rng, sk.shape(x.shape, index, mode=mode), x.dtype)
        check_write(x, index, value, context, mode=mode)


def test_casts(rng, kind):
    for x, index, mode, context in jobs(rng, kind, drawing.NUMBERS, 60):
        source = pick(rng, ["?", "u1", "i2", "i4", "i8", "f2", "f4", "f8"])
        value = drawing.draw_broadcast(rng, sk.shape(x.shape, index, mode=mode), source)
        np.absolute(value, out=value)  # C leaves negative floats undefined as unsigned integers.
        check_write(x, index, value, f"{source} into {context}", mode=mode)


def test_reductions(rng, kind):
    for x, index, mode, context in jobs(rng, kind, drawing.NUMBERS):
        # NumPy's complex products are fused or not, depending on the machine.
        reduce = pick(rng, ["add", "min", "max"] + ["mul"] * (x.dtype.kind != "c"))
        wider = {"i": "i8", "f": "f8", "c": "c16"}.get(x.dtype.kind, x.dtype)
        source = pick(rng, [x.dtype, x.dtype, x.dtype, wider, "?"])
        value = drawing.draw_broadcast(rng, sk.shape(x.shape, index, mode=mode), source)
        check_write(x, index, value, f"{reduce} {source} {context}", reduce=reduce, mode=mode)


def test_embed(rng, kind):
    for x, index, mode, context in jobs(rng, kind, ["u1", "i2", "f2", "f4", "f8", "c16"], 100):
        value = drawing.draw_broadcast(rng, sk.shape(x.shape, index, mode=mode), x.dtype)
        expected = reference.updated(np.zeros_like(x), index, value, "add", mode)
        assert_same(sk.embed(value, x.shape, index, mode=mode), expected, context)


def test_overlap_equals_copying_first(rng, kind):
    for x, index, mode, context in jobs(rng, kind, drawing.EVERY_WIDTH, 60):
        x = np.ascontiguousarray(x)
        shape = sk.shape(x.shape, index, mode=mode)
        size = int(np.prod(shape))
        if size > x.size:
            continue
        inside = x.reshape(-1)[:: pick(rng, [1, -1])][rng.integers(x.size - size + 1) :][:size]
        inside = inside.reshape(shape)
        expected = reference.updated(x, index, inside.copy(), mode=mode)
        sk.set(x, index, inside, mode=mode)
        assert_same(x, expected, context)
        expected = reference.get(x, index, mode)
        assert_same(sk.get(x, index, out=inside, mode=mode), expected, context)


def test_files(rng, kind, tmp_path):
    for x, index, mode, context in jobs(rng, kind, drawing.EVERY_WIDTH, 25):
        np.save(tmp_path / "x.npy", x)
        fill = drawing.draw_values(rng, (), x.dtype)
        result = sk.get(sk.open(tmp_path / "x.npy"), index, mode=mode, fill=fill)
        assert_same(result, reference.get(x, index, mode, fill), context)


def test_gradients(rng, kind):
    for x, index, mode, context in jobs(rng, kind, ["f8"], 40):
        shape, reduce = sk.shape(x.shape, index, mode=mode), pick(rng, [None, *reference.UFUNCS])
        if np.prod(shape) > 2000:
            continue
        # Small whole numbers make ties and zeros.
        x, value = np.round(x), np.asarray(rng.integers(-1, 2, shape), float)
        upstream = rng.integers(1, 9, x.shape).astype(float)

        def gradients(x, value, index=index, mode=mode, reduce=reduce, upstream=upstream):
            result = sk.updated(x, index, value, reduce=reduce, mode=mode)
            return sk.grad(result, [x, value], upstream)

        if rng.random() < 0.5:
            gradients = sk.trace(
                gradients, *(sk.Spec(a.shape, "f8", requires_grad=True) for a in (x, value))
            )
        actual = gradients(sk.Tensor(x, True), sk.Tensor(value, True))
        expected = reference.gradients(x, index, value, reduce, mode, upstream)
        for ours, theirs in zip(actual, expected, strict=True):
            np.testing.assert_allclose(ours.numpy(), theirs, err_msg=f"{reduce} {context}")
