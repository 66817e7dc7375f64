"""The verbs over a batch, as one call with a longer index."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from slicekit import _core
from slicekit._frameworks.shared.arguments import is_mask
from slicekit._frameworks.shared.encoding import EncodedIndex, along_token
from slicekit._frameworks.shared.framework import Framework
from slicekit._frameworks.shared.gradients import LastWrites, shape_with_rank, with_rank


class Batch(NamedTuple):
    """Operands that have the batch on their first axis, or else are shared by all of it."""

    framework: Framework
    size: int
    encoded: EncodedIndex
    """Its arrays come last in `operands`."""
    operands: Sequence[Any]
    is_batched: Sequence[bool]

    def shape_of(self, position: int) -> tuple[int, ...]:
        return tuple(self.operands[position].shape[self.is_batched[position] :])

    def stretched(self, position: int) -> Any:
        shape = (self.size, *self.shape_of(position))
        return self.framework.xp.broadcast_to(self.operands[position], shape)

    @property
    def array_positions(self) -> range:
        return range(len(self.operands) - len(self.encoded.arrays), len(self.operands))

    @property
    def has_batched_mask(self) -> bool:
        return any(self.is_batched[i] and is_mask(self.operands[i]) for i in self.array_positions)

    @property
    def has_batched_index(self) -> bool:
        return any(self.is_batched[i] for i in self.array_positions)

    @property
    def goes_one_by_one(self) -> bool:
        """The entries of masks and segments have no axis on which the batch could be put."""
        if self.encoded.is_outer and any(map(is_mask, self.encoded.arrays)):
            return self.has_batched_index
        pairs = zip(self.array_positions, self.encoded.are_offsets, strict=True)
        has_batched_offsets = any(self.is_batched[i] and are_offsets for i, are_offsets in pairs)
        return has_batched_offsets or self.has_batched_mask


def batch_of(
    framework: Framework, encoded: EncodedIndex, operands: Sequence[Any], axes: Sequence[int | None]
) -> Batch:
    """`axes` has each operand's batch axis. The index's arrays follow the operands there."""
    pairs = list(zip([*operands, *encoded.arrays], axes, strict=True))
    moved = [
        array if axis is None else framework.move_axes(array, axis, 0) for array, axis in pairs
    ]
    size = next(array.shape[axis] for array, axis in pairs if axis is not None)
    encoded = encoded._replace(arrays=moved[len(operands) :])
    return Batch(framework, size, encoded, moved, [axis is not None for axis in axes])


def get(batch: Batch) -> tuple[Any, int]:
    """The result and its batch axis. The operands are x and the fill."""
    x, fill = batch.operands[0], 0 if batch.operands[1] is None else batch.operands[1]
    if batch.has_batched_mask:
        raise ValueError("under vmap, a mask that differs across the batch gives no static shape")
    if batch.is_batched[1]:
        raise ValueError("fill is a constant: it cannot differ across a batch")
    if batch.goes_one_by_one:
        rest = batch._replace(
            operands=[x, *batch.encoded.arrays],
            is_batched=[batch.is_batched[0], *batch.is_batched[2:]],
        )
        return _one_by_one(
            rest,
            _single(batch).resolve(batch.shape_of(0)).shape,
            lambda at, own: _core.get(own, at.index, mode=at.mode, fill=fill),
        ), 0
    table = _table_axes(batch, batch.shape_of(0))
    if not batch.is_batched[0]:
        return _get_from_shared(batch, table, x, fill)
    encoded = _for_batched_target(batch, table, batch.shape_of(0))
    result = _core.get(x, encoded.index, mode=encoded.mode, fill=fill)
    return batch.framework.move_axes(result, _leading(table), table), 0


def write(verb: Callable[..., Any], batch: Batch, reduce: str | None) -> Any:
    """`set` or `updated`. The operands are x and the value."""

    def call(encoded: EncodedIndex, x: Any, value: Any, verb: Any = _core.updated) -> Any:
        return verb(x, encoded.index, value, reduce=reduce, **encoded.options)

    if batch.goes_one_by_one:
        # No member is written until all have succeeded.
        results = _one_by_one(batch, batch.shape_of(0), call)
        return results if verb is _core.updated else verb(batch.operands[0], ..., results)
    encoded, value = _arranged(batch, batch.shape_of(0), 1)
    return call(
        encoded, batch.operands[0] if batch.is_batched[0] else batch.stretched(0), value, verb
    )


def embed(batch: Batch, shape: Sequence[int]) -> Any:
    """The operand is the value."""
    if batch.goes_one_by_one:
        return _one_by_one(
            batch, shape, lambda at, value: _core.embed(value, shape, at.index, **at.options)
        )
    encoded, value = _arranged(batch, shape, 0)
    return _core.embed(value, (batch.size, *shape), encoded.index, **encoded.options)


def last_writes(verb: LastWrites, batch: Batch, shape: Sequence[int], dtype: Any) -> Any:
    """The operand is the gradient of an assignment's result. `shape` is that of one value."""
    if batch.goes_one_by_one:
        results = _one_by_one(batch, shape, lambda at, gradient: verb(gradient, at, shape, dtype))
        return batch.framework.cast(results, dtype)
    indexed = batch.shape_of(0)
    table = _table_axes(batch, indexed)
    own = shape_with_rank(shape, len(_single(batch).resolve(indexed).shape))
    others = (length for axis, length in enumerate(own, 1) if axis not in table)
    lengths = (batch.size, *(own[axis - 1] for axis in table), *others)
    result = verb(batch.stretched(0), _for_batched_target(batch, table, indexed), lengths, dtype)
    return batch.framework.move_axes(result, _leading(table), table).reshape(batch.size, *shape)


