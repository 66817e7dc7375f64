"""PyTorch's gradients on a real GPU."""

import cupy
import jax
import pytest
import torch

import slicekit as sk


def leaf(values):
    return torch.tensor(values, device="cuda", requires_grad=True)


def waits(work):
    """Whether it returns only once the GPU has caught up. Kernels are loaded by the first runs."""
    for _ in range(2):
        finish = work()
        torch.cuda.synchronize()
        torch.cuda._sleep(1_000_000_000)
        finish()
        has_caught_up = torch.cuda.current_stream().query()
    return has_caught_up


LOSSES = {
    "get": lambda x, rows: sk.get(x, rows).sum(),
    "window": lambda x, rows: sk.get(x, sk.window(rows % 3, 1)).sum(),
    "embed": lambda x, rows: sk.embed(x, (3,), rows).sum(),
    "compiled": torch.compile(lambda x, rows: sk.get(x, rows).sum(), fullgraph=True),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_the_gradient_of_a_default_call_does_not_wait(loss):
    x, rows = leaf([1.0, 2.0, 3.0]), torch.tensor([2, -1, 0], device="cuda")
    assert not waits(lambda: LOSSES[loss](x, rows).backward)
    assert x.grad.tolist() == ([2, 2, 2] if loss == "embed" else [2, 0, 4])


def test_a_default_get_does_wait():
    x, rows = leaf([1.0, 2.0]), torch.tensor([1, 0], device="cuda")
    assert waits(lambda: lambda: sk.get(x, rows))


def test_a_tensors_gradient_does_not_wait():
    x = sk.Tensor(torch.ones(3, device="cuda"), requires_grad=True)
    rows = torch.tensor([2, -1, 0], device="cuda")
    assert not waits(lambda: sk.get(x, rows).sum().backward)
    assert x.grad.to("cpu").numpy().tolist() == [2, 0, 4]


def test_a_compiled_gradient_alone_checks_its_indices():
    gradient = torch.compile(torch.func.grad(LOSSES["get"]), backend="aot_eager")
    with pytest.raises(IndexError, match="index 3"):
        gradient(torch.ones(3, device="cuda"), torch.tensor([3, 0], device="cuda"))


@pytest.mark.parametrize(
    ("reduce", "values", "gradient"),
    [(None, [5, 2], [0, 1]), ("add", [6, 2], [1, 1]), ("mul", [5, 2], [5, 1])],
)
def test_a_scalar_value_does_not_wait(reduce, values, gradient):
    x = leaf([1.0, 2.0])
    assert not waits(lambda: lambda: sk.updated(x, 0, 5.0, reduce=reduce))
    result = sk.updated(x, 0, 5.0, reduce=reduce)
    result.sum().backward()
    assert (result.tolist(), x.grad.tolist()) == (values, gradient)


def test_a_scalar_value_in_a_batch():
    x = torch.tensor([[1.0, 2.0], [3.0, 0.0]], device="cuda")
    assert torch.vmap(lambda row: sk.updated(row, row > 1, -1))(x).tolist() == [[1, -1], [-1, 0]]


def test_a_zero_gradient_is_on_the_gpu():
    x, rows = leaf([1.0, 2.0]), torch.tensor([1, 1], device="cuda")
    sk.get(x, rows).sgn().sum().backward()
    assert (x.grad.device, x.grad.tolist()) == (x.device, [0, 0])


@pytest.mark.parametrize("array", [cupy.asarray, jax.numpy.asarray])
def test_another_librarys_operands_under_autograd(array):
    x, rows = leaf([1.0, 2.0, 3.0]), array([2, 2, 0])
    result = sk.get(sk.updated(x, rows[2:], array([4.0]).astype("f4"), reduce="mul"), rows)
    rows *= 0  # The gradient has its own copy.
    result.sum().backward()
    assert (result.tolist(), x.grad.tolist()) == ([3, 3, 4], [4, 0, 2])
