"""Parts, segments and means under JAX's transformations."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.test_util import check_grads

import slicekit as sk
import slicekit.jax
from kinds import REDUCTIONS

SOURCES, OFFSETS = np.array([3, 0, 1, 3, 2]), np.array([0, 3, 3, 5])


@pytest.fixture(autouse=True)
def doubles():
    with jax.enable_x64(True):
        yield


@pytest.fixture
def inputs(rng):
    """x, the part's source and its scale."""
    return tuple(rng.normal(size=shape) for shape in [(3, 2), (4, 2), (5, 1)])


def writer(reduce, include_self=True):
    def write(x, source, scale, sources=SOURCES, offsets=OFFSETS):
        part, bags = sk.part(source, sources, scale=scale), sk.segments(offsets, 5)
        return sk.updated(x, bags, part, reduce=reduce, include_self=include_self)

    return write


@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_jit_with_traced_indices(inputs, reduce):
    write = writer(reduce, include_self=False)
    assert np.array_equal(jax.jit(write)(*inputs, SOURCES, OFFSETS), write(*inputs))


@pytest.mark.parametrize(("reduce", "include_self"), [(None, True), ("max", False), ("mean", True)])
def test_gradients_of_both_orders(inputs, reduce, include_self):
    check_grads(jax.jit(writer(reduce, include_self)), inputs, order=2)


def test_gradients_of_a_product(inputs):
    check_grads(jax.jit(writer("mul", include_self=False)), inputs, order=1, modes=["rev"])


def test_gradients_are_those_of_segment_sum(inputs):
    def ours(source, scale, offsets):
        return sk.embed(sk.part(source, SOURCES, scale=scale), (3, 2), sk.segments(offsets))

    def theirs(source, scale, _):
        return jax.ops.segment_sum(source[SOURCES] * scale, np.array([0, 0, 0, 2, 2]), 3)

    def gradients(f):
        return jax.jit(jax.grad(lambda *a: (f(*a) ** 2).sum(), (0, 1)))(*inputs[1:], OFFSETS)

    jax.tree.map(np.testing.assert_allclose, gradients(ours), gradients(theirs))


@pytest.mark.parametrize("axes", [(0, None, None, None, None), (None, 1, 2, None, None), (0,) * 5])
def test_vmap(inputs, axes):
    first = (*inputs, SOURCES, OFFSETS)
    second = (*(a + 1 for a in inputs), SOURCES[::-1], np.array([0, 0, 1, 5]))
    second = [a if axis is None else b for a, b, axis in zip(first, second, axes, strict=True)]
    batch = [
        a if axis is None else np.stack([a, b], axis)
        for a, b, axis in zip(first, second, axes, strict=True)
    ]
    write = writer("mean")
    gradient = jax.grad(lambda *a: (write(*a) ** 2).sum(), 1)
    for function in (write, jax.jit(gradient)):
        expected = [function(*first), function(*second)]
        np.testing.assert_allclose(jax.vmap(function, axes)(*batch), expected)


def test_a_constant_part_with_swapped_bytes():
    part = sk.part(np.array([1, 2], ">f4"), [1, 1], scale=3)
    assert jax.jit(lambda x: sk.updated(x, [0, 0], part, reduce="add"))(np.ones(1)).tolist() == [13]


def test_a_part_of_random_keys():
    def moved(keys):
        part = sk.part(keys, sk.s[::-1])
        return sk.updated(keys, [0, 1], part), sk.embed(part, 2, ...)

    keys = jax.random.split(jax.random.key(0))
    for result in (*moved(keys), *jax.jit(moved)(keys)):
        assert (result == keys[::-1]).all()
    with pytest.raises(TypeError, match="cannot have a scale"):
        sk.updated(keys, 0, sk.part(keys, 1, scale=2))


def test_export(inputs):
    both = jax.jit(jax.value_and_grad(lambda *a: (writer("mean")(*a) ** 2).sum(), (0, 1, 2)))
    allowed = [jax.export.DisabledSafetyCheck.custom_call("slicekit_part")]
    exported = jax.export.export(both, disabled_checks=allowed)(*inputs, SOURCES, OFFSETS)
    loaded = jax.export.deserialize(exported.serialize())
    others = *inputs, SOURCES[::-1], np.array([0, 0, 1, 5])
    jax.tree.map(np.testing.assert_array_equal, loaded.call(*others), both(*others))


def test_traced_offsets_are_checked_when_the_program_runs(inputs):
    write = jax.jit(writer("add"))
    for offsets, cause in [([0, 4, 3, 5], "never fall"), ([0, 1, 2, 4], "given as 5")]:
        with pytest.raises(Exception, match=f"in the target's index: .*{cause}"):
            write(*inputs, SOURCES, np.array(offsets)).block_until_ready()
    with pytest.raises(ValueError, match=r"pass segments\(offsets, total\)"):
        jax.jit(lambda x, offsets: sk.get(x, sk.segments(offsets)))(inputs[0], OFFSETS)


@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_a_weak_type_is_kept(reduce):
    def calls(x):
        part = sk.part(x, [0, 1], scale=2.0)
        return sk.updated(x, [0, 0], part, reduce=reduce), sk.embed(part, 2, [0, 0], reduce=reduce)

    for x in (jnp.full(2, 3.0), jnp.full(2, 3.0, "f8")):
        assert [r.weak_type for r in (*calls(x), *jax.jit(calls)(x))] == [x.weak_type] * 4


@pytest.mark.parametrize("dtype", ["f2", "f4", "i4"])
def test_a_traced_number_scales_as_a_plain_one(dtype):
    def scaled(x, scale):
        return sk.embed(sk.part(x, [0, 1], scale=scale), 1, [0, 0])

    x = jnp.array([3, 5], dtype)
    for scale in (0.1, 3):
        ours, expected = jax.jit(scaled)(x, scale), scaled(x, scale)
        assert (ours.dtype, ours.tolist()) == (expected.dtype, expected.tolist())
    assert jax.grad(lambda scale: scaled(x, scale)[0])(0.5) == 8


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_a_jitted_product_has_the_bits_of_an_eager_one(rng, dtype):
    x, source, scale = (rng.normal(size=(40, 2)).view(dtype)[:, 0] for _ in range(3))
    scale[0] = 1e-310

    def multiplied(x, source, scale):
        return sk.updated(x, ..., sk.part(source, sk.s[::-1], scale=scale), reduce="mul")

    found = np.asarray(jax.jit(multiplied)(x, source, scale))
    assert found.tobytes() == multiplied(x, source, scale).tobytes()
