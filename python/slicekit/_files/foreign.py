"""Says what a file is when it is of a format that is not read."""

from collections.abc import Iterable
from pathlib import PurePosixPath

GGUF = b"GGUF"
ZARR = "it is a Zarr store; open it with zarr, and pass the array to slicekit.get"

_ZARR_FILES = ("zarr.json", ".zarray", ".zgroup")
_HDF5 = b"\x89HDF\r\n\x1a\n"
_FORMATS = {
    GGUF: ("a GGUF file", "open it with gguf"),
    _HDF5: ("an HDF5 file", "open it with h5py, and pass the dataset to slicekit.get"),
    b"CDF\x01": ("a NetCDF file", "open it with netCDF4"),
    b"CDF\x02": ("a NetCDF file", "open it with netCDF4"),
    b"MATLAB": ("a MATLAB file", "open it with scipy.io or h5py"),
    b"PAR1": ("a Parquet file", "open it with pyarrow"),
    b"ARROW1": ("an Arrow file", "open it with pyarrow"),
    b"\x1f\x8b": ("a gzip file", "unpack it first"),
    b"BZh": ("a bzip2 file", "unpack it first"),
    b"\xfd7zXZ\0": ("an xz file", "unpack it first"),
    b"\x28\xb5\x2f\xfd": ("a Zstandard file", "unpack it first"),
}
_SUFFIXES = (".gguf", ".nc", ".parquet", ".gz", ".bz2", ".zst")
"""Those of the formats whose magic numbers are short enough to turn up by chance."""


def describe_file(start: bytes) -> str | None:
    if start.startswith(b"\x80"):
        return "it is a pickle, which is refused because it can run code"
    return _describe(start, shortest_magic=0)


def describe_certain(start: bytes, suffix: str) -> str | None:
    """A short magic number counts only if the suffix bears it out."""
    return _describe(start, shortest_magic=0 if suffix.lower() in _SUFFIXES else 6)


def _describe(start: bytes, shortest_magic: int) -> str | None:
    if start.startswith(b"version https://git-lfs"):
        return "it is a Git LFS pointer; run `git lfs pull` to fetch the file"
    for magic, (kind, advice) in _FORMATS.items():
        # HDF5 may follow a block of the user's own.
        offsets = (0, 512, 1024, 2048) if magic == _HDF5 else (0,)
        if len(magic) >= shortest_magic and any(
            start.startswith(magic, offset) for offset in offsets
        ):
            return f"it is {kind}, which slicekit does not open; {advice}"
    return None


def describe_zip(names: list[str]) -> str:
    if any(PurePosixPath(name).name == "data.pkl" for name in names):
        return "it is a pickled PyTorch file, which is refused because it can run code"
    return ZARR if is_zarr(names) else "it is a zip file with no .npy file in it"


def is_zarr(names: Iterable[str]) -> bool:
    return any(PurePosixPath(name).name in _ZARR_FILES for name in names)
