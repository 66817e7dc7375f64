"""From outside, a process under `accelerate()` is still PyTorch."""

import concurrent.futures
import functools
import gc
import signal

import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

import slicekit.torch
from acceleration import compare, outcome, switched_on
from slicekit._frameworks.torch.aten import switch as switching

X = torch.arange(24.0).view(6, 4)
ROWS = torch.tensor([5, 0, 5, 2])


def is_overridden():
    return "switch.py" in torch._C._dispatch_dump("aten::index_select")


def test_it_lasts_until_the_last_one_is_closed():
    first = slicekit.torch.accelerate()
    with slicekit.torch.accelerate():
        first.close()
        first.close()
        assert is_overridden()
    assert not is_overridden()


def test_the_report():
    large = torch.ones(100_000, 2)
    with slicekit.torch.accelerate() as acceleration:
        for x in (large, large, X[:0]):
            x.index_select(0, torch.arange(len(x)))
        large.index_add_(0, torch.arange(len(large)), large * 1, alpha=3)
    X.index_select(0, ROWS)
    head, columns, *lines = acceleration.report().splitlines()
    assert head.startswith("slicekit: indexing took")
    assert columns.split()[:4] == ["operator", "calls", "seconds", "share"]
    fields = {line.split()[0]: (line.split()[1], line.split("%  ")[1]) for line in lines}
    assert fields == {"index_select": ("3", "1 (no elements)"), "index_add_": ("1", "1 (alpha)")}


def test_an_operator_whose_answer_differs_is_left(monkeypatch):
    def wrong(context, *arguments):
        return context.original(*arguments) + 1

    changed = [o._replace(in_python=o.in_python and wrong) for o in switching.OPERATORS[:7]]
    monkeypatch.setattr(switching, "OPERATORS", changed)
    with pytest.warns(
        RuntimeWarning, match="leaves index.Tensor, constant_pad_nd to PyTorch: its answer differs"
    ):
        acceleration = slicekit.torch.accelerate(everywhere=True)
    with acceleration:
        assert X.t()[ROWS % 4][0, 0] == 1
        assert is_overridden()
    assert "leaves index.Tensor" in acceleration.report()


def test_a_missing_interface_leaves_everything(monkeypatch):
    monkeypatch.delattr(torch.library, "get_kernel")
    with (
        pytest.warns(RuntimeWarning, match="get_kernel"),
        slicekit.torch.accelerate(everywhere=True),
    ):
        assert X[ROWS][0, 0] == 20
    assert not is_overridden()


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
def test_it_can_be_switched_on_in_any_mode(mode):
    with mode(), torch.device("meta"), torch.autocast("cpu"), switched_on() as taken:
        assert X[ROWS].tolist() == [X[row].tolist() for row in ROWS.tolist()]
    assert taken("index.") == 1


def test_it_can_be_switched_on_inside_a_transform():
    def loss(x):
        with switched_on():
            return x[ROWS].sum()

    assert torch.func.grad(loss)(X)[:, 0].tolist() == [1, 0, 1, 0, 0, 2]


@pytest.mark.filterwarnings("ignore:Warning only once")
def test_another_librarys_kernel_stays():
    library = torch.library.Library("aten", "IMPL")
    library.impl("flip", lambda x, dims: x * 0, "CPU")
    with pytest.warns(RuntimeWarning, match="flip .* another library"), slicekit.torch.accelerate():
        assert not X.flip(0).any()
    library._destroy()


def test_an_error_from_a_signal_handler_is_not_taken_for_a_refusal(request):
    def handler(*_):
        raise RuntimeError("time is up")

    def work():
        signal.setitimer(signal.ITIMER_REAL, 0.002)
        while signal.getitimer(signal.ITIMER_REAL)[0]:
            X.t()[ROWS % 4]

    # JAX has a callback for the collector, and Python ignores an error that is raised inside that.
    gc.disable()
    request.addfinalizer(gc.enable)
    before = signal.signal(signal.SIGALRM, handler)
    with switched_on():
        for _ in range(20):
            with pytest.raises(RuntimeError, match="time is up"):
                work()
    signal.signal(signal.SIGALRM, before)


def test_a_batch_of_one_is_taken():
    with slicekit.torch.accelerate() as acceleration:
        X[None][:, ROWS]
    assert acceleration.report().endswith("%  0")


def test_results_can_be_resized_and_shared():
    with switched_on() as taken:
        results = [X[ROWS], X.flip(0), X.index_add(0, ROWS, X[:4]), X.t().contiguous()]
    assert taken() == len(results)
    for result in results:
        assert result._base is None
        assert result.untyped_storage().nbytes() == result.nbytes
        assert result.resize_(1000).share_memory_().is_shared()


def test_operands_can_still_be_resized():
    x = X.clone()
    with switched_on() as taken:
        x[ROWS] = x[ROWS] + 1
    assert taken() == 2
    assert len(x.resize_(1000)) == 1000


def test_a_write_raises_the_version_once():
    x = X.clone()
    with switched_on() as taken:
        x.index_add_(0, ROWS, X[:4]).masked_fill_(X > 3, 0)[ROWS] = 1
    assert (taken(), x._version) == (3, 3)


def test_sums_of_narrow_floats_are_no_worse():
    ones = torch.ones(1000, dtype=torch.bfloat16)
    with switched_on():
        assert ones[:1].index_add(0, torch.zeros(1000, dtype=torch.int64), ones) == 1000


