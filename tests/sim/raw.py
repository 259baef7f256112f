"""A bare C client of the simulator, with CANN's real declarations and none of the backend."""

import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace

import cffi
import ml_dtypes
import numpy as np
import pytest

from aclnn_array_sim import _facts
from aclnn_array_sim._config import Config
from aclnn_array_sim._simulator import Simulator

ffi = cffi.FFI()
ffi.cdef("""
    typedef struct aclTensor aclTensor;
    typedef struct aclScalar aclScalar;
    typedef struct aclIntArray aclIntArray;
    typedef struct aclTensorList aclTensorList;
    typedef struct aclOpExecutor aclOpExecutor;
    typedef int aclDataType;
    typedef struct { int type; union { uint32_t magic, rsv[4]; } value; } LoadOption;
    typedef struct { LoadOption *options; size_t numOpt; } LoadOptions;
""")
NULL = ffi.NULL
bfloat16 = ml_dtypes.bfloat16
TO_DEVICE, TO_HOST, ON_DEVICE = 1, 2, 3
ND = 2
CODES = {
    "float32": 0, "float16": 1, "int8": 2, "int32": 3, "uint8": 4, "int16": 6, "uint16": 7,
    "uint32": 8, "int64": 9, "uint64": 10, "float64": 11, "bool": 12, "complex64": 16,
    "complex128": 17, "bfloat16": 27,
}  # fmt: skip
PROTOTYPES = {
    "aclInit": "int(*)(const char*)",
    "aclFinalize": "int(*)(void)",
    "aclFinalizeReference": "int(*)(uint64_t*)",
    "aclrtGetVersion": "int(*)(int32_t*, int32_t*, int32_t*)",
    "aclsysGetCANNVersion": "int(*)(int, void*)",
    "aclsysGetVersionStr": "int(*)(char*, char*)",
    "aclrtGetDeviceCount": "int(*)(uint32_t*)",
    "aclrtSetDevice": "int(*)(int32_t)",
    "aclrtGetDevice": "int(*)(int32_t*)",
    "aclrtResetDevice": "int(*)(int32_t)",
    "aclrtGetSocName": "const char*(*)(void)",
    "aclrtGetCurrentContext": "int(*)(void**)",
    "aclrtSetCurrentContext": "int(*)(void*)",
    "aclrtCreateContext": "int(*)(void**, int32_t)",
    "aclrtDestroyContext": "int(*)(void*)",
    "aclrtCreateStream": "int(*)(void**)",
    "aclrtDestroyStream": "int(*)(void*)",
    "aclrtSynchronizeStream": "int(*)(void*)",
    "aclrtSynchronizeDevice": "int(*)(void)",
    "aclrtCreateEvent": "int(*)(void**)",
    "aclrtCreateEventExWithFlag": "int(*)(void**, uint32_t)",
    "aclrtDestroyEvent": "int(*)(void*)",
    "aclrtRecordEvent": "int(*)(void*, void*)",
    "aclrtQueryEventStatus": "int(*)(void*, int*)",
    "aclrtSynchronizeEvent": "int(*)(void*)",
    "aclrtStreamWaitEvent": "int(*)(void*, void*)",
    "aclrtMalloc": "int(*)(void**, size_t, int)",
    "aclrtFree": "int(*)(void*)",
    "aclrtMallocHost": "int(*)(void**, size_t)",
    "aclrtFreeHost": "int(*)(void*)",
    "aclrtGetMemInfo": "int(*)(int, size_t*, size_t*)",
    "aclrtMemcpy": "int(*)(void*, size_t, const void*, size_t, int)",
    "aclrtMemcpyAsync": "int(*)(void*, size_t, const void*, size_t, int, void*)",
    "aclmdlRICaptureBegin": "int(*)(void*, int)",
    "aclmdlRICaptureEnd": "int(*)(void*, void**)",
    "aclmdlRICaptureGetInfo": "int(*)(void*, int*, void**)",
    "aclmdlRICaptureThreadExchangeMode": "int(*)(int*)",
    "aclmdlRIExecuteAsync": "int(*)(void*, void*)",
    "aclmdlRIDestroy": "int(*)(void*)",
    "aclrtcCreateProg": "int(*)(void**, const char*, const char*, int, const char**, const char**)",
    "aclrtcCompileProg": "int(*)(void*, int, const char**)",
    "aclrtcGetBinDataSize": "int(*)(void*, size_t*)",
    "aclrtcGetBinData": "int(*)(void*, char*)",
    "aclrtcGetCompileLogSize": "int(*)(void*, size_t*)",
    "aclrtcGetCompileLog": "int(*)(void*, char*)",
    "aclrtcDestroyProg": "int(*)(void**)",
    "aclrtGetDeviceInfo": "int(*)(uint32_t, int, int64_t*)",
    "aclrtBinaryLoadFromData": "int(*)(const void*, size_t, const LoadOptions*, void**)",
    "aclrtBinaryGetFunction": "int(*)(void*, const char*, void**)",
    "aclrtBinaryUnLoad": "int(*)(void*)",
    "aclrtLaunchKernelWithHostArgs": "int(*)(void*, uint32_t, void*, void*, void*, size_t, void*,"
    " size_t)",
    "aclGetRecentErrMsg": "const char*(*)(void)",
    "aclrtGetDeviceSatMode": "int(*)(int*)",
    "aclCreateTensor": "aclTensor*(*)(const int64_t*, uint64_t, aclDataType, const int64_t*,"
    " int64_t, int, const int64_t*, uint64_t, void*)",
    "aclCreateScalar": "aclScalar*(*)(void*, aclDataType)",
    "aclCreateIntArray": "aclIntArray*(*)(const int64_t*, uint64_t)",
    "aclCreateTensorList": "aclTensorList*(*)(const aclTensor* const*, uint64_t)",
    "aclDestroyTensor": "int(*)(const aclTensor*)",
    "aclDestroyScalar": "int(*)(const aclScalar*)",
    "aclDestroyIntArray": "int(*)(const aclIntArray*)",
    "aclDestroyTensorList": "int(*)(const aclTensorList*)",
    "aclGetViewShape": "int(*)(const aclTensor*, int64_t**, uint64_t*)",
    "aclDestroyAclOpExecutor": "int(*)(aclOpExecutor*)",
}
ffi.cdef("void _ZdaPv(void*);")
delete_array = ffi.dlopen("libstdc++.so.6")._ZdaPv


