from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import drawing
import slicekit as sk
from drawing import pick
from slicekit import Spec, s


def test_shapes_without_data():
    def function(x, start, rows):
        return x[:, 1:3], x[0, start:], x[rows, sk.window(start, 2)], x[x > 0], x.sum()

    program = sk.trace(function, Spec((None, 5), "f4"), Spec((), "i4"), Spec((4,), "i8"))
    assert program.shapes == [(None, 2), (None,), (4, 2), (None,), ()]
    x, rows = np.arange(10, dtype="f4").reshape(2, 5), np.array([1, 0, 0, 1])
    results = program(x, 3, rows)
    assert isinstance(results, tuple)
    assert [r.tolist() for r in results[1:3]] == [[3, 4], [[8, 9], [3, 4], [3, 4], [8, 9]]]
    with pytest.raises(IndexError, match="window start 4"):
        program(x, 4, rows)


def test_slices_fuse_into_one_copy():
    program = sk.trace(
        lambda x: sk.get(sk.get(x[1:], s[::2, ::-1]), s[1:, 2:])[:, 0], Spec((9, 6), "f4")
    )
    assert str(program).splitlines() == [
        "program(x0: float32[9, 6]):",
        "  t0: float32[3] = get(x0[3:8:2, 3])",
        "  return (t0)",
    ]


def test_temporaries_are_updated_in_place():
    def function(x):
        first = sk.updated(x, 0, 1)
        second = sk.updated(first, 1, 2)
        return sk.updated(second, 2, 3), second

    program = sk.trace(function, Spec((3,), "i8"))
    assert (str(program).count("updated("), str(program).count("set(")) == (2, 1)
    x = np.zeros(3, int)
    assert [r.tolist() for r in (*program(x), x)] == [[1, 2, 3], [1, 2, 0], [0, 0, 0]]


def test_assigning_into_an_input_writes_the_caller_s_array():
    def shift(target, source):
        before = sk.get(source, s[:])
        target[1:] = source[:-1]
        return before + 0

    program = sk.trace(shift, Spec((3,), "i8"), Spec((3,), "i8"))
    for x in (np.arange(3), torch.arange(3), sk.Tensor(np.arange(3))):
        result = program(x, x)
        assert type(result) is type(x)
        assert (np.asarray(result).tolist(), np.asarray(x).tolist()) == ([0, 1, 2], [0, 0, 1])
    with pytest.raises(ValueError, match="input 0 is read-only"):
        program(np.broadcast_to(1, 3), np.arange(3))


def test_captured_values_are_constants():
    weights, rows = sk.Tensor(np.array([1.0, 2.0]), True), np.array([1, 0])
    program = sk.trace(lambda x: (x[rows] * weights, weights), Spec((2,), "f8"))
    weights.detach()[...], rows[...] = 0, 0
    program(np.ones(2))[1][...] = 9
    assert [r.tolist() for r in program(np.array([3.0, 4.0]))] == [[4, 6], [1, 2]]
    with pytest.raises(ValueError, match="is a constant"):
        sk.trace(lambda x: sk.set(weights, ..., x), Spec((2,), "f8"))


def test_gradients_inside_and_through_a_program():
    def inside(x):
        (x[1:] * x[1:]).sum().backward()
        return x.grad

    program = sk.trace(inside, Spec((None,), "f8", requires_grad=True))
    assert program(np.arange(3.0)).tolist() == [0, 2, 4]
    square = sk.trace(lambda x: x[::-1] * x.detach()[::-1], Spec((2,), "f8"))
    x = sk.Tensor(np.array([3.0, 4.0]), True)
    assert sk.grad(square(x), [x])[0].numpy().tolist() == [3, 4]
    assert sk.trace(lambda x: square(square(x)), Spec((2,), "f8"))(x.numpy()).tolist() == [81, 256]


def test_inputs_that_do_not_fit():
    program = sk.trace(lambda x, n: x[n], Spec((None, 2), "f4"), Spec((), "i4"))
    x = np.zeros((3, 2), "f4")
    for arguments, error, message in [
        ((x.T, 0), ValueError, r"input 0 must have shape \(None, 2\), but has shape \(2, 3\)"),
        ((x.astype("f8"), 0), ValueError, "input 0 must hold float32, but holds float64"),
        ((x, 0.5), ValueError, "input 1 must hold int32"),
        ((x,), TypeError, "takes 2 inputs"),
    ]:
        with pytest.raises(error, match=message):
            program(*arguments)


