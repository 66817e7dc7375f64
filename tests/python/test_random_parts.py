"""Seeded writes with parts, means and no old values, against NumPy and plain loops."""

import ml_dtypes
import numpy as np
import pytest

import drawing
import reference
import slicekit as sk
from drawing import pick
from reference import assert_same, host

TYPES = [
    np.dtype(t) for t in [*drawing.NUMBERS, *["f4"] * 6, "f8", "f2", *[ml_dtypes.bfloat16] * 2]
]
WIDTHS = [1, 2, 3, 5, 8, 15, 16, 17, 40, 64, 65, 130, 300]


def draw_whole_windows(rng, shape):
    """They overlap, or else lie one after another."""
    index, count = [slice(None)] * len(shape), pick(rng, [2, 5, 70])
    for axis in rng.permutation(len(shape))[: rng.integers(1, 3)]:
        size = min(shape[axis] * pick(rng, [1, 3]) // count + 1, shape[axis])
        starts = np.linspace(0, shape[axis] - size, count, dtype=int)
        size = max(size - 2, 1)
        index[axis] = sk.window(starts if rng.random() < 0.5 else rng.permutation(starts), size)
    return tuple(index)


def draw_target(rng, mode, elements):
    """Half are rows at one lookup, which is what the vector kernels take."""
    if rng.random() < 0.5:
        shape = drawing.draw_shape(rng, elements)
        if rng.random() < 0.3:
            return shape, draw_whole_windows(rng, shape)
        return shape, drawing.draw_index(rng, shape, mode)
    row = (*pick(rng, [(), (3,), ()]), pick(rng, WIDTHS))
    entries = max(elements // int(np.prod(row)), 2)
    length = pick(rng, [1, 7, entries // 4 + 1, 2 * entries])
    return (length, *row), (
        drawing.draw_lookup(rng, length, (entries,), mode, may_be_window=False),
    )


def draw_part(rng, shape, index, mode, dtype, make):
    selected = sk.shape(shape, index, mode=mode)
    if rng.random() > 0.15:
        if rng.random() < 0.15:
            selected = tuple(n if rng.random() < 0.5 else 1 for n in selected)
        mode = drawing.draw_mode(rng)
        shape, index = drawing.draw_selection_of(rng, selected, mode)
    scale = pick(rng, [None, dtype.type(3).item(), *[drawing.draw_scale_shape(rng, selected)] * 2])
    if isinstance(scale, tuple):
        scale = make(scale, "f8" if dtype.kind == "f" and rng.random() < 0.2 else dtype)
    return sk.part(make(shape, dtype), index, scale=scale, mode=mode, fill=pick(rng, [0, 1]))


def jobs(rng, count, sizes, dtypes):
    for _ in range(count):
        mode = drawing.draw_mode(rng)
        shape, index = draw_target(rng, mode, pick(rng, sizes))
        dtype = pick(rng, dtypes)
        draw = pick(rng, [drawing.draw_array, drawing.draw_values])
        reduce = pick(rng, [None, "add", "add", "add", "mul", "min", "max", "mean", "mean"])
        if (dtype.kind, reduce) in [("b", "mean"), ("c", "mul")]:
            reduce = "add"
        own = pick(rng, [dtype] * 5 + [d for d in dtypes if d.kind == dtype.kind][:3])
        part = draw_part(rng, shape, index, mode, own, lambda *form, draw=draw: draw(rng, *form))
        options = {"reduce": reduce, "mode": mode, "include_self": rng.random() < 0.6}
        x = draw(rng, shape, dtype)
        context = (
            f"{x.shape} {x.strides} {dtype} {options} {index} {own} {part.x.shape} {part.index}"
        )
        yield x, index, part, options, f"{context} {part.mode} {np.shape(part.scale)}"


def check_embed(x, index, part, options, context, put=np.asarray, take=np.asarray):
    reduce, mode = options["reduce"] or "add", options["mode"]
    zeros = np.zeros(x.shape, part.dtype)
    result = take(sk.embed(with_arrays(part, put), x.shape, index, reduce=reduce, mode=mode))
    assert_same(result, reference.updated(zeros, index, part, reduce, mode, False), context)


def with_arrays(part, put):
    scale = put(part.scale) if isinstance(part.scale, np.ndarray) else part.scale
    return sk.part(put(part.x), part.index, scale=scale, mode=part.mode, fill=part.fill)


def test_values(rng, simd_target):
    sizes = [30, 700, 700, 5000, 5000, 40_000, 250_000]
    for x, index, part, options, context in jobs(rng, 200, sizes, TYPES):
        expected = reference.updated(x, index, part, **options)
        assert_same(sk.updated(x, index, part, **options), expected, context)
        check_embed(x, index, part, options, context)
        if part.x.itemsize > 2:
            computed = reference.value_of(part, options["reduce"])
            assert_same(sk.updated(x, index, computed, **options), expected, context)

        before, memory = x.copy(), drawing.memory_of(x).tobytes()
        sk.set(x, index, part, **options)
        assert_same(x, expected, context)
        x[...] = before
        assert drawing.memory_of(x).tobytes() == memory, f"wrote outside the array: {context}"


def test_values_of_tensors(rng, put):
    def take(tensor):
        return host(tensor)

    for x, index, part, options, context in jobs(rng, 150, [30, 700, 3000], TYPES):
        result = sk.updated(put(x), index, with_arrays(part, put), deterministic=True, **options)
        assert_same(take(result), reference.updated(x, index, part, **options), context)
        if options["reduce"] not in (None, "add"):
            check_embed(x, index, part, options, context, put, take)


def test_indices_that_are_tensors(rng, put):
    """On a GPU, any of an index's arrays may be there or on the host."""

    def placed(item):
        return put(item) if isinstance(item, np.ndarray) and rng.random() < 0.7 else item

    for x, index, part, options, context in jobs(rng, 100, [30, 700, 3000], TYPES):
        mode, own = options["mode"], drawing.with_arrays(index, placed)
        result = sk.get(put(x), own, mode=mode, fill=1)
        assert_same(host(result), reference.get(x, index, mode, 1), context)
        value = with_arrays(part, put)
        value.index = drawing.with_arrays(part.index, placed)
        result = sk.updated(put(x), own, value, deterministic=True, **options)
        assert_same(host(result), reference.updated(x, index, part, **options), context)


def summed_to(array, shape):
    array = array.sum(tuple(range(array.ndim - len(shape))))
    return array.sum(tuple(i for i, n in enumerate(shape) if n == 1), keepdims=True)


def expected_gradients(x, index, part, options, upstream):
    """For x, the part's x and its scale."""
    reduce, mode = options["reduce"], options["mode"]
    selected = sk.shape(x.shape, index, mode=mode)
    value = np.broadcast_to(reference.value_of(part, reduce), selected)
    include_self = options["include_self"] or not reduce
    dx, dvalue = reference.gradients(x, index, value, reduce, mode, upstream, include_self)
    dpart = summed_to(dvalue * part.scale, part.shape)
    dsource = reference.updated(np.zeros_like(part.x), part.index, dpart, "add", part.mode)
    values = reference.get(part.x, part.index, part.mode, part.fill)
    return dx, dsource, summed_to(dvalue * values, part.scale.shape)


@pytest.fixture(params=["whole", "in bands"])
def bands(request):
    sk._core._force_bands(request.param == "in bands")
    yield
    sk._core._force_bands(False)


@pytest.mark.usefixtures("bands")
@pytest.mark.parametrize("order", [1, 2])
def test_gradients(rng, put, order):
    """The gradients are linear in the upstream, which gives their own gradients by that."""
    for x, index, part, options, context in jobs(rng, 120, [12, 100, 400], [np.dtype("f8")]):
        part.x[...], x[...] = np.round(2 * part.x), np.round(2 * x)  # They make ties.
        part.scale = np.round(2 * np.asarray(2.0 if part.scale is None else part.scale))
        if options["reduce"] == "mul" and (order == 2 or np.prod(part.shape) > 100):
            continue
        upstream = rng.normal(size=x.shape)
        leaves = [put(array, True) for array in (x, part.x, part.scale, upstream)]
        value = sk.part(leaves[1], part.index, scale=leaves[2], mode=part.mode, fill=part.fill)
        result = sk.updated(leaves[0], index, value, **options)
        found = sk.grad(result, leaves[:3], leaves[3], create_graph=True)
        expected = expected_gradients(x, index, part, options, upstream)
        if order == 2:
            weights, change = [rng.normal(size=g.shape) for g in found], rng.normal(size=x.shape)
            totals = [(g * put(w)).sum() for g, w in zip(found, weights, strict=True)]
            (by_upstream,) = sk.grad(totals[0] + totals[1] + totals[2], [leaves[3]])
            found = [(by_upstream * put(change)).sum()]
            changes = expected_gradients(x, index, part, options, change)
            expected = [sum((g * w).sum() for g, w in zip(changes, weights, strict=True))]
        for ours, theirs in zip(found, expected, strict=True):
            np.testing.assert_allclose(host(ours), theirs, 1e-9, 1e-9, err_msg=context)


@pytest.mark.parametrize("reduce", ["mean", "max"])
def test_bands_round_a_narrow_gradient_once(rng, reduce):
    def gradients(is_forced):
        leaves = [sk.Tensor(array, True) for array in (x, x[::-1].copy(), scale)]
        result = sk.updated(leaves[0], dst, sk.part(leaves[1], src, scale=leaves[2]), reduce=reduce)
        sk._core._force_bands(is_forced)
        found = sk.grad(result, leaves, x)
        sk._core._force_bands(False)
        return [gradient.numpy().astype("f4") for gradient in found]

    x, scale = (rng.normal(size=s).astype(ml_dtypes.bfloat16) for s in [(50, 31), (5000, 1)])
    src, dst = rng.integers(50, size=(2, 5000))
    for ours, whole in zip(gradients(True), gradients(False), strict=True):
        assert (ours != whole).mean() < 0.002
