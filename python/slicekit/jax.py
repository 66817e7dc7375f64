"""Importing this registers slicekit's custom call, which a deserialized `jax.export` needs."""

from slicekit._frameworks.jax import lowering as _lowering  # noqa: F401
