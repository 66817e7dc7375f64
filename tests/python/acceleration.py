"""Compares a call with `accelerate()` on and off. PyTorch itself is the oracle."""

import contextlib
import warnings

import torch

import slicekit.torch
from slicekit._frameworks.torch.aten.switch import switch


@contextlib.contextmanager
def switched_on():
    """For every call. It gives a function that counts the calls that the engine has taken."""

    def taken(prefix=""):
        kernels = switch.kernels.items()
        return sum(k.taken - before.get(n, 0) for n, k in kernels if n.startswith(prefix))

    before = {name: kernel.taken for name, kernel in switch.kernels.items()}
    with slicekit.torch.accelerate(everywhere=True):
        assert not switch.left
        yield taken


def outcome(call):
    """Its tensors, or the type of its exception."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return call()
        except Exception as error:
            return type(error)


def assert_alike(ours, theirs, context, tolerance=None):
    if isinstance(theirs, list | tuple):
        assert isinstance(ours, list | tuple), (context, ours)
        for own, other in zip(ours, theirs, strict=True):
            assert_alike(own, other, context, tolerance)
    elif not torch.is_tensor(theirs) or not torch.is_tensor(ours):
        assert ours is theirs, (context, ours, theirs)
    else:
        torch.testing.assert_close(
            ours,
            theirs,
            rtol=tolerance,
            atol=tolerance,
            equal_nan=True,
            check_stride=not theirs.is_sparse,
            msg=lambda text: f"{context}: {text}",
        )


def compare(calls, tolerance=None):
    """`calls` has a description and a function for each. Returns the count of calls taken."""
    expected = [outcome(call) for _, call in calls]
    with switched_on() as taken:
        found = [outcome(call) for _, call in calls]
    for (context, _), ours, theirs in zip(calls, found, expected, strict=True):
        assert_alike(ours, theirs, context, tolerance)
    return taken
