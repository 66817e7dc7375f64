"""What PyTorch's tracers record for tensors on a GPU. Fake tensors need none."""

import ml_dtypes
import numpy as np
import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.utils._python_dispatch import TorchDispatchMode

import slicekit as sk
import slicekit.torch
from slicekit import s
from slicekit._frameworks.shared.encoding import EncodedIndex
from slicekit._frameworks.torch import devices, parts


class Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.operators = []

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        self.operators.append(operator)
        return operator(*arguments, **keywords or {})


def recorded(call):
    with FakeTensorMode(shape_env=ShapeEnv()):
        x = torch.empty(4, device="cuda")
        rows = torch.empty(2, dtype=torch.int64, device="cuda")
        mask = torch.empty(4, dtype=torch.bool, device="cuda")
        with Recorder() as recorder:
            call(x, rows, mask)
    return recorder.operators


def last_writes(gradient, rows, mode):
    return parts.last_writes(gradient, EncodedIndex("?", [], [rows], mode), [2], gradient.dtype)


CAPTURABLE = {
    "slice": lambda x, rows, mask: sk.get(x, s[::-1]),
    "clip": lambda x, rows, mask: sk.get(x, rows, mode="clip"),
    "fill": lambda x, rows, mask: sk.get(x, rows, mode="drop", fill=-1),
    "masked fill": lambda x, rows, mask: sk.set(x, mask, 0.5),
    "along": lambda x, rows, mask: sk.get(x, sk.along(rows), mode="reflect"),
    "wrap": lambda x, rows, mask: sk.updated(x, rows, 2, reduce="mul", mode="wrap"),
    "last writes": lambda x, rows, mask: last_writes(x, rows, "clip"),
}
WAITING = {
    "checked last writes": lambda x, rows, mask: last_writes(x, rows, "raise"),
    "gather": lambda x, rows, mask: sk.get(x, rows),
    "scatter": lambda x, rows, mask: sk.set(x, rows, 1),
    "steps": lambda x, rows, mask: sk.get(x, sk.window(rows, 2, step=-1), mode="edge"),
    "lengths": lambda x, rows, mask: sk.get(x, sk.window(0, 2, lengths=rows), mode="drop"),
    "mask": lambda x, rows, mask: sk.get(x, mask, mode="clip"),
    "masked values": lambda x, rows, mask: sk.set(x, mask, x),
    "host's index": lambda x, rows, mask: sk.get(x, [0, 1], mode="clip"),
    "host's value": lambda x, rows, mask: sk.set(x, 0, torch.ones(())),
}


@pytest.mark.parametrize("name", [*CAPTURABLE, *WAITING])
def test_only_calls_that_wait_are_kept_out_of_graphs(name):
    operators = recorded({**CAPTURABLE, **WAITING}[name])
    (verb,) = [operator for operator in operators if operator.namespace == "slicekit"]
    assert (torch.Tag.cudagraph_unsafe in verb.tags) == (name in WAITING)
    assert torch.ops.aten._to_copy.default not in operators


@pytest.mark.parametrize(("dtype", "mode"), [(torch.int64, "wrap"), (torch.uint64, "raise")])
def test_a_gradient_wraps_only_indices_that_mean_the_same_then(dtype, mode):
    with FakeTensorMode():
        rows = torch.empty(2, dtype=dtype, device="cuda")
    assert devices.checked_mode("raise", [rows]) == mode


@pytest.mark.parametrize("dtype", ["?", "u1", "u8", "f2", "f4", "f8", "c8", ml_dtypes.bfloat16])
def test_a_filled_constant_has_the_same_bits(dtype):
    for number in (-0.0, 1.0, 200.0):
        scalar = np.array(number).astype(dtype)
        tensor = devices.filled(scalar, "cpu")
        assert str(tensor.dtype) == f"torch.{scalar.dtype.name}"
        assert tensor.reshape(1).view(torch.uint8).numpy().tobytes() == scalar.tobytes()


def test_inductor_orders_the_capturable_write_after_earlier_reads():
    def flip_then_write(x, value):
        flipped = x.flip(0)
        torch.ops.slicekit.set.capturable(x, value, None, "#", [0], [], "raise", False, False)
        return flipped + x

    result = torch.compile(flip_then_write, fullgraph=True)(torch.arange(3.0), torch.tensor(9.0))
    assert result.tolist() == [11, 2, 2]