def test_traced_tensors_have_no_values():
    escaped = []
    sk.trace(escaped.append, Spec((2,), "f4"))
    with pytest.raises(RuntimeError, match="outside the trace"):
        escaped[0][0]
    with pytest.raises(RuntimeError, match="has no values"):
        sk.trace(lambda x: x if x.sum() > 0 else 0 - x, Spec((2,), "f4"))
    with pytest.raises(IndexError, match="index 2"):
        sk.trace(lambda x: x[2], Spec((2,), "f4"))


def test_one_program_on_several_threads():
    program = sk.trace(lambda x: sk.updated(x * 2, s[::2], 0), Spec((20_000,), "i8"))
    with ThreadPoolExecutor(4) as pool:
        sums = pool.map(lambda n: program(np.full(20_000, n)).sum(), range(100))
    assert list(sums) == [20_000 * n for n in range(100)]


def random_function(seed):
    """Views, copies, writes and sums among all the tensors so far, which share much memory."""

    def function(*inputs):
        rng, tensors = np.random.default_rng(seed), [(t, (4, 5)) for t in inputs]
        tensors.append((sk.Tensor(np.ones((4, 5))), (4, 5)))
        for _ in range(12):
            (x, shape), (other, _) = pick(rng, tensors), pick(rng, tensors)
            index = drawing.draw_basic_index(rng, shape)
            step, reduce = (
                pick(rng, ["view", "get", "set", "updated", "scale"]),
                pick(rng, [None, "add"]),
            )
            if step in ("view", "get"):
                tensors.append(
                    (x[index] if step == "view" else sk.get(x, index), sk.shape(shape, index))
                )
            elif step == "set":
                sk.set(x, index, other.sum() - x[index], reduce=reduce)
            else:
                tensors.append(
                    (
                        x * other.sum()
                        if step == "scale"
                        else sk.updated(x, index, other.sum(), reduce=reduce),
                        shape,
                    )
                )
        outputs = [pick(rng, tensors)[0] for _ in range(2)]
        total = outputs[0].sum() + (outputs[1] * outputs[1]).sum()
        return *outputs, total, *(sk.grad(total, inputs) if inputs[0].requires_grad else ())

    return function


@pytest.mark.parametrize("shape", [(4, 5), (None, None)])
def test_programs_do_what_their_functions_do(rng, shape):
    for seed in rng.integers(2**30, size=200):
        function, values, direction = random_function(seed), *rng.normal(size=(2, 2, 4, 5)) / 4
        eager_inputs, traced_inputs = values.copy(), values.copy()
        expected = function(*(sk.Tensor(x, True) for x in eager_inputs))
        results = sk.trace(function, *[Spec(shape, "f8", requires_grad=True)] * 2)(*traced_inputs)
        np.testing.assert_allclose(traced_inputs, eager_inputs, err_msg=str(seed))
        for result, tensor in zip(results, expected, strict=True):
            np.testing.assert_allclose(result, tensor.numpy(), err_msg=str(seed))
        above, below = (
            float(function(*map(sk.Tensor, values + h * direction))[2]) for h in (1e-6, -1e-6)
        )
        slope = (np.stack(results[3:]) * direction).sum()
        assert slope == pytest.approx(
            (above - below) / 2e-6, rel=1e-4, abs=1e-7 * (1 + abs(above))
        ), seed


def test_traced_bounds_on_tensors_that_are_not_traced():
    captured, buffer = sk.Tensor(np.arange(3.0)), np.zeros(3)

    def function(start):
        own = sk.Tensor(buffer)
        own[0] = 7
        own[start:][0] = captured[start:].sum()
        return own

    assert sk.trace(function, Spec((), "i8"))(1).tolist() == [7, 3, 0]
    assert not buffer.any()
    with pytest.raises(ValueError, match="is a constant"):
        sk.trace(lambda start: sk.set(captured[start:], ..., 0), Spec((), "i8"))


def test_gradient_through_a_program_that_differentiates_a_write():
    def function(a, b):
        product = a * 1
        column = product[:, 1]
        column[...] = column * 2
        return sk.grad((product * b + product).sum(), [a], create_graph=True)[0]

    program = sk.trace(function, Spec((3, 3), "f8", requires_grad=True), Spec((3, 3), "f8"))
    x = sk.Tensor(np.ones((3, 3)), True)
    assert not sk.grad(program(x, np.ones((3, 3))), [x])[0].numpy().any()
