"""Random reflected crops and flips in forked DataLoader workers, one call for a whole batch."""

import argparse
import time

import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

import slicekit as sk

BATCH, SIDE, PADDING = 256, 64, 8


def crop_with_slicekit(images: Tensor, rows: Tensor, corners: Tensor, flips: Tensor) -> Tensor:
    tops, lefts = corners - PADDING
    # A flipped crop starts at its right edge, and steps backwards.
    across = sk.window(lefts + flips * (SIDE - 1), SIDE, step=torch.where(flips, -1, 1))
    return sk.get(images, sk.s[rows, sk.window(tops, SIDE), across], mode="reflect")


def crop_with_pytorch(images: Tensor, rows: Tensor, corners: Tensor, flips: Tensor) -> Tensor:
    channels_first = images[rows].permute(0, 3, 1, 2)
    padded = torch.nn.functional.pad(channels_first, [PADDING] * 4, "reflect")
    windows = padded.unfold(2, SIDE, 1).unfold(3, SIDE, 1).permute(0, 2, 3, 4, 5, 1)
    crops = windows[(torch.arange(len(rows)), *corners)]
    crops[flips] = crops[flips].flip(2)
    return crops.contiguous()


class Batches(Dataset):
    def __init__(self, images: Tensor, count: int, uses_slicekit: bool) -> None:
        self.images, self.count = images, count
        self.crop = crop_with_slicekit if uses_slicekit else crop_with_pytorch

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, number: int) -> Tensor:
        seeded = torch.Generator().manual_seed(number)
        rows = torch.randint(len(self.images), (BATCH,), generator=seeded)
        corners = torch.randint(2 * PADDING + 1, (2, BATCH), generator=seeded)
        flips = torch.rand(BATCH, generator=seeded) < 0.5
        return self.crop(self.images, rows, corners, flips)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, default=32)
    count = parser.parse_args().batches
    images = torch.randint(256, (2048, SIDE, SIDE, 3), dtype=torch.uint8)
    sk.get(images, sk.s[::-1])  # The parent has used its threads before it forks.
    epochs = {}
    for name in ("PyTorch", "slicekit"):
        batches = Batches(images, count, uses_slicekit=name == "slicekit")
        start = time.perf_counter()
        epochs[name] = list(
            DataLoader(batches, None, num_workers=2, multiprocessing_context="fork")
        )
        print(f"{name:9}{count * BATCH} images in {(time.perf_counter() - start) * 1e3:.0f} ms")
    assert all(map(torch.equal, epochs["slicekit"], epochs["PyTorch"]))


main()
