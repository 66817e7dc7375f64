"""Under vmap, each member's value gets the gradient of its own last writes."""

import jax
import numpy as np
import pytest
import torch

import slicekit as sk
from kinds import KINDS, SHAPE, arrays_in, operands, other_member, with_arrays
from slicekit._selections import select

REPEATING = [kind for kind, (index, mode) in KINDS.items() if select(SHAPE, index, mode).may_repeat]


def in_torch(write, value, gradients, arrays, axes):
    def pull(gradient, arrays):
        x = torch.zeros(SHAPE, dtype=gradient.dtype)
        return torch.func.vjp(lambda own: write(x, own, arrays), torch.tensor(value))[1](gradient)

    return torch.vmap(pull, axes)(torch.tensor(gradients), list(map(torch.tensor, arrays)))[0]


def in_jax(write, value, gradients, arrays, axes):
    def pull(gradient, own_arrays):
        given = arrays if axes[1] is None else own_arrays
        return jax.vjp(lambda own: write(np.zeros(SHAPE), own, given), value)[1](gradient)

    with jax.enable_x64(True):
        return jax.jit(jax.vmap(pull, axes))(gradients, arrays)[0]


# A batch of masks, each beside an array, has no static count.
BATCHED = [(kind, "gradients") for kind in REPEATING] + [
    (kind, "indices") for kind in REPEATING if "mask" not in kind
]


@pytest.mark.parametrize("framework", [in_torch, in_jax])
@pytest.mark.parametrize(("kind", "batched"), BATCHED)
def test_assignments(rng, kind, framework, batched):
    index, mode = KINDS[kind]
    axes = (0, None) if batched == "gradients" else (None, 0)

    def write(x, value, arrays):
        return sk.updated(x, with_arrays(index, arrays), value, mode=mode)

    def expected(gradient, arrays):
        leaf = sk.Tensor(value, True)
        return sk.grad(write(sk.Tensor(x), leaf, arrays), leaf, gradient)[0].numpy()

    x, value = operands(rng, kind)
    gradient, arrays = rng.normal(size=SHAPE), arrays_in(index)
    if axes[0] == 0:
        members = [(gradient, arrays), (x, arrays)]
        inputs = np.stack([gradient, x]), arrays
    else:
        members = [(gradient, arrays), (gradient, list(map(other_member, arrays)))]
        inputs = gradient, [np.stack([array, other_member(array)]) for array in arrays]
    actual = framework(write, value, *inputs, axes)
    np.testing.assert_allclose(actual, [expected(*member) for member in members], atol=1e-12)
