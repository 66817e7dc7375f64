"""Reads a patch that hangs over an image's corner, without padding the image."""

import numpy as np

import slicekit as sk

image = np.arange(1, 26).reshape(5, 5)

patch = sk.get(image, sk.s[sk.window(-1, 3), sk.window(3, 3)], mode="drop", fill=-1)

assert np.array_equal(patch, np.pad(image, 1, constant_values=-1)[0:3, 4:7])
print(patch)
