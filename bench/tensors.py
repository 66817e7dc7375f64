"""Views, gradients and programs, where the cost is in the calls and not in the data."""

import itertools
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
import torch

import slicekit as sk
from report import Row
from timing import race


def chain(x: Any, update: Any) -> Any:
    """Twenty small operations."""
    for _ in range(4):
        x = x[1:, ::-1]
        x = update(x, np.s_[:, :2], 0.5)
        x = (x + x[0]) * 0.5
    return x


def jax_update(x: Any, index: Any, value: float) -> Any:
    return x.at[index].set(value)


def views() -> Iterator[Row]:
    array = np.zeros((8, 8, 8), np.float32)
    tensor = sk.Tensor(array)
    for index in (np.s_[1:5], np.s_[2, 1:5], np.s_[1:5, ::2, 3:]):
        ways = {"slicekit": lambda i=index: tensor[i], "NumPy": lambda i=index: array[i]}
        yield Row("views", f"`x[{sk.format_index(index)}]`", race(ways))


def gradients() -> Iterator[Row]:
    def small(x: Any) -> Any:
        x.grad = None
        x[1:5, ::2].sum().backward()
        return x.grad

    def rows(x: Any) -> Any:
        # PyTorch would make a gradient as large as x for each row that it indexes.
        first, *rest = x.unbind() if torch.is_tensor(x) else (x[row] for row in range(1000))
        total = sum((row.sum() for row in rest), first.sum())

        def backward() -> Any:
            x.grad = None
            total.backward(**({"retain_graph": True} if torch.is_tensor(x) else {}))
            return x.grad

        return backward

    for name, shape, prepare in [
        ("a small slice, forward and backward", (8, 8), lambda x: lambda: small(x)),
        ("backward through 1,000 rows", (1000, 256), rows),
    ]:
        ours = prepare(sk.Tensor(np.zeros(shape, np.float32), requires_grad=True))
        theirs = prepare(torch.zeros(shape, requires_grad=True))
        np.testing.assert_array_equal(ours().numpy(), theirs().numpy())
        yield Row("gradients", name, race({"slicekit": ours, "PyTorch": theirs}))


def programs() -> Iterator[Row]:
    x = np.arange(96, dtype=np.float32).reshape(12, 8)
    on_device, spec = jax.numpy.asarray(x), sk.Spec(x.shape, x.dtype)
    program = sk.trace(lambda x: chain(x, sk.updated), spec)
    compiled = jax.jit(lambda x: chain(x, jax_update))
    np.testing.assert_allclose(program(x), compiled(on_device))
    calls = {"slicekit": lambda: program(x), "JAX": lambda: compiled(on_device).block_until_ready()}
    yield Row("programs", "call a chain of 20 operations", race(calls))


def all_rows() -> Iterator[Row]:
    return itertools.chain(views(), gradients(), programs())


SETTINGS = {"`Tensor` and programs": all_rows}
