"""Random padded crops and flips in forked DataLoader workers, one call for a whole batch."""

import time

import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

import slicekit as sk

COUNT, BATCH, SIDE, PADDING = 8192, 256, 64, 8


def crop_with_slicekit(images: Tensor, rows: Tensor, corners: Tensor, flips: bool) -> Tensor:
    tops, lefts = corners - PADDING
    index = sk.s[rows, sk.window(tops, SIDE), sk.window(lefts, SIDE), ::-1]  # Also BGR to RGB.
    crops = sk.get(images, index, mode="drop")  # What lies outside an image reads as zero.
    return sk.get(crops, sk.s[:, :, ::-1]) if flips else crops


def crop_with_pytorch(images: Tensor, rows: Tensor, corners: Tensor, flips: bool) -> Tensor:
    padded = torch.nn.functional.pad(images[rows], (0, 0, *[PADDING] * 4))
    windows = padded.unfold(1, SIDE, 1).unfold(2, SIDE, 1).permute(0, 1, 2, 4, 5, 3)
    return windows[(torch.arange(len(rows)), *corners)].flip((2, 3) if flips else 3).contiguous()


class Batches(Dataset):
    def __init__(self, images: Tensor, uses_slicekit: bool) -> None:
        self.images = images
        self.crop = crop_with_slicekit if uses_slicekit else crop_with_pytorch

    def __len__(self) -> int:
        return COUNT // BATCH

    def __getitem__(self, number: int) -> Tensor:
        seeded = torch.Generator().manual_seed(number)
        rows = torch.randint(len(self.images), (BATCH,), generator=seeded)
        corners = torch.randint(2 * PADDING + 1, (2, BATCH), generator=seeded)
        return self.crop(self.images, rows, corners, number % 2 == 1)


def main() -> None:
    images = torch.randint(256, (2048, SIDE, SIDE, 3), dtype=torch.uint8)
    sk.get(images, sk.s[::-1])  # The parent has used its threads before it forks.
    epochs = {}
    for name in ("PyTorch", "slicekit"):
        batches = Batches(images, uses_slicekit=name == "slicekit")
        start = time.perf_counter()
        epochs[name] = list(
            DataLoader(batches, None, num_workers=2, multiprocessing_context="fork")
        )
        print(f"{name:9}{COUNT} images in {(time.perf_counter() - start) * 1e3:.0f} ms")
    assert all(map(torch.equal, epochs["slicekit"], epochs["PyTorch"]))


main()