def jvp():
    def function(x):
        return x.index_select(0, ROWS).index_add(0, ROWS % 4, x[:4] ** 2).flip(1)

    return torch.func.jvp(function, (X,), (X + 1,))


def second_derivative():
    x = X.clone().requires_grad_()
    (first,) = torch.autograd.grad((x[ROWS][:, 1:] ** 3).sum(), x, create_graph=True)
    return torch.autograd.grad(first.sum(), x)


def deterministic():
    torch.use_deterministic_algorithms(True)
    try:
        return X.clone().index_put_((ROWS,), X[:4]), X.scatter_add(1, ROWS[None] % 4, X)
    finally:
        torch.use_deterministic_algorithms(False)


def onto_itself(write):
    x = X.clone()
    return write(x)


class Marked(torch.Tensor):
    pass


CASES = {
    "jvp": jvp,
    "vmap": lambda: torch.vmap(lambda row: row[ROWS % 4].flip(0))(X),
    "jacrev": lambda: torch.func.jacrev(lambda x: x.gather(0, ROWS[None]))(X),
    "functionalize": lambda: torch.func.functionalize(
        lambda x: (x * 1).index_copy_(1, ROWS % 4, x)
    )(X),
    "second derivative": second_derivative,
    "deterministic": deterministic,
    "an embedding of -100": lambda: torch.embedding(X.repeat(50, 1), torch.tensor([1, -100])),
    "a negative scatter": lambda: X.scatter(0, -ROWS[None], 1.0),
    "a mask of bytes": lambda: X[(X > 3).byte()],
    "a fill through bytes": lambda: X.masked_fill((X > 3).byte(), 0),
    "out": lambda: torch.index_select(X, 0, ROWS, out=torch.empty(4, 4).t()),
    "channels last": lambda: X.view(2, 3, 2, 2).to(memory_format=torch.channels_last)[ROWS % 2],
    "conjugates": lambda: (X * 1j).conj().t().clone()[ROWS % 4],
    "a lazy negation": lambda: (X * 1j).conj().imag.flip(0),
    "a source in the target": lambda: onto_itself(lambda x: x.index_add_(0, ROWS, x[:4])),
    "a value in the target": lambda: onto_itself(lambda x: x.index_put_((ROWS,), x[:4])),
    "an expanded target": lambda: X[:1].clone().expand(6, 4).index_add_(0, ROWS, X[:4]),
    "a subclass": lambda: [type(y := X.as_subclass(Marked)[ROWS]), y],
    "sparse": lambda: X.to_sparse().clone().index_select(0, ROWS).to_dense(),
    "float8": lambda: X.to(torch.float8_e5m2).t().contiguous()[ROWS % 4].float(),
    "a scalar near a tie": lambda: X.half().masked_fill(X > 3, 1 + 2**-11 + 2**-30),
    "an alpha that overflows": lambda: (X * 0 - 3e38).index_add(
        0, ROWS[:2], X[:2] * 0 + 2e38, alpha=2
    ),
}


# A case that broke would raise alike on both sides, so those that should raise are listed.
REFUSED = {
    "an embedding of -100",
    "a negative scatter",
    "a fill through bytes",
    "a source in the target",
    "a value in the target",
    "an expanded target",
}


@pytest.mark.parametrize("name", CASES)
def test_as_in_pytorch(name):
    assert isinstance(outcome(CASES[name]), type) == (name in REFUSED)
    compare([(name, CASES[name])], tolerance=0)


def test_modes_see_the_same_calls():
    seen = []

    class Functions(TorchFunctionMode):
        def __torch_function__(self, function, _, args=(), kwargs=None):
            seen.append(function)
            return function(*args, **(kwargs or {}))

    class Operators(TorchDispatchMode):
        def __torch_dispatch__(self, function, _, args=(), kwargs=None):
            seen.append(function)
            return function(*args, **(kwargs or {}))

    def trace():
        seen.clear()
        with Functions(), Operators():
            X[ROWS].flip(0)
        return list(seen)

    expected = trace()
    with switched_on() as taken:
        assert trace() == expected
    assert taken() == 2


def test_dynamo_does_not_compile_the_kernels():
    graphs = []

    @torch.compile(backend=lambda graph, _: graphs.append(graph) or graph)
    def function(x):
        return x[x > 3].flip(0)

    function(X)
    count = len(graphs)
    torch.compiler.reset()
    with switched_on() as taken:
        assert function(X)[0] == 23
    assert (len(graphs), taken()) == (2 * count, 2)


def test_threads():
    x = torch.randn(1000, 100)

    def work(seed):
        rows = torch.arange(seed, 5000 + seed) % 1000
        return torch.zeros_like(x).index_add_(0, rows, x[rows])

    with switched_on() as taken, concurrent.futures.ThreadPoolExecutor(4) as pool:
        results = list(pool.map(work, range(16)))
    assert taken() == 32
    torch.testing.assert_close(results, [5 * x] * 16)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_workers():
    x = torch.randn(2000, 200)
    with switched_on():
        expected = x.flip(0)
        loader = torch.utils.data.DataLoader(
            [x, x],
            None,
            collate_fn=functools.partial(torch.flip, dims=[0]),
            num_workers=2,
            multiprocessing_context="fork",
        )
        assert [batch.equal(expected) for batch in loader] == [True, True]
