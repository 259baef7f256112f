"""CANN's C interface, which is the same from 8.1 to 9.1 wherever a function exists in both."""

from __future__ import annotations

import sys
from functools import cache
from typing import Any

import cffi

ffi: Any = cffi.FFI()
# Handles that CANN declares as void* get types of their own, so that mixing them up fails here.
ffi.cdef("""
    typedef struct aclTensor aclTensor;
    typedef struct aclScalar aclScalar;
    typedef struct aclIntArray aclIntArray;
    typedef struct aclTensorList aclTensorList;
    typedef struct aclOpExecutor aclOpExecutor;
    typedef struct Context *aclrtContext;
    typedef struct Stream *aclrtStream;
    typedef struct Event *aclrtEvent;
    typedef struct Model *aclmdlRI;
    typedef struct Binary *aclrtBinHandle;
    typedef struct Function *aclrtFuncHandle;
    typedef struct Program *aclrtcProg;
    typedef struct { int type; uint32_t value[4]; } aclrtBinaryLoadOption;
    typedef struct { aclrtBinaryLoadOption *options; size_t count; } aclrtBinaryLoadOptions;
    typedef int aclDataType;
    typedef struct {
        char version[128], major[64], minor[64], release[64], patch[64], reserved[128];
    } aclCANNPackageVersion;
    void _ZdaPv(void*);
""")

# The result and parameters of each function that we call.
FUNCTIONS = {
    "aclInit": ("int32_t", "const char*"),
    "aclFinalize": ("int32_t", "void"),
    "aclFinalizeReference": ("int32_t", "uint64_t*"),
    "aclsysGetCANNVersion": ("int32_t", "int, aclCANNPackageVersion*"),
    "aclsysGetVersionStr": ("int32_t", "char*, char*"),
    "aclGetRecentErrMsg": ("const char*", "void"),
    "aclrtGetSocName": ("const char*", "void"),
    "aclrtGetDeviceCount": ("int32_t", "uint32_t*"),
    "aclrtGetDeviceSatMode": ("int32_t", "int*"),
    "aclrtSetDevice": ("int32_t", "int32_t"),
    "aclrtResetDevice": ("int32_t", "int32_t"),
    "aclrtGetCurrentContext": ("int32_t", "aclrtContext*"),
    "aclrtSetCurrentContext": ("int32_t", "aclrtContext"),
    "aclrtCreateStream": ("int32_t", "aclrtStream*"),
    "aclrtDestroyStream": ("int32_t", "aclrtStream"),
    "aclrtSynchronizeStream": ("int32_t", "aclrtStream"),
    "aclrtCreateEventExWithFlag": ("int32_t", "aclrtEvent*, uint32_t"),
    "aclrtDestroyEvent": ("int32_t", "aclrtEvent"),
    "aclrtRecordEvent": ("int32_t", "aclrtEvent, aclrtStream"),
    "aclrtQueryEventStatus": ("int32_t", "aclrtEvent, int*"),
    "aclrtSynchronizeEvent": ("int32_t", "aclrtEvent"),
    "aclrtEventElapsedTime": ("int32_t", "float*, aclrtEvent, aclrtEvent"),
    "aclrtMalloc": ("int32_t", "void**, size_t, int"),
    "aclrtFree": ("int32_t", "void*"),
    "aclrtMallocHost": ("int32_t", "void**, size_t"),
    "aclrtFreeHost": ("int32_t", "void*"),
    "aclrtGetMemInfo": ("int32_t", "int, size_t*, size_t*"),
    "aclrtMemcpy": ("int32_t", "void*, size_t, const void*, size_t, int"),
    "aclrtMemcpyAsync": ("int32_t", "void*, size_t, const void*, size_t, int, aclrtStream"),
    "aclmdlRICaptureBegin": ("int32_t", "aclrtStream, int"),
    "aclmdlRICaptureGetInfo": ("int32_t", "aclrtStream, int*, aclmdlRI*"),
    "aclmdlRICaptureEnd": ("int32_t", "aclrtStream, aclmdlRI*"),
    "aclmdlRIExecuteAsync": ("int32_t", "aclmdlRI, aclrtStream"),
    "aclmdlRIDestroy": ("int32_t", "aclmdlRI"),
    "aclrtGetDeviceInfo": ("int32_t", "uint32_t, int, int64_t*"),
    "aclrtBinaryLoadFromData": (
        "int32_t",
        "const void*, size_t, const aclrtBinaryLoadOptions*, aclrtBinHandle*",
    ),
    "aclrtBinaryGetFunction": ("int32_t", "aclrtBinHandle, const char*, aclrtFuncHandle*"),
    "aclrtBinaryUnLoad": ("int32_t", "aclrtBinHandle"),
    "aclrtLaunchKernelWithHostArgs": (
        "int32_t",
        "aclrtFuncHandle, uint32_t, aclrtStream, void*, void*, size_t, void*, size_t",
    ),
    "aclCreateTensor": (
        "aclTensor*",
        "const int64_t*, uint64_t, aclDataType, const int64_t*, int64_t, int, const int64_t*, "
        "uint64_t, void*",
    ),
    "aclCreateScalar": ("aclScalar*", "void*, aclDataType"),
    "aclCreateIntArray": ("aclIntArray*", "const int64_t*, uint64_t"),
    "aclCreateTensorList": ("aclTensorList*", "const aclTensor* const*, uint64_t"),
    "aclGetViewShape": ("int32_t", "const aclTensor*, int64_t**, uint64_t*"),
    "aclDestroyTensorList": ("int32_t", "const aclTensorList*"),
    "aclDestroyTensor": ("int32_t", "const aclTensor*"),
    "aclDestroyScalar": ("int32_t", "const aclScalar*"),
    "aclDestroyIntArray": ("int32_t", "const aclIntArray*"),
    "aclDestroyAclOpExecutor": ("int32_t", "aclOpExecutor*"),
}
# The parameters of aclrtc's functions, which all return a status.
COMPILER_FUNCTIONS = {
    "aclrtcCreateProg": "aclrtcProg*, const char*, const char*, int, const char**, const char**",
    "aclrtcCompileProg": "aclrtcProg, int, const char**",
    "aclrtcGetBinDataSize": "aclrtcProg, size_t*",
    "aclrtcGetBinData": "aclrtcProg, char*",
    "aclrtcGetCompileLogSize": "aclrtcProg, size_t*",
    "aclrtcGetCompileLog": "aclrtcProg, char*",
    "aclrtcDestroyProg": "aclrtcProg*",
}
PHASE_1_TAIL = "uint64_t*, aclOpExecutor**"
PHASE_2 = "void*, uint64_t, aclOpExecutor*, aclrtStream"

