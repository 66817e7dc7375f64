"""A write with a part has two indices, so an error must say which of them is at fault."""

import functools
import importlib
import inspect
from collections.abc import Callable
from typing import Any

from slicekit._fallbacks.objects import as_array
from slicekit._parts import Part


def on_part_side(part: Part, work: Callable[[], Any]) -> Any:
    """Runs `work`, and names the part's side in what it finds wrong with the part's index."""
    return _on_side("part", lambda: as_array(part.x).shape, part.index, part.mode, work)


def on_target_side(x: Any, index: Any, options: dict[str, Any], work: Callable[[], Any]) -> Any:
    return _on_side("target", lambda: as_array(x).shape, index, _mode_in(options), work)


def names_target(verb: Callable[..., Any]) -> Callable[..., Any]:
    """Makes a writing verb name the target's side in its errors, if its value is a part."""
    # A closure would be a frame that Dynamo does not know to skip.
    return functools.update_wrapper(functools.partial(_call_naming_target, verb), verb)


def _call_naming_target(verb: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """The verb binds the arguments itself, so that an error about them has the verb's name."""
    try:
        return verb(*arguments, **keywords)
    except (IndexError, ValueError) as error:
        given = dict(zip(inspect.signature(verb).parameters, arguments, strict=False)) | keywords
        if isinstance(given["value"], Part):
            _blame(error, "target", lambda: _target_shape(given), given["index"], _mode_in(given))
        raise


def _target_shape(given: dict[str, Any]) -> Any:
    return given["shape"] if "shape" in given else as_array(given["x"]).shape


def _mode_in(options: dict[str, Any]) -> Any:
    return options.get("mode", "raise")


def _on_side(
    side: str, shape: Callable[[], Any], index: Any, mode: Any, work: Callable[[], Any]
) -> Any:
    try:
        return work()
    except (IndexError, ValueError) as error:
        _blame(error, side, shape, index, mode)
        raise


def _blame(error: Exception, side: str, shape: Callable[[], Any], index: Any, mode: Any) -> None:
    """Raises the error with the side's name, if it is that index's and names no side yet.

    A ValueError may have another cause, so it is the index's only if that has it alone.
    """
    if str(error).startswith(("in the part's index", "in the target's index")):
        return
    if not isinstance(error, ValueError) or str(error) == _fault_in(shape, index, mode):
        raise type(error)(f"in the {side}'s index: {error}") from None


def _fault_in(shape: Callable[[], Any], index: Any, mode: Any) -> str | None:
    forms = importlib.import_module("slicekit._frameworks.part_forms")
    try:
        forms.selected_shape(shape(), index, mode)
    except (IndexError, ValueError, TypeError, RuntimeError) as error:
        return str(error)
    return None
