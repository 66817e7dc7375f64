"""A jitted call has the types and bits of an eager one, and gradients are carried wide."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import slicekit as sk
from kinds import REDUCTIONS
from slicekit import s

AT = np.array([0, 0, 2])
MASK = np.array([True, False, True])
CALLERS = pytest.mark.parametrize("wrap", [lambda f: f, jax.jit], ids=["eager", "jit"])


def assert_same_bits(actual, expected):
    for i, (a, b) in enumerate(zip(actual, expected, strict=True)):
        assert (a.dtype, a.shape) == (b.dtype, b.shape), i
        assert np.asarray(a).tobytes() == np.asarray(b).tobytes(), (i, a, b)


def assert_jit_agrees(function, *arrays):
    assert_same_bits(jax.jit(function)(*arrays), function(*map(jnp.asarray, arrays)))


@CALLERS
@pytest.mark.parametrize("dtype", [None, jnp.float32])
def test_weak_types_are_kept(wrap, dtype):
    def calls(x):
        strong = jnp.ones((), jnp.float32)
        indices = [0, s[::-1], AT, MASK]
        return [
            *(sk.get(x, index) for index in indices),
            *(sk.updated(x, index, value) for index in indices for value in (1, strong)),
            sk.updated(x, AT, strong, reduce="add"),
            *(sk.embed(x, (3,), index) for index in (s[:], AT)),
        ]

    for result in wrap(calls)(jnp.full(3, 2.0, dtype)):
        assert (result * jnp.ones(1, jnp.bfloat16)).dtype == (dtype or jnp.bfloat16)


@CALLERS
@pytest.mark.parametrize("impl", ["threefry2x32", "rbg"])
def test_random_keys(wrap, impl):
    keys = jax.random.split(jax.random.key(0, impl=impl), (3, 4))
    one, none = keys[2, 3], jnp.zeros_like(keys)

    def calls(keys, at):
        return [
            (sk.get(keys, s[1, 2]), keys[1, 2]),
            (sk.get(keys, s[..., at]), keys[..., at]),
            (sk.get(keys, s[MASK, None, ::-1]), keys[MASK, None, ::-1]),
            (sk.get(keys, at + 1, mode="drop"), keys[at + 1].at[2].set(none[0])),
            (sk.get(keys, at + 1, mode="drop", fill=one), keys[at + 1].at[2].set(one)),
            (sk.updated(keys, s[..., at], one), keys.at[..., at].set(one)),
            (sk.embed(keys[0], (3, 4), 1), none.at[1].set(keys[0])),
        ]

    for ours, theirs in wrap(calls)(keys, jnp.asarray(AT)):
        assert ours.dtype == keys.dtype
        assert_same_bits([jax.random.key_data(ours)], [jax.random.key_data(theirs)])


@CALLERS
@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda keys: sk.get(keys, s[0, 0]), IndexError, "too many indices"),
        (lambda keys: sk.set(keys, 0, keys[1]), TypeError, "immutable"),
        (lambda keys: sk.updated(keys, 0, 1), TypeError, "cannot cast a value of int"),
        (lambda keys: sk.updated(jnp.ones(3), 0, keys[0]), TypeError, "[Kk]ey"),
        (lambda keys: sk.updated(keys, 0, keys[1], reduce="add"), TypeError, "only be moved"),
        (lambda keys: sk.embed(keys, (3,), AT), TypeError, "only be moved"),
    ],
)
def test_random_keys_can_only_be_moved(wrap, call, error, message):
    with pytest.raises(error, match=message):
        wrap(call)(jax.random.split(jax.random.key(0), 3))


def test_subnormal_numbers_are_not_flushed():
    def calls(x, tiny):
        writes = [sk.updated(x, AT, tiny, reduce=reduce) for reduce in REDUCTIONS]
        return sk.embed(tiny, (3,), AT), sk.updated(x, 1, 1e-40, reduce="add"), *writes

    tiny = np.full(3, 1e-40, "f4")
    assert_jit_agrees(calls, np.array([0, 1e-41, 1], "f4"), tiny)
    assert np.asarray(jax.jit(calls)(tiny, tiny)[0])[0] == 2 * tiny[0]


def test_xla_has_its_own_arithmetic_back():
    tiny = np.full(3, 1e-40, "f4")
    ours, theirs = jax.jit(lambda x: sk.get(x, AT) * 3), jax.jit(lambda x: x[AT] * 3)
    assert_same_bits([ours(tiny)], [theirs(tiny)])


@pytest.mark.parametrize("target", ["bool", "int8", "float8_e4m3fn", "float16", "bfloat16"])
def test_traced_values_are_cast_by_the_engine(target):
    def calls(x, floats, integers):
        fills = [sk.updated(x, x == x, value) for value in (floats[0], integers[0])]
        return *fills, sk.updated(x, s[:], floats), sk.updated(x, s[:3], integers)

    floats = np.array([1e-40, np.nan, -np.nan, 1e9, 465, -1], "f4")
    assert_jit_agrees(calls, np.ones(6, target), floats, np.array([2**24 + 65537, 300, -1], "i4"))


@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e5m2", "float8_e8m0fnu"])
def test_every_bit_is_moved(dtype):
    def calls(x):
        return (
            sk.updated(x, s[1:], x[:-1]),
            sk.updated(x, np.arange(256) == 7, x[0]),
            sk.embed(x, (600,), s[:512:2]),
            sk.get(x, [1, 300], mode="drop"),
        )

    size = np.dtype(dtype).itemsize
    assert_jit_agrees(calls, (np.arange(256) - 128).astype(f"u{size}").view(dtype))


@pytest.mark.parametrize(
    ("x", "value"),
    [
        (np.uint8([100]), [300]),
        (np.int32([5]), np.int64([2**40 + 3])),
        (np.int32([-5]), np.uint64([2**63 + 1])),
        (np.float32([1]), np.float64([2.0**-24 + 2.0**-50])),
        (np.float32([1]), np.int64([2**40 + 1])),
        (np.float16([1]), np.float64([2.0**-11 + 2.0**-40])),
        (np.complex64([1]), np.complex128([2.0**-24 + 2.0**-50 + 1j])),
    ],
    ids=lambda operand: str(np.asarray(operand).dtype),
)
def test_constants_keep_their_64_bits(x, value):
    def calls(x):
        cases = itertools.product([[0], s[:]], REDUCTIONS[1:])
        return [sk.updated(x, index, value, reduce=reduce) for index, reduce in cases]

    assert_jit_agrees(calls, x)
    assert_same_bits([result[0] for result in jax.vmap(calls)(x[None])], calls(x))


def test_the_minimum_with_a_wider_constant():
    assert jax.jit(lambda x: sk.updated(x, [0], [300], reduce="min"))(np.uint8([100])) == 100


def test_gradients_beside_64_bit_constants():
    def total(x):
        scaled = sk.updated(x, AT, np.array([2.0, 3, 4]), reduce="mul")
        return sk.get(scaled, np.array([0, 2**40]), mode="clip").sum()

    for function in (total, jax.jit(total)):
        assert_same_bits([jax.grad(function)(jnp.ones(3))], [np.float32([6, 0, 4])])


@pytest.mark.parametrize("mode", ["clip", "wrap", "drop"])
def test_indices_keep_their_64_bits(mode):
    def calls(x):
        indices = [np.array([2**32 + 1, -(2**40)]), np.uint64([2**63]), sk.window([2**32], 2)]
        return [sk.get(x, index, mode=mode) for index in indices]

    assert_jit_agrees(calls, np.arange(1, 8, dtype="f4"))


@CALLERS
def test_numpy_scalars_follow_the_index(wrap):
    x = jnp.zeros(1, jnp.int8)
    assert wrap(lambda x: sk.updated(x, [0], np.int64(300)))(x) == 44
    with pytest.raises(OverflowError):
        wrap(lambda x: sk.updated(x, 0, np.int64(300)))(x)


@CALLERS
def test_a_bool_takes_any_one_element(wrap):
    write = wrap(lambda x: sk.updated(x, 0, np.ones(1, bool)))
    assert write(jnp.zeros(2, bool)).tolist() == [True, False]
    for value, reduce in [([True], None), (np.ones(1, bool), "add")]:
        with pytest.raises(ValueError, match="with a sequence"):
            wrap(lambda x, v=value, r=reduce: sk.updated(x, 0, v, reduce=r))(jnp.zeros(2, bool))


@pytest.mark.parametrize("reduce", [None, "add"])
@pytest.mark.parametrize(
    ("target", "element", "other"),
    [
        ("float32", np.float16(1), 1.001),
        ("float32", np.float16(1), np.int32(2049)),
        ("int32", np.uint8(1), -300),
        ("int32", np.int32(1), np.uint32(7)),
        ("float32", np.uint32(2**31), -1),
    ],
)
def test_a_list_is_not_rounded_to_its_traced_elements(target, element, other, reduce):
    def write(element):
        return sk.updated(jnp.zeros(2, target), ..., [element, other], reduce=reduce)

    expected = [np.array([element, other], target)]
    assert_same_bits([jax.jit(write)(element)], expected)
    assert_same_bits(jax.vmap(jax.jit(write))(element[None]), expected)


@pytest.mark.parametrize("reduce", [None, "add"])
def test_a_list_keeps_its_gradients(reduce):
    def total(a, b):
        return sk.updated(jnp.zeros(3), ..., [a, 0.1, b], reduce=reduce) @ jnp.arange(2.0, 5)

    gradients = jax.grad(jax.jit(total), (0, 1))(jnp.float16(1), 2.0)
    assert_same_bits(gradients, [np.float16(2), np.float32(4)])


def test_a_list_of_positions_is_wider_than_its_traced_elements():
    def calls(x, at):
        return sk.get(x, [at, -1, 300]), sk.get(x, [at, 2**32 + 1], mode="clip")

    assert_jit_agrees(calls, np.arange(400, dtype="f4"), np.uint8(1))


def test_a_tensor_s_gradient_is_not_dropped():
    value = sk.Tensor(np.float32(3), requires_grad=True)
    with pytest.raises(TypeError, match="gradient cannot flow"):
        jax.jit(lambda x: sk.updated(x, 0, value))(jnp.zeros(1))


def test_a_class_with_its_own_assignment_is_not_bypassed():
    class Metres(np.ndarray):
        def __setitem__(self, index, kilometres):
            super().__setitem__(index, 1000 * kilometres)

    x = np.zeros(2, "f4").view(Metres)
    for call in (lambda at: sk.updated(x, at, 2), lambda at: sk.get(x, at, mode="drop", fill=2)):
        with pytest.raises(TypeError, match="own __setitem__"):
            jax.jit(call)(np.array([0]))


def test_a_traced_number_takes_the_targets_type():
    def add(x, number):
        return sk.updated(x, np.zeros(1001, int), number, reduce="add")

    x = jnp.zeros(1, jnp.bfloat16)
    assert_same_bits([jax.jit(add)(x, 1.003)], [add(x, 1.003)])
    assert jax.grad(lambda number: add(x, number)[0].astype("f4"))(1.0) == 1001


def test_the_gradient_of_a_product_is_carried_wide():
    def product(x):
        return sk.updated(x, [0] * 5, jnp.float16([300, 300, 0.01, 0.01, 1]), reduce="mul")[0]

    x = jnp.float16([0.001])
    assert jax.grad(product)(x)[0] == pytest.approx(9, abs=0.01)
    assert jax.jvp(product, (x,), (jnp.ones_like(x),))[1] == pytest.approx(9, abs=0.01)


@pytest.mark.parametrize("dtype", [jnp.float32, jnp.float16])
@pytest.mark.parametrize("index", [s[:], np.ones(1001, bool), np.arange(1001)[::-1]], ids=type)
def test_the_gradient_of_a_broadcast_value_is_rounded_once(index, dtype):
    def write(value, reduce):
        return sk.updated(jnp.ones(1001, jnp.bfloat16), index, value, reduce=reduce)

    for reduce in (None, "add", "mul", "max"):
        _, pull_back = jax.vjp(lambda value, r=reduce: write(value, r), jnp.asarray(2, dtype))
        assert_same_bits(pull_back(jnp.ones(1001, jnp.bfloat16)), [np.asarray(1001, dtype)])


def test_a_wide_tangent_is_summed_before_it_is_rounded():
    def add(x, value):
        return sk.updated(x, [0], value, reduce="add")

    operands = jnp.bfloat16([-1000]), jnp.float32([1001])
    assert jax.jvp(add, operands, operands)[1] == 1


def test_a_masked_fill_under_vmap_and_grad():
    x, values = jnp.arange(6.0).reshape(3, 2), jnp.array([7.0, 8])
    masks = np.stack([MASK, ~MASK])
    for axes in [(None, 0, 0), (None, None, 0), (1, 0, None)]:
        operands = [
            a if axis is not None or a is x else a[0]
            for a, axis in zip((x, masks, values), axes, strict=True)
        ]

        def outcome(fill, operands=operands, axes=axes):
            def total(x, value):
                return (jax.vmap(fill, axes)(x, operands[1], value) ** 2).sum()

            return jax.tree.leaves(jax.value_and_grad(total, (0, 1))(operands[0], operands[2]))

        assert_same_bits(outcome(sk.updated), outcome(lambda x, m, v: jnp.where(m, v, x.T).T))


def test_an_export_needs_only_our_custom_call():
    def calls(x, at):
        return sk.get(x, at), sk.updated(x, at, [0.1], reduce="add"), sk.embed(x, (3,), at)

    allowed = [jax.export.DisabledSafetyCheck.custom_call("slicekit")]
    inputs = jnp.arange(3.0), jnp.asarray(AT)
    exported = jax.export.export(jax.jit(calls), disabled_checks=allowed)(*inputs)
    assert_same_bits(jax.export.deserialize(exported.serialize()).call(*inputs), calls(*inputs))


@pytest.mark.parametrize("index", [s[:2], MASK, AT], ids=["slice", "mask", "array"])
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_python_numbers_under_transformations(index, dtype):
    x = jnp.ones(3, dtype)
    for reduce in REDUCTIONS:

        def total(value, x=x, reduce=reduce):
            written = sk.updated(x, index, value, reduce=reduce)
            return (written + sk.embed(value, (3,), index)).sum().astype("f4")

        slope = jax.grad(total)(jnp.float32(2))
        assert jax.grad(total)(2.0) == slope
        # A tangent has x's type, in which a mean's thirds are rounded.
        tolerance = float(jnp.finfo(dtype).eps) if reduce == "mean" else 0
        np.testing.assert_allclose(jax.jvp(total, (2.0,), (1.0,))[1], slope, tolerance)
        of_x = jax.grad(lambda x: jax.jit(total)(2.0, x))
        assert_same_bits(jax.vmap(of_x)(x[None]), [jax.grad(total, 1)(2, x)])
