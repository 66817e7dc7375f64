"""The conventions on what PyTorch or JAX differentiates or traces.

A plain call, which test_conventions.py checks, is the oracle, and `Tensor` is for gradients.
"""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch

import slicekit as sk
from reference import assert_same
from slicekit import mindspore, oneflow, onnx, paddle, s, tf, xla
from test_conventions import READS, REJECTED, numbered

X = numbered(3, 4, 5, dtype="f4")
MASK = X % 3 == 0


def update(*shape):
    return 70 - 3 * numbered(*shape, dtype="f4")


def at(*values):
    return np.array(values[0] if len(values) == 1 else values, "i4")


def scatters(reduction):
    rows, columns = at([[2], [0], [2], [-1]]), at([[[1, 0], [1, 0], [1, -1]]])
    return {
        f"scatter_nd {reduction}": (
            lambda x, u, i: onnx.scatter_nd(x, i, u, reduction),
            (X, update(4, 4, 5), rows),
        ),
        f"scatter_elements {reduction}": (
            lambda x, u, i: onnx.scatter_elements(x, i, u, 1, reduction),
            (X, update(1, 3, 2), columns),
        ),
    }


# Every argument may be traced.
CALLS = {
    "tf.slice": (lambda x: tf.slice(x, [0, 1, 2], [-1, 2, -1]), (X,)),
    "tf.slice from": (lambda x, b: tf.slice(x, b, [2, 2, 3]), (X, at(1, 2, 0))),
    "tf.slice mixed": (lambda x, b: tf.slice(x, [1, b, 0], [-1, 2, 0]), (X, at([2]))),
    "tf.strided_slice": (
        lambda x, b: tf.strided_slice(x, [b, b, 3], [b, b, 0], [1, 1, -2], 0, 0, 1, 0, 2),
        (X, at(-3)),
    ),
    "xla.slice": (lambda x: xla.slice(x, [0, 1, 2], [3, 4, 5], [2, 2, 1]), (X,)),
    "xla.dynamic_slice": (lambda x, b: xla.dynamic_slice(x, b, [2, 2, 3]), (X, at(-1, 9, 1))),
    "xla.dynamic_update_slice": (
        lambda x, u, a, b: xla.dynamic_update_slice(x, u, [a, 1, b]),
        (X, update(2, 2, 2), at(7), at(1)),
    ),
    "paddle.slice": (lambda x: paddle.slice(x, [0, 2], [-1, 1], [99, 3], [0]), (X,)),
    "paddle.strided_slice": (lambda x: paddle.strided_slice(x, [2], [9], [-9], [-2]), (X,)),
    "paddle.getitem": (lambda x, i, j: paddle.getitem(x, s[j, ::-1, i]), (X, at(4, 0, 4), at(1))),
    "oneflow.slice": (lambda x: oneflow.slice(x, [(None, None, None), (-1, -5, -2)]), (X,)),
    "oneflow.slice_update": (
        lambda x, u: oneflow.slice_update(x, u, [(2, None, -2)]),
        (X, update(2, 4, 5)),
    ),
    "mindspore.getitem": (lambda x, i: mindspore.getitem(x, s[..., i, ::-2]), (X, at(-1))),
    "mindspore.mask_assign": (mindspore.mask_assign, (X, MASK, update(1, 1))),
    "mindspore.mask_assign number": (lambda x, m: mindspore.mask_assign(x, m, 0.1), (X, MASK)),
    "onnx.slice": (lambda x: onnx.slice(x, [-10, 1], [-100, 3], [2, 0], [-1, 1]), (X,)),
    "onnx.gather": (lambda x, i: onnx.gather(x, i, axis=1), (X, at([[0, -1], [0, 2]]))),
    "onnx.gather_elements": (
        lambda x, i: onnx.gather_elements(x, i, axis=1),
        (X, at([[[3, -1], [0, 3]]])),
    ),
    "onnx.gather_nd": (lambda x, i: onnx.gather_nd(x, i, 1), (X, at([1, 4], [0, 2], [-1, 0]))),
    "onnx.compress": (lambda x: onnx.compress(x, [False, True, True], axis=1), (X,)),
    "onnx.tensor_scatter": (onnx.tensor_scatter, (X, update(3, 2, 5), at(0, 2, 1))),
    "onnx.tensor_scatter circular": (
        lambda x, u, i: onnx.tensor_scatter(x, u, i, mode="circular"),
        (X, update(3, 2, 5), at(3, 6, 1)),
    ),
    "onnx.tensor_scatter from 0": (onnx.tensor_scatter, (X, update(3, 2, 5))),
    **scatters("none"),
    **scatters("max"),
    **scatters("mean"),
}
each_call = pytest.mark.parametrize(("function", "arrays"), CALLS.values(), ids=CALLS)


