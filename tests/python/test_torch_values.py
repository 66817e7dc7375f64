"""A value is converted by one rule, whether PyTorch is recording, compiling or neither."""

import functools
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import slicekit as sk
from slicekit import s

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")

ABOVE_A_TIE = 1 + 2**-11 + 2**-30  # Rounded through float32, it becomes 1 in float16.
ROUNDED = 1 + 2**-10
NARROW = [torch.float16, torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2]


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def compiled(function, backend="aot_eager", **options):
    return torch.compile(function, backend=backend, fullgraph=True, **options)


def test_a_number_is_rounded_once_beside_a_gradient():
    x = torch.zeros(2, dtype=torch.float16, requires_grad=True)
    wide = torch.tensor(ABOVE_A_TIE, dtype=torch.float64)
    for value in (ABOVE_A_TIE, np.float64(ABOVE_A_TIE), [ABOVE_A_TIE], [wide, wide], [wide, 1.001]):
        assert sk.updated(x, ..., value).tolist() == [ROUNDED] * 2
    assert sk.updated(x, 0, ABOVE_A_TIE, reduce="add")[0] == ROUNDED
    assert sk.get(x, [9], mode="drop", fill=ABOVE_A_TIE) == ROUNDED


def test_a_batched_mask_is_filled_with_the_engine_s_cast():
    x, value = torch.zeros(1, dtype=torch.float16), torch.tensor(ABOVE_A_TIE, dtype=torch.float64)
    filled = torch.vmap(lambda mask: sk.updated(x, mask, value))(torch.tensor([[True], [False]]))
    assert filled.tolist() == [[ROUNDED], [0]]


def test_a_list_of_tensors_keeps_its_gradients():
    a, b = torch.tensor(2.0, requires_grad=True), torch.tensor(3.0).double().requires_grad_()
    for reduce, expected in [(None, [2, 3, 4]), ("mul", [10, 15, 20])]:
        x = torch.full((3,), 5.0, requires_grad=True)
        result = sk.updated(x, ..., [a, b, torch.tensor(4)], reduce=reduce)
        assert result.tolist() == expected
        assert torch.autograd.grad(result.sum(), (a, b)) == (expected[0] / 2,) * 2


def test_a_list_that_is_reduced_keeps_its_own_type():
    def least(x, element):
        return sk.updated(x, ..., [element, 300], reduce="min")

    x = torch.tensor([100, 100], dtype=torch.uint8)
    assert compiled(least)(x, torch.tensor(7)).tolist() == [7, 100]


def test_a_tensor_in_a_list_must_fit():
    write = compiled(lambda x, element: sk.updated(x, ..., [element]))
    with pytest.raises(OverflowError, match="300 out of bounds for int8"):
        write(torch.zeros(1, dtype=torch.int8), torch.tensor(300))


@pytest.mark.parametrize("backend", ["eager", "aot_eager"])
@pytest.mark.parametrize(
    "call",
    [
        lambda x, n: sk.updated(x, 0, n),
        lambda x, n: sk.set(x, s[:1], n) or x,
        lambda x, n: sk.updated(x, [0], [n]),
        lambda x, n: sk.get(x, [5], mode="drop", fill=n),
    ],
)
def test_a_numpy_scalar_must_fit_under_compile(call, backend):
    x, call = torch.zeros(1, dtype=torch.int8), compiled(call, backend)
    assert call(x, np.int64(100)).tolist() == [100]
    with pytest.raises(OverflowError, match=r"300 out of bounds.*cannot tell a NumPy scalar"):
        call(x, np.int64(300))


def test_a_numpy_scalar_is_cast_where_numpy_casts_it():
    def writes(x, n):
        return sk.updated(x, [0], n), sk.updated(x, 0, n, reduce="min"), sk.get(x, [0], fill=n)

    x = torch.tensor([100], dtype=torch.int8)
    for call in (writes, compiled(writes)):
        assert torch.cat(call(x, np.int64(300))).tolist() == [44, 100, 100]


def test_a_date_is_no_number():
    date, x = np.datetime64("2020-01-01"), torch.zeros(1, dtype=torch.int8)
    with pytest.raises(TypeError):
        torch.compile(lambda x: sk.updated(x, 0, date), backend="aot_eager")(x)
    with pytest.raises(TypeError):
        sk.updated(x.to("meta"), 0, date)


