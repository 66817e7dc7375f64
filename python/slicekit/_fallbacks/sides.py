"""A write with a part has two indices, so an error must say which of them is at fault."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

from slicekit._fallbacks.objects import as_array
from slicekit._parts import Part


def on_part_side(part: Part, work: Callable[[], Any]) -> Any:
    """Runs `work`, and names the part's side in what it finds wrong with the part's index."""
    return _on_side("part", lambda: as_array(part.x).shape, part.index, part.mode, work)


def names_target(verb: Callable[..., Any]) -> Callable[..., Any]:
    """Makes a writing verb name the target's side in its errors, if its value is a part."""
    # A closure would be a frame that Dynamo does not know to skip.
    call = _embed_naming_target if verb.__name__ == "embed" else _write_naming_target
    return functools.update_wrapper(functools.partial(call, verb), verb)


def _write_naming_target(verb: Any, x: Any, index: Any, value: Any, **options: Any) -> Any:
    if not isinstance(value, Part):
        return verb(x, index, value, **options)
    return on_target_side(x, index, options, lambda: verb(x, index, value, **options))


def _embed_naming_target(verb: Any, value: Any, shape: Any, index: Any, **options: Any) -> Any:
    if not isinstance(value, Part):
        return verb(value, shape, index, **options)
    work = functools.partial(verb, value, shape, index, **options)
    return _on_side("target", lambda: shape, index, options.get("mode", "raise"), work)


def on_target_side(x: Any, index: Any, options: dict[str, Any], work: Callable[[], Any]) -> Any:
    return _on_side("target", lambda: as_array(x).shape, index, options.get("mode", "raise"), work)


def _on_side(
    side: str, shape: Callable[[], Any], index: Any, mode: Any, work: Callable[[], Any]
) -> Any:
    """A ValueError may have another cause, so it is the index's only if that has it alone."""
    try:
        return work()
    except (IndexError, ValueError) as error:
        if str(error).startswith(("in the part's index", "in the target's index")):
            raise
        if isinstance(error, ValueError) and str(error) != _fault_in(shape, index, mode):
            raise
        raise type(error)(f"in the {side}'s index: {error}") from None


def _fault_in(shape: Callable[[], Any], index: Any, mode: Any) -> str | None:
    forms = importlib.import_module("slicekit._frameworks.part_forms")
    try:
        forms.selected_shape(shape(), index, mode)
    except (IndexError, ValueError, TypeError, RuntimeError) as error:
        return str(error)
    return None
