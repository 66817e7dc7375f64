"""Loads padded batches of documents that lie end to end in one array of tokens.

A window's `lengths` stops each row at its document's end, and `fill` pads the rest.
"""

import argparse
import time

import numpy as np

import slicekit as sk

BATCH, CONTEXT, VOCABULARY, PAD = 64, 256, 50_000, 0


def with_slicekit(tokens: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    return sk.get(tokens, sk.window(starts, CONTEXT, lengths=lengths), fill=PAD)


def with_numpy(tokens: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    batch = np.full((len(starts), CONTEXT), PAD, tokens.dtype)
    for row, start, length in zip(batch, starts.tolist(), lengths.tolist(), strict=True):
        row[:length] = tokens[start : start + length]
    return batch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=50_000)
    documents = parser.parse_args().documents
    rng = np.random.default_rng(0)
    sizes = rng.integers(1, 2 * CONTEXT, documents)
    tokens = rng.integers(PAD + 1, VOCABULARY, sizes.sum(), np.uint16)
    starts, lengths = sizes.cumsum() - sizes, sizes.clip(max=CONTEXT)  # Long documents are cut.
    shuffled = np.split(rng.permutation(documents), range(BATCH, documents, BATCH))

    epochs = {}
    for name, load in {"NumPy": with_numpy, "slicekit": with_slicekit}.items():
        began = time.perf_counter()
        epochs[name] = [load(tokens, starts[some], lengths[some]) for some in shuffled]
        print(f"{name:9}{len(shuffled)} batches in {(time.perf_counter() - began) * 1e3:.1f} ms")
    assert all(map(np.array_equal, epochs["slicekit"], epochs["NumPy"]))


main()
