"""Keeps Inductor from moving a read of x behind a later `set`. Importing this registers the rule.

Inductor defers pointwise work, such as `x.flip(0)`, until it is needed or x is about to be written.
For an operator that is not its own, it schedules the write first and that work second
(`FallbackKernel.__init__` registers the kernel before it makes its `MutationOutput`), so the work
would see the new values. Here the deferred work is scheduled before the kernel is made.

No slice is handed to Inductor as PyTorch's own operations, because none is safe in every program.
It takes a copy of a slice for the slice itself (`remove_noop_ops`), or defers it, and may then fuse
it with a write into the same memory. A verb cannot see what the program does later. An operator of
slicekit's is opaque: it runs at its place in the program, its result is new memory, and the engine
allows for any overlap among its operands.
"""

from typing import Any

import torch
from torch._inductor import config, lowering
from torch._inductor.virtualized import V


def _add_rule(operator: Any) -> None:
    # This is how Inductor calls any other library's operator.
    lowering.make_fallback(operator, lowering.constrain_to_fake_tensors)
    call = lowering.lowerings[operator]

    def lower(x: Any, *arguments: Any, **keywords: Any) -> Any:
        x.realize()
        V.graph.mark_buffer_mutated(x.get_name())
        return call(x, *arguments, **keywords)

    lowering.lowerings[operator] = lower


_add_rule(torch.ops.slicekit.set.default)
_add_rule(torch.ops.slicekit.set.capturable)
_add_rule(torch.ops.slicekit.set_part.default)

# The keys of Inductor's caches hold this text, so code that was made without the rule is not used.
config.unsafe_marked_cacheable_functions["torch.ops.slicekit.set"] = "reads come first"
