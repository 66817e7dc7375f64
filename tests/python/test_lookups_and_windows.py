"""`along`, `outer`, a window's step and lengths, and the modes that fold: chosen cases."""

import itertools
import pickle

import dask.array as da
import numpy as np
import pytest

import drawing
import reference
import slicekit as sk
import slicekit.dask as skd
from drawing import MODES, pick
from reference import assert_agrees, assert_same, host
from slicekit import Spec, along, outer, s, window

FOLDING = ["wrap", "edge", "reflect", "symmetric"]
LOWEST, HIGHEST = -(2**63), 2**63 - 1
X = np.arange(12).reshape(3, 4)
X.flags.writeable = False


def on_dask(x, index, **options):
    result = skd.get(da.from_array(x, 2), index, **options)
    return np.asarray(result.compute(scheduler="sync"))


@pytest.fixture
def readers(tmp_path, put):
    """Gives each way to read an array, as a function of an index and the options of `get`."""

    def of(x):
        np.save(path := tmp_path / f"{len(list(tmp_path.iterdir()))}.npy", x)
        stored, lazy, tensor = sk.open(path), skd.from_file(path), put(x)
        return [
            lambda index, **options: sk.get(x, index, **options),
            lambda index, **options: host(sk.get(tensor, index, **options)),
            lambda index, **options: sk.get(stored, index, **options),
            lambda index, **options: on_dask(x, index, **options),
            lambda index, **options: skd.get(lazy, index, **options).compute(scheduler="sync"),
        ]

    return of


BAD_INDICES = {
    "zero step": (window(0, 2, step=0), ValueError, "step cannot be zero"),
    "one zero step": (s[:, window([0, 1], 2, step=[1, 0])], ValueError, "step .* for axis 1"),
    "long length": (window([0, 1], 2, lengths=[1, 3]), ValueError, "lengths .* 2, but .* is 3"),
    "negative length": (window(0, 2, lengths=-1), ValueError, "lengths .* is -1"),
    "unsigned length": (window(0, 2, lengths=np.uint64(2**64 - 1)), ValueError, "lengths must"),
    "lowest step": (window(0, 2, step=LOWEST), ValueError, f"step {LOWEST}"),
    "truth as a step": (window(0, 2, step=True), IndexError, "steps of a window must be integers"),
    "steps of another shape": (window([0, 1], 2, step=[1, 1, 1]), IndexError, r"\(2,\) and \(3,\)"),
    "long span": (window(0, 2, step=3), IndexError, "step 3 does not fit axis 0"),
    "last span outside": (window([1, 0], 2, step=-1), IndexError, "window start 0 .* step -1"),
    "rank of along": (along([0, 1], 1), ValueError, r"along must have as many axes .* \(2,\)"),
    "high axis": (along([[0]], 2), IndexError, "along: axis 2"),
    "low axis": (along([[0]], -3), IndexError, "along: axis -3"),
    "mask along": (along([[True]], 1), IndexError, "indices of along must be integers"),
    "shape of along": (along([[0], [0]], 1), IndexError, r"along must broadcast .* \(2, 1\)"),
    "long crop": (along([[0]] * 4, 1, crop=True), IndexError, "along must fit within"),
    "last index along": (along([[0], [1], [4]], 1), IndexError, "index 4 .* axis 1"),
    "along first": (s[along([[0]], 1), 0], IndexError, r"along\(...\) is a whole index"),
    "along last": (s[..., along([[0]], 1)], IndexError, r"along\(...\) is a whole index"),
    "along in outer": (outer[along([[0]], 1)], IndexError, r"along\(...\) is a whole index"),
    "outer first": (s[outer[0], 0], IndexError, r"outer\[...\] is a whole index"),
    "outer last": (s[None, outer[0]], IndexError, r"outer\[...\] is a whole index"),
    "outer in outer": (outer[outer[0]], IndexError, r"outer\[...\] is a whole index"),
    "matrix in outer": (outer[:, [[0]]], IndexError, r"outer .* axis 1 has shape \(1, 1\)"),
    "2-D mask in outer": (outer[X > 3], IndexError, r"outer .* has shape \(3, 4\)"),
    "window in outer": (outer[window(0, 1)], IndexError, "outer .* a window for axis 0"),
    "truth in outer": (outer[0, True], IndexError, "outer .* a truth value"),
    "segments in outer": (outer[sk.segments([0, 1])], IndexError, "outer .* segments"),
    "last index in outer": (outer[[0, 1], [0, 4]], IndexError, "index 4 .* axis 1"),
    "float step": (window(0, 2, step=1.5), IndexError, "1.5"),
    "float steps": (window(0, 2, step=np.ones(2)), IndexError, "float64"),
    "float lengths": (window(0, 2, lengths=np.ones(2)), IndexError, "float64"),
}


