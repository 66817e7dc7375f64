"""The operators, and whatever traces a program with them."""

import io
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

import slicekit as sk
import slicekit.torch
from kinds import (
    KINDS,
    REDUCTIONS,
    SHAPE,
    arrays_in,
    every_verb,
    operands,
    sampled_reductions,
    with_arrays,
)
from slicekit import s
from slicekit._frameworks.shared.encoding import encode_index

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def inputs_for(rng, kind):
    x, value = (torch.tensor(array, requires_grad=True) for array in operands(rng, kind))
    return x, value, [torch.tensor(array) for array in arrays_in(KINDS[kind][0])]


def with_gradients(results, leaves):
    return results, torch.autograd.grad(sum((r * r).sum() for r in results), leaves)


@pytest.mark.parametrize("kind", KINDS)
def test_opcheck(rng, kind):
    index, mode = KINDS[kind]
    x, value, _ = inputs_for(rng, kind)
    encoded, ops = encode_index(index, torch.tensor, mode=mode), torch.ops.slicekit
    # Each kind meets one reduction here; the next test takes more.
    # A mean has the operators of parts, which test_parts_in_torch.py checks.
    reductions = [reduce for reduce in REDUCTIONS if reduce != "mean"]
    reduce = reductions[list(KINDS).index(kind) % len(reductions)]
    for op, arguments in [
        (ops.get, (x, None)),
        (ops.embed, (value, SHAPE)),
        (ops.updated, (x, value, reduce)),
        (ops.set, (x.detach(), value.detach(), reduce)),
    ]:
        results = torch.library.opcheck(op.default, (*arguments, *encoded))
        assert set(results.values()) == {"SUCCESS"}


