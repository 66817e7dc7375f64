"""Both sides of each row in the guide's table of translations must do the same."""

import re
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from torch.nn.utils.rnn import pad_sequence

import slicekit as sk

GUIDE = (Path(__file__).parents[2] / "docs/guide.md").read_text()
CONVERTERS = {"NumPy": np.array, "PyTorch": torch.tensor, "JAX": jnp.array}
ROWS = re.findall(rf"^\| ({'|'.join(CONVERTERS)}) \| `(.*)` \| `(.*)` \|$", GUIDE, re.MULTILINE)
MODULES = {"np": np, "sk": sk, "torch": torch, "F": torch.nn.functional, "jax": jax, "jnp": jnp}
MODULES["pad_sequence"] = pad_sequence


def operands(convert):
    x = np.arange(1, 13, dtype=np.float32).reshape(4, 3)
    arrays = {
        "x": x,
        "z": -x,
        "mask": x % 3 == 1,
        "i": np.array([0, 3, 3, 0, 1]),
        "v": np.arange(15, dtype=np.float32).reshape(5, 3) * 7 % 15,
        "weights": np.array([2, 0.5, 1, 3, -1], np.float32),
        "offsets": np.array([0, 2, 2, 3, 5]),
        "j": np.array([[2, 0], [1, 2], [0, 1], [2, 1]]),
        "u": np.arange(20, 28, dtype=np.float32).reshape(4, 2),
        "y": np.arange(10, 19),
        "starts": np.array([0, 7, 4]),
        "lengths": np.array([4, 2, 3]),
    }
    converted = {name: convert(array) for name, array in arrays.items()}
    return converted | {"n": 4, "d": 3}


@pytest.mark.filterwarnings("ignore:Sparse (CSR|invariant)")
@pytest.mark.parametrize(("library", "theirs", "ours"), ROWS, ids=[row[1] for row in ROWS])
def test_translation(library, theirs, ours):
    there, here = operands(CONVERTERS[library]), operands(CONVERTERS[library])
    expected, result = eval(theirs, MODULES | there), eval(ours, MODULES | here)
    np.testing.assert_array_equal(here["x"], there["x"])
    if not ours.startswith("sk.set("):
        assert type(result) is type(expected)
        np.testing.assert_array_equal(result, expected, strict=True)


def test_the_table_is_found():
    assert {library for library, _, _ in ROWS} == set(CONVERTERS)
    assert len(ROWS) == sum(GUIDE.count(f"\n| {library} |") for library in CONVERTERS)
