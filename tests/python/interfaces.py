"""Each way to run a drawn program. All take and return NumPy arrays."""

import dataclasses
import functools
from types import SimpleNamespace

import dask.array as da
import jax
import jax.numpy as jnp
import numpy as np
import safetensors.torch
import torch

import drawing
import slicekit as sk
import slicekit.dask


def copies(program):
    return [array.copy() for array in program.inputs.values()]


def is_inexact(array):
    return array.dtype.kind == "c" or "float" in array.dtype.name


def on_numpy(program):
    return program.function()(*copies(program))


def on_numpy_with_keywords(program):
    """A keyword keeps a call from the shortcuts."""
    names = ("get", "set", "updated", "embed")
    verbs = {name: functools.partial(getattr(sk, name), mode="raise") for name in names}
    return program.function(SimpleNamespace(**verbs))(*copies(program))


def on_tensors(program):
    return [result.numpy() for result in program.function()(*map(sk.Tensor, copies(program)))]


def specs_of(arrays, requires_grad=False):
    return [sk.Spec(a.shape, a.dtype, requires_grad=requires_grad) for a in arrays]


def traced(program):
    return sk.trace(program.function(), *specs_of(copies(program)))(*copies(program))


def tensor_gradients(program, upstreams, traces=False):
    def gradients(*inputs):
        results = program.function()(*inputs)
        pairs = zip(results, upstreams, strict=True)
        total = sum((result * u).astype("c16").sum() for result, u in pairs)
        return sk.grad(total, [x for x in inputs if is_inexact(x)])

    if traces:
        return sk.trace(gradients, *specs_of(copies(program), True))(*copies(program))
    return [g.numpy() for g in gradients(*(sk.Tensor(x, True) for x in copies(program)))]


def to_torch(array):
    bits = torch.from_numpy(array.reshape(-1).view(np.uint8).copy())
    dtype = getattr(torch, array.dtype.name)
    return (
        bits.view(dtype).reshape(array.shape)
        if array.size
        else torch.empty(array.shape, dtype=dtype)
    )


def from_torch(tensor):
    return sk.Tensor(tensor.detach().resolve_conj()).numpy()


def torch_function(program, compiles):
    torch.compiler.reset()
    if not compiles:
        return program.function()
    # Dynamo would give up at a NumPy array of a type from ml_dtypes.
    constants = {
        name: to_torch(value)
        if isinstance(value, np.ndarray) and value.dtype.isbuiltin == 2
        else value
        for name, value in program.constants.items()
    }
    function = dataclasses.replace(program, constants=constants).function()
    # One vector would hold all of a small array, and hide a write that overtakes a read.
    return torch.compile(function, options={"cpp.simdlen": 1})


def on_torch(program, compiles=False):
    return list(map(from_torch, torch_function(program, compiles)(*map(to_torch, copies(program)))))


def under_autograd(program):
    """The first input is written, so it must be no leaf."""
    inputs = [to_torch(x).requires_grad_(is_inexact(x)).clone() for x in copies(program)]
    return list(map(from_torch, program.function()(*inputs)))


def torch_gradients(program, upstreams, compiles=False):
    inputs = [to_torch(x).requires_grad_(is_inexact(x)) for x in copies(program)]
    results = torch_function(program, compiles)(*inputs)
    leaves = [x for x in inputs if x.requires_grad]
    gradients = torch.autograd.grad(
        results, leaves, list(map(to_torch, upstreams)), allow_unused=True, materialize_grads=True
    )
    return [from_torch(gradient.conj()) for gradient in gradients]


def on_jax(program, transform, x64):
    with jax.enable_x64(x64):
        inputs = map(jnp.asarray, copies(program))
        return list(map(np.asarray, transform(program.function(in_place=False))(*inputs)))


def jax_gradients(program, upstreams, transform, x64):
    is_leaf = list(map(is_inexact, copies(program)))

    def gradients(*inputs):
        _, pull = jax.vjp(program.function(in_place=False), *inputs)
        return [g for g, wanted in zip(pull(tuple(upstreams)), is_leaf, strict=True) if wanted]

    with jax.enable_x64(x64):
        return list(map(np.asarray, transform(gradients)(*map(jnp.asarray, copies(program)))))


def on_dask(program):
    def embed(value, *arguments, **options):
        if isinstance(value, sk.Part):
            return sk.embed(value, *arguments, **options)
        shape, index = arguments
        index = drawing.with_arrays(index, computed)
        return da.from_array(sk.embed(computed(value), shape, index, **options), 2)

    def computed(item):
        return np.asarray(item) if isinstance(item, da.Array) else item

    verbs = SimpleNamespace(get=sk.dask.get, updated=sk.dask.updated, embed=embed)
    inputs = [da.from_array(x, tuple(n // 2 + 1 for n in x.shape)) for x in copies(program)]
    return list(map(np.asarray, program.function(verbs, in_place=False)(*inputs)))


def through_files(program, folder):
    """Each read, and each write to a copy, takes its array from a file."""

    def stored(x):
        path = folder / str(len(list(folder.iterdir())))
        if x.dtype.isbuiltin == 2:
            safetensors.torch.save_file({"x": to_torch(x)}, path)
            return sk.open(path)["x"]
        with path.open("wb") as stream:
            np.save(stream, x)
        return sk.open(path)

    verbs = SimpleNamespace(
        get=lambda x, *arguments, **options: sk.get(stored(x), *arguments, **options),
        updated=lambda x, *arguments, **options: sk.updated(stored(x), *arguments, **options),
        embed=sk.embed,
    )
    return program.function(verbs, in_place=False)(*copies(program))
