"""The header of NumPy's .npy format."""

import io
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy_format

from slicekit._files.layouts import Layout

MAGIC = npy_format.MAGIC_PREFIX
LONGEST_HEADER = 1 << 20


def read_header(stream: IO[bytes]) -> Layout:
    """The offset is from the stream's start."""
    version = npy_format.read_magic(stream)
    if version not in ((1, 0), (2, 0), (3, 0)):
        raise ValueError(f".npy version {version[0]}.{version[1]} is not supported")
    length = int.from_bytes(_read_exactly(stream, 2 if version == (1, 0) else 4), "little")
    if length > LONGEST_HEADER:
        raise ValueError(f"its header has {length} bytes, but the limit is {LONGEST_HEADER}")
    text = _read_exactly(stream, length)
    if version == (3, 0):
        # NumPy's public reader takes Latin-1, but the header is Python, so escapes mean the same.
        text = text.decode().encode("ascii", "backslashreplace")
    as_version_2 = io.BytesIO(len(text).to_bytes(4, "little") + text)
    shape, is_fortran, dtype = npy_format.read_array_header_2_0(as_version_2, len(text))
    if dtype.hasobject:
        raise ValueError("it holds pickled objects, which are refused because they can run code")
    if dtype.shape or not all(type(length) is int and length >= 0 for length in shape):
        raise ValueError(f"its header has an impossible shape {shape} of {dtype}")
    return Layout(dtype, shape, stream.tell(), is_fortran)


def header_for(shape: tuple[int, ...], dtype: np.dtype[Any]) -> bytes:
    if dtype.isbuiltin == 2:
        raise ValueError(f".npy has no name for {dtype}; write a .safetensors file")
    description = _InAscii(npy_format.dtype_to_descr(dtype))
    fits_version_1 = len(repr(description)) < 60_000
    write = (
        npy_format.write_array_header_1_0 if fits_version_1 else npy_format.write_array_header_2_0
    )
    header = io.BytesIO()
    write(header, {"descr": description, "fortran_order": False, "shape": shape})
    return header.getvalue()


class _InAscii:
    """NumPy's public writers take Latin-1 only, so other names of fields are escaped."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __repr__(self) -> str:
        return ascii(self.value)


def _read_exactly(stream: IO[bytes], count: int) -> bytes:
    data = stream.read(count)
    if len(data) < count:
        raise ValueError("it is truncated inside its header")
    return data
