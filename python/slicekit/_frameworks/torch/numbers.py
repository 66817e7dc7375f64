"""`torch.ops.slicekit.number`, which converts a number that is known only when the program runs."""

from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import guard_or_false

from slicekit import _core
from slicekit._fallbacks import tensors

torch.library.define(
    "slicekit::number",
    "(Tensor value, ScalarType dtype, str? reduce, bool is_numpy) -> Tensor",
    tags=[torch.Tag.pt2_compliant_tag, torch.Tag.cudagraph_unsafe],
)


def converted(number: Any, dtype: Any, reduce: Any = None, is_numpy: bool = False) -> Any:
    """`number` is a symbol, or a tensor that stands for one of Python's or NumPy's scalars."""
    if isinstance(number, torch.SymInt) and _exceeds_int64(number):
        return tensors.from_numpy(_core._value(int(number), dtype, reduce, False))
    if isinstance(number, torch.SymFloat):
        # Dynamo keeps a factor symbolic, but would compile `scalar_tensor` again for each float.
        number = torch.ones((), dtype=torch.float64, device="cpu") * number
    elif not isinstance(number, torch.Tensor):
        natural = torch.bool if isinstance(number, torch.SymBool) else torch.int64
        number = torch.scalar_tensor(number, dtype=natural, device="cpu")
    if number.dtype == dtype:
        return number
    return torch.ops.slicekit.number.default(number.detach(), dtype, reduce, is_numpy)


def _exceeds_int64(integer: Any) -> bool:
    """Such an integer is compiled as a constant. An exported program may have no such guard."""
    return not torch.compiler.is_exporting() and bool(
        guard_or_false(integer >= 2**63) or guard_or_false(integer < -(2**63))
    )


def _run(value: Any, dtype: Any, reduce: str | None, is_numpy: bool) -> Any:
    try:
        array = _core._value(value.numpy()[()] if is_numpy else value.item(), dtype, reduce, False)
    except (OverflowError, ValueError) as error:
        if not is_numpy:
            raise
        raise type(error)(
            f"{error}; torch.compile cannot tell a NumPy scalar, which must fit, from an array "
            "with no axes, which is cast: pass a tensor to have it cast"
        ) from None
    return tensors.from_numpy(array).to(value.device)


def _infer(value: Any, dtype: Any, *_: Any) -> Any:
    return value.new_empty((), dtype=dtype)


torch.library.impl("slicekit::number", "default", _run)
torch.library.register_fake("slicekit::number", _infer)
