"""The .safetensors format: a length, a JSON header, and the tensors' bytes with no gaps."""

import functools
import json
import math
import os
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from slicekit._fallbacks.ndarrays import dtype_named
from slicekit._files.arrays import Archive, LazyArray
from slicekit._files.damage import LONGEST_JSON, json_object, reporting
from slicekit._files.handles import Handle
from slicekit._files.layouts import Layout

_TYPES = {
    "BOOL": "bool",
    **{
        f"{kind[0].upper()}{bits}": f"{kind}{bits}"
        for kind in ("int", "uint")
        for bits in (8, 16, 32, 64)
    },
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "BF16": "bfloat16",
    "C64": "complex64",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E4M3FNUZ": "float8_e4m3fnuz",
    "F8_E5M2": "float8_e5m2",
    "F8_E5M2FNUZ": "float8_e5m2fnuz",
    "F8_E8M0": "float8_e8m0fnu",
}
_PACKED_BITS = {"F4": 4, "F6_E2M3": 6, "F6_E3M2": 6}
_METADATA = "__metadata__"


class _Entry(NamedTuple):
    begin: int
    end: int
    type: str
    shape: tuple[int, ...]


def read_archive(stream: BinaryIO, handle: Handle) -> Archive:
    length, size = int.from_bytes(stream.read(8), "little"), os.fstat(stream.fileno()).st_size
    if length > LONGEST_JSON:
        raise ValueError(f"its header has {length} bytes, but the limit is {LONGEST_JSON}")
    if 8 + length > size:
        raise ValueError("it is truncated inside its header")
    header = json_object(stream.read(length), "its header")
    metadata = header.pop(_METADATA, None) or {}
    if not isinstance(metadata, dict):
        raise ValueError(f"its {_METADATA} is not a JSON object")
    entries = {name: _entry_of(name, fields) for name, fields in header.items()}
    _check_coverage(entries, size - 8 - length)
    tensor = functools.partial(_open_tensor, handle, 8 + length)
    members = {name: functools.partial(tensor, name, entry) for name, entry in entries.items()}
    return Archive(handle, members, metadata)


def header_for(name: str, shape: tuple[int, ...], dtype: np.dtype[Any]) -> bytes:
    """Of a file with one tensor, whose bytes must follow in little-endian order."""
    stored = next((stored for stored, own in _TYPES.items() if own == dtype.name), None)
    if stored is None:
        raise ValueError(f".safetensors has no name for {dtype}; write a .npy file")
    if name == _METADATA:
        raise ValueError(f".safetensors keeps the name {name} for itself; write a .npy file")
    offsets = [0, math.prod(shape) * dtype.itemsize]
    fields = {"dtype": stored, "shape": shape, "data_offsets": offsets}
    text = json.dumps({name: fields}, ensure_ascii=False).encode(errors="replace")
    text += b" " * (-len(text) % 8)
    return len(text).to_bytes(8, "little") + text


def _entry_of(name: str, fields: Any) -> _Entry:
    match fields:
        case {"dtype": str(stored), "shape": list(shape), "data_offsets": [begin, end]} if all(
            type(number) is int and 0 <= number < 2**63 for number in (*shape, begin, end)
        ):
            return _Entry(begin, end, stored, tuple(shape))
    raise ValueError(f"tensor {name!r} lacks a valid dtype, shape or data_offsets")


def _check_coverage(entries: dict[str, _Entry], size: int) -> None:
    position = 0
    for name, entry in sorted(entries.items(), key=lambda pair: pair[1]):
        if entry.begin != position or entry.end < entry.begin:
            raise ValueError(f"tensor {name!r} does not begin where the one before it ends")
        position = entry.end
    if position != size:
        fault = "truncated" if position > size else "too long"
        raise ValueError(f"it is {fault}: its tensors take {position} bytes, but it has {size}")


def _open_tensor(handle: Handle, start: int, name: str, entry: _Entry) -> LazyArray:
    with reporting(handle.path, name):
        layout = Layout(*_as_numpy(entry), start + entry.begin)
        if layout.nbytes != entry.end - entry.begin:
            raise ValueError(
                f"{entry.type} of shape {entry.shape} takes {layout.nbytes} bytes, but it has "
                f"{entry.end - entry.begin}"
            )
        return LazyArray(handle, name, layout)


def _as_numpy(entry: _Entry) -> tuple[np.dtype[Any], tuple[int, ...]]:
    if len(entry.shape) > 64:
        raise ValueError(f"an array has at most 64 axes, but it has {len(entry.shape)}")
    if entry.type in _TYPES:
        return dtype_named(_TYPES[entry.type]), entry.shape
    if entry.type not in _PACKED_BITS:
        raise ValueError(f"its type {entry.type!r} is not supported")
    row_bits = math.prod(entry.shape[-1:]) * _PACKED_BITS[entry.type]
    if row_bits % 8:
        raise ValueError(f"the rows of {entry.type} with shape {entry.shape} are not whole bytes")
    return np.dtype(np.uint8), (*entry.shape[:-1], row_bits // 8)
