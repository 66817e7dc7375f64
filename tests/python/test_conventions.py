"""Each framework's rules. `run` makes every test eager, traced, and traced with unknown lengths."""

import ml_dtypes
import numpy as np
import pytest
import torch

import drawing
import slicekit as sk
from reference import assert_same, host
from slicekit import Spec, mindspore, oneflow, onnx, paddle, s, tf, xla


def numbered(*shape, dtype="f8"):
    return np.arange(np.prod(shape, dtype=int)).reshape(shape).astype(dtype)


def check_read(run, function, x, index, *bounds):
    """`function` selects `x[index]`, and puts any upstream gradient there among zeros."""
    upstream = numbered(*x[index].shape, dtype=x.dtype)

    def with_gradient(x, *bounds):
        y = function(x, *bounds)
        return y, *sk.grad(y, [x], upstream)

    y, gradient = run(with_gradient, x, *bounds)
    assert_same(y, np.asarray(x[index]))
    assert_same(
        gradient,
        sk.embed(upstream, x.shape, index) if x.dtype.kind not in "biu" else np.zeros_like(x),
    )


X = numbered(3, 4, 5)
READS = [
    (tf.slice, ([1, 0, 2], [2, -1, 0]), s[1:3, :, 2:2]),
    (tf.slice, ([0, 0, 0], [-1, -1, -1]), ...),
    (tf.slice, ([3, 4, 5], [-1, 0, -1]), s[3:, 4:, 5:]),
    (tf.strided_slice, ([-9, 3], [9, 0], [2, -1]), s[::2, 3:0:-1]),
    (xla.slice, ([0, 1, 5], [3, 4, 5], [2, 2, 1]), s[::2, 1::2, 5:]),
    (xla.dynamic_slice, ([-1, 3, 1], [2, 2, 0]), s[:2, 2:, 1:1]),
    (xla.dynamic_slice, ([2**31 - 1, 1, 1], [3, 1, 2]), s[:, 1:2, 1:3]),
    (lambda x, *b: paddle.slice(x, [-2, 100], *b), ([-3, 1], [100, -1]), s[:, 1:, 1:-1]),
    (lambda x, *b: paddle.slice(x, [-100], *b), ([2], [1]), s[2:1]),
    (lambda x, *b: paddle.slice(x, [0, 2], *b, [0, 2]), ([-1, 1], [1000000, 2]), s[-1, :, 1]),
    (
        lambda x, *b: paddle.strided_slice(x, [2, 0], *b),
        ([9, 0], [-9, 3], [-2, 2]),
        s[::2, :, ::-2],
    ),
    (onnx.slice, ([1, -1], [2**31 - 1, 0], [-1, 0], [3, -1]), s[:0:-1, :, 1::3]),
    (onnx.slice, ([-10], [-100], [2], [-1]), s[..., :1]),
    (onnx.slice, ([1, 1], [2, 3]), s[1:2, 1:3]),
]


@pytest.mark.parametrize(("function", "bounds", "index"), READS)
def test_reads_with_every_form_of_bound(run, function, bounds, index):
    check_read(run, lambda x: function(x, *bounds), X, index)
    check_read(run, function, X, index, *(np.int32(b) for b in bounds))

    def mixed(x, first, last):
        return function(x, [first, *bounds[0][1:]], [*bounds[1][:-1], last], *bounds[2:])

    check_read(run, mixed, X, index, np.int64(bounds[0][0]), np.int32(bounds[1][-1:]))


@pytest.mark.parametrize(
    ("masks", "index"),
    [
        ({"begin_mask": 0b01, "end_mask": 0b10}, s[:2, 2:]),
        ({"shrink_axis_mask": 0b01}, s[-2, 2:2]),
        ({"shrink_axis_mask": 0b10, "begin_mask": 0b10, "end_mask": 0b11}, s[-2:, 2]),
        ({"new_axis_mask": 0b01, "shrink_axis_mask": 0b11}, s[None, 2]),
        ({"ellipsis_mask": 0b01, "new_axis_mask": 0b01, "shrink_axis_mask": 0b11}, s[..., 2]),
        ({"ellipsis_mask": 0b10, "new_axis_mask": 0b01}, s[None, ...]),
    ],
)
def test_tf_masks(run, masks, index):
    check_read(run, lambda x, b: tf.strided_slice(x, b, [2, 2], **masks), X, index, [-2, 2])


