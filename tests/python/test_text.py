import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ndindex.tests import helpers as ndindex_strategies

import drawing
import slicekit as sk
from reference import assert_same
from slicekit import s


@pytest.mark.parametrize(
    ("typed", "canonical"),
    [
        ("1:-1, ..., ::-1", "1:-1, ..., ::-1"),
        ("[1:-1,...,::-1]", "1:-1, ..., ::-1"),
        ("\ufeff 1 : \u22121 ,\u00a0\u2026,\t::\u20131,\r\n", "1:-1, ..., ::-1"),
        ("-1", "-1"),
        ("[1,2]", "1, 2"),
        ("(1, 2)", "1, 2"),
        ("[[1,2]]", "[1, 2],"),
        ("[0], [1]", "[0], [1]"),
        ("(0, 1), 2", "[0, 1], 2"),
        ("[()]", "()"),
        ("np.newaxis, None:+1_000:None, Ellipsis, ::", "None, :1000, ..., :"),
        (":99999999999999999999", ":9223372036854775807"),
        ("[[True, False]], False", "[[True, False]], False"),
        ("sk.window([1, 2], 3), window(-1, 2)", "window([1, 2], 3), window(-1, 2)"),
        ("np.array(3), [], empty((0, 2), bool)", "array(3), [], empty((0, 2), bool)"),
        ("window([1,2],3,step=-1,lengths=[1,2],)", "window([1, 2], 3, step=-1, lengths=[1, 2])"),
        ("sk.window( 1 , size = 3 , lengths = None, step=\u22122)", "window(1, 3, step=-2)"),
        ("window(1, 2, lengths=0, step=1)", "window(1, 2, lengths=0)"),
        ("sk.along(np.array([[0]]), axis = 1)", "along([[0]], 1)"),
        ("[along([0, 1])]", "along([0, 1], -1)"),
        ("along([[0]], crop=True, axis=0)", "along([[0]], 0, crop=True)"),
        ("along([[0]], 0, crop=False,)", "along([[0]], 0)"),
        ("sk.outer[[0,1],:,2]", "outer[[0, 1], :, 2]"),
        ("\ufeff outer [\u2026, [True, False]]\r\n", "outer[..., [True, False]]"),
        ("outer[[0, 1]]", "outer[[0, 1]]"),
        ("outer[()]", "outer[()]"),
        ("[outer[[0], [1]]]", "outer[[0], [1]]"),
    ],
)
def test_text_as_people_type_it(typed, canonical):
    assert sk.format_index(sk.parse_index(typed)) == canonical
    assert sk.format_index(sk.parse_index(canonical)) == canonical


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("", "column 1: expected an index"),
        ("1.5", r"column 2: expected ',', but found '\.5'"),
        ("1 2", "column 3"),
        ("1;2", "column 2"),
        ("1,,2", "column 3: expected an integer, a slice"),
        ("1:2:3:4", "column 6"),
        ("[1, 2", "expected ',' or ']', but found the end"),
        ("[[1, 2], [3]],", "a list of length 2"),
        ("[1, [2]],", "a number, as in the rest"),
        ("99999999999999999999", "fits 64 bits"),
        ("__import__('os')", "column 1"),
        ("\x1b[2J", r"found '\\x1b"),
        ("window(1, 2, 3)", "column 14: expected 'step=' or 'lengths='"),
        ("window(1, 2, length=2)", "expected 'step=' or 'lengths='"),
        ("window(1, 2, step=2, step=3)", "each at most once"),
        ("window(1, 2, step=1.5)", r"column 20: .* found '\.5"),
        ("along([0], 0, True)", "expected 'crop='"),
        ("along([0], crop=1)", "expected True or False"),
        ("outer([0], [1])", r"column 6: expected '\['"),
        ("outer[0], 1", "which is a whole index"),
        ("outer[]", "column 7: expected an index"),
        ("[" * 100_000, "at most 64 levels"),
        ("0," * 100_000, "at most 128 items"),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_text_that_is_no_index(typed, message):
    with pytest.raises(IndexError, match=message):
        sk.parse_index(typed)


@given(ndindex_strategies.ndindices)
def test_printed_text_reads_back(index):
    items = index if isinstance(index, tuple) else (index,)
    for ours, theirs in zip(sk.parse_index(sk.format_index(index)), items, strict=True):
        assert np.array_equal(ours, theirs)


@given(st.text("01-:,.[]() None", max_size=12))
def test_text_means_what_it_does_in_python(text):
    x = np.arange(8).reshape(2, 2, 2)
    try:
        result = sk.get(x, sk.parse_index(f"[{text}]"))
        expected = eval(f"x[{text}]")
    except (IndexError, ValueError, SyntaxError):
        return
    assert np.array_equal(result, expected)


def test_drawn_indices_read_back(rng):
    for _ in range(300):
        x, mode = (
            drawing.draw_values(rng, drawing.draw_shape(rng, 60), "i4"),
            drawing.draw_mode(rng),
        )
        text = sk.format_index(index := drawing.draw_index(rng, x.shape, mode))
        assert_same(sk.get(x, sk.parse_index(text), mode=mode), sk.get(x, index, mode=mode), text)


def test_explain():
    image = np.zeros((100, 200, 3), np.uint8)
    assert sk.explain(image, s[10:90]).splitlines()[:2] == [
        "result:  (80, 200, 3) of uint8",
        "loop:    48000 times, stepping 1 in the source and 1 in the result",
    ]
    assert "moved:   48000 bytes" in sk.explain(image, s[10:90])
    assert "byte shuffle" in sk.explain(image, s[..., ::-1])
    assert "byte shuffle" in sk.explain(image, s[..., [2, 0, 1]])
    assert "transpose" in sk.explain(np.zeros((99, 99)).T, ...)
    assert "2 offsets from 1 array, with windows" in sk.explain(image, sk.window([0, 9], 5))


def test_explain_names_the_shortcuts_that_small_calls_take():
    x = np.arange(256)
    assert "direct gather" in sk.explain(x, x > 3)
    assert "direct gather" not in sk.explain(x, x > 3, mode="raise")
    assert "small move, at listed offsets" in sk.explain(x.reshape(8, 32), [1, 5])
    assert "kernel:  small move (" in sk.explain(x.astype(np.uint8).reshape(2, 128), s[:, 1:])


@pytest.mark.parametrize(
    ("text", "formatted"),
    [
        ("segments([0, 2, 2, 3]), 1", "segments([0, 2, 2, 3]), 1"),
        ("0, segments( [0,3] , total = 3 )", "0, segments([0, 3], 3)"),
        ("sk.segments([0, 1], None), ::2", "segments([0, 1]), ::2"),
    ],
)
def test_segments(text, formatted):
    x, index = np.arange(12).reshape(3, 4), sk.parse_index(text)
    assert sk.format_index(index) == formatted
    typed = eval(f"sk.s[{text}]", {"sk": sk, "segments": sk.segments})
    assert np.array_equal(sk.get(x, index), sk.get(x, typed))


@pytest.mark.parametrize("text", ["segments()", "segments([0, 1]", "segments([0, 1], 1.5)"])
def test_segments_that_are_not_well_formed(text):
    with pytest.raises(IndexError, match="column"):
        sk.parse_index(text)
