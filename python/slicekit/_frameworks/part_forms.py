"""The shape and type of a part, whoever has its arrays."""

import sys
from typing import Any

from slicekit import _core
from slicekit._fallbacks.objects import as_array
from slicekit._fallbacks.scales import promoted_type
from slicekit._frameworks.conventions import described_index
from slicekit._frameworks.shared.arguments import known, lengths_in
from slicekit._parts import Part


def shape_of(part: Part) -> tuple[Any, ...]:
    return selected_shape(as_array(part.x).shape, part.index, part.mode)


def selected_shape(shape: Any, index: Any, mode: Any) -> tuple[Any, ...]:
    lengths = known(lengths_in(shape))
    try:
        return _core.shape(lengths, index, mode=mode)
    except RuntimeError:  # A framework is tracing the index.
        return _core.shape(lengths, described_index(index), mode=mode)


def dtype_of(part: Part) -> Any:
    own = as_array(part.x).dtype
    dtype = promoted_type(own, part.scale)
    if dtype is None:
        return own
    return getattr(sys.modules["torch"], dtype.name) if type(own).__module__ == "torch" else dtype
