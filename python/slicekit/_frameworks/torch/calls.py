"""A call of each verb, without its tensors: how it runs, and how PyTorch transforms it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import torch

from slicekit import _core
from slicekit._fallbacks import tensors
from slicekit._frameworks.shared import batching, gradients
from slicekit._frameworks.shared.encoding import Place
from slicekit._frameworks.torch.framework import cast, host


@dataclass
class Get:
    """Its operands are x and the fill."""

    shape: Sequence[int]
    name: ClassVar[str] = "get"
    keeps_operands: ClassVar[bool] = False

    def run(self, place: Place, x: Any, fill: Any) -> Any:
        return _core.get(x, place.index, mode=place.mode, fill=0 if fill is None else fill)

    def backward(self, place: Place, _: Any, wanted: Sequence[bool], gradient: Any) -> Any:
        return gradients.transposed_get(gradient, self.shape, _for_gradient(place)), None

    def forward(self, place: Place, _: Any, dx: Any, dfill: Any) -> Any:
        return _core.get(dx, place.index, mode=place.mode)

    def batched(self, batch: batching.Batch) -> tuple[Any, int]:
        return batching.get(batch)


@dataclass
class Embed:
    """Its operand is the value."""

    shape: Sequence[int]
    value_shape: Sequence[int]
    name: ClassVar[str] = "embed"
    keeps_operands: ClassVar[bool] = False

    def run(self, place: Place, value: Any) -> Any:
        return _core.embed(value, self.shape, place.index, **place.options)

    def backward(self, place: Place, _: Any, wanted: Sequence[bool], gradient: Any) -> Any:
        shape = self.value_shape
        place = _for_value_gradient(place, gradient, shape)
        return (gradients.value_gradient(host, gradient, shape, gradient.dtype, place, "add"),)

    def forward(self, place: Place, _: Any, dvalue: Any) -> Any:
        return self.run(place, dvalue)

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

    def run(self, place: Place, x: Any, value: Any) -> Any:
        return _core.updated(x, place.index, value, reduce=self.reduce, **place.options)

    def backward(self, place: Place, kept: Any, wanted: Sequence[bool], gradient: Any) -> Any:
        place, shape, dtype = _for_gradient(place), self.value_shape, self.value_dtype
        if self.keeps_operands:
            place = _for_value_gradient(place, gradient, shape)
            p, q = self._partials(place, *kept)
            gradient = gradient.to(p.dtype)
            part = _core.get(gradient, place.index, mode=place.mode) * q.conj()
            return gradient * p.conj(), gradients.summed_to(host, part, shape, dtype)
        dx = gradients.target_gradient(gradient, place, self.reduce) if wanted[0] else None
        if not wanted[1]:
            return dx, None
        place = _for_value_gradient(place, gradient, shape)
        return dx, gradients.value_gradient(host, gradient, shape, dtype, place, self.reduce)

    def forward(self, place: Place, kept: Any, dx: Any, dvalue: Any) -> Any:
        dvalue = dx.new_zeros(()) if dvalue is None else dvalue  # Integers have no tangent.
        if not self.keeps_operands:
            return self.run(place, dx, dvalue)
        p, q = self._partials(place, *kept)
        scaled, change = p * dx.to(p.dtype), q * gradients.with_rank(dvalue.to(q.dtype), q.ndim)
        total = _core.updated(scaled, place.index, change, reduce="add", **place.options)
        return cast(total, dx.dtype)

    def batched(self, batch: batching.Batch) -> tuple[Any, int]:
        return batching.write(_core.updated, batch, self.reduce), 0

    def _partials(self, place: Place, x: Any, value: Any) -> tuple[Any, Any]:
        return gradients.partials(host, x, place, value, self.reduce)


Call = Get | Embed | Updated


def _for_gradient(place: Place) -> Place:
    is_asked_for = place.deterministic or torch.are_deterministic_algorithms_enabled()
    return place._replace(deterministic=is_asked_for)


def _for_value_gradient(place: Place, gradient: Any, value_shape: Sequence[int]) -> Place:
    if not tensors.is_fake(gradient):
        return place
    return gradients.with_static_count(host, place, gradient.shape, value_shape)
