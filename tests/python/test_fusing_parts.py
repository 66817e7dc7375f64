"""`trace` turns a get, a product and a write into one call, where that changes no result."""

import re

import pytest

import slicekit as sk
from interfaces import specs_of
from reference import assert_same, host


@pytest.fixture
def listing(rng, put):
    """The text of a traced function, which must give what the function itself does."""

    def text_of(function, dtype="f4"):
        x, w = (rng.integers(-8, 8, shape).astype(dtype) for shape in [(6, 4), (9, 1)])
        arrays = [x * x.dtype.type(1.125), w, *rng.integers(0, 6, (2, 9))]
        program = sk.trace(function, *specs_of(arrays))
        for ours, theirs in zip(
            program(*map(put, arrays)), function(*map(put, arrays)), strict=True
        ):
            assert_same(host(ours), host(theirs))
        return str(program)

    return text_of


def set_in_place(x, w, i, j):
    sk.set(x, i, x[j] * w, reduce="add")
    return (x,)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4"])
@pytest.mark.parametrize(
    "function",
    [
        lambda x, w, i, j: (sk.embed(x[j] * w, x.shape, i),),
        lambda x, w, i, j: (sk.embed(w * sk.get(x, j), x.shape, i, reduce="max"),),
        lambda x, w, i, j: (sk.embed(x[j] * 3, (2, 4), sk.segments([0, 4, 9]), reduce="mean"),),
        lambda x, w, i, j: (sk.updated(x, i, x[j] * w, reduce="min", include_self=False),),
        set_in_place,
    ],
)
def test_a_chain_becomes_one_call(listing, function, dtype):
    text = listing(function, dtype)
    assert "part(x0[x3], scale=" in text
    # An input that is returned is copied.
    steps = [line for line in text.splitlines()[1:-1] if not re.search(r"constant|\[\.\.\.]", line)]
    assert len(steps) == 1, text


def test_a_get_keeps_its_mode_and_fill(listing):
    def function(x, w, i, j):
        return (sk.embed(sk.get(x, j * 2, mode="drop", fill=5) * w, x.shape, i),)

    assert "mode=drop" in listing(function)


def test_a_middle_that_is_used_elsewhere_is_computed(listing):
    def uses_rows(x, w, i, j):
        rows = x[j]
        return sk.embed(rows * w, x.shape, i), rows

    def uses_product(x, w, i, j):
        product = x[j] * w
        return sk.embed(product, x.shape, i), product.sum()

    assert "part(x0" not in listing(uses_rows)
    assert "part(" not in listing(uses_product)


def test_a_source_that_is_written_in_between_is_read_first(listing):
    def writes_source(x, w, i, j):
        rows = x[j]
        x[1:][...] = 0
        return (sk.embed(rows * w, x.shape, i),)

    def writes_scale(x, w, i, j):
        product = x[j] * w
        w[...] = 0
        return (sk.embed(product, x.shape, i),)

    assert "part(x0" not in listing(writes_source)
    assert "part(" not in listing(writes_scale)


def test_narrow_products_are_still_rounded(listing):
    assert "scale=" not in listing(lambda x, w, i, j: (sk.embed(x[j] * w, x.shape, i),), "f2")


def test_a_factor_that_stretches_the_rows(listing):
    listing(lambda x, w, i, j: (sk.embed(x[j, :1] * x[0], x.shape, i),))
    listing(lambda x, w, i, j: (sk.embed(x[j[:1]] * w, x.shape, i),))


def test_gradients_of_a_fused_chain(run):
    def gradients(x, w, i, j):
        result = sk.embed(x[j] * w, (2,), i)
        return sk.grad((result * result).sum(), [x, w])

    dx, dw = run(lambda *a: tuple(gradients(*a)), [1.0, 2], [3.0, 4, 5], [0, 0, 1], [0, 1, 1])
    assert (dx.tolist(), dw.tolist()) == ([66, 188], [22, 44, 40])