def prototype(symbol):
    if symbol in PROTOTYPES:
        return PROTOTYPES[symbol]
    if not symbol.endswith("GetWorkspaceSize"):
        return "int(*)(void*, uint64_t, aclOpExecutor*, void*)"
    c_types = _facts.signature(symbol.removesuffix("GetWorkspaceSize")).c_types
    return f"int(*)({', '.join(c_types)}, uint64_t*, aclOpExecutor**)"


def full_name(operator):
    return operator if operator.startswith("acl") else f"aclnn{operator}"


class CannError(Exception):
    def __init__(self, code, message):
        super().__init__(f"{code}: {message}")
        self.code = code


@dataclass(frozen=True)
class View:
    """What aclCreateTensor is told."""

    data: object
    dtype: np.dtype
    shape: tuple
    storage: int
    strides: tuple | None = None
    offset: int = 0
    format: int = ND

    def but(self, **changes):
        return replace(self, **changes)


@dataclass(frozen=True)
class Out:
    """An output for `Cann.run` to allocate and read back."""

    shape: tuple
    dtype: object


class Cann:
    """`cann.aclFoo(...)` is the C function. The other methods raise where a call fails."""

    def __init__(self, *, start=True, **config):
        self.sim = Simulator(Config(**config))
        if start:
            self.ok(self.aclInit(NULL))
            self.ok(self.aclrtSetDevice(0))
            self.stream = self.make("aclrtCreateStream")

    def __getattr__(self, symbol):
        for library in self.sim.libraries if symbol.startswith("acl") else ():
            if address := self.sim.address(library, symbol):
                setattr(self, symbol, ffi.cast(prototype(symbol), address))
                return getattr(self, symbol)
        raise AttributeError(symbol)

    def message(self):
        text = self.aclGetRecentErrMsg()
        return ffi.string(text).decode() if text else None

    def ok(self, status):
        if status:
            raise CannError(status, self.message())

    def make(self, symbol, *arguments):
        made = ffi.new("void**")
        self.ok(getattr(self, symbol)(made, *arguments))
        return made[0]

    def malloc(self, size):
        return ffi.cast("char*", self.make("aclrtMalloc", size, 0))

    def pinned(self, size):
        return ffi.cast("char*", self.make("aclrtMallocHost", size))

    def sync(self):
        self.ok(self.aclrtSynchronizeStream(self.stream))

    def empty(self, shape, dtype="float32"):
        dtype, size = np.dtype(dtype), math.prod(shape)
        return View(self.malloc(size * dtype.itemsize) if size else NULL, dtype, shape, size)

    def put(self, values, dtype=None):
        values = np.asarray(values, dtype, order="C")
        view, size = self.empty(values.shape, values.dtype), values.nbytes
        if size:
            source = ffi.cast("void*", values.ctypes.data)
            self.ok(self.aclrtMemcpy(view.data, size, source, size, TO_DEVICE))
        return view

    def read(self, view):
        """The first elements of the view's buffer, with no wait."""
        values = np.empty(view.shape, view.dtype)
        if size := values.nbytes:
            target = ffi.cast("void*", values.ctypes.data)
            self.ok(self.aclrtMemcpy(target, size, view.data, size, TO_HOST))
        return values

    def get(self, view):
        self.sync()
        return self.read(view)

    def tensor(self, view):
        return self.aclCreateTensor(
            view.shape,
            len(view.shape),
            CODES[view.dtype.name],
            NULL if view.strides is None else view.strides,
            view.offset,
            view.format,
            [view.storage],
            1,
            view.data,
        )

    def scalar(self, value):
        value = np.asarray(value)
        return self.aclCreateScalar(ffi.cast("void*", value.ctypes.data), CODES[value.dtype.name])

    def shape_of(self, tensor):
        dims, rank = ffi.new("int64_t**"), ffi.new("uint64_t*")
        self.ok(self.aclGetViewShape(tensor, dims, rank))
        shape = tuple(ffi.unpack(dims[0], rank[0]))
        delete_array(dims[0])
        return shape

    def _describe(self, c_type, value):
        if value is None:
            return NULL
        if c_type == "aclTensor*":
            return self.tensor(value if isinstance(value, View) else self.put(value))
        if c_type == "aclScalar*":
            return self.scalar(value)
        if c_type == "aclIntArray*":
            return self.aclCreateIntArray(value, len(value))
        if c_type == "aclTensorList*":
            members = [self._describe("aclTensor*", member) for member in value]
            return self.aclCreateTensorList(members, len(members))
        return CODES[np.dtype(value).name] if c_type == "aclDataType" else value

    @contextmanager
    def described(self, operator, *arguments):
        c_types = _facts.signature(full_name(operator)).c_types
        raw = [self._describe(*pair) for pair in zip(c_types, arguments, strict=True)]
        try:
            yield raw
        finally:
            for c_type, descriptor in zip(c_types, raw, strict=True):
                if c_type.endswith("*"):
                    self.ok(getattr(self, f"aclDestroy{c_type[3:-1]}")(descriptor))

    def plan(self, operator, *raw):
        """Phase 1: the workspace size and the executor."""
        size, executor = ffi.new("uint64_t*"), ffi.new("aclOpExecutor**")
        self.ok(getattr(self, f"{full_name(operator)}GetWorkspaceSize")(*raw, size, executor))
        return size[0], executor[0]

    def launch(self, operator, *arguments, stream=None, workspace=None):
        """Both phases, with no wait. Gives the shape that each tensor argument has afterwards."""
        with self.described(operator, *arguments) as raw:
            size, executor = self.plan(operator, *raw)
            if workspace is None:
                workspace = self.malloc(size) if size else NULL
            stream = self.stream if stream is None else stream
            self.ok(getattr(self, full_name(operator))(workspace, size, executor, stream))
            return [
                self.shape_of(handle) if isinstance(argument, View) else None
                for handle, argument in zip(raw, arguments, strict=True)
            ]

    def run(self, operator, *arguments):
        """The value of each `Out` among the arguments."""
        placed = [self.empty(a.shape, a.dtype) if isinstance(a, Out) else a for a in arguments]
        shapes = self.launch(operator, *placed)
        results = [
            self.get(view.but(shape=shape))
            for argument, view, shape in zip(arguments, placed, shapes, strict=True)
            if isinstance(argument, Out)
        ]
        return results[0] if len(results) == 1 else results

    def map(self, operator, *arguments, dtype=None):
        """An elementwise operator, whose output comes last and is like the first operand."""
        arrays = [a for a in arguments if isinstance(a, np.ndarray | View)]
        shape = np.broadcast_shapes(*(a.shape for a in arrays))
        return self.run(operator, *arguments, Out(shape, dtype or arrays[0].dtype))


@contextmanager
def fails(code):
    with pytest.raises(CannError) as caught:
        yield
    assert caught.value.code == code, caught.value


@contextmanager
def breaks(cann, rule, code=None):
    """The block must fail, and leave one violation of this rule and a message that names it."""
    with pytest.raises(CannError, match=f"R{rule}: ") as caught:
        yield
    assert code in (None, caught.value.code)
    (violation,) = cann.sim.violations
    assert f"R{rule}: " in violation
    cann.sim.violations.clear()


def on_a_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def same(actual, expected):
    """Equal in shape and value, with NaN equal to itself and the signs of zeros compared."""
    actual = np.asarray(actual)
    expected = np.asarray(expected).astype(actual.dtype)
    if actual.dtype == bfloat16:
        actual, expected = actual.astype("float32"), expected.astype("float32")
    np.testing.assert_array_equal(actual, expected, strict=True)
    if actual.dtype.kind == "f":
        assert (np.signbit(actual) == np.signbit(expected))[actual == 0].all()
