"""Our own kernels on their way from source to launch, and what each kind of failure costs."""

import numpy as np

import aclnn_array as xp
from aclnn_array_ascend._own import trust
from tests import support

SOURCE = """
#include "kernel_operator.h"
using namespace AscendC;
extern "C" __global__ __vector__ void NAME(const __gm__ float *x, __gm__ float *y, int64_t n) {
  InitSocState();
  LocalTensor<float> tile(TPosition::VECCALC, 0, 64);
  GlobalTensor<float> from, to;
  from.SetGlobalBuffer((__gm__ float *)x);
  to.SetGlobalBuffer(y);
  DataCopyExtParams row{1, uint32_t(4 * n), 0, 0, 0};
  DataCopyPad(tile, from, row, DataCopyPadExtParams<float>{false, 0, 0, 0});
  SetFlag<HardEvent::MTE2_V>(EVENT_ID0);
  WaitFlag<HardEvent::MTE2_V>(EVENT_ID0);
  Add(tile, tile, tile, int32_t(n));
  SetFlag<HardEvent::V_MTE3>(EVENT_ID0);
  WaitFlag<HardEvent::V_MTE3>(EVENT_ID0);
  DataCopyPad(to, tile, row);
  PipeBarrier<PIPE_ALL>();
}
"""


def trials():
    x = np.arange(1, 12, dtype=np.float32)

    def judge(arrays):
        return None if np.array_equal(arrays[1], 2 * x[1:]) else "it does not double"

    return [trust.Trial(1, [(x, 4), np.zeros(10, np.float32), 10], judge)]


def launcher(device, name="twice", trials=trials, source=SOURCE):
    function = trust.load(device, name, source.replace("NAME", name), trials)
    return device._backend.own.launcher(device._backend.lane, function, name, "float32")


def assert_doubles(device, run):
    x, y = (
        xp.asarray(np.float32([9, 1, 2, 3]), device=device),
        xp.empty(3, dtype="float32", device=device),
    )
    run(1, x[1:], y, 3)
    assert y.tolist() == [2, 4, 6]


def test_a_kernel_runs_and_is_counted(own):
    run = launcher(own)
    with xp.profile() as profile:
        assert_doubles(own, run)
    assert profile.kernels == [("twice", "AI Core")]
    assert support.simulator_of(own).kernel_runs[-1] == ("twice", 1, 1, 12, 12, 12)
    assert own._backend.own.cores == 40
    assert not any(name.startswith("aclrtc") for name in support.simulator_of(own).calls)
