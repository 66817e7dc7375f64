"""One kind of error for whatever a parser raises on a damaged file."""

import contextlib
import errno
from collections.abc import Iterator
from pathlib import Path
from typing import Any

NO_ROOM = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)

LONGEST_JSON = 100_000_000
"""safetensors' own limit for a header."""


@contextlib.contextmanager
def reporting(path: Path, name: str | None = None) -> Iterator[None]:
    """NumPy's, zipfile's and the decompressors' errors have no common base."""
    place = repr(str(path)) if name is None else f"{name!r} in {str(path)!r}"
    try:
        yield
    except OSError as error:
        # A signal handler may raise TimeoutError, which says nothing of the file.
        if error.errno is None and not isinstance(error, TimeoutError):
            raise ValueError(f"cannot read {place}: {error}") from error
        raise
    except Exception as error:
        cause = str(error).partition("\n")[0][:300] or type(error).__name__
        raise ValueError(cause if place in cause else f"cannot read {place}: {cause}") from error


def json_object(text: bytes, what: str) -> dict[str, Any]:
    import json  # A .npy file or a raw one has no need of it.

    try:
        parsed = json.loads(text, object_pairs_hook=_without_repeats)
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"{what} is not valid JSON: {error}") from error
    if not isinstance(parsed, dict):
        raise ValueError(f"{what} is not a JSON object")
    return parsed


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for name, value in pairs:
        # Lists compare identity first, without which NaN would differ from itself.
        if [members.setdefault(name, value)] != [value]:
            raise ValueError(f"the name {name!r} is given twice, with different values")
    return members
