"""A write with a part makes no temporary of the selection's size, forward or backward."""

import jax
import numpy as np
import pytest
import torch

import slicekit as sk
from usage import peak_kib

NODES, WIDTH = 500, 256


def with_tensors(layer, x, scale, *indices):
    leaves = sk.Tensor(x, True), sk.Tensor(scale, True)
    return lambda: [g.numpy() for g in sk.grad(layer(*leaves, *indices), leaves, x)]


def with_torch(layer, *arrays):
    x, scale, *indices = (torch.tensor(a, requires_grad=a.dtype.kind == "f") for a in arrays)
    return lambda: torch.autograd.grad(layer(x, scale, *indices), (x, scale), x.detach())


def with_jax(layer, *arrays):
    def gradients(x, scale, *indices):
        result, pull = jax.vjp(lambda *leaves: layer(*leaves, *indices), x, scale)
        return *pull(x), result

    inputs = jax.device_put(arrays)
    compiled = jax.jit(gradients).lower(*inputs).compile()
    return lambda: jax.block_until_ready(compiled(*inputs))[:2]


def prepared(framework, reduce, is_sorted, entries, nodes=NODES):
    """Each node has the same number of entries, whose rows are 1 KB of ones."""

    def layer(x, scale, sources, targets):
        index = sk.segments(targets) if is_sorted else targets
        return sk.embed(sk.part(x, sources, scale=scale), x.shape, index, reduce=reduce)

    sources = np.arange(entries, dtype="i4") % nodes
    offsets = np.arange(nodes + 1, dtype="i4") * (entries // nodes)
    x, scale = np.ones((nodes, WIDTH), "f4"), np.ones((entries, 1), "f4")
    return framework(layer, x, scale, sources, offsets if is_sorted else sources * 7 % nodes)


@pytest.mark.parametrize(("reduce", "is_sorted"), [("add", False), ("mean", True), ("max", False)])
@pytest.mark.parametrize("framework", [with_tensors, with_torch, with_jax])
def test_forward_and_backward(framework, reduce, is_sorted):
    prepared(framework, reduce, is_sorted, NODES)()
    entries = 128 * NODES
    peak, (dx, dscale) = peak_kib(prepared(framework, reduce, is_sorted, entries))
    assert peak < entries / 4, "the selection has a KiB for each entry"
    share = 1 if reduce == "add" else 1 / 128
    assert (np.asarray(dx) == 128 * share).all()
    assert (np.asarray(dscale) == WIDTH * share).all()


@pytest.mark.parametrize("reduce", ["mean", "max"])
def test_gradients_need_no_array_of_the_targets_size(reduce):
    nodes = 100_000
    peak, (dx, dscale) = peak_kib(prepared(with_torch, reduce, True, 2 * nodes, nodes))
    assert peak - 2 * nodes < 0.7 * nodes, "the result and its gradient have a KiB for each node"
    assert (dx == 1).all()
    assert (dscale == WIDTH / 2).all()


@pytest.mark.parametrize("framework", [with_tensors, with_torch, with_jax])
def test_the_gradient_of_a_write_through_windows_numbers_no_elements(framework):
    def layer(x, value, starts):
        return sk.updated(x, sk.window(starts, 2000), value, mode="reflect")

    def prepare(windows):
        return framework(layer, np.ones(100, "f4"), np.full((1, 1), 2, "f4"), np.arange(windows))

    prepare(2)()
    peak, (dx, dvalue) = peak_kib(prepare(4000))
    assert peak < 4000, "the windows have eight million elements"
    assert not np.asarray(dx).any()
    assert np.asarray(dvalue).item() == pytest.approx(100)


@pytest.mark.parametrize("framework", [with_tensors, with_torch, with_jax])
def test_windows_that_cover_x_once_are_not_numbered_either(framework):
    def layer(x, value, starts):
        return sk.updated(x, sk.window(starts, 2000), value)

    def prepare(windows):
        x, starts = np.ones(2000 * windows, "f4"), 2000 * np.arange(windows)
        return framework(layer, x, np.full((1, 1), 2, "f4"), starts)

    prepare(2)()
    peak, (dx, dvalue) = peak_kib(prepare(2048))
    assert peak < 4.5 * 16_000, "the result, its gradient and each target's last entry take four"
    assert not np.asarray(dx).any()
    assert np.asarray(dvalue).item() == 2000 * 2048


@pytest.mark.parametrize(("dtype", "reduce"), [("f4", "mean"), ("f2", "add")])
def test_totals_list_no_element_of_a_window(dtype, reduce):
    x, starts = np.zeros((100, 16), dtype), np.arange(2000)
    value, index = np.array(2**-4, dtype), sk.window(starts, 1000)
    options = {"reduce": reduce, "mode": "wrap", "include_self": False}
    peak, _ = peak_kib(lambda: sk.set(x, index, value, **options))
    assert peak < 2000, "the windows have two million rows"
    assert (x == (value if reduce == "mean" else 1250)).all()
