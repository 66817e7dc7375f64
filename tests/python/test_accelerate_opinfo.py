"""PyTorch's own samples and error inputs give the same with `accelerate()` on as with it off."""

import functools

import pytest
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_map_only

from acceleration import compare

# For each of PyTorch's descriptions, an operator that its samples must bring to the engine.
TAKEN = {
    "__getitem__": "index.",
    "index_put": "_index_put",
    "index_select": "index_select",
    "index_add": "index_add",
    "index_copy": "index_copy",
    "index_fill": "index_fill",
    "gather": "gather",
    "take_along_dim": "gather",
    "scatter": "scatter",
    "scatter_add": "scatter_add",
    "scatter_reduce": "scatter_reduce",
    "masked_select": "masked_select",
    "masked_fill": "masked_fill",
    "masked_scatter": "masked_scatter",
    "flip": "flip",
    "constant_pad_nd": "constant_pad",
    "nn.functional.pad": "",
    "nn.functional.embedding": "embedding",
    "slice": "slice_backward",
    "select": "select_backward",
    "clone": "clone",
    "contiguous": "clone",
}
OPS = [op for op in op_db if op.name in TAKEN]
TYPES = [torch.float32, torch.bfloat16, torch.complex128, torch.int16, torch.bool]


def copied(tensor):
    """With its strides, and without the operators that are being tested."""
    if tensor.is_sparse or 0 in tensor.stride():
        return tensor
    copy = torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype)
    return copy.copy_(tensor.detach()).requires_grad_(tensor.requires_grad)


def run(function, sample, is_in_place):
    """The result, and then the gradients for an upstream that differs from element to element."""
    x, arguments, named = tree_map_only(
        torch.Tensor, copied, (sample.input, sample.args, sample.kwargs)
    )
    leaves = [t for t in (x, *arguments) if torch.is_tensor(t) and t.requires_grad]
    result = function(x * 1 if is_in_place and x.requires_grad else x, *arguments, **named)
    if not result.requires_grad:
        return [result]
    upstream = (torch.arange(result.numel()) % 5 - 1).to(result.dtype).view(result.shape)
    return [result, *torch.autograd.grad(result, leaves, upstream, allow_unused=True)]


def calls_of(op, dtype):
    is_inexact = dtype.is_floating_point or dtype.is_complex
    for sample in op.sample_inputs("cpu", dtype, requires_grad=is_inexact):
        for layout in (sample, sample.noncontiguous()):
            for function in filter(None, (op, op.inplace_variant)):
                yield layout.summary(), functools.partial(run, function, layout, function is not op)


def test_every_operator_has_a_description():
    assert {op.name for op in OPS} == set(TAKEN)


@pytest.mark.parametrize("op", OPS, ids=lambda op: op.full_name)
def test_samples(op):
    dtypes = [dtype for dtype in TYPES if op.supports_dtype(dtype, "cpu")]
    calls = [call for dtype in dtypes if dtype != torch.bfloat16 for call in calls_of(op, dtype)]
    assert compare(calls)(TAKEN[op.name]) > 0
    # PyTorch rounds these after each step of a sum.
    compare(list(calls_of(op, torch.bfloat16)), tolerance=0.07)


@pytest.mark.parametrize(
    "op", [op for op in OPS if op.error_inputs_func], ids=lambda op: op.full_name
)
def test_error_inputs(op):
    def call(sample):
        return op(sample.input, *sample.args, **sample.kwargs)

    samples = [error.sample_input for error in op.error_inputs("cpu")]
    assert samples
    compare([(sample.summary(), functools.partial(call, sample)) for sample in samples])
