"""A graph convolutional network learns which community each node belongs to.

Each layer gives every node the weighted sum of its neighbours' features. The same network is
trained with slicekit's sum and with each of PyTorch's, and the time is that of a whole step.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

import slicekit as sk

COMMUNITIES, DEGREE, WIDTH, STEPS = 16, 20, 64, 10

Spread = Callable[[Tensor], Tensor]  # Sums the features of each node's neighbours.


class Graph(NamedTuple):
    """The edges are sorted by target: those into node k lie from offsets[k] to offsets[k + 1]."""

    sources: Tensor
    targets: Tensor
    weights: Tensor
    offsets: Tensor

    @classmethod
    def of(cls, sources: Tensor, targets: Tensor, weights: Tensor, nodes: int) -> "Graph":
        order = (targets * nodes + sources).argsort()
        offsets = torch.searchsorted(targets[order], torch.arange(nodes + 1))
        return cls(sources[order], targets[order], weights[order], offsets)


def with_slicekit(graph: Graph) -> Spread:
    weights, targets = graph.weights[:, None], sk.segments(graph.offsets)
    return lambda x: sk.embed(sk.part(x, graph.sources, scale=weights), x.shape, targets)


def with_index_add(graph: Graph) -> Spread:
    def spread(x: Tensor) -> Tensor:
        messages = x.index_select(0, graph.sources).mul_(graph.weights[:, None])
        return torch.zeros_like(x).index_add_(0, graph.targets, messages)

    return spread


def with_sparse_product(graph: Graph) -> Spread:
    size = [len(graph.offsets) - 1] * 2
    parts = graph.offsets.int(), graph.sources.int(), graph.weights
    return torch.sparse_csr_tensor(*parts, size, check_invariants=True).matmul


def with_embedding_bag(graph: Graph) -> Spread:
    return lambda x: nn.functional.embedding_bag(
        graph.sources, x, graph.offsets[:-1], mode="sum", per_sample_weights=graph.weights
    )


def both_ways(way: Callable[[Graph], Spread], graph: Graph) -> Spread:
    """The gradient is the same sum over the reversed edges. PyTorch would sort those in every step,
    so this does it once."""
    reverse = Graph.of(graph.targets, graph.sources, graph.weights, len(graph.offsets) - 1)
    along, against = way(graph), way(reverse)

    class Sum(torch.autograd.Function):
        @staticmethod
        def forward(_: Any, x: Tensor) -> Tensor:
            return along(x.detach())

        @staticmethod
        def backward(_: Any, *gradients: Tensor) -> Tensor:
            return against(gradients[0])

    return Sum.apply


def communities(nodes: int) -> tuple[Graph, Tensor, Tensor]:
    """Most edges stay inside a community. One node's features say little about which it is in."""
    labels = torch.arange(nodes) % COMMUNITIES
    targets, anywhere = torch.randint(nodes, (2, nodes * DEGREE))
    inside = (anywhere - labels[anywhere] + labels[targets]).clamp(max=nodes - 1)
    sources = torch.where(torch.rand(len(targets)) < 0.7, inside, anywhere)
    pairs = (targets * nodes + sources).unique()
    sources, targets = pairs % nodes, pairs // nodes
    weights = (targets.bincount()[targets] * sources.bincount()[sources]).rsqrt()
    features = torch.randn(nodes, WIDTH) + 0.3 * torch.randn(COMMUNITIES, WIDTH)[labels]
    return Graph.of(sources, targets, weights, nodes), features, labels


class Training:
    def __init__(self, spread: Spread) -> None:
        torch.manual_seed(1)
        self.spread = spread
        self.layers = nn.ModuleList([nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, COMMUNITIES)])
        self.losses: list[float] = []
        self.seconds = float("inf")

    def step(self, features: Tensor, labels: Tensor) -> None:
        start = time.perf_counter()
        hidden = self.spread(self.layers[0](features)).relu()
        loss = nn.functional.cross_entropy(self.spread(self.layers[1](hidden)), labels)
        parameters = list(self.layers.parameters())
        for parameter, gradient in zip(
            parameters, torch.autograd.grad(loss, parameters), strict=True
        ):
            parameter.detach().sub_(gradient, alpha=4)
        self.losses.append(loss.item())
        self.seconds = min(self.seconds, time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=30_000)
    warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
    torch.manual_seed(0)
    graph, features, labels = communities(parser.parse_args().nodes)
    ours = Training(with_slicekit(graph))
    theirs = {
        "index_select, index_add_": Training(with_index_add(graph)),
        "sparse CSR product": Training(both_ways(with_sparse_product, graph)),
        "embedding_bag": Training(both_ways(with_embedding_bag, graph)),
    }
    for _ in range(STEPS):
        for training in [ours, *theirs.values()]:
            training.step(features, labels)

    assert ours.losses[-1] < ours.losses[0] / 2
    print(f"{len(graph.sources)} edges; the loss fell from", end=" ")
    print(f"{ours.losses[0]:.2f} to {ours.losses[-1]:.2f} in {STEPS} steps")
    print(f"slicekit {ours.seconds * 1e3:7.1f} ms a step")
    for name, training in sorted(theirs.items(), key=lambda item: item[1].seconds):
        torch.testing.assert_close(ours.losses, training.losses, rtol=1e-3, atol=0)
        print(f"PyTorch  {training.seconds * 1e3:7.1f} ms a step with {name}")


main()
