import ctypes
import gc

import numpy as np
import pytest

import drawing
import slicekit as sk
from reference import host
from slicekit import s, window

MASK = np.array([[1, 0, 1, 1], [0, 0, 1, 0], [1, 0, 0, 1]], bool)
INDICES = [
    (s[1:, ::-2], "raise"),
    (s[None, 1, ...], "raise"),
    (s[[2, 0, 2, -1], 1:3], "raise"),
    (MASK, "raise"),
    (s[MASK[:, 0], [3, 3]], "raise"),
    (s[:, window([0, 1, 1], 3)], "raise"),
    (s[[7, -4, 2, 0]], "clip"),
    (s[1, window([3, -2], 5)], "wrap"),
    (s[window([-1, 1], 3), [0, 0]], "drop"),
    (s[[-1, 1, 1, 5]], "drop"),
]
each_index = pytest.mark.parametrize(
    ("index", "mode"), INDICES, ids=lambda v: v if isinstance(v, str) else sk.format_index(v)
)


def derivative(function, order, directions):
    """The function's directional derivative of this order, as a function of its inputs."""
    if order == 0:
        return function
    lower = derivative(function, order - 1, directions)

    def along(*inputs):
        gradients = sk.grad(lower(*inputs), inputs, create_graph=True)
        here = (sk.Tensor(d).to(inputs[0].device) for d in directions[order - 1])
        return sum((g * d).sum() for g, d in zip(gradients, here, strict=True))

    return along


def check_derivatives(run, rng, function, *values):
    """The first three derivatives of a cubic of `function` agree with finite differences."""
    directions = [[rng.normal(size=np.shape(value)) for value in values] for _ in range(3)]

    def scalar(*inputs):
        y = function(*inputs)
        return (y * y * y + y).sum()

    for order in (1, 2, 3):
        lower, step = derivative(scalar, order - 1, directions), 1e-5
        above, below = (
            float(
                lower(
                    *(
                        sk.Tensor(v + sign * step * d, True)
                        for v, d in zip(values, directions[order - 1], strict=True)
                    )
                )
            )
            for sign in (1, -1)
        )
        actual = run(derivative(scalar, order, directions), *values)
        assert actual == pytest.approx((above - below) / (2 * step), rel=1e-5, abs=1e-5), order


@each_index
def test_get_and_embed(run, rng, index, mode):
    x = rng.normal(size=(3, 4))
    check_derivatives(run, rng, lambda x: sk.get(x, index, mode=mode, fill=2), x)
    check_derivatives(
        run, rng, lambda v: sk.embed(v, (3, 4), index, mode=mode), sk.get(x, index, mode=mode)
    )


@each_index
@pytest.mark.parametrize("reduce", [None, "add", "mul", "min", "max"])
def test_writes(run, rng, index, mode, reduce):
    def in_place(x, value):
        y = x * 1
        sk.set(y, index, value, reduce=reduce, mode=mode)
        return y

    x, value = rng.normal(size=(3, 4)), rng.normal(size=sk.shape((3, 4), index, mode=mode))
    if reduce == "mul":
        value.flat[:3] = x[2, 1] = 0
    check_derivatives(
        run, rng, lambda x, v: sk.updated(x, index, v, reduce=reduce, mode=mode), x, value
    )
    check_derivatives(run, rng, in_place, x, value.reshape(-1)[-1:] + 0.5)


def write_through_views(x, u):
    y = x * 2
    column, rows = y[:, 1], y[::-1][:2]
    rows[0, 1:] = u
    rows[1][None][:, :2] = column[1:] * u[0]
    return y * column[:, None] + rows[0]


def fill_a_constant(x, u):
    y = sk.Tensor(np.ones((3, 4))).to(x.device)
    earlier = y[1:]
    y[1, :3] = u
    y[:, 3] = x[:, 0]
    return earlier * x[0]


def overwrite_what_was_saved(x, u):
    y, rows = x + 0, sk.Tensor(np.array([2, 2, 0]))
    product = y[rows, 0] * y[0, :3] * u
    y[...], rows[...] = 7, 1
    return product


@pytest.mark.parametrize(
    "function",
    [
        lambda x, u: x[:, 1:] - u * x[:, :1] + (2 - x.sum()),
        lambda x, u: sk.stack([x[0, 1:], u, x[:, 0]], axis=-1),
        lambda x, u: sk.concat([x, u[:, None], x[:, :0], x], axis=1),
        write_through_views,
        fill_a_constant,
        overwrite_what_was_saved,
    ],
)
def test_compositions(run, rng, function):
    check_derivatives(run, rng, function, rng.normal(size=(3, 4)), rng.normal(size=3))


@pytest.mark.parametrize("kind", ["basic", "lookup", "mask", "whole"])
def test_get_and_embed_are_adjoint(rng, put, kind):
    for _ in range(100):
        shape, mode = drawing.draw_shape(rng, 500), drawing.pick(rng, drawing.MODES)
        draw = getattr(drawing, f"draw_{kind}_index")
        index = draw(rng, shape, mode) if kind in ("lookup", "whole") else draw(rng, shape)
        x = put(rng.integers(-9, 9, shape) * 1.0, True)
        part = sk.get(x, index, mode=mode)
        upstream = put(rng.integers(-9, 9, part.shape) * 1.0)
        embedded = sk.embed(upstream, shape, index, mode=mode)
        assert float((part * upstream).sum()) == float((x * embedded).sum())
        assert np.array_equal(host(sk.grad(part, [x], upstream)[0]), host(embedded))