@pytest.fixture(autouse=True)
def fresh_dynamo():
    torch._dynamo.reset()


class Module(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


def compiled(function, **options):
    return torch.compile(function, fullgraph=True, **{"backend": "aot_eager", **options})


def is_float(array):
    return array.dtype.kind == "f"


def leaves(arrays):
    return [torch.tensor(array, requires_grad=is_float(array)) for array in arrays]


def gradients_of_squares(function, arrays):
    tensors = [sk.Tensor(array, is_float(array)) for array in arrays]
    y = function(*tensors)
    return [g.numpy() for g in sk.grad(y * y, [t for t in tensors if is_float(t)])]


def assert_close(results, expected):
    for result, wanted in zip(results, expected, strict=True):
        np.testing.assert_allclose(np.asarray(result), wanted, rtol=1e-6, strict=True)


def batches(arrays):
    """Two members with other floats and other positions, and each member's own arrays."""
    others = [a + 1 if is_float(a) else np.zeros_like(a) for a in arrays]
    return [np.stack(pair) for pair in zip(arrays, others, strict=True)], (arrays, others)


@each_call
@pytest.mark.parametrize("way", ["autograd", "compile", "dynamic", "export"])
def test_pytorch(function, arrays, way):
    inputs, run = leaves(arrays), function
    if way == "export":
        # Other positions than those of the call, so that none can be part of the program.
        run = torch.export.export(Module(function), tuple(leaves(batches(arrays)[1][1]))).module()
    elif way != "autograd":
        run = compiled(function, dynamic=way == "dynamic")
    y = run(*inputs)
    assert_same(y.detach().numpy(), function(*arrays))
    gradients = torch.autograd.grad((y * y).sum(), [t for t in inputs if t.requires_grad])
    assert_close(gradients, gradients_of_squares(function, arrays))


@each_call
def test_torch_func(function, arrays):
    floats = tuple(i for i, array in enumerate(arrays) if is_float(array))
    gradient = torch.func.grad(lambda *a: function(*a).square().sum(), floats)
    assert_close(gradient(*map(torch.tensor, arrays)), gradients_of_squares(function, arrays))
    stacked, members = batches(arrays)
    results = torch.vmap(function)(*map(torch.tensor, stacked))
    assert_same(results.numpy(), np.stack([function(*member) for member in members]))


@each_call
def test_jax(function, arrays):
    floats = tuple(i for i, array in enumerate(arrays) if is_float(array))
    gradient = jax.grad(lambda *a: jnp.square(function(*a)).sum(), floats)
    assert_close(gradient(*map(jnp.asarray, arrays)), gradients_of_squares(function, arrays))
    stacked, members = batches(arrays)
    results = jax.jit(jax.vmap(function))(*stacked)
    assert_same(np.asarray(results), np.stack([function(*member) for member in members]))


@each_call
def test_only_the_last_operand_is_traced(function, arrays):
    *others, last = arrays
    assert_same(np.asarray(jax.jit(lambda a: function(*others, a))(last)), function(*arrays))
    results = torch.vmap(lambda a: function(*others, a))(torch.tensor(last)[None])
    assert_same(results[0].numpy(), function(*arrays))


def test_only_the_update_has_a_gradient():
    u = torch.ones(1, 2, requires_grad=True)
    y = xla.dynamic_update_slice(torch.zeros(2, 3), u, torch.tensor([5, 5]))
    (y * torch.arange(6).reshape(2, 3)).sum().backward()
    assert u.grad.tolist() == [[4, 5]]


def test_a_list_of_traced_indices():
    def function(x, i):
        return onnx.gather(x, [i, 0, i])

    assert jax.jit(function)(jnp.arange(4.0), 3).tolist() == [3, 0, 3]
    assert compiled(function)(torch.arange(4.0), torch.tensor(3)).tolist() == [3, 0, 3]


def test_second_derivatives_and_forward_mode():
    x = torch.tensor(numbered(2, 3), requires_grad=True)

    def function(x):
        return onnx.scatter_nd(x, [[1], [1]], tf.slice(x * x, [0, 0], [2, -1]), "mean")

    assert torch.autograd.gradcheck(function, x, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(function, x)


def test_inductor():
    def function(x, start):
        y = xla.dynamic_update_slice(x, 2 * tf.slice(x, [start], [2]), [0])
        return onnx.slice(y, [-1], [-9], steps=[-1])

    run = compiled(function, backend="inductor")
    assert run(torch.arange(5.0), torch.tensor(2)).tolist() == [4, 3, 2, 6, 4]
    with pytest.raises(ValueError, match="window start 4"):
        run(torch.arange(5.0), torch.tensor(4))


@pytest.mark.parametrize(("function", "bounds", "index"), READS)
def test_bounds_that_have_values(function, bounds, index):
    x = torch.tensor(X, requires_grad=True)
    assert_same(function(x, *map(torch.tensor, bounds)).detach().numpy(), X[index])
    constants = [jnp.asarray(bound) for bound in bounds]
    assert_same(np.asarray(jax.jit(lambda x: function(x, *constants))(X)), X[index])
    total = torch.func.grad_and_value(lambda x: function(x, *map(torch.tensor, bounds)).sum())
    assert total(x)[1] == X[index].sum()


@pytest.mark.parametrize(("function", "message"), REJECTED)
def test_rejected(function, message):
    with pytest.raises(ValueError, match=message):
        function(torch.tensor(numbered(3, 4), requires_grad=True))
    with jax.enable_x64(True), pytest.raises(ValueError, match=message):
        jax.jit(function)(numbered(3, 4))


@pytest.mark.parametrize(
    "function",
    [
        lambda x, a: tf.slice(x, [a], [-1]),
        lambda x, a: tf.slice(x, [0], [a]),
        lambda x, a: tf.strided_slice(x, [a], [3]),
        lambda x, a: tf.strided_slice(x, [1], [3], [a], shrink_axis_mask=1),
        lambda x, a: xla.slice(x, [a], [3]),
        lambda x, a: xla.dynamic_slice(x, [0], [a]),
        lambda x, a: paddle.slice(x, [0], [a], [2], [0]),
        lambda x, a: paddle.getitem(x, s[a:]),
        lambda x, a: oneflow.slice(x, [(a, None, None)]),
        lambda x, a: oneflow.slice_update(x, x[1:], [(a, None, None)]),
        lambda x, a: mindspore.getitem(x, s[:a]),
        lambda x, a: onnx.slice(x, [0], [1], [a]),
    ],
)
def test_a_traced_bound_that_decides_the_shape_is_refused(function):
    with pytest.raises(TypeError, match="must be known while tracing"):
        jax.jit(function)(jnp.arange(4.0), 1)
    with pytest.raises(TypeError, match="must be known while tracing"):
        torch.export.export(Module(function), (torch.arange(4.0), torch.tensor(1)))


@pytest.mark.parametrize(
    "function",
    [
        lambda x, a: tf.slice(x, a, [2]),
        lambda x, a: tf.strided_slice(x, a, [0], shrink_axis_mask=1),
        lambda x, a: mindspore.getitem(x, a[0]),
        paddle.getitem,
        onnx.gather,
        lambda x, a: onnx.scatter_elements(x, a, x[:1], reduction="mean"),
        lambda x, a: onnx.tensor_scatter(x[None], x[None, :2], a, axis=1),
    ],
)
def test_a_bad_position_is_rejected_when_it_arrives(function):
    x, bad = torch.arange(4.0, requires_grad=True), torch.tensor([5])
    for run in (function, compiled(function)):
        with pytest.raises(ValueError, match="5"):
            run(x, bad)
    with pytest.raises(jax.errors.JaxRuntimeError, match="5"):
        jax.jit(function)(jnp.arange(4.0), jnp.array([5])).block_until_ready()


@pytest.mark.parametrize(
    "function",
    [
        lambda x: tf.slice(x, [3], [-1]),
        lambda x: tf.slice(x, [1], [3]),
        lambda x: tf.slice(x, [x.shape[0] - 3], [2]),
        lambda x: tf.strided_slice(x, [3], [4], shrink_axis_mask=1),
        lambda x: xla.slice(x, [0], [4]),
        lambda x: xla.dynamic_slice(x, [9], [3]),
        lambda x: paddle.slice(x, [0], [-1], [9], [0]),
        lambda x: oneflow.slice(x, [(3, None, None)]),
        lambda x: oneflow.slice_update(x, x[:1] * 2, [(None, None, 4)]),
        lambda x: mindspore.getitem(x, -4),
        lambda x: onnx.slice(x, [-4], [-9], steps=[-1]),
        lambda x: onnx.gather(x, [3]),
    ],
)
def test_no_length_is_kept_from_another_call(function):
    run = compiled(function, dynamic=True)
    for length in (4, 6, 2):
        x = torch.arange(float(length))
        try:
            expected = function(x)
        except ValueError:
            # Dynamo wraps what is raised while it traces.
            with pytest.raises(Exception, match=r"ValueError|PositionError|out of bounds"):
                run(x)
        else:
            assert torch.equal(run(x), expected)


def test_lengths_that_no_rule_needs_stay_symbolic():
    def function(x, rows):
        x = oneflow.slice(tf.slice(x, [0, 1], [-1, 3]), [(None, None, -1)])
        return onnx.gather(paddle.slice(onnx.slice(x, [1], [99]), [0], [0], [-1]), rows)

    any_length = {0: torch.export.Dim.DYNAMIC}
    examples = (torch.zeros(6, 5), torch.tensor([0, 1]))
    program = torch.export.export(
        Module(function), examples, dynamic_shapes=((any_length, any_length),)
    )
    x, rows = torch.tensor(numbered(9, 5, dtype="f4")), torch.tensor([6, 0, -1])
    assert torch.equal(program.module()(x, rows), function(x, rows))


def test_a_changing_integer_start_compiles_once():
    def step(cache, row, position):
        cache = xla.dynamic_update_slice(cache, row, [position])
        return cache, tf.slice(cache, [position], [1])

    run, cache = compiled(step), torch.zeros(12)
    with torch._dynamo.config.patch(recompile_limit=2):
        for position in range(2, 12):
            cache, last = run(cache, torch.full((1,), 1.0 + position), position)
            assert last.tolist() == [1 + position]
    assert cache.tolist() == [0, 0, *range(3, 13)]


@pytest.mark.filterwarnings("ignore:.*torch.jit.trace")
def test_torchscript_is_refused():
    with pytest.raises(TypeError, match=r"torch\.jit\.trace"):
        torch.jit._trace.trace(lambda x: tf.slice(x, [1], [-1]), torch.ones(4, requires_grad=True))


@pytest.mark.parametrize(("length", "axis"), [(4, 1), (2, 1), (7, None), (60, None)])
def test_compress_with_a_traced_condition(length, axis):
    condition = np.arange(length) % 3 == 1
    expected = onnx.compress(X, condition, axis)
    x, mask = leaves([X, condition])
    for run in (onnx.compress, compiled(onnx.compress)):
        with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
            assert_same(run(x, mask, axis).detach().numpy(), expected)
    constant = jnp.asarray(condition)
    assert_same(np.asarray(jax.jit(lambda x: onnx.compress(x, constant, axis))(X)), expected)
    with pytest.raises(ValueError, match="no static shape"):
        jax.jit(lambda x, c: onnx.compress(x, c, axis))(X, condition)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i4", "u4", "i8", "u8"])
def test_means_of_integers_are_exact(dtype, rng):
    limits = np.iinfo(dtype)
    x, updates = (rng.integers(limits.min, limits.max, n, dtype, endpoint=True) for n in (6, 300))
    rows = rng.integers(0, 5, (300, 1))
    x[:2], updates[rows[:, 0] == 0], updates[rows[:, 0] == 1] = limits.max, limits.max, limits.min

    def mean(x, rows, updates):
        return onnx.scatter_nd(x, rows, updates, "mean")

    expected = mean(x, rows, updates)
    assert_same(compiled(mean)(*leaves([x, rows, updates])).numpy(), expected)
    with jax.enable_x64(x.itemsize == 8):
        assert_same(np.asarray(jax.jit(mean)(x, rows, updates)), expected)


@pytest.mark.parametrize("value", [np.float16(6e4), np.float32(49), np.float32(2.0**127)])
def test_means_of_floats_neither_round_early_nor_overflow(value):
    def mean(x):
        return onnx.scatter_nd(x, [[0]] * 63, x[[0] * 63,], "mean")

    assert mean(torch.tensor(value[None], requires_grad=True)).item() == value
    assert jax.jit(mean)(value[None]).item() == value


@pytest.mark.parametrize(
    ("x", "updates", "first"),
    [
        (np.float32([1, 1e-40, -0.0]), np.float32([2]), 1.5),
        (np.float16([4]), np.float16([2**-9, 2**-24, 0]), 1 + 2**-10),
        (np.float64([1, 1e-320]), np.float64([2]), 1.5),
    ],
)
def test_a_mean_is_rounded_once_and_leaves_other_elements_alone(x, updates, first):
    def mean(x, updates):
        return onnx.scatter_nd(x, np.zeros((len(updates), 1), int), updates, "mean")

    with jax.enable_x64(True):
        results = [jax.jit(mean)(x, updates), jax.vjp(mean, x, updates)[0]]
    results += [mean(x, updates), mean(*leaves([x, updates])).detach()]
    expected = np.array([first, *x[1:]], x.dtype)
    assert [np.asarray(result).tobytes() for result in results] == [expected.tobytes()] * 4


@each_call
def test_a_weak_type_is_kept(function, arrays):
    x = jnp.full(X.shape, 2.0)
    for run in (function, jax.jit(function)):
        assert (run(x, *arrays[1:]) * jnp.ones((), jnp.bfloat16)).dtype == jnp.bfloat16


@pytest.mark.parametrize(
    ("function", "positions"),
    [
        (lambda x: tf.slice(x, [1], [2]), [1, 2]),
        (lambda x: paddle.getitem(x, s[::-1]), [2, 1, 0]),
        (lambda x: onnx.gather(x, [2, 2]), [2, 2]),
        (lambda x: xla.dynamic_update_slice(x, x[:1], [9]), [0, 1, 0]),
        (lambda x: mindspore.mask_assign(x, [True, False, False], x[2]), [2, 1, 2]),
    ],
)
def test_random_keys(function, positions):
    keys = jax.random.split(jax.random.key(0), 3)
    for run in (function, jax.jit(function)):
        assert (run(keys) == keys[np.array(positions)]).all()


def test_a_numpy_scalar_is_cast_through_a_mask():
    def function(x):
        return mindspore.mask_assign(x, [True, False], np.int64(300))

    x = np.zeros(2, "i1")
    results = [function(x), jax.jit(function)(x), torch.vmap(function)(torch.tensor(x)[None])[0]]
    assert [result.tolist() for result in results] == [[44, 0]] * 3


def test_types_that_numpy_lacks():
    x = torch.arange(4.0, dtype=torch.bfloat16, requires_grad=True)
    assert xla.dynamic_update_slice(x, x[2:], [0]).tolist() == [2, 3, 2, 3]
    with pytest.raises(ValueError, match="must hold bfloat16, but holds float16"):
        xla.dynamic_update_slice(x, x[2:].half(), [0])


def test_a_class_with_its_own_assignment_is_not_written():
    class Metres(np.ndarray):
        def __setitem__(self, index, value):
            raise NotImplementedError

    with pytest.raises(TypeError, match="its own __setitem__"):
        xla.dynamic_update_slice(np.zeros(3).view(Metres), np.ones(1), [0])
