"""A part means `get` times its scale, wherever its array is."""

import dask.array as da
import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import torch

import reference
import slicekit as sk
from kinds import REDUCTIONS
from reference import assert_same
from slicekit import Spec, s
from writers import each_way, listed

TABLE = np.array([[1.0, 2], [10, 20], [100, 200]])


def test_the_uses_that_it_is_for(put):
    table, ids, bags = put(TABLE), put([0, 2, 1, 1]), sk.segments(put([0, 2, 2, 4]))
    weighted = sk.part(table, ids, scale=put([[2.0], [1], [1], [-3]]))
    assert listed(sk.embed(weighted, (2, 2), [1, 1, 0, 1])) == [[10, 20], [72, 144]]
    means = sk.embed(sk.part(table, ids), (3, 2), bags, reduce="mean")
    assert listed(means) == [[50.5, 101], [0, 0], [10, 20]]
    sk.set(table, ids, sk.part(means, bags, scale=-2), reduce="add")
    assert listed(table) == [[-100, -200], [-30, -60], [-1, -2]]
    mask = put(TABLE > 15)
    sk.set(table, mask, sk.part(put(TABLE), mask))
    assert listed(table) == [[-100, -200], [-30, 20], [100, 200]]


def test_x_is_read_when_the_verb_runs():
    x = np.zeros(2)
    part = sk.part(x, [1, 1])
    x[1] = 4
    assert sk.embed(part, 1, [0, 0]).tolist() == [8]


@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_overlap_gives_the_result_of_copying_first(rng, put, reduce):
    start, (i, j) = rng.integers(-3, 4, (40, 5)).astype("f4"), rng.integers(0, 40, (2, 60))
    calls = [
        lambda x: (i, x, j, None),
        lambda x: (s[1:], x, s[:-1], 2),
        lambda x: (s[:], x, s[::-1], None),
        lambda x: (i, x[::-1], j, x[3]),
        lambda x: (i[:40], x * 1, j[:40], x[:, :1]),
        lambda x: (sk.segments([0, 20, 20, 60]), x, j % 3, None),
        lambda x: (start[:, 0] > 0, x[::-1], start[:, 0] > 0, None),
    ]
    for call in calls:
        for include_self in (True, False):
            options = {"reduce": reduce, "include_self": include_self}
            index, source, source_index, scale = call(start)
            value = sk.get(source, source_index) * (1 if scale is None else scale)
            expected = sk.updated(start, index, value, **options)
            for x in (start.copy(), put(start)):
                index, source, source_index, scale = call(x)
                sk.set(x, index, sk.part(source, source_index, scale=scale), **options)
                assert listed(x) == expected.tolist()


@pytest.mark.parametrize("targets", [sk.segments([0, 2, 2, 3]), np.array([0, 0, 2])])
@pytest.mark.parametrize(("reduce", "combine"), [("add", np.add), ("max", np.maximum)])
def test_sorted_targets_whose_rows_are_not_contiguous(targets, reduce, combine):
    values = np.arange(1, 25, dtype="f4").reshape(2, 3, 4)
    expected = np.zeros_like(values)
    expected[:, 0], expected[:, 2] = combine(values[:, 0], values[:, 1]), values[:, 2]
    part = sk.part(values, s[:, [0, 1, 2]])
    assert_same(sk.embed(part, values.shape, s[:, targets], reduce=reduce), expected)
    wide = np.zeros((2, 3, 8), "f4")
    sk.set(wide[..., ::2], s[:, targets], part, reduce=reduce, include_self=False)
    assert np.array_equal(wide[..., ::2], expected)
    assert not wide[..., 1::2].any()


def test_the_gradient_of_one_segment_that_is_broadcast():
    x = sk.Tensor(TABLE, True)
    result = sk.embed(sk.part(x, sk.segments([0, 0, 1])), (3, 2), [0, 1, 2])
    assert listed(sk.grad(result, x, TABLE)[0]) == [[0, 0], [111, 222], [0, 0]]


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_the_narrow_gradient_of_a_part_that_is_broadcast(dtype):
    x = sk.Tensor(np.ones((6, 1), dtype), True)
    result = sk.embed(sk.part(x, [4, 1]), (2, 3), [0, 1])
    (gradient,) = sk.grad(result, x, np.arange(6).reshape(2, 3).astype(dtype))
    assert_same(gradient.numpy(), np.array([[0], [12], [0], [0], [3], [0]], dtype))


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_the_narrow_gradient_of_weights_that_a_batch_shares(rng, dtype):
    x, (sources, targets) = rng.integers(-3, 4, (2, 9, 3)), rng.integers(0, 9, (2, 5000))
    weights = sk.Tensor(np.ones((5000, 1), dtype), True)
    result = sk.embed(
        sk.part(x.astype(dtype), s[:, sources], scale=weights), x.shape, s[:, targets]
    )
    expected = (x[:, sources] * x[:, targets]).sum(axis=(0, 2))[:, None]
    assert_same(sk.grad(result, weights, x.astype(dtype))[0].numpy(), expected.astype(dtype))