def test_tf_slices_of_random_shapes(run, rng):
    shapes = [(3, 4), (3, 7), *(tuple(rng.integers(0, 4, 5)) for _ in range(20))]
    for shape in shapes:
        begin = rng.integers(0, np.add(shape, 1))
        size = rng.integers(0, shape - begin + 1)
        x, index = numbered(*shape, dtype="f4"), tuple(map(slice, begin, begin + size))
        check_read(run, lambda x, begin, size=size: tf.slice(x, begin, size), x, index, begin)
        program = sk.trace(
            lambda x, begin=begin, size=size: tf.slice(x, begin, size), Spec(shape, "f4")
        )
        assert program.shapes == [x[index].shape]


@pytest.mark.parametrize(
    ("function", "bounds", "index"),
    [
        (lambda x, a: oneflow.slice(x, [(a, None, None), (None, -5, -1)]), [-3], s[-3:, :-5:-1]),
        (
            lambda x, a: oneflow.slice(x, [[2, 3, 1], [0, 4, a], [4, None, -3]]),
            [2],
            s[2:, ::2, 4::-3],
        ),
        (lambda x, a: mindspore.getitem(x, s[a, ::-2, 9:1:-1]), [-3], s[-3, ::-2, 9:1:-1]),
        (lambda x, a, b: paddle.getitem(x, s[a:b, [0, 0], a]), [1, 3], s[1:3, [0, 0], 1]),
        (lambda x, a, b: x[a:b, b, :a], [1, 3], s[1:3, 3, :1]),
        (lambda x, a: paddle.slice(x, [0], [0], a), [[2147483648]], ...),
        (lambda x, i: onnx.gather(x, i, axis=-1), [[[0, -1]]], s[..., [[0, -1]]]),
        (
            lambda x, i: onnx.gather_nd(x, i, batch_dims=1),
            [[[1], [0], [3]]],
            s[[0, 1, 2], [1, 0, 3]],
        ),
        (
            lambda x, i: onnx.gather_elements(x, i, axis=1),
            [[[[3, -1]]]],
            s[[[[0]]], [[[3, -1]]], [0, 1]],
        ),
        (lambda x, c: onnx.compress(x, c, axis=1), [[False, True]], s[:, 1:2]),
        (onnx.compress, [[False] * 6 + [True]], s[0, 1, 1:2]),
    ],
)
def test_other_reads(run, function, bounds, index):
    check_read(run, function, X, index, *bounds)


@pytest.mark.parametrize("dtype", [*drawing.NUMBERS, ml_dtypes.bfloat16])
def test_every_numeric_type(run, dtype):
    x = numbered(3, 4, dtype=dtype)
    check_read(run, lambda x, at: xla.dynamic_slice(x, at, [2, 2]), x, s[1:, :2], [5, 0])
    check_read(run, lambda x: paddle.slice(x, [1], [1], [3]), x, s[:, 1:3])
    assert_same(
        run(xla.dynamic_update_slice, x, x[:1, :2], [2, 9]), sk.updated(x, s[2, 2:], x[0, :2])
    )


@pytest.mark.parametrize("shape", [(0, 0, 0), (0, 0, 5, 6)])
def test_empty_operands(run, shape):
    check_read(
        run, lambda x: paddle.slice(x, [0, 2], [1, 1], [3, 4]), numbered(*shape), s[1:3, :, 1:4]
    )
    check_read(run, lambda x: xla.dynamic_slice(x, [1] * len(shape), shape), numbered(*shape), ...)


@pytest.mark.parametrize(
    ("function", "shape", "index"),
    [
        (lambda x, u, a: xla.dynamic_update_slice(x, u, [a, -5]), (2, 2), s[1:, :2]),
        (lambda x, u, a: xla.dynamic_update_slice(x, u, [a, a]), (2, 0), s[1:, :0]),
        (lambda x, u, a: xla.dynamic_update_slice(x, u, [a, a]), (3, 4), ...),
        (
            lambda x, u, a: oneflow.slice_update(x, u, [(None, a, None), (3, 0, -2)]),
            (2, 2),
            s[:2, 3:0:-2],
        ),
        (lambda x, u, a: onnx.scatter_nd(x, a[None, None], u), (1, 4), s[2:]),
        (lambda x, u, a: onnx.scatter_elements(x, a[None, None], u, axis=1), (1, 1), s[:1, 2:3]),
        (
            lambda x, u, a: onnx.tensor_scatter(x, u, sk.stack([a] * 3), axis=1, mode="circular"),
            (3, 3),
            s[:, [2, 3, 0]],
        ),
    ],
)
def test_updates_and_their_gradients(run, function, shape, index):
    x, update, upstream = numbered(3, 4), -numbered(*shape), numbered(3, 4) + 1

    def with_gradients(x, update, at):
        y = function(x, update, at)
        return y, x, *sk.grad(y, [x, update], upstream)

    y, x_after, to_x, to_update = run(with_gradients, x, update, 2)
    assert_same(y, sk.updated(x, index, update))
    assert_same(x_after, x)
    assert_same(to_x, sk.updated(upstream, index, 0))
    assert_same(to_update, upstream[index])