def _get_from_shared(batch: Batch, table: tuple[int, ...], x: Any, fill: Any) -> tuple[Any, int]:
    """Only the index differs among the members, so x is not repeated for each."""
    if batch.encoded.is_along:
        x, encoded = _cropped(batch, x)[None], _along_batch(batch, crop=False)
    else:
        encoded = _aligned(batch, table)
    result = _core.get(x, encoded.index, mode=encoded.mode, fill=fill)
    begin = encoded.resolve(x.shape).table_begin
    if not batch.encoded.is_outer:
        return result, begin
    sources = tuple(range(begin, begin + 1 + len(table)))
    return batch.framework.move_axes(result, sources, (0, *table)), 0


def _cropped(batch: Batch, x: Any) -> Any:
    """The part of x that `along` reads, against which its indices then broadcast."""
    (along,) = batch.encoded.items
    if not along.crop:
        return x
    slices = [slice(length) for length in batch.shape_of(batch.array_positions.start)]
    slices[along.axis] = slice(None)
    return _core.get(x, tuple(slices))


def _along_batch(batch: Batch, crop: bool) -> EncodedIndex:
    """The batch is one more axis that `along` walks along."""
    (along,), (position,) = batch.encoded.items, batch.array_positions
    rank = len(batch.shape_of(position))
    indices = batch.stretched(position) if crop else _with_batch(batch, position, rank)
    return batch.encoded._replace(
        pattern=along_token(along.axis % rank + 1, crop), arrays=[indices]
    )


def _single(batch: Batch) -> EncodedIndex:
    return batch.encoded.described([batch.shape_of(i) for i in batch.array_positions])


def _table_axes(batch: Batch, shape: Sequence[int]) -> tuple[int, ...]:
    """Where the index's arrays put their axes in a result that has the batch first."""
    selection = _single(batch).resolve(shape)
    if batch.encoded.is_outer:
        axes = _single(batch).outer_axes(selection).values() if batch.has_batched_index else ()
        return tuple(1 + axis for axis in axes)
    return tuple(range(1 + selection.table_begin, 1 + selection.table_end))


def _leading(table: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(range(1, 1 + len(table)))


def _with_batch(batch: Batch, position: int, rank: int) -> Any:
    """An operand with `rank` axes after the batch, whose length is one if it is shared."""
    array, shape = batch.operands[position], batch.shape_of(position)
    if not batch.is_batched[position]:
        return with_rank(array, 1 + rank)
    return array.reshape(batch.size, *shape_with_rank(shape, rank))


def _aligned(batch: Batch, table: tuple[int, ...]) -> EncodedIndex:
    """The batch as one more axis that the index's arrays broadcast along."""
    if batch.encoded.is_outer:
        batch = _crossed(batch, len(table))
    return batch.encoded._replace(
        arrays=[
            _with_batch(batch, i, len(table)) if batch.is_batched[i] else batch.operands[i]
            for i in batch.array_positions
        ]
    )


def _crossed(batch: Batch, rank: int) -> Batch:
    """An outer index as a plain one, with each array on its own axis, as `numpy.ix_` puts them."""
    operands = list(batch.operands)
    for i in batch.array_positions:
        if batch.shape_of(i):
            rank -= 1
            operands[i] = operands[i].reshape(*operands[i].shape, *[1] * rank)
    encoded = batch.encoded._replace(pattern=",".join(batch.encoded.tokens[1:]))
    return batch._replace(encoded=encoded, operands=operands)


def _for_batched_target(batch: Batch, table: tuple[int, ...], shape: Sequence[int]) -> EncodedIndex:
    """Its result has the batch, then the table's axes, and then the others."""
    if batch.encoded.is_along:
        return _along_batch(batch, batch.encoded.items[0].crop)
    if not table and not batch.has_batched_index:
        tokens = batch.encoded.tokens
        tokens.insert(batch.encoded.is_outer, "::")
        return batch.encoded._replace(pattern=",".join(tokens))
    encoded = _aligned(batch, table)
    members = batch.framework.count(batch.size, batch.operands[0]).reshape(
        batch.size, *[1] * len(table)
    )
    return encoded._replace(
        pattern=",".join(["?", *encoded.tokens]),
        arrays=[members, *encoded.arrays],
        unique=encoded.unique or not _single(batch).resolve(shape).may_repeat,
    )


def _arranged(batch: Batch, shape: Sequence[int], position: int) -> tuple[EncodedIndex, Any]:
    """The index in a batch of targets, and the value at `position` with its axes in that order."""
    rank = len(_single(batch).resolve(shape, batch.shape_of(position)).shape)
    table = _table_axes(batch, shape)
    value = batch.framework.move_axes(_with_batch(batch, position, rank), table, _leading(table))
    return _for_batched_target(batch, table, shape), value


def _one_by_one(batch: Batch, shape: Sequence[Any], call: Callable[..., Any]) -> Any:
    """For a batch that no single index serves. Each result has `shape` and operand 0's type."""
    if batch.size == 0:  # There is no member whose result could be stacked.
        return batch.stretched(0).reshape((0, *(length or 0 for length in shape)))
    first = batch.array_positions.start

    def member(*operands: Any) -> Any:
        return call(batch.encoded._replace(arrays=operands[first:]), *operands[:first])

    return batch.framework.map(member, [batch.stretched(i) for i in range(len(batch.operands))])
