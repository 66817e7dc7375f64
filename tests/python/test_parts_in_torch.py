"""Parts, segments and means under PyTorch's autograd, transforms, compiler and exporter."""

import io

import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

import slicekit as sk
import slicekit.torch
from kinds import REDUCTIONS

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")

SOURCES, TARGETS = torch.tensor([3, 0, 1, 3, 2]), torch.tensor([0, 0, 0, 2, 2])
OFFSETS = torch.tensor([0, 3, 3, 5])
THEIR_NAMES = {"add": "sum", "mul": "prod", "min": "amin", "max": "amax", "mean": "mean"}


@pytest.fixture
def leaves(rng):
    """x, the part's source and its scale."""
    torch.compiler.reset()
    shapes = [(3, 2), (4, 2), (5, 1)]
    return tuple(torch.tensor(rng.normal(size=shape), requires_grad=True) for shape in shapes)


def ours(reduce, include_self=True):
    def write(x, source, scale, sources=SOURCES, offsets=OFFSETS):
        part, bags = sk.part(source, sources, scale=scale), sk.segments(offsets)
        return sk.updated(x, bags, part, reduce=reduce, include_self=include_self)

    return write


def theirs(reduce, include_self=True):
    def write(x, source, scale):
        index, value = TARGETS[:, None].expand(5, 2), source[SOURCES] * scale
        return x.scatter_reduce(0, index, value, THEIR_NAMES[reduce], include_self=include_self)

    return write


def with_gradients(function, *inputs):
    result = function(*inputs)
    return result, torch.autograd.grad((result * result).sum(), inputs[:3])


@pytest.mark.parametrize("include_self", [True, False])
@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_gradients_of_both_orders(leaves, reduce, include_self):
    write = ours(reduce, include_self)
    assert gradcheck(write, leaves, check_forward_ad=True, fast_mode=True)
    assert gradgradcheck(write, leaves, check_fwd_over_rev=True, fast_mode=True)
    if reduce:
        assert_close(*(with_gradients(f, *leaves) for f in (write, theirs(reduce, include_self))))


def test_complex_gradients(leaves):
    leaves = [(t.detach() * (1 + 2j) + 1j).requires_grad_() for t in leaves]
    assert gradcheck(ours("mean"), leaves, check_forward_ad=True, fast_mode=True)
    assert gradgradcheck(ours("add"), leaves, fast_mode=True)


def test_only_the_scale_of_integers_has_a_gradient():
    scale = torch.tensor([0.5, 2], requires_grad=True)
    result = sk.embed(sk.part(torch.tensor([3, 4]), [1, 0], scale=scale), 1, [0, 0])
    result.backward()
    assert (result.tolist(), scale.grad.tolist()) == ([8], [4, 3])


@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_a_write_in_place_that_reads_its_own_target(leaves, reduce):
    def write(x, scale):
        x = x * 1
        sk.set(x, TARGETS, sk.part(x[1:], SOURCES % 2, scale=scale), reduce=reduce)
        return x

    x, _, scale = leaves
    assert_close(write(x, scale), sk.updated(x, TARGETS, x[1:][SOURCES % 2] * scale, reduce=reduce))
    assert gradcheck(write, (x, scale), fast_mode=True)


def test_embedding_bag(leaves):
    _, table, _ = leaves
    bags = sk.embed(sk.part(table, SOURCES), (3, 2), sk.segments(OFFSETS), reduce="mean")
    expected = torch.nn.functional.embedding_bag(SOURCES, table, OFFSETS[:-1], mode="mean")
    assert_close(*((r, torch.autograd.grad((r * r).sum(), table)) for r in (bags, expected)))


@pytest.mark.parametrize("reduce", ["add", "max", "mean"])
def test_transforms(leaves, reduce):
    inputs = tuple(t.detach() for t in leaves)
    batch = [torch.stack([t, t.flip(0) + 1]) for t in inputs]

    def transformed(write):
        gradient = torch.func.grad(lambda *a: write(*a).square().sum(), (0, 1, 2))
        return (
            gradient(*inputs),
            torch.func.jvp(write, inputs, tuple(b[1] for b in batch)),
            torch.vmap(write, (None, 0, None))(inputs[0], batch[1], inputs[2]),
            torch.vmap(gradient)(*batch),
            torch.func.hessian(lambda w: write(*inputs[:2], w).square().sum())(inputs[2]),
        )

    assert_close(transformed(ours(reduce)), transformed(theirs(reduce)))


def test_a_batch_of_indices(leaves):
    write = ours("mean")
    indices = torch.stack([SOURCES, SOURCES.flip(0)]), torch.tensor([[0, 3, 3, 5], [0, 0, 1, 5]])
    expected = torch.stack([write(*leaves, *member) for member in zip(*indices, strict=True)])
    assert_close(torch.vmap(lambda *member: write(*leaves, *member))(*indices), expected)


