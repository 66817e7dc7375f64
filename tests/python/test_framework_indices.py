"""An index means the same where PyTorch or JAX takes it apart as in an eager call."""

import jax
import numpy as np
import pytest
import torch

import slicekit as sk
from kinds import KINDS, SAMPLED_KINDS, SHAPE, arrays_in, operands, other_member, with_arrays
from slicekit._frameworks.shared.values import reads_fill
from slicekit._frameworks.torch import verbs
from slicekit._selections import select

X = np.arange(11, dtype="f4")
MASKED = np.ma.array([1, 2], mask=[False, True])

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


@pytest.mark.parametrize("kind", KINDS)
def test_the_fill_is_taken_where_the_engine_reads_it(kind):
    assert reads_fill(*KINDS[kind]) == select(SHAPE, *KINDS[kind]).reads_fill


@through_each_framework
def test_a_part_reads_its_fill_beyond_its_lengths(run):
    def total(x):
        part = sk.part(x, sk.window([4, 9], 2, step=-2, lengths=[2, 1]), scale=2, fill=50)
        return sk.embed(part, (2, 2), sk.along([[0, 0], [1, 0]], 1))

    assert run(total).tolist() == total(X).tolist() == [[12, 0], [100, 18]]


@through_each_framework
@pytest.mark.parametrize(
    ("index", "error", "message"),
    [
        (sk.window(0, 2, step=0), ValueError, "cannot be zero"),
        (sk.window(0, 2, lengths=3), ValueError, "lengths must be"),
        (sk.window(0, 2, step=True), IndexError, "must be integers"),
        (sk.window(0, 3, step=6), IndexError, "does not fit"),
        (sk.window(2**63, 1), IndexError, "cannot fit"),
        (sk.window(0, 1, step=2**63), IndexError, "cannot fit"),
        (sk.window(0, 1, lengths=-(2**63) - 1), IndexError, "cannot fit"),
        (sk.along([[0]]), ValueError, "as many axes"),
        (sk.along([0], 1), IndexError, "axis 1 is out of bounds"),
        (sk.along([True]), IndexError, "must be integers"),
        ((sk.along([0]), None), IndexError, "whole index"),
        (sk.outer[[[0]]], IndexError, "one axis"),
        (sk.outer[sk.window(0, 1)], IndexError, "but got a window"),
        ((sk.outer[0], None), IndexError, "whole index"),
        (MASKED, TypeError, "masked arrays"),
        (sk.along(MASKED), TypeError, "masked arrays"),
        (sk.window(0, 2, lengths=MASKED), TypeError, "masked arrays"),
    ],
    ids=repr,
)
def test_a_bad_index_raises_as_in_an_eager_call(run, index, error, message):
    for way in (run, lambda f: f(X)):
        with pytest.raises(error, match=message):
            way(lambda x: sk.get(x, index))


@through_each_framework
@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: sk.get(x, [0], modes="clip"), r"get\(\) .* keyword argument 'modes'"),
        (lambda x: sk.set(x, [0], 1, modes="clip"), r"set\(\) .* keyword argument 'modes'"),
        (lambda x: sk.updated(x, [0], 1, verb=1), r"updated\(\) .* keyword argument 'verb'"),
        (lambda x: sk.embed(sk.part(x, 0), 1, 0, fill=1), r"embed\(\) .* keyword argument 'fill'"),
        (lambda x: sk.embed(x, 11, ..., reduce="mul", include_self=False), r"embed\(\) .*'include"),
        (lambda x: sk.updated(x, 0), r"updated\(\) missing .*'value'"),
        (lambda x: sk.embed(x, 11, ..., "add"), r"embed\(\) takes 3 positional arguments but 4"),
    ],
)
def test_a_wrong_argument_names_the_verb(run, call, message):
    for way in (run, lambda f: f(X)):
        with pytest.raises(TypeError, match=f"^{message}"):
            way(call)


@through_each_framework
def test_the_targets_side_is_named_when_all_are_keywords(run):
    index = sk.s[::0]
    for call in (
        lambda x: sk.updated(x=x, index=index, value=sk.part(x, 0), reduce="mul"),
        lambda x: sk.embed(value=sk.part(x, 0), shape=3, index=index, reduce="mul"),
    ):
        with pytest.raises(ValueError, match=r"in the target's index: .*zero"):
            run(call)


@pytest.mark.parametrize("kind", SAMPLED_KINDS)
def test_vmap_over_each_array_alone(rng, kind):
    (index, mode), x = KINDS[kind], operands(rng, kind)[0].astype("f4")
    arrays = arrays_in(index)
    for number in (i for i, array in enumerate(arrays) if array.dtype != bool):

        def read(x, array, number=number):
            own = with_arrays(index, [*arrays[:number], array, *arrays[number + 1 :]])
            return sk.get(x, own, mode=mode, fill=3)

        batch = np.stack([arrays[number], other_member(arrays[number])])
        expected = np.stack([read(x, array) for array in batch])
        for vmap, convert in ((torch.vmap, torch.tensor), (jax.vmap, jax.numpy.asarray)):
            np.testing.assert_array_equal(
                vmap(read, (None, 0))(convert(x), convert(batch)), expected
            )


@pytest.mark.parametrize("kind", SAMPLED_KINDS)
def test_random_keys_and_meta_tensors(kind):
    index, mode = KINDS[kind]
    keys = jax.random.split(jax.random.key(0), SHAPE)
    numbers = sk.get(np.arange(keys.size).reshape(SHAPE), index, mode=mode, fill=1)
    assert (sk.get(keys, index, mode=mode, fill=keys[0, 0, 1]) == keys.ravel()[numbers]).all()
    if "mask" not in kind:
        assert sk.get(torch.empty(SHAPE, device="meta"), index, mode=mode).shape == numbers.shape


def test_plain_tensors_go_straight_to_the_engine(monkeypatch):
    monkeypatch.setattr(verbs, "as_encoded", None)
    x, order = torch.arange(6.0).view(2, 3), torch.tensor([[2], [0]])
    assert sk.get(x, sk.along(order, 1)).tolist() == [[2], [3]]
    with pytest.raises(TypeError, match="not callable"):
        sk.get(x.requires_grad_(), sk.along(order, 1))
