"""Appends a token to each row of a KV cache, where every row has reached its own length."""

import numpy as np

import slicekit as sk

batch, heads, capacity, width = 4, 2, 16, 8
cache = np.zeros((batch, heads, capacity, width), np.float16)
lengths = np.array([3, 0, 15, 9])
keys = np.random.default_rng(0).normal(size=(batch, heads, 1, width))

sk.set(cache, sk.s[np.arange(batch), :, sk.window(lengths, 1)], keys)

for row, length in enumerate(lengths):
    assert np.array_equal(cache[row, :, length], keys[row, :, 0].astype(np.float16))
print("wrote", np.count_nonzero(cache), "values at positions", lengths)
