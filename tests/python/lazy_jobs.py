"""Random jobs for `slicekit.dask` whose index has Dask arrays, with or without query planning."""

import math

import dask
import dask.array as da
import numpy as np

import drawing
import slicekit as sk
import slicekit.dask as skd
from reference import assert_same

REDUCTIONS = [None, None, "add", "mul", "min", "max", "mean"]


def without_computing():
    def refuse(*_, **__):
        raise AssertionError("something was computed on the client")

    return dask.config.set(scheduler=refuse)


def computed(array):
    """Every chunk must have the lengths that Dask believes."""
    keys = list(dask.core.flatten(array.__dask_keys__()))
    for (_, *place), chunk in zip(keys, dask.get(dict(array.dask), keys), strict=True):
        lengths = [along[i] for along, i in zip(array.chunks, place, strict=True)]
        assert all(math.isnan(n) or n == own for n, own in zip(lengths, chunk.shape, strict=True))
        assert chunk.dtype == array.dtype
    return np.asarray(array.compute(scheduler="sync"))


def unknown(array, axis):
    """The same Dask array, with the lengths of its chunks forgotten along one axis."""
    chunks = [(math.nan,) * len(own) if i == axis else own for i, own in enumerate(array.chunks)]
    return array.map_blocks(np.asarray, chunks=tuple(chunks), meta=array._meta)


def chunked(rng, array, may_forget=False):
    """In a few chunks, which are along two axes at most."""
    cut = rng.permutation(array.ndim)[:2]
    chunks = [
        n // rng.integers(1, 4) + 1 if i in cut else n or 1 for i, n in enumerate(array.shape)
    ]
    lazy = da.from_array(array, tuple(map(int, chunks)))
    return unknown(lazy, cut[0]) if may_forget and array.ndim and rng.random() < 0.2 else lazy


def made_lazy(rng, index):
    # The other axes of `along` are refused if their lengths are unknown and decide the result's.
    may_forget = not any(isinstance(item, sk.Along) and item.crop for item in index)
    share = drawing.pick(rng, [0, 0.6, 1, 1, 1])

    def convert(leaf):
        is_chosen = isinstance(leaf, np.ndarray) and rng.random() < share
        return chunked(rng, leaf, may_forget) if is_chosen else leaf

    return drawing.with_arrays(index, convert)


def random_job(rng, path):
    dtype = drawing.pick(rng, ["i4", "f4", "f2"])
    x, mode = drawing.draw_values(rng, drawing.draw_shape(rng, 150), dtype), drawing.draw_mode(rng)
    index = drawing.with_one_more_item(rng, drawing.draw_index(rng, x.shape, mode))
    lazy_index, lazy_x = made_lazy(rng, index), chunked(rng, x)
    expected = sk.get(x, index, mode=mode, fill=-7)
    value = drawing.draw_broadcast(rng, expected.shape, dtype)
    given = chunked(rng, value, may_forget=True) if rng.random() < 0.6 else value
    options = {"reduce": drawing.pick(rng, REDUCTIONS), "include_self": bool(rng.random() < 0.7)}
    np.save(path, x)
    context = f"{lazy_x.chunks} {mode} {options} {index} {lazy_index} {given!r}"
    with without_computing():
        sources = lazy_x, skd.from_file(path, chunks=lazy_x.chunks)
        reads = [skd.get(source, lazy_index, mode=mode, fill=-7) for source in sources]
        written = skd.updated(lazy_x, lazy_index, given, mode=mode, **options)
    for read in reads:
        assert_same(computed(read), expected, context)
    assert written.chunks == lazy_x.chunks
    assert_same(computed(written), sk.updated(x, index, value, mode=mode, **options), context)
