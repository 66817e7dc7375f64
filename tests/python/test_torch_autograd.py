"""PyTorch's autograd and `torch.func`, in eager mode."""

import functools

import numpy as np
import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck

import slicekit as sk
from kinds import (
    KINDS,
    REDUCTIONS,
    arrays_in,
    every_verb,
    operands,
    other_member,
    sampled_reductions,
    with_arrays,
)
from slicekit import s

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")


def leaves(*arrays):
    return [
        torch.tensor(array).clone(memory_format=torch.contiguous_format).requires_grad_()
        for array in arrays
    ]


def after_set(x, value, index, **options):
    target = x * 1
    sk.set(target, index, value, **options)
    return target


@pytest.mark.parametrize("kind", KINDS)
def test_two_orders_of_every_verb(rng, kind):
    (index, mode), reductions = KINDS[kind], sampled_reductions(kind)

    def verbs(x, value):
        in_place = [after_set(x, value, index, reduce=reduce, mode=mode) for reduce in reductions]
        return *every_verb(x, value, index, mode, reductions), *in_place

    arrays = operands(rng, kind)
    for actual, expected in zip(verbs(*leaves(*arrays)), verbs(*arrays), strict=True):
        np.testing.assert_array_equal(actual.detach(), expected)
    assert gradcheck(verbs, leaves(*arrays), check_forward_ad=True, fast_mode=True)
    # Trying each result without a gradient is slow, and does not depend on the kind of index.
    options = {"check_fwd_over_rev": True, "check_undefined_grad": kind in ("slices", "along")}
    assert gradgradcheck(verbs, leaves(*arrays), fast_mode=True, **options)


def test_three_orders_of_a_product_with_zeros():
    def gradient(x, factors):
        product = sk.updated(x, [0, 1, 0, 0, 1, 0], factors, reduce="mul")
        return torch.autograd.grad(product.sum(), factors, create_graph=True)

    assert gradgradcheck(gradient, leaves(np.array([2.0, 3]), np.array([0.0, 0, 0, 5, 7, 0])))


@pytest.mark.parametrize("reduce", [None, "add", "mul"])
@pytest.mark.parametrize("value_type", [float, complex])
def test_complex_numbers(rng, reduce, value_type):
    x, value = rng.normal(size=(2, 3, 2)).view(complex)[..., 0]
    inputs = leaves(x, value if value_type is complex else value.real)
    assert gradcheck(
        lambda x, v: sk.updated(x, [1, 1, 2], v, reduce=reduce), inputs, check_forward_ad=True
    )


@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_writes_through_a_view_from_the_same_tensor(rng, reduce):
    def shifted(x):
        y = x * 1
        sk.set(y[1], s[:0:-1], y[1, 1:], reduce=reduce)
        sk.set(y, s[0, 1:], y[0, :-1], reduce=reduce)
        return y

    assert gradcheck(shifted, leaves(rng.normal(size=(2, 5))))


def test_a_plain_target_takes_the_value_s_history():
    cache, (value,) = torch.zeros(3), leaves([1.0, 2.0, 3.0])
    sk.set(cache, [1, 1, 1], value)
    cache.backward(torch.tensor([3.0, 4.0, 5.0]))
    assert value.grad.tolist() == [0, 0, 4]


def test_out_is_differentiable():
    out, (x,) = torch.zeros(2), leaves([1.0, 2.0, 3.0])
    assert sk.get(x, [0, 0], out=out) is out
    assert torch.autograd.grad(out.sum(), x)[0].tolist() == [2, 0, 0]


@pytest.mark.parametrize("view", [lambda x: x, lambda x: x[1:], lambda x: (x * 1).chunk(2)[0]])
def test_what_pytorch_will_not_write_stays_unchanged(view):
    target = view(torch.ones(4, requires_grad=True))
    with pytest.raises(RuntimeError, match=r"leaf Variable|multiple views"):
        sk.set(target, [0], 5)
    assert target[0] == 1


