"""`torch.compile(backend="slicekit")` fuses chains, and keeps a program's meaning."""

import subprocess
import sys

import pytest
import torch
from torch.nn import functional

from slicekit._frameworks.torch.fusion import calls
from slicekit._frameworks.torch.fusion.backend import compile_graph

NODES, EDGES, WIDTH = 7, 30, 5


def inputs(nodes=NODES, edges=EDGES):
    """x, a weight for each edge, and the edges' sources and targets."""
    generator = torch.Generator().manual_seed(0)
    options = {"dtype": torch.float64, "generator": generator, "requires_grad": True}
    x, w = torch.randn(nodes, WIDTH, **options), torch.randn(edges, 1, **options)
    return x, w, *torch.randint(nodes - 1, (2, edges), generator=generator)


def spread(index, like):
    return index.view(-1, 1).expand_as(like)


def as_in_pyg(x, w, src, dst):
    messages = w * x.index_select(-2, src)
    count = messages.new_zeros(len(x)).scatter_add_(0, dst, messages.new_ones(messages.size(0)))
    total = messages.new_zeros(x.shape).scatter_add_(0, spread(dst, messages), messages)
    return total / count.clamp(min=1)[:, None]


def in_place(x, w, src, dst):
    out = torch.zeros(x.shape, dtype=x.dtype)
    out.index_add_(0, dst, x[src] * w)
    return out.relu_()


def through_a_view(x, w, src, dst):
    out = torch.zeros_like(x)
    view = out[1:]
    out.index_add_(0, dst, x[src])
    return view * 2


def onto_its_source(x, w, src, dst):
    y = x * 2
    return y.index_add_(0, dst, y[src] * w)


def written_afterwards(x, w, src, dst):
    y = x * 2
    out = torch.zeros_like(x).index_add(0, dst, y[src] * w)
    return out + y.add_(1)


def twice(x, w, src, dst):
    first, second = torch.zeros_like(x), torch.zeros_like(x)
    first.index_add_(0, dst, x[src])
    second.index_add_(0, src, first[dst] * w)
    return second.index_add_(0, dst, first[src])


def product_in_place(x, w, src, dst):
    rows = x[src]
    rows *= w.detach()
    return x.index_add(0, dst, rows.to(x.dtype))


def index_written_afterwards(x, w, src, dst):
    src = src.clone()
    out = torch.zeros_like(x).index_add_(0, dst, x.detach()[src] * w)
    src.zero_()
    return out


def counted(x, w, src, dst):
    rows = x[src].contiguous()
    counts = torch.ones_like(x).index_add(0, dst, torch.ones_like(rows))
    return torch.zeros(x.shape).to(rows).index_add(0, dst, rows) / counts


def no_columns(x, w, src, dst):
    rows = x[:, :0][src]
    return x[:, :0].scatter_add(0, spread(dst, rows), rows).sum() + x


def reduced(reduce, include_self):
    def function(x, w, src, dst):
        rows = (x if reduce == "mean" else x.detach())[src]
        index, zeros = spread(dst, rows), torch.zeros_like(x)
        return w[0] * zeros.scatter_reduce(0, index, rows, reduce, include_self=include_self)

    return function