@pytest.mark.parametrize("kind", KINDS)
def test_compile_every_verb(rng, kind):
    (index, mode), reductions = KINDS[kind], sampled_reductions(kind)

    def verbs(x, value, arrays):
        target, own = x * 1, with_arrays(index, arrays)
        sk.set(target, own, value, mode=mode)
        return *every_verb(x, value, own, mode, reductions), target

    inputs = inputs_for(rng, kind)
    compiled = torch.compile(verbs, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(*(with_gradients(f(*inputs), inputs[:2]) for f in (compiled, verbs)))


def decode(cache, new, positions):
    rows = torch.arange(cache.shape[0])
    sk.set(cache, s[rows, sk.window(positions, 1)], new)
    return sk.get(cache, s[:, :0:-2]) + 1, sk.get(cache, s[[0, -1], ..., cache.shape[2] - 1 :])


@pytest.mark.parametrize("dynamic", [False, True])
def test_inductor_writes_an_input_in_place(dynamic):
    compiled = torch.compile(decode, fullgraph=True, dynamic=dynamic)
    for batch, length in [(3, 8), (4, 11)][: 1 + dynamic]:
        ours, theirs = torch.zeros(batch, length, 2), torch.zeros(batch, length, 2)
        rest = torch.randn(batch, 1, 2), torch.arange(batch) + 4
        with torch.compiler.set_stance("fail_on_recompile" if batch == 4 else "default"):
            torch.testing.assert_close(
                (compiled(ours, *rest), ours), (decode(theirs, *rest), theirs)
            )
    with pytest.raises(IndexError, match="window start 104 is out of bounds"):
        compiled(ours, rest[0], rest[1] + 100)
    assert torch.equal(ours, theirs)


def shift_after_a_write(x, _):
    sk.set(x, torch.tensor([1]), 9)
    sk.set(x, s[1:], x[:-1])


def read_before_a_write(x, _):
    part = sk.get(x, s[::-1])
    sk.set(x, [0, 1], 7)
    return part + x


def arithmetic_before_a_write(x, y):
    y[:] = x.flip(0) * 2
    sk.set(x[1:], [0, 1], 7)


def copy_before_a_write(x, y):
    y[:] = sk.get(x, ...)
    sk.set(x, x[:2], x[2:4])


def arithmetic_on_a_temporary(x, y):
    total = x + y
    mirrored = total.flip(0)
    sk.set(total, s[:3], 0)
    return mirrored - total


def update_from_itself(x, _):
    x.copy_(sk.updated(x, s[1:], x[:-1], reduce="add"))


def results_are_new(x, y):
    results = sk.get(x, ...), sk.updated(y, ..., x), sk.embed(x, x.shape, ...)
    x.add_(1)
    return results


def test_inductor_keeps_the_order_of_reads_and_writes():
    programs = [
        shift_after_a_write,
        read_before_a_write,
        arithmetic_before_a_write,
        copy_before_a_write,
        arithmetic_on_a_temporary,
        update_from_itself,
        results_are_new,
    ]

    def run_all(pairs):
        return [program(*pair) for program, pair in zip(programs, pairs, strict=True)]

    # One vector would hold a short array, and hide a loop that reads what it has written.
    ours, theirs = ([(torch.arange(40), -torch.arange(40)) for _ in programs] for _ in range(2))
    actual = torch.compile(run_all, fullgraph=True)(ours)
    torch.testing.assert_close((actual, ours), (run_all(theirs), theirs))
    assert ours[0][0][:4].tolist() == [0, 0, 9, 2]
    assert len({tensor.data_ptr() for tensor in (*actual[-1], *ours[-1])}) == 5


def test_the_first_call_may_be_a_compiled_one():
    code = """if True:
        import slicekit as sk, torch
        flip = torch.compile(lambda x: sk.get(x, sk.s[[1, 0]]), fullgraph=True, backend="eager")
        assert flip(torch.arange(2)).tolist() == [1, 0]"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_numbers_lists_and_numpy_arrays_under_compile():
    rows = np.array([1, 1])

    def mixed(x, step, number):
        y = sk.updated(x, s[step, [0, step]], [1, 2])
        sk.set(y, s[rows, sk.window(step, 2)], number, reduce="add")
        return sk.get(y, s[range(2), step:], mode="drop", fill=number), sk.get(rows, s[:1])

    compiled = torch.compile(mixed, fullgraph=True, backend="aot_eager")
    for arguments in [(1, 0.5), (2, 1.5), (0, 2.5)]:
        x = torch.randn(3, 4)
        torch.testing.assert_close(compiled(x, *arguments), mixed(x, *arguments))


class Model(torch.nn.Module):
    def forward(self, x, starts):
        return sk.get(x, s[::-1, sk.window(starts, 2)]), sk.updated(x, s[x.shape[0] - 1, starts], 0)


@pytest.mark.parametrize("strict", [False, True])
def test_export_with_a_dynamic_batch(strict):
    starts = torch.tensor([2, 0, 2])
    shapes = {"x": {0: torch.export.Dim.DYNAMIC}, "starts": None}
    program = torch.export.export(
        Model(), (torch.ones(5, 4), starts), dynamic_shapes=shapes, strict=strict
    )
    stored = io.BytesIO()
    torch.export.save(program, stored)
    x = torch.randn(7, 4, requires_grad=True)
    models = torch.export.load(stored).module(), Model()
    torch.testing.assert_close(*(with_gradients(model(x, starts), x) for model in models))


def test_stored_operator_calls_keep_their_meaning():
    x, rows = torch.arange(24).reshape(2, 3, 4), torch.tensor([1, 9])
    call = ("None,...,#::#,True,?+#", [-1, -2, 2], [rows], "drop", False, False)
    result = torch.ops.slicekit.get(x, torch.tensor(-1), *call)
    assert torch.equal(
        result, sk.get(x, s[None, ..., -1::-2, True, sk.window(rows, 2)], mode="drop", fill=-1)
    )


@pytest.mark.parametrize(
    ("pattern", "integers", "index"),
    [
        ("?+#*#<#", [3, -1, 2], sk.window([[1, 2]], 3, step=-1, lengths=2)),
        ("#+#*?", [0, 2], sk.window(0, 2, step=[[1, 2]])),
        ("?@-2", [], sk.along([[1, 2]], -2)),
        ("?@1!", [], sk.along([[1, 2]], 1, crop=True)),
        ("outer,#::,?", [1], sk.outer[1:, [1, 2]]),
    ],
)
def test_stored_patterns_keep_their_meaning(pattern, integers, index):
    x, (array,) = torch.arange(6).reshape(3, 2), encode_index(index, torch.tensor).arrays
    assert encode_index(index, torch.tensor)[:2] == (pattern, integers)
    result = torch.ops.slicekit.get(x, None, pattern, integers, [array], "edge", False, False)
    assert torch.equal(result, sk.get(x, index, mode="edge"))


class Lookups(torch.nn.Module):
    def forward(self, x, order, rows):
        count = x.shape[1] - 2
        return (
            sk.get(x, sk.along(order, 1)),
            sk.get(x, sk.along(order[:1], -1)),
            sk.get(x, sk.along(order[1:], 1, crop=True)),
            sk.get(x, sk.outer[rows, None, order[0]]),
            sk.get(x, sk.outer[1:, rows]),
            sk.get(x, s[rows, sk.window(1, count, step=-count, lengths=rows)], mode="wrap", fill=7),
        )


@pytest.mark.parametrize("way", ["compile", "export"])
def test_lookups_with_dynamic_shapes(way):
    def inputs(height, width, count):
        x = torch.randn(height, width, requires_grad=True)
        return x, torch.randint(width, (height, count)), torch.randint(3, (count + 1,))

    if way == "compile":
        run = torch.compile(Lookups(), fullgraph=True, dynamic=True, backend="aot_eager")
        run(*inputs(4, 9, 5))
    else:
        shapes = [dict.fromkeys(range(rank), torch.export.Dim.DYNAMIC) for rank in (2, 2, 1)]
        run = torch.export.export(Lookups(), inputs(4, 9, 5), dynamic_shapes=shapes).module()
    given = inputs(7, 11, 3)
    with torch.compiler.set_stance("fail_on_recompile"):
        torch.testing.assert_close(*(with_gradients(f(*given), given[0]) for f in (run, Lookups())))


def test_a_tracer_of_real_tensors_records_the_call():
    traced = make_fx(lambda x: sk.get(x, s[::-2]))(torch.zeros(3))
    assert traced(torch.arange(3.0)).tolist() == [2, 0]


def test_meta_tensors():
    result = sk.get(torch.empty(5, 7, device="meta"), s[[0, 1], sk.window([0, 0], 3)])
    assert (result.shape, result.is_meta) == ((2, 3), True)


def test_a_write_traced_without_gradients_does_not_drop_them():
    graph = make_fx(lambda x, value: sk.set(x, [0], value))(torch.zeros(2), torch.ones(1))
    with pytest.raises(RuntimeError, match="cannot record one"):
        graph(torch.zeros(2), torch.ones(1, requires_grad=True))


def test_a_traced_graph_under_torch_func():
    def scaled(x):
        y = x * 1
        sk.set(y, [0], sk.get(x, [1]), reduce="mul")
        return y

    graph, x = make_fx(scaled)(torch.ones(2)), torch.tensor([[2.0, 3.0]])
    for jacobian in (torch.func.jacfwd, torch.func.jacrev):
        assert torch.vmap(jacobian(graph))(x).tolist() == [[[3, 2], [0, 1]]]


def test_a_bound_that_is_a_tensor():
    compiled = torch.compile(
        lambda x: sk.get(x, s[x[0] :: -1]), fullgraph=True, backend="aot_eager"
    )
    assert [compiled(torch.tensor([n, 5, 6])).tolist() for n in (1, 2)] == [[5, 1], [6, 5, 2]]


def test_compiled_vmap_of_grad():
    gradient = torch.vmap(torch.func.grad(lambda x, rows: sk.get(x, rows).sum()))
    compiled = torch.compile(gradient, fullgraph=True, backend="aot_eager")
    assert compiled(torch.ones(1, 2), torch.tensor([[1, 1]])).tolist() == [[0, 2]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: sk.get(x, np.int64(-1), mode="clip"), "cannot tell a NumPy integer"),
        (lambda x: sk.set(x.expand(2, 3), s[0, 1:], 9), "is broadcast"),
    ],
)
def test_what_would_differ_from_eager_mode_is_refused(call, message):
    compiled = torch.compile(call, fullgraph=True, backend="aot_eager")
    with pytest.raises(RuntimeError, match=message):
        compiled(torch.zeros(3, dtype=torch.uint8))


@pytest.mark.parametrize(
    "call",
    [
        lambda x, at: sk.get(x, at, mode="clip"),
        lambda x, at: sk.updated(x, at, 9, mode="clip"),
        lambda x, at: sk.set(x, at, 9, mode="drop") or x,
        lambda x, at: sk.embed(x[1], 3, at, mode="drop"),
    ],
)
def test_a_call_after_a_graph_break_is_an_eager_one(call):
    torch.compiler.reset()
    x, at = torch.arange(3.0, requires_grad=True), np.int64(-1)
    assert torch.equal(torch.compile(call, backend="aot_eager")(x + 0, at), call(x + 0, at))


def test_numpy_still_reduces_after_a_graph_break():
    torch.compiler.reset()
    add = torch.compile(lambda x, v: sk.updated(x, [0, 0, 2], v, reduce="add"), backend="eager")
    assert add(np.arange(3).astype(">i2"), torch.tensor([1, 2, 3])).tolist() == [3, 1, 5]
