"""Crops a photograph, mirrors it and reverses its channels, all in one pass."""

import sys
import timeit
from pathlib import Path

import numpy as np
from skimage import data, io

import slicekit as sk

path = Path(sys.argv[1] if len(sys.argv) > 1 else "photo.png")
photo = data.astronaut()  # NASA's portrait of Eileen Collins, which is in the public domain.
index = sk.s[20:-60, -40:40:-1, ::-1]

result = sk.get(photo, index)
np.testing.assert_array_equal(result, photo[index])
io.imsave(path, result)

ours, numpys = (
    min(timeit.repeat(call, number=50, repeat=7)) / 50
    for call in (lambda: sk.get(photo, index), lambda: photo[index].copy())
)
print(f"photo[{sk.format_index(index)}] of shape {photo.shape}")
print(sk.explain(photo, index))
print(f"Equal to NumPy's result, and saved as {path}")
print(
    f"slicekit {ours * 1e6:.1f} µs, NumPy {numpys * 1e6:.1f} µs: {numpys / ours:.1f} times faster"
)
