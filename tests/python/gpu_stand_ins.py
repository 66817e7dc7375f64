"""Libraries with arrays on the emulated GPU, which use streams as CuPy, JAX and others do.

The emulation aborts at any use of memory that a real GPU could reorder. Each library frees an array
on the stream that made it, which counts as a write, as its allocator's next use of it would.
"""

import contextlib
import ctypes
import sys
import types
from ctypes import c_bool, c_int, c_int32, c_int64, c_size_t, c_uint8, c_uint16, c_void_p

import numpy as np

import slicekit as sk

_SIGNATURES = {
    "create_stream": (c_void_p, c_int, c_bool),
    "destroy_stream": (None, c_void_p),
    "order": (None, c_int, c_void_p, c_void_p),
    "synchronize": (None, c_int, c_void_p),
    "allocate": (c_void_p, c_int, c_void_p, c_size_t),
    "free": (None, c_int, c_void_p, c_void_p),
    "copy": (None, c_int, c_void_p, c_void_p, c_void_p, c_size_t),
    "begin_capture": (None, c_void_p),
    "end_capture": (c_bool, c_void_p),
    "has_context": (c_bool, c_int),
    "watch_lock": (None, c_void_p),
    "waits_with_lock": (c_int64,),
}
_TYPE_CODES = {"i": 0, "u": 1, "f": 2, "b": 6}
_ON_CUDA = 2

emulator = types.SimpleNamespace()


def install():
    """Puts the stand-ins in place of the real libraries, for the rest of the process."""
    library = ctypes.CDLL(sk._core.__file__)
    for name, (result, *arguments) in _SIGNATURES.items():
        function = ctypes.CFUNCTYPE(result, *arguments)((f"emulator_{name}", library))
        setattr(emulator, name, function)
    sys.modules.update(cupy=cupy, jax=jax, warp=warp)


def _python_function(name, *types_):
    return ctypes.PYFUNCTYPE(*types_)((name, ctypes.pythonapi))


_new_capsule = _python_function("PyCapsule_New", ctypes.py_object, *[c_void_p] * 3)
_pointer_in = _python_function("PyCapsule_GetPointer", c_void_p, ctypes.py_object, ctypes.c_char_p)
_CAPSULE_NAME = b"dltensor"


class _ManagedTensor(ctypes.Structure):
    _fields_ = (
        *[("data", c_void_p), ("device_type", c_int32), ("gpu", c_int32), ("rank", c_int32)],
        *[("code", c_uint8), ("bits", c_uint8), ("lanes", c_uint16)],
        *[("shape", ctypes.POINTER(c_int64)), ("strides", c_void_p), ("offset", c_int64)],
        *[("context", c_void_p), ("deleter", c_void_p)],
    )


class Stream:
    """As a context, it is CuPy's current stream."""

    def __init__(self, gpu=0, is_default=False, is_blocking=False):
        self.gpu, self.is_destroyed = gpu, False
        self.ptr = 0 if is_default else emulator.create_stream(gpu, is_blocking)

    def __enter__(self):
        _current_streams.append(self)
        return self

    def __exit__(self, *_):
        _current_streams.pop()

    def destroy(self):
        emulator.destroy_stream(self.ptr)
        self.is_destroyed = True

    def wait_for(self, other):
        emulator.order(self.gpu, other.ptr, self.ptr)

    @contextlib.contextmanager
    def capturing(self):
        with self:
            emulator.begin_capture(self.ptr)
            yield
            assert emulator.end_capture(self.ptr), "the capture was spoiled"


_current_streams = []
_current_gpus = [0]


def _current_stream(gpu):
    own = [stream for stream in _current_streams if stream.gpu == gpu]
    return own[-1] if own else Stream(gpu, is_default=True)