def test_the_indices_may_lie_in_the_target():
    x = np.array([0, 1, 3, 2, 0, 1])
    sk.set(x, x[3:], sk.part(np.arange(10, 14), x[:3]))
    assert listed(x) == [11, 13, 10, 2, 0, 1]
    x = np.array([0, 1, 3])
    sk.set(x, sk.segments(x), sk.part(np.arange(10, 14), sk.segments(x)), reduce="add")
    assert listed(x) == [10, 23, 3]


@each_way
@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("reduce", ["add", "mean"])
def test_narrow_products_are_not_rounded_before_the_sum(way, dtype, reduce):
    """Rounded, the first product would lose its last term, which is all that the sum has."""

    def write(updated, x, source, scale):
        part = sk.part(source, [0, 1], scale=scale)
        return updated(x, [0, 0], part, reduce=reduce, include_self=False)

    step = float(ml_dtypes.finfo(dtype).eps)
    source = np.array([[1 + step] * 3, [1 + 2 * step] * 3], dtype)
    result = way(write, np.ones((1, 3), dtype), source, np.array([[1 + step], [-1]], dtype))
    assert_same(result, np.full((1, 3), step**2 / (2 if reduce == "mean" else 1), dtype))


@pytest.mark.parametrize("convert", [np.asarray, da.from_array])
@pytest.mark.parametrize(("own", "target"), [(">f2", "f2"), ("f2", ">f2"), (">f2", ">f2")])
def test_nor_are_they_beside_swapped_bytes(convert, own, target):
    source = convert(np.array([1 + 2**-10, 1 + 2**-9], own))
    part = sk.part(source, [0, 1], scale=[1 + 2**-10, -1])
    assert sk.updated(np.zeros(1, target), [0, 0], part, reduce="add").tolist() == [2**-20]
    embedded = sk.embed(part, 1, [0, 0])
    assert (embedded.dtype, np.asarray(embedded).tolist()) == (own, [2**-20])


@each_way
def test_a_number_is_not_rounded_to_a_narrow_type(way):
    def write(updated, x, source):
        return updated(x, [0], sk.part(source, [0], scale=2.0**17), reduce="add")

    assert way(write, np.zeros(1, "f2"), np.array([2.0**-10], "f2")).tolist() == [128]


@pytest.mark.parametrize("is_sorted", [False, True])
@pytest.mark.parametrize(("width", "dtype"), [(3, "f4"), (64, "f4"), (40, "f2"), (17, "f8")])
def test_the_same_bits_for_any_number_of_threads(rng, using_threads, is_sorted, width, dtype):
    nodes, edges = 2000, 60_000
    hubs = rng.choice([0, 777, nodes - 1], edges, p=[0.1, 0.8, 0.1])
    targets = np.where(rng.random(edges) < 0.7, hubs, rng.integers(0, nodes, edges))
    indices = [targets]
    if is_sorted:
        targets.sort()
        indices.append(sk.segments(targets.searchsorted(np.arange(nodes + 1))))
    x, scale = (rng.normal(size=shape).astype(dtype) for shape in [(nodes, width), (edges, 1)])
    sources = rng.permutation(targets)

    def bits(index, reduce):
        leaves = sk.Tensor(x, True), sk.Tensor(scale, True)
        part = sk.part(leaves[0], sources, scale=leaves[1])
        result = sk.embed(part, x.shape, index, reduce=reduce)
        return [t.numpy().tobytes() for t in (result, *sk.grad(result, leaves, x))]

    for reduce in ("add", "mean"):
        sk.set_num_threads(1)
        expected = bits(targets, reduce)
        if dtype != "f2":
            plain = sk.embed(x[sources] * scale, x.shape, targets, reduce=reduce)
            assert plain.tobytes() == expected[0]
        for threads in (2, 5):
            sk.set_num_threads(threads)
            with using_threads():
                assert all(bits(index, reduce) == expected for index in indices)