def test_a_failed_write_leaves_no_history():
    target = torch.zeros(2)
    with pytest.raises(IndexError, match="index 9 is out of bounds"):
        sk.set(target, [0, 9], torch.ones(2, requires_grad=True))
    assert (target.tolist(), target.requires_grad) == ([0, 0], False)


def test_a_write_into_what_autograd_saved():
    (x,), rows = leaves([1.0, 2.0]), torch.tensor([0, 0])
    part, powers = sk.get(x, rows), x.exp()
    sk.set(rows, 0, 1)
    sk.set(powers, [0], 1)
    for result in (part, powers):
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            result.sum().backward()


def test_a_numpy_index_may_change_before_backward():
    (x,), rows = leaves([1.0, 2.0]), np.array([0, 0])
    part = sk.get(x, rows[::-1])
    rows[:] = 1
    assert torch.autograd.grad(part.sum(), x)[0].tolist() == [2, 0]


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2])
def test_narrow_floats(dtype):
    x = torch.arange(4.0).to(dtype).requires_grad_()
    result = sk.get(sk.updated(x, 1, 0.5), [3, 3, 1, 9], mode="drop", fill=2)
    result.backward(torch.ones(4).to(dtype))
    assert (result.float().tolist(), x.grad.float().tolist()) == ([3, 3, 0.5, 2], [0, 0, 0, 2])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("axes", [(0, None, None), (None, 0, None), (None, None, 0), (0, 0, 0)])
def test_vmap(rng, kind, axes):
    index, mode = KINDS[kind]
    if axes == (None, None, 0) and not arrays_in(index):
        return
    has_batched_mask = "mask" in kind and axes[2] == 0

    def verbs(x, value, arrays):
        own = with_arrays(index, arrays)
        if has_batched_mask:
            return sk.updated(x, own, value, reduce="add"), sk.embed(value, x.shape, own)
        in_place = [after_set(x, value, own, mode=mode)] if axes[0] == 0 else []
        return *every_verb(x, value, own, mode), *in_place

    first = (*operands(rng, kind), arrays_in(index))
    second = (*operands(rng, kind), [other_member(array) for array in first[2]])
    second = [b if axis == 0 else a for a, b, axis in zip(first, second, axes, strict=True)]

    def batched(a, b, axis):
        return torch.tensor(np.stack([a, b]) if axis == 0 else a)

    inputs = [batched(*triple) for triple in zip(first[:2], second, axes, strict=False)]
    arrays = [batched(a, b, axes[2]) for a, b in zip(first[2], second[2], strict=True)]
    results = torch.vmap(verbs, (*axes[:2], axes[2] if arrays else None))(*inputs, arrays)
    for actual, *expected in zip(results, verbs(*first), verbs(*second), strict=True):
        np.testing.assert_array_equal(actual, np.stack(expected))


def test_torch_func_transforms_compose(rng):
    def ours(x, rows):
        return after_set(x, sk.get(x, rows) ** 2, s[:0:-1], reduce="mul").sum()

    def theirs(x, rows):
        return x[0] + (x[1:].flip(0) * x[rows] ** 2).sum()

    x, rows = torch.tensor(rng.normal(size=(3, 4))), torch.tensor(rng.integers(0, 4, (3, 3)))
    for transform in (torch.func.grad, torch.func.jacfwd, torch.func.hessian):
        torch.testing.assert_close(*(torch.vmap(transform(f))(x, rows) for f in (ours, theirs)))
    x.requires_grad_()
    gradients = [torch.autograd.grad(torch.vmap(f)(x, rows).sum(), x) for f in (ours, theirs)]
    torch.testing.assert_close(*gradients)


def test_what_cannot_be_batched_or_differentiated_says_so():
    x = torch.ones(2, 3)
    with pytest.raises(ValueError, match="no static shape"):
        torch.vmap(lambda row: sk.get(row, row > 0))(x)
    with pytest.raises(RuntimeError, match="batch into one target"):
        torch.vmap(lambda row: sk.set(torch.zeros(3), [0, 1, 2], row))(x)
    with pytest.raises(RuntimeError, match="Functionalize"):
        torch.func.functionalize(lambda t: sk.get(t[1:], [0]))(x)
    with pytest.raises(ValueError, match="fill is a constant"):
        sk.get(x, [5], mode="drop", fill=torch.ones((), requires_grad=True))
    with pytest.raises(TypeError, match=r"make it a torch\.Tensor"):
        sk.set(np.zeros(3), ..., x[0].requires_grad_())


