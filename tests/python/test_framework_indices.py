"""An index means the same where PyTorch or JAX takes it apart as in an eager call."""

import jax
import numpy as np
import pytest
import torch

import slicekit as sk

X = np.arange(11, dtype="f4")

through_each_framework = pytest.mark.parametrize(
    "run",
    [lambda f: f(torch.tensor(X, requires_grad=True)), lambda f: jax.jit(f)(X)],
    ids=["autograd", "jit"],
)


class ArrayOfOneInteger:
    def __index__(self):
        return 20

    def __array__(self, dtype=None, copy=None):
        return np.array(20)


@through_each_framework
def test_what_converts_to_an_array_follows_the_mode(run):
    def read(x):
        return sk.get(x, ArrayOfOneInteger(), mode="clip")

    assert run(read).tolist() == read(X).tolist() == 10


@through_each_framework
@pytest.mark.parametrize(
    "start", [2**62 + 9, np.int64(2**62 + 9), np.int64(-(2**63) + 1), np.uint64(2**63 + 9)]
)
def test_a_huge_start_wraps_with_all_its_bits(run, start):
    def read(x):
        return sk.get(x, sk.window(start, 2), mode="wrap")

    expected = [(int(start) + offset) % len(X) for offset in range(2)]
    assert run(read).tolist() == read(X).tolist() == expected


@through_each_framework
def test_a_shape_may_be_an_array_with_no_axes(run):
    def pad(x):
        return sk.embed(x, np.array(13), sk.s[1:-1])

    assert run(pad).tolist() == pad(X).tolist() == [0, *X, 0]
