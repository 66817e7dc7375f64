"""The overloads of `torch.ops.slicekit`."""

from typing import Any

import torch

# A call may wait for the GPU, so Inductor must keep the default overloads out of CUDA graphs. The
# others mean the same, and serve the calls that are known not to wait.
_TAGS: dict[str, list[Any]] = {"": [torch.Tag.cudagraph_unsafe], ".capturable": []}


def chosen(name: str, is_capturable: bool) -> Any:
    """An exported program may be run on other devices than it was traced on."""
    packet = getattr(torch.ops.slicekit, name)
    return (
        packet.capturable if is_capturable and not torch.compiler.is_exporting() else packet.default
    )


def define(
    name: str, schema: str, run: Any, run_transformed: Any, infer: Any, may_be_captured: bool = True
) -> list[str]:
    """Returns their qualified names."""
    overloads = {
        f"slicekit::{name}{end}": _TAGS[end] for end in _TAGS if may_be_captured or not end
    }
    for qualified, tags in overloads.items():
        torch.library.define(qualified, schema, tags=[torch.Tag.pt2_compliant_tag, *tags])
        torch.library.impl(qualified, "default", run)
        torch.library.register_fake(qualified, infer)
        # Under torch.func the verbs record themselves. An operator's tangent would be zero.
        torch.library.impl(qualified, "FuncTorchDynamicLayerFrontMode", run_transformed)
    return list(overloads)
