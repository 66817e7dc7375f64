"""Gradients through repeated targets, and ONNX's mean, which a GPU works out by itself."""

import numpy as np
import pytest

import drawing
import reference
import slicekit as sk
from gpu_counts import counts_of, needs_emulation
from reference import host
from slicekit import onnx


def on(device, values, requires_grad=False):
    return sk.Tensor(sk.Tensor(values).to(device), requires_grad)


def derivatives(device, x, rows, values, reduce, order):
    leaves = [on(device, array, True) for array in (x, values)]
    y = sk.updated(leaves[0], on(device, rows), leaves[1], reduce=reduce, mode="drop")
    results = []
    for _ in range(order):
        results += sk.grad(y, leaves, create_graph=True)
        y = results[-1] * on(device, values.real + 1)
    return results


def operands(rng, count, dtype):
    """Small whole numbers with zeros and ties, of which few repeat so often as to round."""
    targets = count // 3 + 1
    x, values = (rng.integers(-1, 3, (n, 2)).astype(dtype) for n in (targets, count))
    if values.dtype.kind == "c":
        values += 1j * rng.integers(0, 2, values.shape)
    return x, rng.integers(-1, targets + 1, count), values


@pytest.mark.parametrize("reduce", [None, "mul", "min", "max"])
@pytest.mark.parametrize(
    ("count", "dtype"), [(0, "f4"), (1, "f8"), (8, "f2"), (21, "c8"), (150, "f8")]
)
def test_three_orders_of_gradient_are_the_cpus(device, rng, reduce, count, dtype):
    if device == "cpu":
        pytest.skip("the CPU is the standard; set SLICEKIT_TEST_DEVICES")
    arrays = operands(rng, count, dtype)
    expected = derivatives("cpu", *arrays, reduce, 3)
    for ours, theirs in zip(derivatives(device, *arrays, reduce, 3), expected, strict=True):
        np.testing.assert_array_equal(host(ours), theirs.numpy())


def test_only_the_last_write_has_a_gradient(device, put, rng):
    for _ in range(60):
        shape, mode = drawing.draw_shape(rng, 300), drawing.draw_mode(rng)
        index = drawing.draw_lookup_index(rng, shape, mode)
        numbers = reference.element_numbers(shape, index, mode)
        upstream = np.arange(1.0, np.prod(shape) + 1).reshape(shape)
        expected = np.zeros(numbers.size)
        for target, write in {target: write for write, target in enumerate(numbers.flat)}.items():
            expected[write] = 0 if target == reference.DROPPED else upstream.flat[target]
        value = put(np.zeros(numbers.shape), requires_grad=True)
        result = sk.updated(put(np.zeros(shape)), index, value, mode=mode)
        (gradient,) = sk.grad(result * put(upstream), [value])
        assert host(gradient).ravel().tolist() == expected.tolist(), (
            shape,
            index,
            mode,
        )


def test_the_gradient_reads_a_huge_uint64_as_negative_too(device):
    x = on(device, np.ones(7), True)
    sk.get(x, on(device, np.array([2**64 - 1, 0], "u8"))).sum().backward()
    assert host(x.grad).tolist() == [1, 0, 0, 0, 0, 0, 1]


def test_one_long_group_of_factors(device):
    values = np.where(np.arange(70) % 2, 2.0, -0.5)
    _, gradient = derivatives(device, np.ones(1), np.zeros(70, int), values, "mul", 1)
    assert host(gradient).tolist() == (-1 / values).tolist()


def test_nans_share_the_gradient_of_a_maximum(device):
    x, values = np.array([np.nan, 1]), np.array([np.nan, 5, np.nan, np.inf, np.nan])
    gradients = derivatives(device, x, np.array([0, 0, 1, 1, 2]), values, "max", 1)
    assert [host(each).tolist() for each in gradients] == [[0.5, 0], [0.5, 0, 1, 0, 0]]


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "u4", "i8", "u8"])
def test_means_of_integers_are_exact(run, rng, dtype):
    limits, rows = np.iinfo(dtype), rng.integers(-5, 5, (40, 1))
    x, updates = (rng.integers(limits.min, limits.max, n, dtype, endpoint=True) for n in (5, 40))
    for target, limit in enumerate([limits.min, limits.max]):
        x[target] = updates[rows[:, 0] % 5 == target] = limit
    terms = [[int(x[i]), *updates[rows[:, 0] % 5 == i].tolist()] for i in range(5)]
    means = run(lambda *operands: onnx.scatter_nd(*operands, "mean"), x, rows, updates)
    assert means.tolist() == [sum(each) // len(each) for each in terms]


def test_a_mean_of_unknown_many_integers_has_short_digits(put):
    specs = sk.Spec((1,), "i8"), sk.Spec((None, 1), "i8"), sk.Spec((None,), "i8")
    program = sk.trace(lambda *operands: onnx.scatter_nd(*operands, "mean"), *specs)
    terms = [-(2**63), -(2**62) + 0xFFFF_FFFF, 0x1234_FFFF_0001]
    mean = program(put(terms[:1]), put([[0], [0]]), put(terms[1:]))
    assert host(mean).tolist() == [sum(terms) // 3]


@needs_emulation
@pytest.mark.parametrize("reduce", [None, "mul", "max"])
def test_a_gradient_does_not_wait_for_cuda(rng, reduce):
    x, rows, values = (on("cuda", each, True) for each in operands(rng, 300, "f4"))
    y = sk.updated(x, rows, values, reduce=reduce, mode="drop").sum()
    assert counts_of(y.backward).waits == 0


@needs_emulation
@pytest.mark.parametrize("dtype", ["f4", "i8"])
def test_a_mean_waits_for_cuda_no_more_than_a_sum(rng, dtype):
    x, rows, values = operands(rng, 300, dtype)
    arrays = [on("cuda", each) for each in (x, rows[:, None] % len(x), values)]
    of_sum = counts_of(lambda: onnx.scatter_nd(*arrays, "add"))
    assert counts_of(lambda: onnx.scatter_nd(*arrays, "mean")).waits == of_sum.waits
