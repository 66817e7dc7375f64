"""Importing this registers `torch.ops.slicekit`, which `torch.export.load` needs beforehand."""

from slicekit._frameworks.torch import conventions as _conventions  # noqa: F401
from slicekit._frameworks.torch import operators as _operators  # noqa: F401