@pytest.mark.parametrize("name", BAD_INDICES)
def test_a_bad_index_is_named_and_changes_nothing(readers, put, name):
    index, error, message = BAD_INDICES[name]
    x, swapped, tensor = X.copy(), X.astype(">i2"), put(X)
    calls = [
        *readers(X),
        lambda index: sk.shape(X.shape, index),
        lambda index: sk.explain(X, index),
        lambda index: sk.embed(1, X.shape, index),
        lambda index: sk.set(x, index, -1),
        lambda index: sk.set(x, index, sk.part(X + 1, index)),
        lambda index: sk.set(swapped, index, 1, reduce="add"),
        lambda index: sk.set(tensor, index, -1),
        lambda index: sk.trace(lambda t: t[index], Spec(X.shape, X.dtype))(X),
        lambda index: skd.updated(da.from_array(X, 2), index, -1),
    ]
    for call in calls:
        with pytest.raises(error, match=message):
            call(index)
    for target in (x, swapped, host(tensor)):
        assert target.tolist() == X.tolist()


@pytest.mark.parametrize("floats", [1.5, np.ones(2)], ids=["number", "array"])
@pytest.mark.parametrize("argument", ["step", "lengths"])
def test_floats_are_refused_by_the_name_of_their_argument(argument, floats):
    with pytest.raises(IndexError, match=argument):
        sk.get(X, window(0, 2, **{argument: floats}))


@pytest.mark.parametrize("mode", FOLDING)
@pytest.mark.parametrize("length", [1, 2, 3, 7])
def test_folding_is_numpys_padding(readers, mode, length):
    x = np.arange(length) + 10
    padded = np.pad(x, 40, mode)
    assert_same(reference.get(x, window(-40, len(padded)), mode), padded)
    for read in readers(x):
        assert_same(read(window(-40, len(padded)), mode=mode), padded)
        assert_same(read(np.arange(-40, length + 40), mode=mode), padded)
        for step in (-1, -3, -11):
            expected = padded[::step]
            assert_same(read(window(length + 39, len(expected), step=step), mode=mode), expected)


@pytest.mark.parametrize("mode", MODES)
def test_every_small_window(mode):
    """Axes of length 0, 1 and 2 have no room to be mirrored in, and a size of 0 reads nothing."""
    cases = itertools.product(range(4), range(4), range(-3, 5), [1, -1, 2], [None, 0, 1, 2])
    for length, size, start, step, count in cases:
        x, index = np.arange(length) + 10, window([start, start], size, step=step, lengths=count)
        assert_agrees(
            lambda x=x, index=index: sk.get(x, index, mode=mode, fill=-1),
            lambda x=x, index=index: reference.get(x, index, mode, -1),
            f"{length} {index}",
        )
        assert_agrees(
            lambda x=x, index=index: sk.updated(x, index, 1, reduce="add", mode=mode),
            lambda x=x, index=index: reference.updated(x, index, 1, "add", mode),
            f"{length} {index}",
        )


