import itertools
import operator
import re
import sys

import numpy as np
import pytest
import torch

import drawing
import slicekit as sk
from reference import assert_same, host
from slicekit import s

OPERATORS = [operator.add, operator.sub, operator.mul, operator.lt, operator.le]
OPERATORS += [operator.gt, operator.ge, operator.eq, operator.ne]


def test_shares_memory_and_keeps_it_alive():
    array = np.arange(6.0).reshape(2, 3)
    references = sys.getrefcount(array)
    view = sk.Tensor(sk.Tensor(array))[1, ::-1]
    view[0] = -1
    assert array[1, 2] == -1
    assert np.shares_memory(view.numpy(), array)
    assert (view.shape, view.dtype, view.device) == ((3,), np.float64, "cpu")
    assert repr(view) == "Tensor([-1.,  4.,  3.], dtype=float64)"
    del view
    assert sys.getrefcount(array) == references
    assert sk.Tensor(np.arange(3) + 1)[1:].numpy().tolist() == [2, 3]


def test_writes_reach_pytorch_s_version_counter():
    memory = torch.zeros(2, dtype=torch.bfloat16)
    sk.Tensor(memory)[1:][0] = 3
    assert (memory.tolist(), memory._version) == ([0, 3], 1)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_arithmetic_is_numpy_s(rng, put):
    for first, second in itertools.product(drawing.NUMBERS, repeat=2):
        a, b = (rng.integers(0, 5, shape).astype(t) for shape, t in [((3, 1), first), (20, second)])
        for operation in OPERATORS:
            if operation is not operator.sub or first + second != "??":
                assert_same(
                    host(operation(put(a), put(b))),
                    operation(a, b),
                    f"{first} {second}",
                )
    for dtype, number, operation in itertools.product(
        drawing.NUMBERS[1:], [True, 3, 0.1, 2j], OPERATORS
    ):
        a = np.array([0, 0.1, 3]).astype(dtype)
        assert_same(host(operation(number, put(a))), operation(number, a), f"{dtype} {number}")
    assert host(put(np.uint8([7])) < 300).all()
    assert isinstance(np.ones(1) + put([1, 2]), sk.Tensor)


@pytest.mark.parametrize("dtype", drawing.NUMBERS)
def test_sum(rng, put, dtype):
    x = rng.integers(0, 2, (400, 400)).astype(dtype)[:, :: 400 if dtype == "f2" else 1]
    assert_same(host(put(x)[::-1].sum()), np.asarray(x.sum()))
    assert host(put(x)[:0].sum()) == 0


def test_joins(run):
    a, b = np.arange(6.0).reshape(2, 3), np.arange(6, dtype="i2").reshape(2, 3)
    for join, axis in [("stack", 0), ("stack", -1), ("concat", 0), ("concat", 1)]:
        ours = run(lambda a, b, join=join, axis=axis: getattr(sk, join)([a, b, a], axis), a, b)
        assert_same(ours, getattr(np, join)([a, b, a], axis=axis))
    for bad in (
        lambda a: sk.stack([a, a[1:]]),
        lambda a: sk.concat([a], 2),
        lambda a: sk.concat([]),
    ):
        with pytest.raises(ValueError, match=r"join|axis"):
            run(bad, a)


def test_every_verb_takes_tensors(put):
    x, rows = put([10, 20, 30]), put([2, 0])
    assert sk.get(np.arange(3), rows.to("cpu")).tolist() == [2, 0]
    assert sk.get(x.to("cpu"), [2, 0], out=np.zeros(2, int)).tolist() == [30, 10]
    assert host(sk.get(put([0, 1, 2]), s[1:], out=x[:2])).tolist() == [1, 2]
    assert host(sk.updated(x, sk.window(rows, 1), 5, reduce="add")).tolist() == [
        6,
        2,
        35,
    ]
    assert sk.shape(x.shape, s[rows[1] : rows[0]]) == (2,)
    assert "2 offsets" in sk.explain(x, rows)
    with pytest.raises(TypeError, match="cannot reduce"):
        sk.set(x, 0, 0.5, reduce="add")


def test_types_that_only_move():
    days = sk.Tensor(np.array(["2020-01-01", "2020-01-02"], "M8[D]"))
    days[0] = "1999-12-31"
    days[1:] = sk.Tensor(np.array([86400], "M8[s]"))
    assert sk.concat([days[::-1], days[:1]]).numpy().astype(str).tolist() == [
        "1970-01-02",
        "1999-12-31",
        "1999-12-31",
    ]
    with pytest.raises(TypeError, match="no arithmetic"):
        days.sum()