FUSED = {
    "as in PyTorch Geometric": as_in_pyg,
    "in place": in_place,
    "through a view": through_a_view,
    "onto its source": onto_its_source,
    "written afterwards": written_afterwards,
    "twice": twice,
    "a product in place": product_in_place,
    "its index is written afterwards": index_written_afterwards,
    "counted": counted,
    "no columns": no_columns,
    "keywords": lambda x, w, src, dst: torch.index_add(
        x, dim=0, index=dst, source=torch.mul(torch.index_select(x, dim=0, index=src), other=0.5)
    ),
    "embedding": lambda x, w, src, dst: x.index_add(0, dst, functional.embedding(src, x).mul(w)),
    "index_put": lambda x, w, src, dst: x.index_put((dst - NODES,), x[-src, :], accumulate=True),
    "gather and repeat": lambda x, w, src, dst: x.scatter_add(
        0, dst[:, None].repeat(1, WIDTH), x.gather(0, src[:, None].expand(-1, WIDTH)) * w
    ),
    "columns": lambda x, w, src, dst: x.t().contiguous().index_add(1, dst, x.t()[..., src] * w.t()),
    "other axes": lambda x, w, src, dst: x.new_zeros(WIDTH, EDGES).index_add(
        0, dst[:NODES] % WIDTH, x[:, src % WIDTH]
    ),
    "two gathers": lambda x, w, src, dst: x.index_add(0, dst, x[src] * x[dst]),
    "index_reduce": lambda x, w, src, dst: x.index_reduce(0, dst, x[src], "mean"),
    **{f"{r} {s}": reduced(r, s) for r in ("mean", "amax") for s in (True, False)},
}


def middle_is_returned(x, w, src, dst):
    rows = x[src]
    return torch.cat([x.index_add(0, dst, rows), rows])


def written_between(write):
    def function(x, w, src, dst):
        y, w, src = x * 2, w * 2, src.clone()
        rows = y.detach()[src] * w.detach()
        write(y, w, src, rows)
        return x.index_add(0, dst, rows)

    return function


def without_gradient(x, w, src, dst):
    with torch.no_grad():
        rows = x[src]
    return x.index_add(0, dst, rows)


def ties_with_zero(x, w, src, dst):
    rows = (x - x.detach())[src]
    return torch.zeros_like(x).scatter_reduce(
        0, spread(dst, rows), rows, "amax", include_self=False
    )


def onto_its_middle(x, w, src, dst):
    rows = x[src] * 2
    return rows.index_add(0, dst, rows)


def repeated_and_written(x, w, src, dst):
    index = dst[:, None].repeat(1, WIDTH)
    index[:, 1] = 0
    return x.scatter_add(0, index, x[src])


def transposed_afterwards(x, w, src, dst):
    index = dst[None, :WIDTH].expand(WIDTH, WIDTH)
    out = x.detach().scatter_add(0, index, x.detach()[src[:WIDTH]])
    index.t_()
    return out * x


UNFUSED = {
    "onto its middle": onto_its_middle,
    "a repeated index is written": repeated_and_written,
    "a layout changes afterwards": transposed_afterwards,
    "its middle is returned": middle_is_returned,
    "its source is written": written_between(lambda y, *_: y.add_(1)),
    "its source is assigned": written_between(lambda y, *_: y.t().__setitem__(0, 5)),
    "its source is an out": written_between(lambda y, *_: torch.ones(y.shape, out=y.detach())),
    "its source passes an activation": written_between(lambda y, *_: functional.relu(y, True)),
    "its scale is written": written_between(lambda y, w, *_: w.data.zero_()),
    "its index is written": written_between(lambda y, w, src, _: src.zero_()),
    "its middle is written": written_between(lambda *all_of: all_of[-1].neg_()),
    "a part has no gradient": without_gradient,
    "ties with zero": ties_with_zero,
    "alpha": lambda x, w, src, dst: x.index_add(0, dst, x[src], alpha=2),
    "an assignment": lambda x, w, src, dst: x.index_put((dst[:1],), x[src[:1]]),
    "an index for each element": lambda x, w, src, dst: x.scatter_add(
        0, (dst[:, None] + torch.arange(WIDTH)) % NODES, x[src]
    ),
    "a cropped scatter": lambda x, w, src, dst: x.scatter_add(0, dst[:, None], x.detach()[src]),
    "a wider product": lambda x, w, src, dst: x.index_add(0, dst, x.float()[src] * w),
    "a padding row": lambda x, w, src, dst: x.index_add(0, dst, functional.embedding(src, x, 1)),
}