EXTREME_STARTS = [
    np.array([LOWEST, LOWEST + 1, -(2**62), 2**62, HIGHEST - 1, HIGHEST]),
    np.array([0, 2**63 - 1, 2**63, 2**63 + 1, 2**64 - 1], np.uint64),
]


@pytest.mark.parametrize("mode", MODES[1:])
@pytest.mark.parametrize("starts", EXTREME_STARTS, ids=["int64", "uint64"])
def test_starts_and_steps_near_the_ends_of_their_type(readers, mode, starts):
    x = np.arange(7) + 10
    indices = [
        along(starts, 0),
        outer[starts],
        window(starts, 3),
        window(starts[-1], 3, step=-1),
        window(starts, 3, step=[[-2], [3]], lengths=[[3], [2]]),
        window(starts, 3, step=[[2**59 - 1], [-(2**59)]]),
        window(starts, 3, step=[[LOWEST], [HIGHEST]], lengths=1),
        window(starts, 1, step=LOWEST),
    ]
    for read, index in itertools.product(readers(x), indices):
        assert_agrees(
            lambda read=read, index=index: read(index, mode=mode, fill=-1),
            lambda index=index: reference.get(x, index, mode, -1),
            repr(index),
        )


@pytest.mark.parametrize("mode", MODES)
def test_what_selects_nothing_has_no_bounds(readers, mode):
    for x in (np.arange(0), np.arange(2)):
        for read in readers(x):
            ragged = window([LOWEST, 9], 3, step=-2, lengths=0)
            assert read(ragged, mode=mode, fill=5).tolist() == [[5] * 3] * 2
            assert read(window([0], 0, step=-2), mode=mode).shape == (1, 0)
            assert read(along(np.zeros(0, int), 0), mode=mode).shape == (0,)
            assert read(outer[[]], mode=mode).shape == (0,)


def test_padding_an_array_with_no_elements(readers):
    index = s[window(-1, 3), window(-1, 2, lengths=1), window(0, 3)]
    for read in readers(np.zeros((0, 3, 0), int)):
        assert_same(read(index, mode="drop", fill=5), np.full((3, 2, 3), 5))


def test_entries_that_are_repeated_by_a_stride_of_zero(readers):
    starts = np.broadcast_to([[2], [1]], (2, 3))
    for read, index in itertools.product(
        readers(X), [window(starts, 2, step=-1), along(starts.T, 1)]
    ):
        assert_same(read(index), reference.get(X, index))


def test_a_long_span_does_not_fit_under_clip():
    assert sk.get(X[0], window([-9, 9], 2, step=-3), mode="clip").tolist() == [[3, 0]] * 2
    with pytest.raises(IndexError, match="step 4 does not fit"):
        sk.get(X[0], window(0, 2, step=4), mode="clip")


def test_types_that_numpy_reduces(rng):
    for _ in range(300):
        shape, mode = drawing.draw_shape(rng, pick(rng, [20, 200])), pick(rng, MODES)
        index, dtype = drawing.draw_index(rng, shape, mode), pick(rng, [">i4", "g", "m8[s]"])
        x, value = (rng.integers(0, 9, own) for own in (shape, sk.shape(shape, index, mode=mode)))
        reduce, include_self = pick(rng, ["add", "min", "max"]), rng.random() < 0.7
        options = {"reduce": reduce, "mode": mode, "include_self": include_self}
        result = sk.updated(x.astype(dtype), index, np.asarray(value, dtype), **options)
        expected = reference.updated(x, index, value, **options)
        assert_same(result.astype(int), expected, f"{shape} {dtype} {index} {options}")


@pytest.mark.parametrize(
    "index",
    [window([2, 0], 3, step=-1, lengths=[2, 1]), along([[1], [3], [0]], 1), outer[[2, 0], [1]]],
    ids=repr,
)
def test_some_fields_of_records(index):
    x = np.ones(X.shape, "i2,i4,i2")
    sk.set(x[["f0", "f2"]], index, (7, 7))
    assert x["f0"].tolist() == x["f2"].tolist() == reference.updated(X**0, index, 7).tolist()
    assert (x["f1"] == 1).all()