def test_an_integer_value_has_no_tangent():
    x = torch.arange(3.0)
    for reduce, expected in [(None, [0, 0, 2]), ("add", [0, 1, 2]), ("mul", [0, 5, 2])]:
        write = functools.partial(sk.updated, index=[1], value=torch.tensor([5]), reduce=reduce)
        assert torch.func.jvp(write, (x,), (x,))[1].tolist() == expected


def test_a_captured_tensor_inside_a_transform():
    constant, one = torch.arange(3.0), torch.ones(())
    assert torch.func.jvp(lambda x: x * sk.get(constant, 2), (one,), (one,))[1] == 2


def test_dropped_factors_do_not_overflow():
    factors = torch.full((51,), 10.0, requires_grad=True)
    sk.updated(torch.ones(2), [0] + [-1] * 50, factors, reduce="mul", mode="drop").sum().backward()
    assert factors.grad.tolist() == [1] + [0] * 50


def test_overlapping_views_are_refused_with_a_gradient_too():
    with pytest.raises(ValueError, match="share memory"):
        sk.set(torch.zeros(6).unfold(0, 3, 1), s[[0], [1]], torch.ones((), requires_grad=True))


def test_batched_masks_write_all_or_nothing():
    x, masks = torch.arange(6.0).view(2, 3), torch.tensor([[True, True, False], [True] * 3])
    with pytest.raises(ValueError, match="could not broadcast"):
        torch.vmap(lambda row, mask: sk.set(row, mask, torch.ones(2)) or row)(x, masks)
    torch.vmap(lambda row, mask: sk.set(row, mask, x[0, 2], reduce="add") or row)(x, masks)
    assert x.tolist() == [[2, 3, 2], [5, 6, 7]]


def test_inference_tensors_are_refused_before_the_write():
    with torch.inference_mode():
        frozen, rows = torch.zeros(2), torch.tensor([0])
    live = torch.zeros(2, requires_grad=True) * 1
    for target, index in [(frozen, 0), (live, rows)]:
        with pytest.raises(RuntimeError, match=r"[Ii]nference tensor"):
            sk.set(target, index, live[1] + 1)
        assert not target.any()


def test_a_sparse_gradient():
    weight = torch.ones(3, 1, requires_grad=True)
    torch.nn.functional.embedding(
        torch.tensor([0]), sk.get(weight, s[::-1]), sparse=True
    ).backward()
    assert weight.grad.tolist() == [[0], [0], [1]]


def test_the_gradient_uses_the_index_that_a_hook_has_kept():
    (x,), rows = leaves([1.0, 2.0]), torch.tensor([0, 0])
    with torch.autograd.graph.saved_tensors_hooks(torch.clone, lambda kept: kept):
        part = sk.get(x, rows)
    rows += 1
    assert torch.autograd.grad(part.sum(), x)[0].tolist() == [2, 0]


def test_an_out_that_is_no_array():
    with pytest.raises(TypeError, match="out must be a NumPy array"):
        sk.get(torch.ones(3, requires_grad=True), [0], out=[0])


def test_vmap_over_no_masks():
    x, masks = torch.ones(0, 3, requires_grad=True), torch.ones(0, 3, dtype=torch.bool)
    updated = torch.vmap(lambda own, mask: sk.updated(own, mask, 1.0, reduce="add"))(x, masks)
    embedded = torch.vmap(lambda own, mask: sk.embed(own[0], (3, 2), mask))(x, masks)
    assert (updated.shape, embedded.shape) == ((0, 3), (0, 3, 2))
    assert torch.autograd.grad(updated.sum() + embedded.sum(), x)[0].shape == (0, 3)
