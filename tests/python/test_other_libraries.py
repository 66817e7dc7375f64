import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch

import slicekit as sk
from slicekit import s


def test_import_loads_no_framework():
    code = "import slicekit, sys; assert not {'torch', 'jax'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    "dtype",
    [torch.bool, torch.uint8, torch.int64, torch.bfloat16, torch.float8_e4m3fn, torch.complex64],
)
@pytest.mark.parametrize("rows", [0, 4, 40_000])
def test_torch_verbs(dtype, rows):
    x = (torch.arange(rows * 6).reshape(6, rows).T % 7).to(dtype)
    wide = x.to(torch.complex64)
    flipped = sk.get(x, s[:, ::-1])
    assert (type(flipped), flipped.dtype, flipped.is_contiguous()) == (torch.Tensor, dtype, True)
    assert torch.equal(flipped.to(wide.dtype), wide.flip(1))
    assert torch.equal(sk.embed(flipped, x.shape, s[:, ::-1]).to(wide.dtype), wide)
    changed = sk.updated(x, s[:, torch.tensor([1, 4])], 1)
    sk.set(x, s[:, [1, 4]], np.ones(2))
    wide[:, [1, 4]] = 1
    assert torch.equal(changed.to(wide.dtype), wide)
    assert torch.equal(x.to(wide.dtype), wide)


def test_libraries_mix_in_one_call():
    x, mask = np.arange(4.0), torch.tensor([True, False, True, False])
    sk.set(x, mask, torch.tensor([7, 8], dtype=torch.bfloat16))
    assert x.tolist() == [7, 1, 8, 3]
    out = torch.zeros(2, dtype=torch.float64)
    assert sk.get(x, sk.window(torch.tensor(1), 2), out=out) is out
    assert out.tolist() == [1, 8]
    assert sk.get(x, s[torch.tensor(2) :]).tolist() == [8, 3]
    assert sk.get(x, jnp.array([3, 0])).tolist() == [3, 7]


def test_a_parameter_is_written_under_no_grad():
    weight = torch.nn.Parameter(torch.zeros(3))
    with torch.no_grad():
        sk.set(weight, 1, 5)
    assert weight.tolist() == [0, 5, 0]


@pytest.mark.parametrize("write", [lambda t: sk.set(t, 0, 9), lambda t: sk.get(-t, ..., out=t)])
def test_autograd_notices_a_write(write):
    saved = torch.ones(3)
    product = (torch.ones(3, requires_grad=True) * saved).sum()
    write(saved[1:])
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()


@pytest.mark.parametrize("lazy", [lambda z: z.conj(), lambda z: z.conj().imag])
def test_lazily_conjugated_and_negated_tensors(lazy):
    ours, theirs = (torch.tensor([1 + 2j, 3 + 4j, 5 + 6j]) for _ in range(2))
    assert torch.equal(sk.get(lazy(ours), s[::-1]), lazy(theirs).flip(0))
    sk.set(lazy(ours), [0, 0], lazy(ours)[1:], reduce="add")
    lazy(theirs)[0] += lazy(theirs)[1:].sum()
    assert torch.equal(ours, theirs)
    sk.get(lazy(theirs).flip(0), ..., out=lazy(ours))
    assert torch.equal(lazy(ours), lazy(theirs).flip(0))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_tensors_that_are_not_plain_memory():
    x = torch.ones(2, 2)
    for tensor, name in [
        (x.to_sparse(), "sparse_coo"),
        (torch.nested.nested_tensor([x, x], layout=torch.jagged), "nested"),
    ]:
        with pytest.raises(TypeError, match=name):
            sk.get(tensor, 0)
    with pytest.raises(ValueError, match="broadcast"):
        sk.set(torch.zeros(1).expand(3), 0, 1)


@pytest.mark.parametrize("dtype", [jnp.float32, jnp.bfloat16, jnp.int8])
def test_jax(dtype):
    x = jnp.arange(12).reshape(3, 4).astype(dtype)
    result = sk.updated(x, s[1, ::-2], sk.get(x, s[0, :2]))
    assert isinstance(result, jax.Array)
    assert result.dtype == dtype
    assert (result == x.at[1, ::-2].set(x[0, :2])).all()
    with pytest.raises(TypeError, match=r"immutable; use slicekit\.updated"):
        sk.set(x, 0, 1)
    with pytest.raises(TypeError, match="immutable"):
        sk.get(x, ..., out=x)


class Foreign:
    """Offers nothing but DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class OldForeign(Foreign):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


@pytest.mark.parametrize("producer", [Foreign, OldForeign])
def test_any_dlpack_producer(producer):
    x = np.arange(6).reshape(2, 3)
    references = sys.getrefcount(x)
    sk.set(Foreign(x), s[:, 0], -1)
    assert sk.get(producer(x[::-1]), 0).tolist() == [-1, 4, 5]
    assert sys.getrefcount(x) == references


def test_read_only_dlpack_export():
    with pytest.raises(ValueError, match="read-only"):
        sk.set(Foreign(np.frombuffer(b"abc", np.uint8)), 0, 1)


def test_tensors_without_storage():
    freed = torch.ones(1000)
    view = freed[10:]
    freed.untyped_storage().resize_(0)
    with pytest.raises(TypeError, match="storage has been freed"):
        sk.get(view, s[:2])
    assert sk.get(torch._efficientzerotensor(5)[2:], s[:2]).tolist() == [0, 0]


def test_a_python_number_takes_a_bfloat16_tensor_s_type():
    assert sk.updated(torch.tensor([256.0]).bfloat16(), 0, 1.001, reduce="add") == 256


def test_jax_results_keep_their_width_and_placement():
    with jax.enable_x64(True):
        x = jnp.array([2**40 + 1])
    result = sk.get(x, s[:])
    assert (np.asarray(result).tolist(), result.committed) == ([2**40 + 1], False)
    assert sk.get(jax.device_put(jnp.ones(2), jax.devices()[0]), 0).committed


def test_unusual_tensors_in_a_process_that_has_loaded_nothing_else():
    code = """if True:
        import pytest, slicekit as sk, torch
        assert sk.get(torch.tensor([1j]).conj(), 0) == -1j
        from torch.distributed import init_process_group
        from torch.distributed.tensor import DeviceMesh, DTensor
        from torch.testing._internal.distributed.fake_pg import FakeStore
        init_process_group("fake", store=FakeStore(), rank=0, world_size=1)
        with pytest.raises(TypeError, match="distributed tensors"):
            sk.get(DTensor.from_local(torch.ones(2), DeviceMesh("cpu", [0])), 0)"""
    subprocess.run([sys.executable, "-c", code], check=True)
