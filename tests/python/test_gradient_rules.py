"""The rules that the frameworks share must give Tensor's gradients, ties and zeros included."""

import functools

import numpy as np
import pytest

import slicekit as sk
from kinds import KINDS, REDUCTIONS, SHAPE, operands
from slicekit._frameworks.shared import gradients, parts
from slicekit._frameworks.shared.encoding import encode_index


class NumPy:
    xp = np

    def cast(self, array, dtype):
        return np.asarray(array, dtype)

    def count(self, length, like):
        return np.arange(length)


def by_the_rules_of_parts(x, place, value, reduce, upstream):
    everything = encode_index((), np.asarray)
    call = parts.PartCall("updated", x.shape, x.dtype, reduce, True, True, place, everything)
    given = [x, value, *[None] * (len(parts.SLOTS) - 2)]
    return [
        parts.cotangent(parts.run, call, given, slot, upstream, given[slot])
        for slot in (parts.X, parts.SOURCE)
    ]


def by_the_rules(x, place, value, reduce, upstream):
    if parts.is_part_call(place.index, value, reduce, include_self=True):
        return by_the_rules_of_parts(x, place, value, reduce, upstream)
    if reduce in (None, "add"):
        given = NumPy(), upstream, value.shape, value.dtype, place
        dvalue = (
            gradients.added_gradient(*given)
            if reduce
            else gradients.assigned_gradient(
                functools.partial(parts.last_writes, parts.run), *given
            )
        )
        return gradients.target_gradient(upstream, place, reduce), dvalue
    p, q = gradients.partials(NumPy(), x, place, value, reduce)
    part = sk.get(upstream, place.index, mode=place.mode)
    return p * upstream, gradients.summed_to(
        NumPy(), np.asarray(q * part), value.shape, value.dtype
    )


@pytest.mark.parametrize("reduce", REDUCTIONS)
@pytest.mark.parametrize("kind", KINDS)
def test_writes(rng, kind, reduce):
    index, mode = KINDS[kind]
    for _ in range(5):
        x, value = (np.asarray(np.round(array)) for array in operands(rng, kind))
        upstream = rng.normal(size=SHAPE)
        leaves = [sk.Tensor(x, True), sk.Tensor(value, True)]
        result = sk.updated(leaves[0], index, leaves[1], reduce=reduce, mode=mode)
        ours = by_the_rules(x, encode_index(index, np.asarray, mode=mode), value, reduce, upstream)
        for actual, expected in zip(ours, sk.grad(result, leaves, upstream), strict=True):
            np.testing.assert_allclose(actual, expected.numpy(), atol=1e-12)


@pytest.mark.parametrize("kind", KINDS)
def test_get_and_embed(rng, kind):
    index, mode = KINDS[kind]
    place = encode_index(index, np.asarray, mode=mode)
    x, value = (sk.Tensor(array, True) for array in operands(rng, kind))
    part = sk.get(x, index, mode=mode)
    upstream = rng.normal(size=part.shape)
    ours = gradients.transposed_get(upstream, SHAPE, place)
    np.testing.assert_allclose(ours, sk.grad(part, x, upstream)[0].numpy())
    ours = gradients.added_gradient(NumPy(), x.numpy(), value.shape, value.dtype, place)
    expected = sk.grad(sk.embed(value, SHAPE, index, mode=mode), value, x.numpy())[0]
    np.testing.assert_allclose(ours, expected.numpy())
