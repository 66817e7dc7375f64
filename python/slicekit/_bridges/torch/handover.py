"""The static slices that go to PyTorch's compiler, because it is as fast on them and can fuse them.

Each function gives None, or False, for a call that the engine should do.
"""

from collections.abc import Sequence
from typing import Any

import torch

from slicekit._bridges.shared.handover import Box, box_of, is_small
from slicekit._bridges.shared.places import Place


def get(x: Any, place: Place) -> Any:
    box = box_of(place, x.shape, place.resolve(x.shape))
    if box is None or not _suits_part(x, box):
        return None
    return x[box.slices].flip(box.flips).reshape(box.selected).contiguous()


def set(x: Any, place: Place, value: Any, reduce: Any) -> bool:
    box = _written_box(x.shape, place, value, reduce)
    if box is None or value.dtype != x.dtype or not _suits_part(x, box):
        return False
    _write(x, box, value, reduce)
    return True


def updated(x: Any, place: Place, value: Any, reduce: Any) -> Any:
    box = _written_box(x.shape, place, value, reduce)
    if box is None or value.dtype != x.dtype or not _suits_whole(x, x.shape):
        return None
    return _write(x.clone(memory_format=torch.contiguous_format), box, value, reduce)


def embed(value: Any, shape: Sequence[int], place: Place) -> Any:
    box = _written_box(shape, place, value, None)
    if box is None or not _suits_whole(value, shape):
        return None
    return _write(value.new_zeros(shape), box, value, None)


def _written_box(shape: Sequence[int], place: Place, value: Any, reduce: Any) -> Box | None:
    """PyTorch's other reductions treat NaN and ties in their own ways, and it cannot add float8."""
    is_same = reduce is None or (reduce == "add" and value.dtype in (torch.float32, torch.float64))
    return box_of(place, shape, place.resolve(shape, value.shape)) if is_same else None


def _write(target: Any, box: Box, value: Any, reduce: Any) -> Any:
    part = target[box.slices]
    (part.add_ if reduce else part.copy_)(box.arranged(torch, value))
    return target


def _suits_whole(like: Any, shape: Sequence[int]) -> bool:
    return not like.is_cpu or is_small(shape, like.element_size())


def _suits_part(x: Any, box: Box) -> bool:
    return _suits_whole(x, box.shape) or (
        x.is_contiguous() and box.has_long_runs(x.shape, x.element_size())
    )
