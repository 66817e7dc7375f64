"""Names for what the frameworks' functions take."""

from typing import Any, TypeAlias

from slicekit import _core

Array: TypeAlias = Any
"""Anything that `slicekit.get` takes. A result belongs to the library of the first argument."""

Integers: TypeAlias = Any
"""An integer, a 1-D integer array, or a list of integers and arrays with one element."""

engine: Any = _core._conventions