def gradients(function, upstream):
    return lambda *inputs: sk.grad(function(*inputs), inputs, upstream)


def test_known_traps(run):
    assert run(gradients(lambda x: x[::-2], [5.0]), [1.0, 2.0])[0].tolist() == [0, 5]
    assert run(gradients(lambda x: x[[0, 0]], [3.0, 4.0]), [1.0, 2.0])[0].tolist() == [7, 0]

    def overwrite(y, u):
        y[[1, 1, 1]] = u
        return y

    to_y, to_u = run(gradients(overwrite, [3.0, 4.0]), np.zeros(2), np.ones(3))
    assert (to_y.tolist(), to_u.tolist()) == ([3, 0], [0, 0, 4])


def test_ties_share_equally(run):
    largest = gradients(
        lambda x, v: sk.updated(x, [0, 0, 0, 1, 1], v, reduce="max"), [6.0, 6.0, 6.0]
    )
    to_x, to_v = run(largest, [2.0, 0.0, 5.0], [2.0, 1.0, 2.0, 3.0, 3.0])
    assert (to_x.tolist(), to_v.tolist()) == ([2, 0, 6], [2, 0, 2, 3, 3])


def test_gradients_keep_their_input_s_type(run):
    mixed = gradients(lambda a, b: (a * b).astype("f2")[1:], None)
    to_a, to_b = run(mixed, np.float32([1, 2]), np.float64([3, 4]))
    assert (to_a.dtype, to_a.tolist(), to_b.dtype, to_b.tolist()) == ("f4", [0, 4], "f8", [0, 2])


def test_backward_adds_up(put):
    x, unused, integers = put([1.0, 2.0], True), put([1.0], True), put([1, 2], True)
    y = (x[::-1] * integers).sum()
    y.backward()
    first = x.grad
    y.backward(10.0)
    integers[:1].sum().backward()
    assert (host(first).tolist(), host(x.grad).tolist()) == (
        [2, 1],
        [22, 11],
    )
    assert (unused.grad, integers.grad, integers.requires_grad) == (None, None, True)
    assert [host(g).tolist() for g in sk.grad(y, [unused, integers])] == [[0], [0, 0]]
    x.grad = None
    assert x.grad is None
    with pytest.raises(ValueError, match="upstream gradient has shape"):
        x.backward(np.ones(3))


def test_gradients_share_no_memory(put):
    a, b, upstream = put([1.0], True), put([1.0], True), put([5.0])
    results = sk.grad(a + b, [a, b, a], upstream)
    for number, result in enumerate(results):
        result[0] = number
    assert [float(t) for t in (*results, upstream)] == [0, 1, 2, 5]


def test_writes_that_would_make_a_gradient_wrong(put):
    x = put([1.0, 2.0], True)
    y = x * 3
    y.detach()[0] = 0
    with pytest.raises(RuntimeError, match="overwritten through detach"):
        y.sum().backward()
    (x * x).sum().backward()
    with pytest.raises(RuntimeError, match="has a gradient already"):
        x[...] = 0
    x.detach()[...] = x.detach() - x.grad
    assert host(sk.grad((x * x).sum(), [x])[0]).tolist() == [-2, -4]
    with pytest.raises(TypeError, match="make it a Tensor"):
        sk.set(np.zeros(2), ..., x)
    with pytest.raises(TypeError, match=r"slicekit\.stack"):
        put([0.0, 0.0])[:] = [x[1], x[0]]


def test_long_chain_neither_overflows_nor_leaks(put, device):
    def chain():
        x = y = put([1.0, 2.0], True)
        # The depth of the stack does not depend on the device, and an emulated one is slow.
        for _ in range(50_000 if device == "cpu" else 5000):
            y = y[::-1] * 1
        y[0].backward()
        assert host(x.grad).tolist() == [1, 0]

    chain()
    before = bytes_from_malloc()
    chain()
    chain()
    assert bytes_from_malloc() - before < 2**20


def bytes_from_malloc():
    """Those in use. Resident memory would count the heap's fragmentation too."""

    class Statistics(ctypes.Structure):
        _fields_ = (("counts", ctypes.c_size_t * 10),)

    gc.collect()
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = Statistics
    counts = mallinfo2().counts
    return counts[4] + counts[7]  # They are mapped, or in the heap.


def test_a_value_from_before_a_write_is_not_mistaken_for_the_present_one(put):
    whole = put([1.0, 2.0, 3.0], True) * 1
    part = whole[:2]
    y = (part * part).sum()
    whole[2] = 0
    for tensor in (part, whole):
        with pytest.raises(RuntimeError, match="before a write"):
            sk.grad(y, [tensor])
    assert float(sk.grad(whole.sum(), [whole])[0].sum()) == 3


@pytest.mark.parametrize("width", [3, 5000])
def test_the_gradient_of_a_broadcast_value_is_summed_wide(width):
    value = sk.Tensor(np.zeros(width, "f4"), True)
    result = sk.updated(sk.Tensor(np.zeros((3000, width), "f4")), np.arange(3000), value)
    (found,) = sk.grad(result, [value], np.broadcast_to(np.float32(0.1), result.shape))
    assert (found.numpy() == 300).all()


def test_a_complex_infinity_passes_to_a_broadcast_value():
    value = sk.Tensor(1 + 0j, True)
    result = sk.updated(sk.Tensor(np.zeros(3, complex)), [0, 0, 1], value)
    (found,) = sk.grad(result, [value], np.array([complex(np.inf, 1), 1, 1]))
    assert found.numpy() == complex(np.inf, 1)
