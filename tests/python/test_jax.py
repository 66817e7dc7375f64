"""The verbs under JAX's transformations."""

import functools
import os
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import sparse
from jax.test_util import check_grads

import slicekit as sk
from kinds import (
    KINDS,
    SAMPLED_KINDS,
    SHAPE,
    arrays_in,
    every_verb,
    operands,
    other_member,
    sampled_reductions,
    with_arrays,
)
from slicekit import s
from slicekit._selections import select


@pytest.fixture
def x64():
    with jax.enable_x64(True):
        yield


def assert_all_equal(actual, expected):
    for a, b in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(a, b, strict=True)


def writes(x, value, index, mode, reductions):
    results = [sk.updated(x, index, value, reduce=reduce, mode=mode) for reduce in reductions]
    return sk.embed(value, SHAPE, index, mode=mode), *results


# The second order is slow to compile. The next test takes the first for the other sampled kinds.
@pytest.mark.parametrize(
    "kind", [*(kind for kind in KINDS if kind not in SAMPLED_KINDS), "along", "ragged windows"]
)
def test_two_orders_of_every_verb(x64, rng, kind):
    index, mode = KINDS[kind]
    inputs, reductions = operands(rng, kind), sampled_reductions(kind)
    compiled = jax.jit(lambda x, value: every_verb(x, value, index, mode, reductions))
    assert_all_equal(compiled(*inputs), every_verb(*inputs, index, mode, reductions))
    # Where no target repeats, all kinds have the same rules, so two stand for the rest.
    has_own_rules = kind in ("slices", "mask") or select(SHAPE, index, mode).may_repeat
    check_grads(compiled, inputs, order=2 if has_own_rules else 1, eps=1e-6)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if arrays_in(KINDS[kind][0])])
def test_traced_indices(x64, rng, kind):
    index, mode = KINDS[kind]
    verbs = writes if kind.endswith("mask") else every_verb
    verbs = functools.partial(verbs, reductions=sampled_reductions(kind))
    compiled = jax.jit(lambda x, value, arrays: verbs(x, value, with_arrays(index, arrays), mode))
    x, value = operands(rng, kind)
    for given in (value, np.asarray(value.flat[0])):
        assert_all_equal(compiled(x, given, arrays_in(index)), verbs(x, given, index, mode))
        check_grads(lambda x, v: compiled(x, v, arrays_in(index)), (x, given), order=1, eps=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_vmap(x64, rng, kind):
    index, mode = KINDS[kind]
    members = [(*operands(rng, kind), arrays_in(index))]
    members.append((*operands(rng, kind), [other_member(array) for array in members[0][2]]))
    for axes in [(0, None, None), (None, 0, 0), (0, 0, 0)]:
        verbs = writes if "mask" in kind and axes[2] == 0 else every_verb

        def call(x, value, arrays, verbs=verbs):
            return verbs(x, value, with_arrays(index, arrays), mode, sampled_reductions(kind))

        second = [b if axis == 0 else a for a, b, axis in zip(*members, axes, strict=True)]
        stacked = jax.tree.map(lambda a, b: np.stack([a, b]), list(members[0]), second)
        inputs = [b if axis == 0 else a for a, b, axis in zip(second, stacked, axes, strict=True)]
        expected = map(np.stack, zip(call(*members[0]), call(*second), strict=True))
        arrays = inputs.pop()
        if axes[2] is None:
            actual = jax.jit(jax.vmap(lambda x, v, a=arrays: call(x, v, a), axes[:2]))(*inputs)
        else:
            actual = jax.jit(jax.vmap(call, axes))(*inputs, arrays)
        assert_all_equal(actual, expected)


def test_gradients_outside_jit():
    def total(x):
        return sk.get(x, x > 0).sum() + sk.updated(x, [0, 0], x[1:], reduce="mul")[0]

    assert jax.grad(total)(jnp.array([2.0, 0.0, 3.0])).tolist() == [1, 6, 1]


def test_a_donated_buffer_is_updated_in_place():
    step = jax.jit(lambda x, at: sk.updated(x, sk.window(at, 2), 1, mode="wrap"), donate_argnums=0)
    cache = jnp.zeros(4)
    address = cache.unsafe_buffer_pointer()
    cache = step(cache, 3)
    assert (cache.tolist(), cache.unsafe_buffer_pointer()) == ([1, 0, 0, 1], address)


def test_an_input_that_is_not_donated_stays():
    x = jnp.arange(4)
    assert jax.jit(lambda x: sk.updated(x, x[::-1], x))(x).tolist() == [3, 2, 1, 0]
    assert x.tolist() == [0, 1, 2, 3]


def test_inside_scan():
    def step(ring, at):
        return sk.updated(ring, at, at, mode="wrap"), sk.get(ring, sk.window(at, 2), mode="wrap")

    ring, seen = jax.lax.scan(step, jnp.zeros(3, int), jnp.arange(5))
    assert (ring.tolist(), seen[-1].tolist()) == ([3, 4, 2], [1, 2])


@pytest.mark.parametrize("dtype", [jnp.bfloat16, jnp.float8_e4m3fn, jnp.float8_e5m2])
def test_narrow_floats(dtype):
    def pick(x):
        return sk.get(sk.updated(x, [1], 0.5), [3, 3, 1, 9], mode="drop", fill=2)

    result, pull_back = jax.vjp(jax.jit(pick), jnp.arange(4).astype(dtype))
    assert (result.dtype, result.tolist()) == (dtype, [3, 3, 0.5, 2])
    assert pull_back(jnp.ones(4, dtype))[0].tolist() == [0, 0, 0, 2]


def test_a_large_sparse_gradient_is_cleared():
    gradient = jax.jit(lambda v, at: sk.embed(v, (2**23,), at))
    assert [gradient(jnp.ones(1), jnp.array([at])).sum() for at in range(3)] == [1, 1, 1]


def test_a_bounds_error_has_our_message():
    with pytest.raises(jax.errors.JaxRuntimeError, match="index 7 is out of bounds for axis 0"):
        jax.jit(sk.get)(jnp.ones(3), jnp.array([7])).block_until_ready()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: sk.set(x, 0, 1), TypeError, r"use slicekit\.updated"),
        (lambda x: sk.get(x, ..., out=x), TypeError, "leave it out"),
        (lambda x: sk.get(x, x > 0), ValueError, "no static shape"),
        (lambda x: sk.get(x, np.array([True, False])), IndexError, "boolean index did not match"),
        (lambda x: sk.get(np.array([2**32]), x), OverflowError, "jax_enable_x64"),
        (lambda x: sk.get(x, s[3]), IndexError, "out of bounds"),
        (lambda x: sk.get(x, [0], mode="fill"), ValueError, "mode must be"),
        (lambda x: sk.get(x.astype(jnp.int4), [0]), TypeError, "whole bytes"),
        (lambda x: sk.updated(x, [0], 0.5, reduce="add"), TypeError, "cannot reduce"),
        (lambda x: sk.updated(x, [0], 2**40), OverflowError, "out of bounds"),
        (lambda x: sk.updated(x, [0, 1], x), ValueError, "could not broadcast"),
        (lambda x: sk.Tensor(x), RuntimeError, "traced by JAX"),
    ],
)
def test_refused_while_tracing(call, error, message):
    with pytest.raises(error, match=message):
        jax.jit(call)(jnp.arange(3))