@pytest.mark.parametrize(
    ("shape", "index", "expected"),
    [
        ((None, 4), along(Spec((3, 2), "i8"), 1), (3, 2)),
        ((None, 4), along(Spec((1, 2), "i8"), 1), (None, 2)),
        ((None, 4), along(Spec((1, 2), "i8"), 1, crop=True), (1, 2)),
        ((3, None), along(Spec((None, None), "i8"), -1), (3, None)),
        ((None, None), along([[5, 6]], 0), (1, 2)),
        ((None, None, 5), outer[[0, 9], :, Spec((5,), bool)], (2, None, None)),
        ((None, 3, None), outer[Spec((None,), "i4"), None, 1:, 7], (None, 1, 2)),
        ((None,), window(99, 8, step=-5), (8,)),
        ((None, 2), window(0, 8, lengths=Spec((None,), "i8")), (None, 8, 2)),
        ((9,), window(Spec((None,), "i8"), 8, step=Spec((3, 1), "i4"), lengths=2), (3, None, 8)),
    ],
    ids=repr,
)
def test_shape_with_unknown_lengths(shape, index, expected):
    for mode in MODES:
        assert sk.shape(shape, index, mode=mode) == expected


def test_shape_checks_what_is_known_beside_what_is_not():
    with pytest.raises(ValueError, match="step cannot be zero"):
        sk.shape((None,), window(Spec((2,), "i8"), 8, step=0))
    with pytest.raises(ValueError, match="lengths must be from 0"):
        sk.shape((None,), window(0, 8, step=Spec((), "i8"), lengths=9))


def test_explain(tmp_path):
    image = np.zeros((400, 500), np.float32)
    padding = sk.explain(image, s[window(-3, 406), window(-3, 506)], mode="reflect")
    assert "result:  (406, 506) of float32" in padding
    assert "run by run" in padding
    assert "stepping -2000 in the source" in sk.explain(image, window([5, 9], 5, step=-1))
    indices = np.arange(400 * 300).reshape(400, 300) * 7 % 400
    rows, columns = indices[:, 0], indices[0]
    # NumPy's own spellings are planned in the same way.
    spelled_out = (np.arange(400)[:, None], indices)
    assert sk.explain(image, along(indices, 1)) == sk.explain(image, spelled_out)
    assert sk.explain(image, outer[rows, columns]) == sk.explain(image, np.ix_(rows, columns))
    np.save(tmp_path / "x.npy", image)
    ragged = window([0, 300], 50, lengths=[1, 2])
    assert "6000 bytes in 2 ranges" in sk.explain(sk.open(tmp_path / "x.npy"), ragged)


TRACED = {
    "window(x1, 3, step=x2, lengths=x3)": ([2, 0], [-1, 1], [3, 2]),
    "window(1, 2, step=x1)": (-1,),
    "window([0, 1], 2, lengths=x1)": (1,),
    "along(x1, 1)": ([[3, 0], [1, 1], [2, 0]],),
    "along(x1, 0, crop=True)": ([[2, 2], [0, 1]],),
    "outer[x1, x2]": ([2, 2, 0], [True, False, True, True]),
    "outer[x1, ::2]": ([1, 0],),
}


def spelled(text, arrays):
    return eval(text, vars(sk) | {f"x{i}": array for i, array in enumerate(arrays, 1)})


