"""Tests that need four devices. test_jax_sharding.py runs them in a process that has those."""

import contextlib
import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import AxisType
from jax.sharding import PartitionSpec as P

import slicekit as sk
from slicekit import s

X = np.arange(48, dtype="f4").reshape(6, 8) % 7 + 1
ROWS = np.array([5, 0, 5, 2], "i4")
COLUMNS = P(None, "d")


@pytest.fixture(params=["explicit", "explicit and set", "auto"])
def mesh(request):
    kind = AxisType.Auto if request.param == "auto" else AxisType.Explicit
    mesh = jax.make_mesh((4,), ("d",), axis_types=(kind,))
    with jax.set_mesh(mesh) if "set" in request.param else contextlib.nullcontext():
        yield mesh


def placed(mesh, array, spec):
    return jax.device_put(array, jax.NamedSharding(mesh, spec))


def check(mesh, function, arrays, specs, result_specs, gathers=False):
    """The results are those on one device, and are sharded as `result_specs` says."""
    with jax.set_mesh(jax.make_mesh((1,), ("one",), axis_types=(AxisType.Auto,))):
        expected = jax.tree.leaves(jax.jit(function)(*arrays))
    inputs = [placed(mesh, array, spec) for array, spec in zip(arrays, specs, strict=True)]
    compiled = jax.jit(function).lower(*inputs).compile()
    results = jax.tree.leaves(compiled(*inputs))
    for i, (ours, theirs) in enumerate(zip(results, expected, strict=True)):
        np.testing.assert_allclose(np.asarray(ours), np.asarray(theirs), rtol=1e-6, strict=True)
        spec = result_specs[i] if isinstance(result_specs, list) else result_specs
        assert spec is None or ours.sharding.is_equivalent_to(
            jax.NamedSharding(mesh, spec), ours.ndim
        ), (i, ours.sharding)
    assert gathers or "all-gather" not in compiled.as_text()


def verbs(x, rows):
    part = sk.get(x, rows)
    return (
        part,
        sk.get(x, s[sk.window(rows[0], 3), -8:], mode="wrap"),
        sk.get(x, s[::-2]),
        *(sk.updated(x, rows, part + 1, reduce=reduce) for reduce in (None, "add", "max")),
        sk.updated(x, rows[1], part[0], reduce="mul", unique=True),
        sk.updated(x, rows, part[0]),
        sk.updated(x, s[1:5], part),
        sk.updated(x, s[::2], 3),
        sk.updated(x, x > 3, 0),
        sk.updated(x, s[jnp.arange(6) < 2, :], 2),
        sk.embed(part, X.shape, rows),
        sk.embed(part, X.shape, s[2:]),
    )


def gradient_of(function):
    return jax.grad(lambda x, rows: sum((part**2).sum() for part in function(x, rows)))


def test_a_whole_axis_stays_sharded(mesh):
    check(mesh, verbs, (X, ROWS), (COLUMNS, P()), COLUMNS)


def test_grad(mesh):
    check(mesh, gradient_of(verbs), (X, ROWS), (COLUMNS, P()), COLUMNS)