def test_symbols_and_constants_under_inductor():
    def writes(integer, real):
        return [
            sk.updated(torch.zeros(1, dtype=torch.int8), 0, integer),
            sk.updated(torch.zeros(1, dtype=torch.float16), 0, real),
            sk.updated(torch.zeros(1, dtype=torch.float64), 0, real, reduce="add"),
            sk.updated(torch.zeros(1, dtype=torch.int16), 0, real),
            sk.updated(torch.zeros(2, dtype=torch.float16), ..., [real, integer]),
            *(sk.updated(torch.ones(1, dtype=dtype), 0, ABOVE_A_TIE) for dtype in NARROW),
            *(sk.updated(torch.ones(1, dtype=dtype), 0, -0.0) for dtype in NARROW),
        ]

    def bits(results):
        return [result.view(torch.uint8).tolist() for result in results]

    call = compiled(writes, "inductor", dynamic=True)
    assert bits(call(5, ABOVE_A_TIE)) == bits(writes(5, ABOVE_A_TIE))
    with torch.compiler.set_stance("fail_on_recompile"):
        assert bits(call(-7, -2.5)) == bits(writes(-7, -2.5))
        for integer, real in [(300, 1.0), (5, 4e4)]:
            with pytest.raises(OverflowError, match="out of bounds"):
                call(integer, real)


def test_an_integer_beyond_64_bits_under_compile():
    write = compiled(lambda x, n: sk.updated(x, 0, n), dynamic=True)
    for number in (5, 2**63, -(2**70)):
        assert write(torch.zeros(2), number).tolist() == [number, 0]


def test_a_length_as_a_value_in_an_exported_program():
    class Model(torch.nn.Module):
        def forward(self, x):
            return sk.updated(x, 0, x.shape[0])

    x, shapes = torch.zeros(4, dtype=torch.int8), [{0: torch.export.Dim("n")}]
    program = torch.export.export(Model(), (x,), dynamic_shapes=shapes).module()
    assert program(x.new_zeros(100))[0] == 100
    with pytest.raises(OverflowError, match="300 out of bounds"):
        program(x.new_zeros(300))


def test_a_numpy_scalar_that_is_made_in_compiled_code():
    x = torch.zeros(1, dtype=torch.int8)
    assert compiled(lambda x: sk.updated(x, 0, np.int64(100)))(x) == 100
    with pytest.raises((OverflowError, RuntimeError), match="300 out of bounds"):
        compiled(lambda x: sk.updated(x, 0, np.int64(300)))(x)


def test_a_symbol_of_a_higher_kind_is_not_reduced():
    add = compiled(lambda x, n: sk.updated(x, 0, n, reduce="add"), dynamic=True)
    for dtype, number in [(torch.bool, 2), (torch.int32, 2.5)]:
        with pytest.raises(TypeError):
            add(torch.zeros(2, dtype=dtype), number)


def test_a_bool_takes_any_array_of_one_element():
    write = compiled(lambda x, value: sk.updated(x, 0, value))
    assert write(torch.tensor([False, False]), torch.tensor([True])).tolist() == [True, False]
    batched = torch.vmap(lambda x, value: sk.updated(x, torch.tensor(0), value))
    assert batched(torch.tensor([[False, False]]), torch.tensor([[True]])).tolist() == [[1, 0]]
    with pytest.raises(RuntimeError, match="with a sequence"):
        write(torch.tensor([False, False]), [True])


class Metres(torch.Tensor):
    def __setitem__(self, index, kilometres):
        super().__setitem__(index, 1000 * kilometres)


@pytest.mark.parametrize(
    "write",
    [
        lambda x: sk.set(x, 0, 2),
        lambda x: sk.set(x, [0], 2, reduce="mul"),
        lambda x: sk.updated(x, 0, 2),
        lambda x: sk.get(x, [5], mode="drop", fill=2),
        lambda x: sk.get(torch.ones(2), ..., out=x),
    ],
)
def test_a_class_with_its_own_assignment_is_not_bypassed(write):
    x = torch.zeros(2).as_subclass(Metres)
    for call, target in [
        (torch.compile(write, backend="aot_eager"), x),
        (write, x.clone().requires_grad_().clone()),
        (write, x.to("meta")),
    ]:
        with pytest.raises(TypeError, match="own __setitem__"):
            call(target)
    assert x.tolist() == [0, 0]


class Labelled(torch.Tensor):
    pass


@pytest.mark.parametrize("make", [torch.nn.Parameter, lambda x: x.as_subclass(Labelled), np.array])
def test_other_classes_are_compiled(make):
    assert compiled(lambda x: sk.updated(x, 0, 2))(make(torch.zeros(2))).tolist() == [2, 0]


def test_the_gradient_of_a_narrow_product():
    def product(x, factors):
        return sk.updated(x, [0] * 5, factors, reduce="mul")

    x, factors = torch.tensor([0.001]).half(), torch.tensor([300, 300, 0.01, 0.01, 1]).half()
    others = (x.double() * factors.double().prod() / factors.double()).half()
    leaves = x.clone().requires_grad_(), factors.clone().requires_grad_()
    for call in (product, compiled(product)):
        dx, dfactors = torch.autograd.grad(call(*leaves), leaves)
        assert dx.item() == pytest.approx(9, abs=0.01)
        assert torch.equal(dfactors, others)
    tangent = torch.func.jvp(product, (x, factors), (torch.ones_like(x), factors * 0))[1]
    assert (tangent.dtype, tangent.item()) == (torch.float16, dx.item())