def test_sparse_arrays_are_refused_by_name():
    with pytest.raises(TypeError, match=r"sparse arrays \(BCOO\)"):
        sk.get(sparse.BCOO.fromdense(jnp.eye(2)), 0)


@pytest.mark.parametrize(
    ("dtype", "call"),
    [
        ("f4", lambda x: sk.updated(x, [1, 2], np.array([2**40, 2**31]))),
        ("f4", lambda x: sk.get(x, [9], mode="drop", fill=np.array(2**40))),
        ("i4", lambda x: sk.updated(x, [1], np.array([2.0**24 + 1]))),
        ("u1", lambda x: sk.updated(x, s[:2], jnp.array([-1.0, 300]))),
        ("i1", lambda x: sk.updated(x, [1], jnp.full(1, 200), reduce="max")),
    ],
)
def test_values_are_cast_as_they_are_outside_jit(dtype, call):
    x = jnp.arange(3, dtype=dtype)
    assert_all_equal([jax.jit(call)(x)], [call(x)])


@pytest.mark.parametrize("index", [sk.s[:], sk.s[::-1]], ids=["forwards", "backwards"])
def test_an_array_that_is_written_whole_can_be_reversed(index):
    def flipped(x):
        return sk.updated(x, index, 2)[::-1]

    assert jax.jit(flipped)(jnp.arange(3.0)).tolist() == [2, 2, 2]


def test_shard_map():
    code = """if True:
        import jax, jax.numpy as jnp, pytest, slicekit as sk
        from jax.sharding import Mesh, PartitionSpec as P
        mesh, x, rows = Mesh(jax.devices(), "d"), jnp.arange(8.0), jnp.array([0, 1, 3, 3])
        for specs in [(P(), P("d")), (P("d"), P()), (P("d"), P("d"))]:
            def gradient(pick):
                mapped = jax.shard_map(pick, mesh=mesh, in_specs=specs, out_specs=P("d"))
                return jax.jit(jax.grad(lambda x: (mapped(x, rows) ** 2).sum()))(x).tolist()
            ours = gradient(lambda x, i: sk.get(sk.updated(x, i[:1], x[2], reduce="mul"), i))
            assert ours == gradient(lambda x, i: x.at[i[0]].set(x[i[0]] * x[2])[i])
        with pytest.raises(TypeError, match="distributed"):
            sk.get(jax.device_put(x, jax.NamedSharding(mesh, P("d"))), 0)"""
    two_devices = {"JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "cpu"}
    subprocess.run([sys.executable, "-c", code], check=True, env=os.environ | two_devices)