def test_iteration(put):
    assert [host(row).tolist() for row in put([[1], [2]])] == [[1], [2]]
    with pytest.raises(TypeError, match="not iterable"):
        iter(put(1))


def test_chained_assignment(run):
    def lost(a):
        a[a > 8][a > 5] = "neither index nor value is looked at"

    def lost_through_a_view(a):
        a[[0, 1]][0][...] = 1

    def fine(a):
        named = a[a > 8]
        named[0] = 1
        a[0][1:][0] = -1
        return named, a

    for function in (lost, lost_through_a_view):
        with pytest.raises(sk.ChainedAssignmentError) as caught:
            run(function, np.arange(12.0).reshape(3, 4))
        assert isinstance(caught.value, AttributeError)
    named, a = run(fine, np.arange(12.0).reshape(3, 4))
    assert (named.tolist(), a[0, 1]) == ([1, 10, 11], -1)


def three_rows(x):
    rows = sk.TensorArray()
    for row in range(3):
        rows.write(sk.Tensor([row]), x[row])
    return rows


X = np.arange(6.0).reshape(3, 2)


def test_tensor_array(put):
    array = sk.TensorArray("f4")
    assert (len(array), array.dtype, array.shape) == (0, np.float32, None)
    array.append(put(np.ones((2, 3), "f4")))
    array.write(put(1), [[5, 6, 7]])
    assert (len(array), array.shape, array[-1].shape) == (2, (None, 3), (1, 3))
    assert (len(array[put(1) : 99]), len(array[5:]), array.concat(0).shape) == (1, 0, (3, 3))
    with pytest.raises(ValueError, match="holds float32"):
        array.append(put([1]))
    with pytest.raises(ValueError, match="cannot write position 3"):
        array.write(3, array[0])
    with pytest.raises(IndexError, match="cannot read position 2"):
        array[2]


@pytest.mark.parametrize(("start", "stop"), [(1, 3), (-99, 2), (-1, 99)])
def test_tensor_array_slices_and_their_gradients(run, start, stop):
    def function(x, start, stop):
        y = three_rows(x)[start:stop].stack(axis=1)
        (first,) = sk.grad((y * y).sum(), [x], create_graph=True)
        return y, first, *sk.grad(first, [x])

    y, first, second = run(function, X, start, stop)
    kept = sk.embed(1.0, X.shape, s[start:stop])
    assert (y.tolist(), first.tolist()) == (X[start:stop].T.tolist(), (2 * X * kept).tolist())
    assert np.array_equal(second, 2 * kept)


@pytest.mark.parametrize("position", [0, 2, 3])
def test_tensor_array_written_at_a_tensor_s_position(run, position):
    def function(x, u, position):
        rows = three_rows(x)
        rows.write(position, u)
        rows.append(x[0, :1])
        return rows.concat(), rows[position], *sk.grad(rows.concat(), [x, u])

    joined, read, to_x, to_u = run(function, X, [7.0, 8.0, 9.0], [position])
    assert joined.tolist() == [*X[:position].flat, 7, 8, 9, *X[position + 1 :].flat, 0]
    assert (read.tolist(), to_u.tolist()) == ([7, 8, 9], [1, 1, 1])
    assert to_x[:, 1].tolist() == [row != position for row in range(3)]
    with pytest.raises(ValueError, match="position 4"):
        run(function, X, [7.0], [4])


def test_a_tensor_array_s_element_is_a_copy(run):
    def lost(x, position):
        three_rows(x)[position][0] = 9

    with pytest.raises(sk.ChainedAssignmentError):
        run(lost, X, 0)


@pytest.mark.parametrize("compare", OPERATORS[3:])
def test_integers_compare_exactly(compare):
    a, b = np.uint64([2**53 + 1, 2**64 - 1, 5]), np.int64([2**53, -1, 5])
    for left, right in [(a, b), (b, a), (a, -1), (b, 2**63), (b, -(2**70))]:
        assert_same(compare(sk.Tensor(left), right).numpy(), compare(left, right))


def test_a_long_chain_of_owners_is_freed():
    array = np.zeros(2)
    references, tensor = sys.getrefcount(array), sk.Tensor(array)
    for _ in range(200_000):
        tensor = sk.Tensor(tensor.numpy())
    del tensor
    assert sys.getrefcount(array) == references


def test_cuda_works_or_says_why_not():
    try:
        outcome = host(sk.Tensor([1, 2]).to("cuda")[::-1]).tolist()
    except RuntimeError as error:
        outcome = str(error)
    assert outcome == [2, 1] or re.search("no NVIDIA driver|without CUDA|no CUDA-capable", outcome)