@pytest.mark.parametrize("mode", ["raise", "reflect"])
@pytest.mark.parametrize("text", TRACED)
def test_traced_steps_lengths_and_indices(run, text, mode):
    def function(x, *arrays):
        part = sk.get(x, spelled(text, arrays), mode=mode, fill=-1)
        changed = sk.updated(x, spelled(text, arrays), part, reduce="add", mode=mode)
        return part, changed, *sk.grad(part, [x])

    x, index = X * 1.0, spelled(text, map(np.array, TRACED[text]))
    part, changed, gradient = run(function, x, *TRACED[text])
    assert_same(part, reference.get(x, index, mode, -1))
    assert_same(changed, reference.updated(x, index, part, "add", mode))
    assert_same(gradient, reference.updated(0 * x, index, 1.0, "add", mode))


@pytest.mark.parametrize("text", TRACED)
def test_a_program_prints_its_index_as_it_is_typed(text):
    specs = [Spec(array.shape, array.dtype) for array in map(np.array, [X, *TRACED[text]])]
    program = sk.trace(lambda x, *arrays: sk.get(x, spelled(text, arrays), mode="edge"), *specs)
    assert f"get(x0[{text}], mode=edge)" in str(program)


def test_a_program_checks_steps_and_lengths_when_it_runs():
    def function(x, step, lengths):
        x[window(0, 2, step=step, lengths=lengths)] = -1

    program = sk.trace(function, Spec((None, 4), "i8"), Spec((), "i8"), Spec((None,), "i8"))
    x = X.copy()
    with pytest.raises(ValueError, match="step cannot be zero"):
        program(x, 0, np.array([1]))
    with pytest.raises(ValueError, match="lengths must be from 0"):
        program(x, 1, np.array([1, 3]))
    assert_same(x, X)


def structured_indices(rng, rows, columns):
    """Into (rows, columns, 3). Some only look like the patterns that become loops."""
    picks, every_row = rng.integers(-columns, columns, (rows, 5)), np.arange(rows)
    nearly = np.where(every_row == rows - 2, 0, every_row)
    for counter in (every_row, every_row[::-1], every_row - rows, every_row - 3, nearly):
        yield counter, picks[:, 0]
        yield counter[:, None].astype("i4"), picks
        yield np.broadcast_to(counter[:, None], picks.shape), picks, np.arange(5) % 3
    yield every_row[::2], picks[::2, 0], slice(None, None, -1)
    yield every_row, slice(1, 3), picks[:, 0] % 3
    yield np.ix_(rng.integers(0, rows, 40), picks[:30, 0])
    yield np.ix_(every_row[3::2], picks[:7, 0], [2, 0])
    yield np.ix_(every_row, np.arange(columns))
    yield every_row[:, None], np.broadcast_to(picks[:1], picks.shape)
    yield np.broadcast_to(7, rows), picks[:, 0]
    yield (np.broadcast_to(7, (rows, 2)),)
    yield (np.broadcast_to(rng.integers(0, rows, (rows, 1)), (rows, 4)),)


@pytest.mark.usefixtures("simd_target")
@pytest.mark.parametrize("dtype", ["u1", "f4"])
@pytest.mark.parametrize("rows", [257, 1000])
def test_numpys_spellings_that_become_loops(rng, put, rows, dtype):
    x = drawing.draw_values(rng, (rows, 20, 3), dtype)
    for index in structured_indices(rng, rows, 20):
        value = drawing.draw_values(rng, x[index].shape, dtype)
        assert_same(sk.get(x, index), x[index])
        assert_same(host(sk.get(put(x), index)), x[index])
        assert_same(sk.updated(x, index, value), reference.updated(x, index, value))
        sums = x.copy()
        np.add.at(sums, index, value)
        assert_same(sk.updated(x, index, value, reduce="add"), sums)


@pytest.mark.parametrize("mode", MODES)
def test_a_counter_that_leaves_its_axis_follows_the_mode(rng, mode):
    x = rng.integers(0, 99, (300, 20))
    for counter in (np.arange(301), np.arange(-1, 300), np.arange(300, -1, -1)):
        index = counter, rng.integers(0, 20, 301)
        assert_agrees(
            lambda index=index: sk.get(x, index, mode=mode, fill=-1),
            lambda index=index: reference.get(x, index, mode, -1),
        )