@pytest.mark.parametrize(
    ("own", "scale", "expected"),
    [
        ("i2", None, "i2"),
        ("i2", 3, "i2"),
        ("i2", np.ones(2, "i4"), "i2"),
        ("i2", 0.5, "f4"),
        ("i2", np.ones(2, "f2"), "f2"),
        ("?", 0.5, "f4"),
        ("?", True, "?"),
        ("f2", np.ones(2, "f4"), "f2"),
        ("f4", np.float64(2), "f4"),
        ("f4", [1, 2], "f4"),
        ("c8", 1j, "c8"),
    ],
)
def test_shape_and_type(own, scale, expected):
    for convert in (np.asarray, sk.Tensor, torch.tensor, jnp.asarray, da.from_array):
        x = convert(TABLE.astype(own))
        part, like = sk.part(x, [[2], [0]], scale=scale), convert(np.zeros(1, expected))
        assert (part.shape, part.dtype) == ((2, 1, 2), like.dtype)
        result = sk.embed(part, (2, 1, 2), ...)
        assert (type(result), result.dtype) == (type(x), like.dtype)
        product = TABLE.astype(own)[[[2], [0]]] * (1 if scale is None else scale)
        assert np.array_equal(result, product)


def test_shape_and_type_while_tracing():
    seen = []

    def look(x, ids, scale):
        parts = sk.part(x, ids, scale=scale), sk.part(x, sk.segments(ids, 7)), sk.part(x, x > 0)
        seen.append([(part.shape, str(part.dtype).removeprefix("torch.")) for part in parts])
        return x

    arrays = np.ones((3, 2), "i4"), np.array([0, 2]), np.ones(2, "f2")
    sk.trace(look, *(Spec(a.shape, a.dtype) for a in arrays))
    jax.eval_shape(look, *arrays)
    torch.vmap(look)(*(torch.tensor(a)[None] for a in arrays))
    assert seen == [[((2, 2), "float16"), ((7, 2), "int32"), ((None,), "int32")]] * 3


def test_the_type_with_a_list_of_recorded_scales():
    scale = [torch.tensor(2.0, requires_grad=True), 3]
    part = sk.part(torch.tensor(TABLE, requires_grad=True), 0, scale=scale)
    assert part.dtype == sk.embed(part, 2, ...).dtype == torch.float64

    def check(x, factor):
        part = sk.part(x, 0, scale=[factor, factor])
        assert part.dtype == sk.embed(part, 2, ...).dtype == np.float16

    jax.eval_shape(check, TABLE.astype("i4"), np.float16(2))


@pytest.mark.parametrize(("scale", "expected"), [(2, ">i4"), (0.5, "f4")])
def test_the_type_of_a_swapped_part(scale, expected):
    part = sk.part(TABLE.astype(">i4"), 0, scale=scale)
    assert part.dtype == sk.embed(part, 2, ...).dtype == expected


def test_the_shape_of_a_part_is_checked():
    with pytest.raises(IndexError, match="too many indices"):
        _ = sk.part(TABLE, s[0, 0, 0]).shape
    with pytest.raises(TypeError, match="complex"):
        _ = sk.part(TABLE, 0, scale=np.ones(2, "c8")).dtype


def test_shape_with_segments():
    offsets = Spec((4,), "i4")
    assert sk.shape((3, 2), sk.segments([0, 2, 2, 5])) == (5, 2)
    assert sk.shape((2, None), s[:, sk.segments(offsets, 5)]) == (2, 5)
    assert sk.shape((3, 2), sk.segments(offsets)) == (None, 2)
    assert sk.shape((3, 2), sk.segments([0])) == (0, 2)
    with pytest.raises(ValueError, match="never fall"):
        sk.shape((3, 2), sk.segments([0, 2, 1]))


def test_explain():
    x, part = np.zeros((2, 2)), sk.part(TABLE, [0, 2, 1], scale=2)
    lines = sk.explain(x, sk.segments([0, 1, 3]), value=part, reduce="mean").splitlines()
    assert lines[:2] == ["target:  (3, 2) of float64", "part:    (3, 2) of float64"]
    assert "3 rows of 2 elements" in lines[2]
    assert "whole runs" in sk.explain(x, sk.segments([0, 1, 3]), value=part, reduce="add")
    assert "segments" not in sk.explain(x, [1, 0, 1], value=part, reduce="add")
    assert "is computed" in sk.explain(x, [1, 0], value=sk.part(x, [0, 1]))
    assert "kernel:  none" in sk.explain(x, [], value=sk.part(TABLE, []))
    assert "(3, 2) of float64" in sk.explain(x, sk.segments([0, 1, 3]))
    assert not x.any()
    with pytest.raises(IndexError, match="in the target's index: index 2"):
        sk.explain(x, [0, 1, 2], value=part)
    with pytest.raises(TypeError, match="part"):
        sk.explain(x, 0, value=TABLE[0])
    with pytest.raises(TypeError, match="list is read first"):
        sk.explain(x, 0, value=sk.part([[1.0, 2]], 0))


