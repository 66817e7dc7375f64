"""Importing this registers `torch.ops.slicekit`, which `torch.export.load` needs beforehand."""

from slicekit._bridges.torch import operators as _operators  # noqa: F401