@pytest.mark.parametrize("mode", FOLDING)
def test_nothing_can_be_folded_into_an_empty_axis(put, mode):
    x, starts = put(np.zeros((0, 5))), np.array([0, 1])
    with pytest.raises(IndexError, match="axis 0"):
        sk.get(x, (starts, window(starts, 3, lengths=[2, 3])), mode=mode)
    part = sk.part(x, window(starts, 2), mode=mode)
    with pytest.raises(IndexError, match="the part's index"):
        sk.updated(put(np.zeros((3, 2, 5))), starts, part)
    with pytest.raises(IndexError, match="the part's index"):
        sk.embed(part, (3, 2, 5), starts)


@pytest.mark.parametrize("shape", [(9000, 3), (5, 700, 3), (4, 90, 13, 2), (300, 17, 9, 4)])
@pytest.mark.parametrize("mode", ["raise", "wrap"])
def test_along_with_short_rows(rng, simd_target, shape, mode):
    for axis, flips in itertools.product(range(len(shape)), [s[...], s[::-1, ..., ::-1]]):
        x, length = rng.integers(0, 100, shape).astype(pick(rng, "Bfd"))[flips], shape[axis]
        at, values = rng.integers(0, length, shape, pick(rng, "il")), x[::-1].copy()
        at.flat[rng.integers(at.size)] -= length
        assert_same(sk.get(x, along(at, axis), mode=mode), np.take_along_axis(x, at, axis))
        index = list(np.indices(shape, sparse=True))
        index[axis] = at
        for reduce in (None, "add"):
            expected = x.copy()
            write = np.add.at if reduce else np.ndarray.__setitem__
            write(expected, tuple(index), values)
            sk.set(x, along(at, axis), values, reduce=reduce, mode=mode)
            assert_same(x, expected)


@pytest.mark.parametrize("dtype", ["u1", "i4", "S3", "S1500"])
@pytest.mark.parametrize("row", [(), (5,)])
def test_a_padded_batch_that_reaches_outside(rng, dtype, row):
    x = rng.integers(1, 100, (400, *row)).astype(dtype)
    size, fill = 8 if dtype == "S1500" else 700, np.array(107).astype(dtype)[()]
    index = (window(rng.integers(-size, 420, 50), size, lengths=rng.integers(0, size + 1, 50)),)
    found = sk.get(x, index, mode="drop", fill=fill)
    assert_same(found, reference.get(x, index, "drop", fill))
    values = found[::-1].copy()
    expected = reference.updated(x, index, values, None, "drop")
    assert_same(sk.updated(x, index, values, mode="drop"), expected)


@pytest.mark.parametrize("start", [1, -1])
def test_embed_adds_through_a_window_that_could_fold_wherever_it_starts(put, start):
    """A GPU or a tracer does not know the start, and the answer must be the same."""
    index = sk.window(put(start), 2)
    result = sk.embed(put([-0.0, -0.0]), (4,), index, mode="reflect")
    assert not np.signbit(host(result)).any()
    with pytest.raises(TypeError, match="can only be moved"):
        sk.embed(put(np.zeros(2, "V3")), (4,), index, mode="reflect")


def test_pickled_windows():
    from_0_2_0 = (
        b"\x80\x02cslicekit._index\nWindow\nq\x00)\x81q\x01N}q\x02(X\x04\x00\x00\x00sizeq\x03K\x03"
        b"X\x06\x00\x00\x00startsq\x04K\x01u\x86q\x05b."
    )
    assert sk.get(np.arange(6), pickle.loads(from_0_2_0)).tolist() == [1, 2, 3]
    copy = pickle.loads(pickle.dumps(sk.window(4, 3, step=-2, lengths=2)))
    assert sk.get(np.arange(6), copy).tolist() == [4, 2, 0]