def test_an_empty_batch(leaves):
    result = torch.vmap(lambda scale: ours("mean")(*leaves[:2], scale))(torch.zeros(0, 5, 1))
    assert (result.shape, result.dtype) == ((0, 3, 2), torch.float64)


def layer(x, source, scale, sources, offsets):
    bags = sk.segments(offsets, sources.shape[0])
    hidden = sk.embed(sk.part(source, sources, scale=scale), x.shape, bags, reduce="mean") + x
    sk.set(hidden, bags, sk.part(source, sources, scale=-0.5), reduce="max", include_self=False)
    return sk.updated(hidden, bags, sk.part(x, bags, scale=scale), reduce="add")


def test_compile(leaves):
    compiled = torch.compile(layer, fullgraph=True, dynamic=True, backend="aot_eager")
    assert_close(*(with_gradients(f, *leaves, SOURCES, OFFSETS) for f in (compiled, layer)))
    with pytest.raises(IndexError, match="in the part's index: index 4"):
        compiled(*leaves, SOURCES + 1, OFFSETS)


def test_compiled_code_may_ask_for_a_parts_shape_and_type(leaves):
    def function(source, sources):
        part = sk.part(source, sources, scale=2)
        return sk.updated(torch.ones(part.shape, dtype=part.dtype), ..., part, reduce="add")

    compiled = torch.compile(function, fullgraph=True, backend="aot_eager")
    assert_close(compiled(leaves[1], SOURCES), leaves[1][SOURCES] * 2 + 1)


def test_inductor_takes_a_sparse_step_in_place(leaves):
    def step(table, gradient, sources, offsets):
        before = table.flip(0)
        sk.set(table, sources, sk.part(gradient, sk.segments(offsets), scale=-0.5), reduce="add")
        return before

    gradient, table = (t.detach() for t in leaves[:2])
    expected = table.flip(0), table.index_add(0, SOURCES, gradient[TARGETS], alpha=-0.5)
    before = torch.compile(step, fullgraph=True)(table, gradient, SOURCES, OFFSETS)
    assert_close((before, table), expected)


def test_export_and_load(leaves):
    class Layer(torch.nn.Module):
        forward = staticmethod(layer)

    edges, stream = {0: torch.export.Dim.DYNAMIC}, io.BytesIO()
    shapes = (None, None, edges, edges, None)
    exported = torch.export.export(Layer(), (*leaves, SOURCES, OFFSETS), dynamic_shapes=shapes)
    torch.export.save(exported, stream)
    stream.seek(0)
    loaded = torch.export.load(stream).module()
    inputs = *leaves[:2], leaves[2][:4], SOURCES[1:], torch.tensor([0, 1, 4, 4])
    assert_close(*(with_gradients(f, *inputs) for f in (loaded, layer)))


def operator_calls(function, *inputs):
    """Each call of one of slicekit's operators that the function makes, with real tensors."""
    calls = []

    class Recorder(torch.fx.Interpreter):
        def call_function(self, target, arguments, keywords):
            if getattr(target, "namespace", "") == "slicekit":
                calls.append((target, [list(a) if isinstance(a, list) else a for a in arguments]))
            return super().call_function(target, arguments, keywords)

    Recorder(make_fx(function)(*inputs)).run(*inputs)
    return calls


@pytest.mark.parametrize("reduce", ["max", "mean"])
def test_opcheck(leaves, reduce):
    def calls(x, source, scale, target, constant):
        part = sk.part(source, SOURCES + 1, scale=scale, mode="drop", fill=2)
        sk.set(target, TARGETS, sk.part(constant, SOURCES), reduce=reduce)
        return ours(reduce)(x, source, scale), sk.embed(part, (3, 2), TARGETS, reduce=reduce)

    found = operator_calls(calls, *leaves, *(t.detach().clone() for t in leaves[:2]))
    assert [op.name() for op, _ in found] == ["slicekit::set_part", *["slicekit::part"] * 2]
    for op, arguments in found:
        assert set(torch.library.opcheck(op, tuple(arguments)).values()) == {"SUCCESS"}


@pytest.mark.parametrize("name", ["updated", "set"])
def test_the_plain_operators_refuse_a_mean(name):
    x, operator = torch.zeros(2), getattr(torch.ops.slicekit, name)
    with pytest.raises(ValueError, match="have no mean"):
        operator(x, torch.ones(2), "mean", "...", [], [], "raise", False, False)
    assert not x.any()


@pytest.mark.parametrize("reduce", ["", False, 0])
def test_only_none_is_embeds_default_reduction(reduce):
    with pytest.raises(ValueError, match="reduce must be None"):
        sk.embed(torch.ones(2, requires_grad=True), 3, [0, 0], reduce=reduce)
