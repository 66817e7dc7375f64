"""A program that checks `slicekit.dask` under query planning. Its argument is an empty folder."""

import os
import sys
from pathlib import Path

import dask
import dask.array as da
import numpy as np

import slicekit as sk
import slicekit.dask as skd
from lazy_jobs import random_job


def check_chains(folder):
    """Results are Dask's own kind of array, and its operations may come between the verbs."""
    np.save(folder / "x.npy", values := np.arange(24.0).reshape(6, 4))
    x = skd.from_file(folder / "x.npy", chunks=(2, 3))
    high = skd.updated(x + 1, x > 9, 2 * skd.get(x, x > 9))
    rows = sk.part(high[::-1], [0, 5], scale=da.ones((2, 1)) * 3)
    total = sk.embed(rows, (1, 4), [0, 0])
    assert all(isinstance(result, da.Array) for result in (x, high, total))
    expected = np.where(values > 9, 2 * values, values + 1)
    assert np.array_equal(skd.get(high.persist(), (1, 2)).compute(), expected[1, 2])
    assert np.array_equal(skd.get(x, x > 9).compute(), values[values > 9])
    assert (2 * skd.get(x, x > 9)).sum().compute() == 2 * values[values > 9].sum()
    picked = skd.updated(x, sk.outer[da.arange(1), da.arange(2)], 0)
    assert picked.sum().compute() == values.sum() - 1
    found, added = dask.compute(high, total.sum(axis=0))
    assert np.array_equal(found, expected)
    assert np.array_equal(added, 3 * (expected[0] + expected[5]))
    assert np.array_equal(sk.updated(values, ..., sk.part(high, ...)), expected)


if __name__ == "__main__":
    assert da.array_expr_enabled()
    check_chains(folder := Path(sys.argv[1]))
    rng = np.random.default_rng(int(os.environ.get("SLICEKIT_TEST_SEED", "0")))
    for number in range(20):
        random_job(rng, folder / f"{number}.npy")
