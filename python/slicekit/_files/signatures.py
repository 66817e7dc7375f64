"""What a file's first bytes say about its format. A raw file may begin with anything."""

from pathlib import Path

from slicekit._files import foreign, npy
from slicekit._files.damage import reporting


def is_npy(start: bytes) -> bool:
    return start.startswith(npy.MAGIC)


def may_be_safetensors(start: bytes) -> bool:
    """The format has no magic number, but its header is a JSON object."""
    # GGUF's number of tensors can look like the brace that begins a header.
    is_gguf = start.startswith(foreign.GGUF)
    return start[6:8] == b"\0\0" and start[8:].lstrip().startswith(b"{") and not is_gguf


def may_be_zip(start: bytes) -> bool:
    return start.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def may_be_json(start: bytes) -> bool:
    """Before the brace there may be a byte order mark, and the zeros of UTF-16."""
    return start.lstrip(b"\xef\xbb\xbf\xfe\xff\0 \t\r\n").startswith(b"{")


def describe_certain(start: bytes, path: Path) -> str | None:
    """Say what the file is and how to open it, on evidence that raw elements will not mimic."""
    if is_npy(start):
        width = 2 if start[6:7] == b"\1" else 4
        return _with_header(".npy", 8 + width + int.from_bytes(start[8 : 8 + width], "little"))
    if may_be_safetensors(start) and (b'"data_offsets"' in start or b'"__metadata__"' in start):
        return _with_header(".safetensors", 8 + int.from_bytes(start[:8], "little"))
    if may_be_json(start) and b'"weight_map"' in start:
        return "it is a checkpoint's index; leave out the dtype"
    if may_be_zip(start) and (names := _names_in_zip(path)):
        is_npz = any(name.lower().endswith(".npy") for name in names)
        return "it is a .npz file; leave out the dtype" if is_npz else foreign.describe_zip(names)
    return foreign.describe_certain(start, path.suffix)


def _with_header(kind: str, length: int) -> str:
    return (
        f"it is a {kind} file, whose header would be taken for elements; leave out the dtype, "
        f"or give an offset of {length} to skip the header"
    )


def _names_in_zip(path: Path) -> list[str]:
    import zipfile  # It is slow to import, and most files never need it.

    try:
        with reporting(path), zipfile.ZipFile(path) as archive:
            return archive.namelist()
    except ValueError:
        return []