def test_overlapping_windows_and_a_scaled_product(mesh):
    def loss(x):
        windows = sk.window(ROWS[1:] // 2, 3)
        x = sk.updated(x, windows, 2 * sk.get(x, windows))
        return sk.updated(x, s[:3], sk.part(x, s[3:], scale=2.0), reduce="mul", unique=True)

    check(mesh, loss, [X], [COLUMNS], COLUMNS)
    check(mesh, jax.grad(lambda x: loss(x).sum()), [X], [COLUMNS], COLUMNS)


def test_the_gradient_of_assigning_to_windows_numbers_no_elements(mesh):
    def total(value, x, starts):
        return (sk.updated(x, sk.window(starts, 2000), value, mode="reflect") ** 2).sum()

    arrays, specs = (X[:1], X, np.arange(100, dtype="i4")), (COLUMNS, COLUMNS, P())
    check(mesh, jax.grad(total), arrays, specs, COLUMNS)
    inputs = [placed(mesh, array, spec) for array, spec in zip(arrays, specs, strict=True)]
    memory = jax.jit(jax.grad(total)).lower(*inputs).compile().memory_analysis()
    assert memory.temp_size_in_bytes < 2000, "the windows have 200,000 rows"


def test_fori_loop(mesh):
    def step(i, x, rows):
        x = sk.updated(x, sk.window(i, 2), sk.get(x, rows[:2]), reduce="add")
        return x + sk.embed(sk.get(x, i), X.shape, rows[i])

    def loop(x, rows):
        return [jax.lax.fori_loop(0, 3, functools.partial(step, rows=rows), x)]

    check(mesh, loop, (X, ROWS), (COLUMNS, P()), COLUMNS)
    check(mesh, gradient_of(loop), (X, ROWS), (COLUMNS, P()), COLUMNS)


@pytest.mark.parametrize(
    ("spec", "rows_axis"), [(P(None, None, "d"), 0), (P("d"), None), (P("d"), 0)], ids=str
)
def test_vmap(mesh, spec, rows_axis):
    x = np.stack([X, X + 1, X * 2, X[::-1]])
    rows = ROWS if rows_axis is None else np.stack([np.roll(ROWS, i) for i in range(4)])
    specs = (spec, P() if rows_axis is None else P(spec[0]))
    mapped = jax.vmap(verbs, (0, rows_axis))
    check(mesh, mapped, (x, rows), specs, spec)
    check(mesh, gradient_of(mapped), (x, rows), specs, spec)


def test_vmap_with_a_mask_for_each_member(mesh):
    def add(x, masks):
        return [x + jax.vmap(lambda row, mask: sk.updated(row, mask, 2, reduce="mul"))(x, masks)]

    check(mesh, add, (X.T, X.T > 3), (P("d"), P("d")), None, gathers=True)
    check(mesh, gradient_of(add), (X.T, X.T > 3), (P("d"), P("d")), None, gathers=True)


def test_sharded_indices(mesh):
    def lookup(table, ids):
        return [sk.get(table, ids), sk.get(table, sk.window(ids, 2), mode="clip")]

    ids = np.arange(16, dtype="i4").reshape(8, 2) % 6
    check(mesh, lookup, (X, ids), (P(), P("d")), P("d"))
    check(mesh, gradient_of(lookup), (X, ids), (P(), P("d")), P(), gathers=True)
    check(mesh, lookup, (X, ids), (COLUMNS, P("d")), None, gathers=True)


def test_a_window_for_each_row(mesh):
    def crops(x, starts):
        return [sk.get(x, s[np.arange(8), sk.window(starts, 2)])]

    inputs = (X.T, np.arange(8, dtype="i4") % 5)
    check(mesh, crops, inputs, (P("d"), P("d")), P("d"))
    check(mesh, gradient_of(crops), inputs, (P("d"), P("d")), P("d"))


ORDER = np.arange(24, dtype="i4").reshape(8, 3) * 5 % 6


def test_an_axis_that_along_or_outer_walks_stays_sharded(mesh):
    def calls(x, order):
        part = sk.get(x, sk.along(order, 1))
        return (
            part,
            sk.onnx.gather_elements(x, order, axis=1),
            sk.onnx.scatter_elements(x, order, part + 1, axis=1, reduction="add"),
            sk.get(x, sk.along(ORDER[:1], 1)),
            sk.get(x, sk.outer[:, ROWS]),
        )

    check(mesh, calls, (X.T, ORDER), (P("d"), P("d")), P("d"))
    check(mesh, gradient_of(calls), (X.T, ORDER), (P("d"), P("d")), P("d"))


def test_walks_between_the_arrays_of_outer(mesh):
    def calls(x, rows):
        index = sk.outer[rows, :, [1, 0, 1]]
        return sk.get(x, index), sk.updated(x, index, 2, reduce="add")

    check(mesh, calls, (np.stack([X, -X], -1), ROWS), (COLUMNS, P()), COLUMNS)
    check(mesh, calls, (np.stack([X, -X], -1), ROWS), (P(), P("d")), [P("d"), None], gathers=True)


def test_a_cropped_axis_is_gathered(mesh):
    def crop(x, order):
        return sk.get(x, sk.along(order, 1, crop=True))

    check(mesh, crop, (X.T, ORDER[:4]), (P("d"), P("d")), None, gathers=True)


def test_a_step_and_a_length_for_each_row(mesh):
    def crops(x, fields, mode="raise"):
        window = sk.window(fields[:, 0], 3, step=fields[:, 1], lengths=fields[:, 2])
        return sk.get(x, s[np.arange(8), window], mode=mode, fill=-1)

    fields = np.array([[0, 2, 3], [5, -1, 3], [99, 1, 0], [5, 99, 1]] * 2, "i4")
    check(mesh, crops, (X.T, fields), (P("d"), P("d")), P("d"))
    faults = {"raise": ([2, 2, 3], "start 2"), "clip": ([0, -3, 3], "not fit")}
    faults |= {"reflect": ([0, 0, 3], "cannot be zero"), "drop": ([0, 1, 4], "is 4")}
    for mode, (fields[5], message) in faults.items():
        total = jax.jit(lambda *inputs, mode=mode: crops(*inputs, mode).sum())
        with pytest.raises(jax.errors.JaxRuntimeError, match=message):
            total(placed(mesh, X.T, P("d")), placed(mesh, fields, P("d"))).block_until_ready()


@pytest.mark.parametrize("kinds", [(AxisType.Auto,) * 2, (AxisType.Explicit, AxisType.Auto)])
@pytest.mark.parametrize("spec", [P("b", None, "a"), P(None, None, "b"), P(("a", "b"))], ids=str)
def test_a_mesh_with_two_axes(kinds, spec):
    def calls(x, at):
        part = sk.get(x, s[:, at])
        return part, sk.updated(x, s[:, at], part, reduce="add")

    mesh = jax.make_mesh((2, 2), ("a", "b"), axis_types=kinds)
    check(mesh, calls, (np.stack([X, X + 1, X * 2, -X]), ROWS), (spec, P()), spec)


def test_what_needs_the_whole_array_is_gathered(mesh):
    def calls(x, rows):
        return (
            sk.get(x, s[:, rows]),
            sk.get(x, s[rows, ::-1]),
            sk.get(x, s[:, sk.window(rows[3], 8)], mode="wrap"),
            sk.updated(x, s[:, rows], 2, reduce="add"),
            sk.updated(x, s[:, 1:3], x.sum()),
            sk.updated(x, rows, sk.get(x, rows), reduce="mul"),
            sk.updated(x, x > 3, x.sum(), reduce="add"),
        )

    check(mesh, calls, (X, ROWS), (COLUMNS, P()), None, gathers=True)
    check(mesh, gradient_of(calls), (X, ROWS), (COLUMNS, P()), None, gathers=True)


@pytest.mark.parametrize("reduce", ["mul", "max"])
def test_a_value_that_is_sharded_along_another_axis(mesh, reduce):
    def total(x, value):
        return sk.updated(x, s[:4], value, reduce=reduce).sum()

    check(mesh, jax.grad(total, (0, 1)), (X, X[2:]), (COLUMNS, P("d")), None, gathers=True)


def test_shardings_that_only_jit_knows():
    mesh = jax.make_mesh((4,), ("d",), axis_types=(AxisType.Auto,))
    columns = jax.NamedSharding(mesh, COLUMNS)
    compiled = jax.jit(sk.get, in_shardings=(columns, None)).lower(X, ROWS).compile()
    assert compiled(X, ROWS).sharding.is_equivalent_to(columns, 2)
    assert "all-gather" not in compiled.as_text()


def test_uneven_shards():
    rows = jax.NamedSharding(jax.make_mesh((4,), ("d",), axis_types=(AxisType.Auto,)), P("d"))
    lookup = jax.jit(lambda x, ids: sk.get(x, jax.lax.with_sharding_constraint(ids, rows) - 100))
    ids = np.array([1, 0, 2, 5, 3], "i4")
    np.testing.assert_array_equal(lookup(X, ids + 100), X[ids])


def test_an_error_names_the_whole_axis(mesh):
    lookup = jax.jit(lambda x, at: sk.get(x, s[:, at]))
    with pytest.raises(jax.errors.JaxRuntimeError, match=r"index 6 .* axis 1 with size 6"):
        lookup(placed(mesh, X.T, P("d")), ROWS + 1).block_until_ready()


@pytest.mark.parametrize("bad", [6, -7])
def test_a_bad_index_in_one_shard_fails_on_every_device(mesh, bad):
    """The other devices would wait for that one in the sum."""
    total = jax.jit(lambda x, ids: sk.get(x, ids).sum())
    with pytest.raises(jax.errors.JaxRuntimeError, match=rf"index {bad} .* axis 0 with size 6"):
        total(X, placed(mesh, np.array([0, 1, bad, 2], "i4"), P("d"))).block_until_ready()


def test_a_bad_window_in_one_member_fails_on_every_device(mesh):
    write = jax.vmap(lambda row, at: sk.updated(row, sk.window(at, 2), 0))
    inputs = placed(mesh, X.T, P("d")), placed(mesh, np.arange(8, dtype="u1") % 6, P("d"))
    with pytest.raises(jax.errors.JaxRuntimeError, match="window start 5"):
        jax.jit(lambda *inputs: write(*inputs).sum())(*inputs).block_until_ready()


@pytest.mark.parametrize("names", [{"a"}, {"a", "b"}], ids=len)
def test_inside_shard_map(names):
    def calls(x, rows):
        narrow = sk.updated(x.astype(jnp.bfloat16), x > 3, x[0, 0] * 0 + 0.1)
        added = sk.updated(x, rows, np.float64([0.1]), reduce="add")
        return (
            narrow,
            sk.updated(x, s[1:3], 2),
            sk.get(added, rows),
            sk.embed(x, (8, x.shape[1]), s[2:]),
        )

    mesh = jax.make_mesh((2, 2), ("a", "b"))
    specs = {"in_specs": (P(None, "a"), P()), "out_specs": P(None, "a")}
    mapped = jax.jit(jax.shard_map(calls, mesh=mesh, axis_names=names, **specs))
    results = mapped(placed(mesh, X, P(None, "a")), ROWS)
    for ours, theirs in zip(results, calls(jnp.asarray(X), ROWS), strict=True):
        np.testing.assert_array_equal(np.asarray(ours), np.asarray(theirs), strict=True)


def test_random_keys(mesh):
    def pick(data, rows):
        return jax.random.key_data(sk.get(jax.random.wrap_key_data(data), rows))

    check(mesh, pick, (np.stack([X, X + 1], -1).astype("u4"), ROWS), (COLUMNS, P()), COLUMNS)


def test_export(mesh):
    x, allowed = placed(mesh, X, COLUMNS), [jax.export.DisabledSafetyCheck.custom_call("slicekit")]
    exported = jax.export.export(jax.jit(lambda x: sk.get(x, ROWS)), disabled_checks=allowed)(x)
    np.testing.assert_array_equal(exported.call(x), X[ROWS])
