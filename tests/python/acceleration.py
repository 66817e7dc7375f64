"""Compares a call with `accelerate()` on and off. PyTorch itself is the oracle."""

import contextlib
import warnings

import torch

import slicekit.torch
from slicekit._frameworks.torch.aten.switch import switch


@contextlib.contextmanager
def switched_on():
    """For every call. It gives a function that counts the calls that the engine has taken."""

    with slicekit.torch.accelerate(everywhere=True):
        assert not switch.left
        kernels = switch.kernels.items()
        yield lambda prefix="": sum(k.taken for name, k in kernels if name.startswith(prefix))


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