@pytest.mark.parametrize("compare", ["__lt__", "__le__", "__gt__", "__ge__", "__eq__"])
def test_mindspore_mask_assign(run, compare):
    x = numbered(3, 4, dtype="f4")
    expected = np.where(getattr(x, compare)(5), np.float32(2), x)
    assert_same(run(lambda x: mindspore.mask_assign(x, getattr(x, compare)(5), 2), x), expected)
    assert_same(
        run(lambda x, v: mindspore.mask_assign(x, getattr(x, compare)(5), v), x, [[2]]), expected
    )


def test_paddle_higher_derivatives(run):
    def derivatives(x):
        y = paddle.slice(x, [0], [1], [3])
        results = [y * y * y * y]
        for _ in range(3):
            results += sk.grad(results[-1], [x], create_graph=True)
        return results[2:]

    assert [d.tolist() for d in run(derivatives, numbered(4))] == [[0, 12, 48, 0], [0, 24, 48, 0]]


REJECTED = [
    (lambda x: tf.slice(x, [0], [1]), "one for each axis"),
    (lambda x: tf.slice(x, [-1, 0], [1, 1]), r"begin\[0\]"),
    (lambda x: tf.slice(x, [0, 3], [1, 2]), r"size\[1\] must be from -1 to 1, but is 2"),
    (lambda x: tf.slice(x, [0, 0], [1, -2]), r"size\[1\]"),
    (lambda x: tf.slice(x, [0.0, 0], [1, 1]), "integers"),
    (lambda x: tf.strided_slice(x, [0], [1], [0]), "must not be zero"),
    (lambda x: tf.strided_slice(x, [0, 0], [1, 1], ellipsis_mask=3), "one bit"),
    (lambda x: tf.strided_slice(x, [3], [4], shrink_axis_mask=1), "index 3"),
    (lambda x: tf.strided_slice(x, [1], [0], [-1], shrink_axis_mask=1), "strides"),
    (lambda x: tf.strided_slice(x, [0] * 3, [1] * 3), "too many indices"),
    (lambda x: xla.slice(x, [2, 0], [1, 1]), r"limits\[0\]"),
    (lambda x: xla.slice(x, [0, 0], [1, 5]), r"limits\[1\]"),
    (lambda x: xla.slice(x, [0, 0], [1, 1], [1, -1]), r"strides\[1\]"),
    (lambda x: xla.dynamic_slice(x, [0, 0], [4, 1]), r"sizes\[0\]"),
    (lambda x: xla.dynamic_update_slice(x, np.ones(2), [0, 0]), "2 axes"),
    (lambda x: xla.dynamic_update_slice(x, np.ones((1, 5)), [0, 0]), "update's shape"),
    (lambda x: xla.dynamic_update_slice(x, np.ones((1, 1), "f4"), [0, 0]), "must hold float64"),
    (lambda x: paddle.slice(x, [], [], []), "must not be empty"),
    (lambda x: paddle.slice(x, 0, [0], [1]), "list or a tuple"),
    (lambda x: paddle.slice(x, [0], [0, 1], [1]), "starts must have 1"),
    (lambda x: paddle.slice(x, [0], [0], [1, 1]), "ends must have 1"),
    (lambda x: paddle.slice(x, [0], [0], [2], [0]), "length is 2"),
    (lambda x: paddle.getitem(x, 1.0), "float"),
    (lambda x: paddle.getitem(x, s[:, 1.0:]), "float"),
    (lambda x: paddle.getitem(x, x[0]), "float"),
    (lambda x: oneflow.slice(x, [(3, None, None)]), r"start\[0\] must be from -3 to 2"),
    (lambda x: oneflow.slice(x, [(0, 1, 1), (0, -6, 1)]), r"stop\[1\] must be from -5 to 4"),
    (lambda x: oneflow.slice(x, [(0, 1, 0)]), "zero"),
    (lambda x: oneflow.slice(x, [(0, 1, 1)] * 3), "3 slices for 2 axes"),
    (lambda x: oneflow.slice_update(x, np.ones((1, 4)), [(0, 2, 1)]), "must have shape"),
    (lambda x: oneflow.slice_update(x, np.ones((2, 4), "f4"), [(0, 2, 1)]), "must hold"),
    (lambda x: mindspore.getitem(x, 3), r"begin\[0\] .* less than 3, but is 3"),
    (lambda x: mindspore.getitem(x, s[..., -5]), r"begin\[1\] must be at least -4 .* is -5"),
    (lambda x: mindspore.mask_assign(x, x, 1), "must hold bool"),
    (lambda x: mindspore.mask_assign(x, x[:, 0] > 0, 1), "must have shape"),
    (lambda x: mindspore.mask_assign(x, x > 0, x[0]), "one element"),
    (lambda x: onnx.slice(x, [0, 0], [1, 1], [0, -2]), "twice"),
    (lambda x: onnx.gather(x, [3]), "index 3"),
    (lambda x: onnx.gather(x, [0], axis=2), "axis 2"),
    (lambda x: onnx.gather_nd(x, [[0, 0, 0]]), "last axis"),
    (lambda x: onnx.scatter_nd(x, [[0]], np.ones(4)), "must have shape"),
    (lambda x: onnx.scatter_nd(x, [[0]], x[:1], reduction="sum"), "reduction"),
    (lambda x: onnx.compress(x, [True] * 4, axis=0), "beyond"),
    (lambda x: onnx.tensor_scatter(x, x[:, :2], [0, 0, 3], axis=1), "window start 3"),
    (lambda x: onnx.tensor_scatter(x, x), "batch axis"),
]


