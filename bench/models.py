"""Whole PyTorch programs that know nothing of slicekit. Each function gives one step of one."""

import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

Step = Callable[[], object]
Wrap = Callable[[nn.Module], Any]

NODES, EDGES, WIDTH, CLASSES = 50_000, 1_000_000, 64, 16


def long_tailed_edges() -> torch.Tensor:
    """A node's degree falls as a power of its rank, and the edges are in no order."""
    weights = torch.arange(1, NODES + 1.0).pow(-0.75)[torch.randperm(NODES)]
    return torch.multinomial(weights, 2 * EDGES, replacement=True).view(2, EDGES)


def training(model: nn.Module, wrap: Wrap, inputs: tuple[Any, ...], labels: torch.Tensor) -> Step:
    optimizer, forward = torch.optim.Adam(model.parameters()), wrap(model)

    def step() -> float:
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(forward(*inputs), labels)
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def graph_network(name: str, wrap: Wrap) -> Step:
    # torch_geometric 2.8 imports this name, which the newest PyTorch no longer has.
    torch.jit.script = torch.jit._script.script
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        import torch_geometric

    options = {"heads": 4} if name == "GAT" else {}
    model = getattr(torch_geometric.nn, name)(WIDTH, WIDTH, 2, CLASSES, **options)
    inputs = torch.randn(NODES, WIDTH), long_tailed_edges()
    return training(model, wrap, inputs, torch.randint(CLASSES, (NODES,)))


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.norms = heads, nn.ModuleList(nn.LayerNorm(width) for _ in range(2))
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x: torch.Tensor, cache: torch.Tensor, position: int) -> torch.Tensor:
        qkv = self.qkv(self.norms[0](x)).view(len(x), 1, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        cache.index_copy_(3, torch.tensor([position]), qkv[1:].contiguous())
        keys, values = cache[:, :, :, : position + 1]
        mixed = nn.functional.scaled_dot_product_attention(qkv[0], keys, values)
        x = x + self.out(mixed.transpose(1, 2).reshape(x.shape))
        return x + self.mlp(self.norms[1](x))


def generation(_: Wrap) -> Step:
    """Eight tokens for each of four prompts, from six layers of 512."""
    width, heads, words, batch = 512, 8, 16_000, 4
    embedding, blocks = nn.Embedding(words, width), [Block(width, heads) for _ in range(6)]
    caches = torch.randn(len(blocks), 2, batch, heads, 136, width // heads)

    @torch.no_grad()
    def step() -> list[int]:
        tokens = torch.arange(batch)
        for position in range(128, 136):
            x = embedding(tokens)[:, None]
            for block, cache in zip(blocks, caches, strict=True):
                x = block(x, cache, position)
            scores, best = (x[:, 0] @ embedding.weight.T).topk(40)
            tokens = best.gather(1, scores.argmin(1, keepdim=True))[:, 0]
        return tokens.tolist()

    return step


def convolutions(wrap: Wrap) -> Step:
    layers: list[nn.Module] = []
    for before, after in [(3, 32), (32, 64), (64, 128)]:
        layers += [nn.Conv2d(before, after, 3, padding=1), nn.BatchNorm2d(after), nn.ReLU()]
        layers.append(nn.MaxPool2d(2))
    model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(128 * 16, CLASSES))
    return training(model, wrap, (torch.randn(64, 3, 32, 32),), torch.randint(CLASSES, (64,)))


class Experts(nn.Module):
    def __init__(self, width: int, count: int) -> None:
        super().__init__()
        self.router, self.head = nn.Linear(width, count), nn.Linear(width, CLASSES)
        self.experts = nn.ModuleList(
            nn.Sequential(nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width))
            for _ in range(count)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        weights, chosen = self.router(x).softmax(-1).topk(2)
        mixed = torch.zeros_like(x)
        for number, expert in enumerate(self.experts):
            tokens, places = torch.where(chosen == number)
            mixed.index_add_(0, tokens, expert(x[tokens]) * weights[tokens, places, None])
        return self.head(mixed)


def mixture_of_experts(wrap: Wrap) -> Step:
    x = torch.randn(2048, 256, requires_grad=True)
    return training(Experts(256, 8), wrap, (x,), torch.randint(CLASSES, (len(x),)))


def tiny_operators(_: Wrap) -> Step:
    """One in five is an operator that slicekit takes over."""
    x, rows = torch.randn(16, 16), torch.tensor([3, 1, 4, 1])

    def step() -> float:
        for _ in range(200):
            y = (x[rows] @ x).tanh() * 0.5 + 1
            total = (x.index_add(0, rows, y).relu() - x).square().sum()
        return total.item()

    return step


def tiny_lookups(_: Wrap) -> Step:
    """The worst case, in which they all are."""
    x, rows = torch.randn(16, 16), torch.tensor([3, 1, 4, 1])

    def step() -> float:
        for _ in range(200):
            y = x[rows].index_select(1, rows).t().contiguous()
        return y.sum().item()

    return step