@pytest.fixture(params=["file", "dask", "dask from a file", "list", "swapped"])
def elsewhere(request, tmp_path):
    """The table where the engine cannot borrow it."""
    np.save(tmp_path / "table.npy", TABLE)
    return {
        "file": lambda: sk.open(tmp_path / "table.npy"),
        "dask": lambda: da.from_array(TABLE, (2, 1)),
        "dask from a file": lambda: da.from_array(sk.open(tmp_path / "table.npy"), 2),
        "list": TABLE.tolist,
        "swapped": lambda: TABLE.astype(">f8"),
    }[request.param]()


@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_parts_that_are_read_first(elsewhere, reduce):
    options = {"scale": np.array([[1], [2], [-1]]), "mode": "drop", "fill": 3}
    part, bags = sk.part(elsewhere, [2, 5, 0], **options), sk.segments([0, 2, 2, 3])
    value = np.array([[100.0, 200], [6, 6], [-1, -2]])
    assert (part.shape, np.dtype(part.dtype).name) == ((3, 2), "float64")
    embedded = sk.embed(part, (3, 2), bags, reduce=reduce)
    assert np.array_equal(embedded, sk.embed(value, (3, 2), bags, reduce=reduce))
    expected = sk.updated(TABLE, bags, value, reduce=reduce).tolist()
    for x in (TABLE.copy(), sk.Tensor(TABLE.copy()), torch.tensor(TABLE, requires_grad=True) * 1):
        sk.set(x, bags, part, reduce=reduce)
        assert listed(x) == expected
    assert np.array_equal(
        sk.dask.updated(da.from_array(TABLE), bags, part, reduce=reduce), expected
    )


def test_a_part_that_is_read_first_names_its_side(elsewhere):
    x = np.zeros((3, 2))
    with pytest.raises(IndexError, match="in the part's index: index 3 is out"):
        sk.set(x, [0, 1], sk.part(elsewhere, [0, 3], scale=2))
    with pytest.raises(IndexError, match="in the target's index: index 3 is out"):
        sk.set(x, [0, 3], sk.part(elsewhere, [0, 1], scale=2))
    assert not x.any()


@pytest.mark.parametrize("x", [[-0.0, 1], ["a", "bc"], np.array([1, 2], "M8[D]")])
@pytest.mark.parametrize(("index", "unique"), [(s[1:], False), ([2, 0], True)])
def test_embed_on_dask_moves_a_lone_value(x, index, unique):
    lazy, eager = (
        sk.embed(sk.part(array, [1, 0]), 3, index, unique=unique)
        for array in (da.from_array(np.array(x), 1), np.array(x))
    )
    assert (lazy.dtype, lazy.compute().tobytes()) == (eager.dtype, eager.tobytes())


def test_only_the_part_of_a_file_is_read(tmp_path):
    np.lib.format.open_memmap(tmp_path / "huge.npy", "w+", np.uint8, (2**19, 2**20))[-1, -1] = 7
    part = sk.part(sk.open(tmp_path / "huge.npy"), s[[-1, 0, -1], -2:], scale=0.5)
    assert sk.embed(part, (1, 2), [0, 0, 0]).tolist() == [[0, 7]]


@pytest.mark.parametrize("reduce", [None, "add"])
@pytest.mark.parametrize("scale", [None, 0.3])
def test_long_windows_that_overlap_are_written_in_order(rng, reduce, scale):
    x, y = rng.normal(size=(2, 2, 40_000)).astype(np.float32)
    index, source = (np.s_[:, sk.window(rng.integers(0, 20_000, 6), 20_000)] for _ in range(2))
    part = sk.part(y, source, scale=scale)
    expected = reference.updated(x, index, part, reduce)
    assert_same(sk.updated(x, index, part, reduce=reduce), expected)


def test_threads_share_a_batch_of_windows_that_overlap(rng, using_threads):
    x, index = np.zeros((500, 400), np.float32), s[:, sk.window(rng.integers(0, 300, 9), 100)]
    part = sk.part(rng.normal(size=(500, 9, 100)).astype(np.float32), ..., scale=0.3)
    expected = reference.updated(x, index, part, "add")
    with using_threads():
        sk.set(x, index, part, reduce="add")
    assert_same(x, expected)
