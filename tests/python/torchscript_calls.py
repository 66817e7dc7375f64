"""A program that checks the verbs under `torch.jit.trace`."""

import pytest
import torch

import slicekit as sk
from slicekit import s


def check_no_old_length_is_kept():
    for call in [
        lambda x: sk.get(x, s[: x.shape[0] - 1]),
        lambda x: sk.updated(x, s[:: x.shape[0]], 0),
        lambda x: sk.set(x, s[x.shape[0] - 1 :], 0) or x,
        lambda x: sk.get(x, sk.window(0, x.shape[0] - 1)),
        lambda x: sk.embed(x[0], x.shape, 0),
        lambda x: sk.embed(x[0], x.shape[0], 0),
    ]:
        with pytest.raises(TypeError, match=r"torch\.jit\.trace would keep its present value"):
            torch.jit.trace(call, torch.arange(4.0))


def check_positions_and_values_follow_shapes():
    def calls(x):
        last, y = x.shape[0] - 1, x.clone()
        sk.set(y, last, last * 2)
        return (
            y,
            sk.get(x, last),
            sk.get(x, [0, last]),
            sk.get(x, s[1:-1]),
            sk.get(x, sk.window(last - 1, 2)),
            sk.get(x, [-1], mode="drop", fill=last),
            sk.updated(x, s[:2], [last, 1]),
            sk.embed(x[0], 9, last),
        )

    x = torch.arange(7.0) + 10
    torch.testing.assert_close(torch.jit.trace(calls, torch.arange(4.0))(x), calls(x))


if __name__ == "__main__":
    # The newest PyTorch has the tracer but not its public name, without which slicekit ignores it.
    torch.jit.trace = torch.jit._trace.trace
    check_no_old_length_is_kept()
    check_positions_and_values_follow_shapes()
