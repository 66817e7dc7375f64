"""Takes a different crop from each image of a batch."""

import numpy as np

import slicekit as sk

rng = np.random.default_rng(0)
images = rng.integers(0, 256, (8, 3, 64, 64), np.uint8)
tops, lefts = rng.integers(0, 64 - 48 + 1, (2, 8))

crops = sk.get(images, sk.s[np.arange(8), :, sk.window(tops, 48), sk.window(lefts, 48)])

for crop, image, top, left in zip(crops, images, tops, lefts, strict=True):
    assert np.array_equal(crop, image[:, top : top + 48, left : left + 48])
print("crops of shape", crops.shape)
