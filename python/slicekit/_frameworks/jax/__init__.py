"""The verbs under `jit`, `grad`, `jvp` and `vmap`."""
