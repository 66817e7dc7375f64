"""One step of message passing: each node of a graph sums its neighbours' features."""

import numpy as np

import slicekit as sk

rng = np.random.default_rng(0)
features = rng.normal(size=(100, 16))
sources, targets = rng.integers(0, 100, (2, 600))

summed = np.zeros_like(features)
sk.set(summed, targets, sk.get(features, sources), reduce="add")

edges = np.zeros((100, 100))
np.add.at(edges, (targets, sources), 1)
assert np.allclose(summed, edges @ features)
print("summed", len(targets), "messages into", len(summed), "nodes")