@pytest.mark.parametrize("dtype", NARROW)
def test_narrow_products_are_rounded_once(dtype):
    def product(x):
        return sk.updated(x, [0] * 40, torch.full((40,), 1.03), reduce="mul")

    x, expected = torch.ones(1, dtype=dtype), torch.tensor(1.03**40).to(dtype).item()
    tangent = torch.func.jvp(product, (x,), (x,))[1]
    (gradient,) = torch.func.vjp(product, x)[1](x)
    assert [(d.dtype, d.item()) for d in (tangent, gradient)] == [(dtype, expected)] * 2


@pytest.mark.parametrize("dtype", NARROW)
@pytest.mark.parametrize("reduce", [None, "add", "mul", "max"])
def test_a_broadcast_value_s_gradient_is_summed_wide(dtype, reduce):
    x, value = torch.ones(384, dtype=dtype), torch.tensor(2.0).to(dtype).requires_grad_()
    sk.updated(x, ..., value, reduce=reduce).backward(x)
    assert value.grad.item() == 384


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("reduce", [None, "add", "mul"])
def test_a_wide_value_s_gradient_is_summed_at_its_own_precision(dtype, reduce):
    def write(value):
        return sk.updated(torch.ones(2, dtype=dtype), ..., value, reduce=reduce)

    value = torch.ones((), dtype=torch.float64, requires_grad=True)
    for call in (write, compiled(write)):
        (gradient,) = torch.autograd.grad(call(value), value, torch.tensor([2**24, 1], dtype=dtype))
        assert gradient.item() == 2**24 + 1


def test_a_wide_value_is_not_rounded_for_its_gradient():
    x, value = torch.ones(1, dtype=torch.float16), torch.tensor([1.0001], requires_grad=True)
    sk.updated(x, [0], value, reduce="max").backward(x)
    assert value.grad.item() == 1


def test_torchscript():
    """slicekit looks for the tracer once, at the first tensor that a process gives it."""
    subprocess.run([sys.executable, Path(__file__).with_name("torchscript_calls.py")], check=True)


@pytest.mark.parametrize("name", ["uint1", "uint4", "uint7", "int1", "int4", "int7"])
def test_integers_of_under_a_byte_are_refused(name):
    plain = torch.zeros(2, dtype=torch.uint8)
    small = plain.view(getattr(torch, name))
    for call in [
        lambda: sk.get(small, 0),
        lambda: sk.get(plain, small),
        lambda: sk.get(plain, ..., out=small),
        lambda: sk.set(small, 0, 200),
        lambda: sk.updated(plain, ..., small),
        lambda: sk.embed(small, (2,), ...),
        lambda: sk.Tensor(small),
        lambda: sk.get(small.to("meta"), 0),
    ]:
        with pytest.raises(TypeError, match=f"torch.{name} are not supported"):
            call()


def test_an_empty_tensor_keeps_its_gradient_and_its_transform():
    x, empty = torch.ones(3, 2), torch.ones(0, 2)
    assert sk.get(empty, s[:, ::-1]).shape == (0, 2)
    assert sk.updated(x, s[:0], empty.clone().requires_grad_()).requires_grad
    write = functools.partial(sk.updated, x, s[:0])
    assert torch.vmap(write)(torch.ones(4, 0, 2)).shape == (4, 3, 2)
    assert torch.func.grad(lambda value: write(value).sum())(empty).shape == (0, 2)
    assert sk.get(empty.to("meta"), s[:, :1]).is_meta


def test_autograd_s_zeros_are_not_written():
    with pytest.raises(RuntimeError, match="immutable"):
        sk.set(torch._efficientzerotensor(1), 0, 1)


def test_an_inference_tensor_is_written_only_in_inference_mode():
    with torch.inference_mode():
        frozen, lazy = torch.zeros(2), torch.zeros(2, dtype=torch.complex64).conj()
    write = compiled(lambda x: sk.set(x, [0], 1), "eager")
    for call in [
        lambda: sk.set(frozen, 0, 1),
        lambda: sk.set(lazy, 0, 1),
        lambda: sk.get(torch.ones(2), ..., out=frozen),
        lambda: write(frozen),
    ]:
        with pytest.raises(RuntimeError, match="inference tensor"):
            call()
    with pytest.raises(ValueError, match="read-only"):
        sk.set(sk.Tensor(frozen), 0, 1)
    assert sk.get(frozen, ...).tolist() == [0, 0]
    with torch.inference_mode():
        sk.set(frozen, 1, 2)
        write(frozen)
    assert frozen.tolist() == [1, 2]
