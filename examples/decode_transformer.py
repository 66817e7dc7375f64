"""A small transformer decodes a batch of prompts of unequal lengths, with a KV cache.

Each row is at its own position, so each step writes a different place in every row's cache.
"""

import time
from collections.abc import Callable

import torch
from torch import Tensor, nn

import slicekit as sk

BATCH, HEADS, WIDTH, LAYERS, VOCABULARY, CAPACITY, NEW_TOKENS = 32, 4, 16, 2, 256, 64, 24
ROWS = torch.arange(BATCH)

Write = Callable[[Tensor, Tensor, Tensor], None]  # Takes the cache, the positions and the entries.
Pick = Callable[[Tensor, tuple[Tensor, ...]], Tensor]


def write_with_slicekit(cache: Tensor, positions: Tensor, entries: Tensor) -> None:
    sk.set(cache, sk.s[ROWS, :, sk.window(positions, entries.shape[2])], entries)


def write_with_pytorch(cache: Tensor, positions: Tensor, entries: Tensor) -> None:
    places = positions[:, None] + torch.arange(entries.shape[2])
    cache[ROWS[:, None], :, places] = entries.transpose(1, 2)


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        size = HEADS * WIDTH
        self.project = nn.Sequential(nn.LayerNorm(size), nn.Linear(size, 3 * size))
        self.mix = nn.Sequential(nn.LayerNorm(size), nn.Linear(size, size), nn.GELU())

    def forward(self, x: Tensor, cache: Tensor, positions: Tensor, write: Write) -> Tensor:
        queries, keys, values = (
            self.project(x).unflatten(2, (3, HEADS, WIDTH)).permute(2, 0, 3, 1, 4)
        )
        write(cache[0], positions, keys)
        write(cache[1], positions, values)
        places = positions[:, None] + torch.arange(x.shape[1])
        is_seen = torch.arange(CAPACITY) <= places[:, None, :, None]
        attended = nn.functional.scaled_dot_product_attention(queries, *cache, is_seen)
        x = x + attended.transpose(1, 2).flatten(2)
        return x + self.mix(x)


class Transformer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Parameter(torch.randn(VOCABULARY, HEADS * WIDTH))
        self.layers = nn.ModuleList(Layer() for _ in range(LAYERS))
        self.head = nn.Linear(HEADS * WIDTH, VOCABULARY)

    def decode(self, prompts: Tensor, lengths: Tensor, pick: Pick, write: Write) -> Tensor:
        caches = torch.zeros(LAYERS, 2, BATCH, HEADS, CAPACITY, WIDTH)

        def hidden_states(tokens: Tensor, positions: Tensor) -> Tensor:
            x = pick(self.words, (tokens,))
            for layer, cache in zip(self.layers, caches, strict=True):
                x = layer(x, cache, positions, write)
            return x

        last = pick(hidden_states(prompts, torch.zeros_like(lengths)), (ROWS, lengths - 1))
        tokens = [self.head(last[:, None]).argmax(2)]
        for step in range(NEW_TOKENS - 1):
            tokens.append(self.head(hidden_states(tokens[-1], lengths + step)).argmax(2))
        return torch.cat(tokens, 1)


@torch.no_grad()
def main() -> None:
    torch.manual_seed(0)
    model = Transformer()
    prompts, lengths = torch.randint(VOCABULARY, (BATCH, 32)), torch.randint(1, 33, (BATCH,))
    ways = {
        "PyTorch": (Tensor.__getitem__, write_with_pytorch),
        "slicekit": (sk.get, write_with_slicekit),
    }
    decoded, seconds = {}, {name: [] for name in ways}
    for _ in range(5):
        for name, (pick, write) in ways.items():
            start = time.perf_counter()
            decoded[name] = model.decode(prompts, lengths, pick, write)
            seconds[name].append(time.perf_counter() - start)
    assert torch.equal(decoded["slicekit"], decoded["PyTorch"])
    for name, times in seconds.items():
        print(f"{name:9}{BATCH} x {NEW_TOKENS} tokens in {min(times) * 1e3:.1f} ms")


main()
