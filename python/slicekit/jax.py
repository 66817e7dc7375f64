"""Importing this registers slicekit's custom call, which a deserialized `jax.export` needs."""

from slicekit._bridges.jax import lowering as _lowering  # noqa: F401