def compiled(function, **options):
    """With a list that receives the count of fused gathers in each graph."""
    counts = []

    def backend(module, examples):
        result = compile_graph(module, examples)
        counts.append(len(module.graph.find_nodes(op="call_function", target=calls.stand_in)))
        return result

    torch.compiler.reset()
    return torch.compile(function, backend=backend, **options), counts


def derivatives(function, x, w, *edges):
    result = function(x, w, *edges)
    options = {"allow_unused": True, "materialize_grads": True}
    first = torch.autograd.grad((result**3).sum(), (x, w), create_graph=True, **options)
    return result, first, torch.autograd.grad(first[0].sum() + first[1].sum(), (x, w), **options)


@pytest.mark.filterwarnings("ignore:index_reduce")
@pytest.mark.parametrize("name", FUSED | UNFUSED)
def test_values_and_gradients(name):
    function = (FUSED | UNFUSED)[name]
    ours, counts = compiled(function)
    torch.testing.assert_close(derivatives(ours, *inputs()), derivatives(function, *inputs()))
    assert any(counts) == (name in FUSED)


def test_sizes_that_vary():
    ours, counts = compiled(as_in_pyg, dynamic=True, fullgraph=True)
    for sizes in [(7, 30), (40, 12), (9, 0)]:
        torch.testing.assert_close(ours(*inputs(*sizes)), as_in_pyg(*inputs(*sizes)))
    assert counts[0] == 2


def test_numbers_that_vary_and_sizes_from_the_data():
    def function(x, src, dst, factor):
        rows = x[src] * factor
        return rows.new_zeros(int(dst.max()) + 1, WIDTH).index_add_(0, dst, rows)

    ours, counts = compiled(function, fullgraph=True)
    x, _, src, dst = inputs()
    for factor in (0.5, 0.25, 3.0):
        torch.testing.assert_close(ours(x, src, dst, factor), function(x, src, dst, factor))
    assert set(counts) == {2}


def test_zeros_that_are_also_the_value():
    def function(x, dst):
        zeros = torch.zeros_like(x)
        return zeros.index_add(0, dst, zeros)

    x = torch.ones(20_000, 4)
    assert not compiled(function)[0](x, torch.arange(len(x))).any()


def test_inductors_settings_are_ignored():
    ours = torch.compile(in_place, backend=compile_graph, mode="reduce-overhead")
    torch.testing.assert_close(ours(*inputs()), in_place(*inputs()))


def test_inputs_that_share_memory_only_in_a_later_call():
    def function(x, other, src):
        rows = x[src]
        other.zero_()
        return torch.zeros_like(x).index_add(0, src, rows)

    ours, src = compiled(function)[0], torch.arange(4)
    ours(torch.ones(4, 2), torch.ones(4, 2), src)
    x = torch.ones(4, 2)
    assert ours(x, x.view(4, 2), src).all()


@pytest.mark.parametrize("side", [2, 3])
@pytest.mark.parametrize("position", [-1, NODES])
def test_a_bad_position_is_an_error_of_pytorchs_type(side, position):
    operands = inputs()
    operands[side][3] = position
    with pytest.raises((IndexError, RuntimeError)) as theirs:
        as_in_pyg(*operands)
    with pytest.raises(theirs.type):
        compiled(as_in_pyg)[0](*operands)


def test_large_lookups_outside_chains():
    def softmax(x, w, src, dst):
        scores = x[src].exp()
        return scores / torch.zeros_like(x).index_add_(0, dst, scores)[dst]

    operands = inputs(100, 20_000)
    ours = compiled(softmax)[0]
    torch.testing.assert_close(derivatives(ours, *operands), derivatives(softmax, *operands))


def test_it_is_found_with_no_import():
    code = (
        "import sys, torch; assert 'slicekit' not in sys.modules;"
        "f = torch.compile(lambda x, i: x.index_add(0, i, x[i]), backend='slicekit');"
        "assert f(torch.ones(2, 3), torch.tensor([1, 1])).sum() == 12"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