@pytest.mark.parametrize(("function", "message"), REJECTED)
def test_rejected(run, function, message):
    with pytest.raises(ValueError, match=message):
        run(function, numbered(3, 4))


@pytest.mark.parametrize(("function", "message"), REJECTED)
def test_rejected_while_tracing(function, message):
    with pytest.raises(ValueError, match=message):
        sk.trace(function, Spec((3, 4), "f8"))


def test_bounds_rejected_at_run_time(run):
    with pytest.raises(ValueError, match=r"size\[0\] must be from -1 to 1"):
        run(lambda x, begin: tf.slice(x, begin, [2]), numbered(3), [2])
    with pytest.raises(ValueError, match=r"begin\[0\]"):
        run(mindspore.getitem, numbered(3), 3)


def test_static_shapes():
    def function(x, at):
        return (
            tf.slice(x, [0, at, 1], [2, 3, -1]),
            xla.dynamic_slice(x, [at, at, at], [1, 2, 3]),
            xla.slice(x, [1, 0, 0], [8, 4, 5], [3, 1, 1]),
            paddle.slice(x, [0, 1, 2], [0, at, 1], [2, 3, 9]),
        )

    program = sk.trace(function, Spec((None, 4, 5), "f4"), Spec((), "i8"))
    assert program.shapes == [(2, 3, 4), (1, 2, 3), (3, 4, 5), (None, None, 4)]


def test_oneflow_dynamic_shapes(put):
    slices = [(None, None, None), (1, None, None), (None, -1, 2)]
    program = sk.trace(lambda x: oneflow.slice(x, slices), Spec((2, 5, 5), "f8", bounded=True))
    assert program.shapes == [(None, None, None)]
    for x in (numbered(2, 4, 4), numbered(1, 7, 7)):
        assert_same(host(program(put(x))), x[:, 1:, :-1:2])
    with pytest.raises(ValueError, match=r"input 0 .* at most 50 elements"):
        program(put(numbered(2, 5, 6)))


def test_results_belong_to_the_caller_s_library():
    for x in (np.array(["a", "b", "c"]), torch.arange(3).bfloat16()):
        result = tf.slice(x, torch.tensor([1]), np.array([2]))
        assert (type(result), result.dtype, result.tolist()) == (type(x), x.dtype, x[1:].tolist())


def test_onnx_mean_divides_exactly():
    mean = onnx.scatter_nd(np.array([49.0, 1]), [[0]] * 48, np.full(48, 49.0), reduction="mean")
    assert mean.tolist() == [49, 1]
