"""A call of each verb, without its tensors: how it runs, and how PyTorch transforms it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import torch

from slicekit import _core
from slicekit._fallbacks import tensors
from slicekit._frameworks.shared import batching, gradients
from slicekit._frameworks.shared.encoding import EncodedIndex
from slicekit._frameworks.torch import parts
from slicekit._frameworks.torch.framework import cast, framework


@dataclass
class Get:
    """Its operands are x and the fill."""

    shape: Sequence[int]
    name: ClassVar[str] = "get"
    keeps_operands: ClassVar[bool] = False

    def run(self, encoded: EncodedIndex, x: Any, fill: Any) -> Any:
        return _core.get(x, encoded.index, mode=encoded.mode, fill=0 if fill is None else fill)

    def backward(self, encoded: EncodedIndex, _: Any, wanted: Sequence[bool], gradient: Any) -> Any:
        return gradients.transposed_get(gradient, self.shape, _for_gradient(encoded)), None

    def forward(self, encoded: EncodedIndex, _: Any, dx: Any, dfill: Any) -> Any:
        return _core.get(dx, encoded.index, mode=encoded.mode)

    def batched(self, batch: batching.Batch) -> tuple[Any, int]:
        return batching.get(batch)


@dataclass
class Embed:
    """Its operand is the value."""

    shape: Sequence[int]
    value_shape: Sequence[int]
    name: ClassVar[str] = "embed"
    keeps_operands: ClassVar[bool] = False

    def run(self, encoded: EncodedIndex, value: Any) -> Any:
        return _core.embed(value, self.shape, encoded.index, **encoded.options)

    def backward(self, encoded: EncodedIndex, _: Any, wanted: Sequence[bool], gradient: Any) -> Any:
        shape = self.value_shape
        encoded = _for_value_gradient(encoded, gradient, shape)
        return (gradients.added_gradient(framework, gradient, shape, gradient.dtype, encoded),)

    def forward(self, encoded: EncodedIndex, _: Any, dvalue: Any) -> Any:
        return self.run(encoded, dvalue)

    def batched(self, batch: batching.Batch) -> tuple[Any, int]:
        return batching.embed(batch, self.shape), 0


@dataclass
class Updated:
    """Its operands are x and the value."""

    reduce: Any
    value_shape: Sequence[int]
    value_dtype: Any
    name: ClassVar[str] = "updated"

    @property
    def keeps_operands(self) -> bool:
        return self.reduce not in (None, "add")

    def run(self, encoded: EncodedIndex, x: Any, value: Any) -> Any:
        return _core.updated(x, encoded.index, value, reduce=self.reduce, **encoded.options)

    def backward(
        self, encoded: EncodedIndex, kept: Any, wanted: Sequence[bool], gradient: Any
    ) -> Any:
        encoded, shape, dtype = _for_gradient(encoded), self.value_shape, self.value_dtype
        if self.keeps_operands:
            encoded = _for_value_gradient(encoded, gradient, shape)
            p, q = self._partials(encoded, *kept)
            gradient = gradient.to(p.dtype)
            part = _core.get(gradient, encoded.index, mode=encoded.mode) * q.conj()
            return gradient * p.conj(), gradients.summed_to(framework, part, shape, dtype)
        dx = gradients.target_gradient(gradient, encoded, self.reduce) if wanted[0] else None
        if not wanted[1]:
            return dx, None
        encoded = _for_value_gradient(encoded, gradient, shape)
        arguments = framework, gradient, shape, dtype, encoded
        if self.reduce:
            return dx, gradients.added_gradient(*arguments)
        return dx, gradients.assigned_gradient(parts.last_writes, *arguments)

    def forward(self, encoded: EncodedIndex, kept: Any, dx: Any, dvalue: Any) -> Any:
        dvalue = dx.new_zeros(()) if dvalue is None else dvalue  # Integers have no tangent.
        if not self.keeps_operands:
            return self.run(encoded, dx, dvalue)
        p, q = self._partials(encoded, *kept)
        scaled, change = p * dx.to(p.dtype), q * gradients.with_rank(dvalue.to(q.dtype), q.ndim)
        total = _core.updated(scaled, encoded.index, change, reduce="add", **encoded.options)
        return cast(total, dx.dtype)

    def batched(self, batch: batching.Batch) -> tuple[Any, int]:
        return batching.write(_core.updated, batch, self.reduce), 0

    def _partials(self, encoded: EncodedIndex, x: Any, value: Any) -> tuple[Any, Any]:
        return gradients.partials(framework, x, encoded, value, self.reduce)


Call = Get | Embed | Updated


def _for_gradient(encoded: EncodedIndex) -> EncodedIndex:
    is_asked_for = encoded.deterministic or torch.are_deterministic_algorithms_enabled()
    return encoded._replace(deterministic=is_asked_for)


def _for_value_gradient(
    encoded: EncodedIndex, gradient: Any, value_shape: Sequence[int]
) -> EncodedIndex:
    if not tensors.is_fake(gradient):
        return encoded
    return gradients.with_static_count(framework, encoded, gradient.shape, value_shape)
