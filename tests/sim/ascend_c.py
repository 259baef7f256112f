"""Compiles, loads and launches Ascend C through the simulator's C interface."""

import numpy as np

from tests.sim.raw import NULL, CannError, View, ffi

VECTOR_CORE_MAGIC = 0x41415246
PRELUDE = """
#include "kernel_operator.h"
using namespace AscendC;
#define ALL PipeBarrier<PIPE_ALL>()
#define V PipeBarrier<PIPE_V>()
#define SET(kind, id) SetFlag<HardEvent::kind>(id)
#define WAIT(kind, id) WaitFlag<HardEvent::kind>(id)
#define FLAG(kind) SET(kind, 0); WAIT(kind, 0)
template <class T = float> LocalTensor<T> at(uint32_t address, uint32_t count = 64) {
  return LocalTensor<T>(TPosition::VECCALC, address, count);
}
template <class T> GlobalTensor<T> global(const uint8_t* p) {
  GlobalTensor<T> g;
  g.SetGlobalBuffer((__gm__ T*)p);
  return g;
}
template <class T> void load(LocalTensor<T> to, const uint8_t* from, uint32_t bytes = 256) {
  DataCopyPad(to, global<T>(from), {1, bytes, 0, 0, 0}, {false, 0, 0, T()});
}
template <class T> void store(const uint8_t* to, LocalTensor<T> from, uint32_t bytes = 256) {
  DataCopyPad(global<T>(to), from, {1, bytes, 0, 0, 0});
}
"""
PARAMETERS = "const __gm__ uint8_t* x, __gm__ uint8_t* y, int64_t n"


def entry(name, body, parameters=PARAMETERS):
    return f'extern "C" __global__ __vector__ void {name}({parameters}) {{ {body} }}\n'


def fetch(cann, program, what):
    size = ffi.new("size_t*")
    cann.ok(getattr(cann, f"aclrtcGet{what}Size")(program, size))
    data = ffi.new("char[]", size[0])
    cann.ok(getattr(cann, f"aclrtcGet{what}")(program, data))
    return data


def compiled(cann, source, option=b"--npu-arch=dav-2201"):
    """The binary. A failure's message ends with the compiler's log."""
    program = cann.make("aclrtcCreateProg", source.encode(), b"k.asc", 0, NULL, NULL)
    try:
        if status := cann.aclrtcCompileProg(program, 1, [ffi.new("char[]", option)]):
            log = ffi.string(fetch(cann, program, "CompileLog")).decode()
            raise CannError(status, cann.message() + log)
        return fetch(cann, program, "BinData")
    finally:
        cann.ok(cann.aclrtcDestroyProg(ffi.new("void**", program)))


class Binary:
    def __init__(self, cann, entries, magic=VECTOR_CORE_MAGIC):
        self.cann, self.data = cann, compiled(cann, PRELUDE + entries)
        option, handle = ffi.new("LoadOption*", (2, {"magic": magic})), ffi.new("void**")
        options = ffi.new("LoadOptions*", (option, 1))
        cann.ok(cann.aclrtBinaryLoadFromData(self.data, len(self.data), options, handle))
        self.handle = handle[0]

    def function(self, name):
        handle = ffi.new("void**")
        self.cann.ok(self.cann.aclrtBinaryGetFunction(self.handle, name.encode(), handle))
        return handle[0]

    def launch(self, function, *arguments, blocks=1):
        cann = self.cann
        function = self.function(function) if isinstance(function, str) else function
        words = [int(ffi.cast("uintptr_t", x.data)) if type(x) is View else x for x in arguments]
        given = ffi.new("uint64_t[]", words)
        cann.ok(
            cann.aclrtLaunchKernelWithHostArgs(
                function, blocks, cann.stream, NULL, given, 8 * len(words), NULL, 0
            )
        )

    def run(self, name, x, count, dtype, n=0, blocks=1):
        """What the kernel leaves in `y`, which starts as `count` zeros."""
        y = self.cann.put(np.zeros(count, dtype))
        self.launch(name, self.cann.put(x), y, n, blocks=blocks)
        return self.cann.get(y)
