"""A recommender averages the embeddings of each user's items, and updates only those rows.

A step looks up a batch of bags, finds the gradient of a logistic loss, and applies it to the table.
The same steps are taken with slicekit and in each of PyTorch's ways.
"""

import argparse
import time
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

import slicekit as sk

WIDTH, LONGEST_BAG, STEPS, RATE = 64, 60, 10, 0.5
TASTE = torch.linspace(-1, 1, WIDTH)  # Stands for the rest of the model.


class Batch(NamedTuple):
    """The items of user k lie from offsets[k] to offsets[k + 1]."""

    items: Tensor
    offsets: Tensor
    clicks: Tensor


def gradient_of(bags: Tensor, batch: Batch) -> Tensor:
    return torch.outer((bags @ TASTE).sigmoid() - batch.clicks, TASTE)


def change_of(bags: Tensor, batch: Batch) -> Tensor:
    """What each item of a bag must move by."""
    return gradient_of(bags, batch).mul_(-RATE / batch.offsets.diff()[:, None])


def with_slicekit(table: Tensor, batch: Batch) -> None:
    users = sk.segments(batch.offsets)
    bags = sk.embed(sk.part(table, batch.items), (len(batch.clicks), WIDTH), users, reduce="mean")
    sk.set(table, batch.items, sk.part(change_of(bags, batch), users), reduce="add")


def with_sparse_gradient(table: Tensor, batch: Batch) -> None:
    """What `nn.EmbeddingBag(sparse=True)` and `optim.SGD` do."""
    weight = table.detach().requires_grad_()
    bags = embedding_bag(batch.items, weight, batch.offsets[:-1], mode="mean", sparse=True)
    (gradient,) = torch.autograd.grad(bags, weight, gradient_of(bags.detach(), batch))
    table.add_(gradient, alpha=-RATE)


def with_index_add(table: Tensor, batch: Batch) -> None:
    bags = embedding_bag(batch.items, table, batch.offsets[:-1], mode="mean")
    users = torch.repeat_interleave(batch.offsets.diff())
    table.index_add_(0, batch.items, change_of(bags, batch).index_select(0, users))


def with_sparse_product(table: Tensor, batch: Batch) -> None:
    bags = embedding_bag(batch.items, table, batch.offsets[:-1], mode="mean")
    users = torch.repeat_interleave(batch.offsets.diff())
    pairs, ones = torch.stack([batch.items, users]), torch.ones(len(users))
    matrix = torch.sparse_coo_tensor(pairs, ones, (len(table), len(bags)), check_invariants=False)
    table.addmm_(matrix, change_of(bags, batch))


def random_batch(items: int, users: int) -> Batch:
    """A few items are far more popular than the others."""
    lengths = torch.randint(1, LONGEST_BAG + 1, (users,))
    offsets = torch.cat([lengths.new_zeros(1), lengths.cumsum(0)])
    ranks = (torch.rand(int(offsets[-1])) ** 3 * items).long()
    return Batch(torch.randperm(items)[ranks], offsets, torch.randint(2, (users,)).float())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=500_000)
    parser.add_argument("--users", type=int, default=4096, help="in each batch")
    sizes = parser.parse_args()
    torch.manual_seed(0)
    ways = {
        "slicekit": with_slicekit,
        "embedding_bag and its sparse gradient": with_sparse_gradient,
        "embedding_bag and index_add_": with_index_add,
        "embedding_bag and a sparse product": with_sparse_product,
    }
    first = torch.randn(sizes.items, WIDTH)
    tables = {name: first.clone() for name in ways}
    seconds = dict.fromkeys(ways, float("inf"))
    for _ in range(STEPS):
        batch = random_batch(sizes.items, sizes.users)
        for name, step in ways.items():
            start = time.perf_counter()
            step(tables[name], batch)
            seconds[name] = min(seconds[name], time.perf_counter() - start)

    assert not torch.allclose(tables["slicekit"], first, atol=1e-2)
    print(f"{sizes.users} bags in each step, from a table of {sizes.items} x {WIDTH}")
    print(f"slicekit {seconds.pop('slicekit') * 1e3:7.1f} ms a step")
    for name in sorted(seconds, key=seconds.__getitem__):
        torch.testing.assert_close(tables["slicekit"], tables[name], rtol=0, atol=1e-4)
        print(f"PyTorch  {seconds[name] * 1e3:7.1f} ms a step with {name}")


main()