DATA_TYPES = {
    "float32": 0,
    "float16": 1,
    "int8": 2,
    "int32": 3,
    "uint8": 4,
    "int16": 6,
    "uint16": 7,
    "uint32": 8,
    "int64": 9,
    "uint64": 10,
    "float64": 11,
    "bool": 12,
    "complex64": 16,
    "complex128": 17,
    "bfloat16": 27,
}
FORMAT_ND = 2
HOST_TO_DEVICE = 1
DEVICE_TO_HOST = 2
DEVICE_TO_DEVICE = 3
COPY_ALIGNMENT = 64  # R21
CAPTURE_RELAXED = 2
CAPTURE_NONE = 0
CAPTURE_ACTIVE = 1
MALLOC_HUGE_FIRST = 0
HBM_MEMORY = 1
EVENT_SYNC = 1
EVENT_TIME_LINE = 8
EVENT_COMPLETE = 1
OVERFLOW_SATURATES = 0
PACKAGE_CANN = 0
MAX_RANK = 8
LOAD_MAGIC, VECTOR_CORE_MAGIC = 2, 0x41415246  # K8
VECTOR_CORE_COUNT = 201  # K13
DLPACK_DEVICE_TYPE = 12  # R52

ALREADY_INITIALISED = 100002
NO_CONTEXT = 107002
PARAMETER_REFUSED = 161002
SOURCE_REFUSED = (176002, 176003, 176004)  # K6
NO_DEVICE = 207004
RUNTIME_ERROR_IN_OPERATOR = 361001
NO_OPP_PATH = 561107
NO_KERNEL = (561003, 561112)
OUT_OF_MEMORY = (200000, 207001, 207018)
# Work that was queued has gone wrong (R45).
FAULTS = frozenset({107020, *range(507010, 507019), *range(507034, 507037), 507053, 507054, 507057})


def is_refusal(status: int) -> bool:
    """Whether an operator's status means that it cannot do this call (R44)."""
    return status in (PARAMETER_REFUSED, 200006, 207000) or 561000 <= status < 562000


@cache
def _cpp_library() -> Any:
    return ffi.dlopen("libc++.1.dylib" if sys.platform == "darwin" else "libstdc++.so.6")


def delete_array(pointer: Any) -> None:
    """C++'s `delete[]`, for what aclGetViewShape returns (R43)."""
    _cpp_library()._ZdaPv(pointer)


def function_at(address: int, result: str, parameters: str) -> Any:
    return ffi.cast(f"{result}(*)({parameters})", address)