class _Array:
    """A C-contiguous array. `stream()` is the one on which its library works just now."""

    lender = None

    def __init__(self, shape, dtype, gpu=0):
        self.shape, self.dtype, self.gpu = tuple(shape), np.dtype(dtype), gpu
        self.home = self.stream()
        self.address = emulator.allocate(gpu, self.home.ptr, max(np.empty(shape, dtype).nbytes, 1))

    def __del__(self):
        # CuPy's pool never touches a stream that has been destroyed.
        if self.lender is None and not self.home.is_destroyed:
            emulator.free(self.gpu, self.home.ptr, self.address)

    @classmethod
    def of(cls, values, gpu=0):
        values = np.asarray(values)
        return cls(values.shape, values.dtype, gpu).write(values)

    def write(self, values):
        values = np.full(self.shape, values, self.dtype)
        emulator.copy(self.gpu, self.stream().ptr, self.address, values.ctypes.data, values.nbytes)
        return self

    def read(self):
        """As a kernel of the library's would, so the host does not wait."""
        values = np.empty(self.shape, self.dtype)
        emulator.copy(self.gpu, self.stream().ptr, values.ctypes.data, self.address, values.nbytes)
        return values.tolist()

    def __dlpack_device__(self):
        return _ON_CUDA, self.gpu

    def __dlpack__(self, *, stream):
        emulator.order(self.gpu, self.stream().ptr, stream)
        lengths = (c_int64 * len(self.shape))(*self.shape)
        element = _TYPE_CODES[self.dtype.kind], 8 * self.dtype.itemsize, 1
        self.export = _ManagedTensor(
            self.address, _ON_CUDA, self.gpu, len(self.shape), *element, lengths
        )
        return _new_capsule(ctypes.addressof(self.export), _CAPSULE_NAME, None)

    @classmethod
    def from_dlpack(cls, source):
        array = cls.__new__(cls)
        array.lender = source.__dlpack__()
        tensor = _ManagedTensor.from_address(_pointer_in(array.lender, _CAPSULE_NAME))
        kind = next(kind for kind, code in _TYPE_CODES.items() if code == tensor.code)
        array.shape, array.dtype = tensor.shape[: tensor.rank], f"{kind}{tensor.bits // 8}"
        array.address, array.gpu = tensor.data, tensor.gpu
        return array


class CupyArray(_Array):
    __module__ = "cupy"
    data = property(lambda self: types.SimpleNamespace(ptr=self.address))

    def stream(self):
        return _current_stream(self.gpu)


class _HiddenStreamArray(_Array):
    """Its library has one stream for each GPU, and does not show it."""

    _streams = {}  # noqa: RUF012

    def stream(self):
        key = type(self), self.gpu
        return self._streams.get(key) or self._streams.setdefault(key, Stream(self.gpu))


class JaxArray(_HiddenStreamArray):
    __module__ = "jaxlib"
    committed, weak_type = True, False
    device = property(lambda self: self.gpu)
    sharding = property(lambda self: types.SimpleNamespace(device_set={self.gpu}))

    def unsafe_buffer_pointer(self):
        return self.address

    def block_until_ready(self):
        emulator.synchronize(self.gpu, self.stream().ptr)
        return self


class OtherArray(_HiddenStreamArray):
    """Of a library that slicekit knows only to be mutable."""

    __module__ = "warp"


@contextlib.contextmanager
def _on_gpu(gpu):
    _current_gpus.append(gpu)
    yield
    _current_gpus.pop()


def _no_effect(*_):
    return contextlib.nullcontext()


cupy = types.SimpleNamespace(
    empty=lambda shape, dtype: CupyArray(shape, dtype, _current_gpus[-1]),
    cuda=types.SimpleNamespace(get_current_stream=_current_stream, Device=_on_gpu),
)
jax = types.SimpleNamespace(
    numpy=types.SimpleNamespace(empty=lambda shape, dtype, device: JaxArray(shape, dtype, device)),
    core=types.SimpleNamespace(Tracer=type("Tracer", (), {})),
    ensure_compile_time_eval=_no_effect,
    enable_x64=_no_effect,
    default_device=_no_effect,
)
warp = types.SimpleNamespace(from_dlpack=OtherArray.from_dlpack)
