"""Our own kernels on their way from source to launch, and what each kind of failure costs."""

import os
import pickle
import shutil

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._checks import isolation
from aclnn_array.backend import DeviceFaultError, KernelRefusedError
from aclnn_array.backend.cache import cache_root
from aclnn_array_ascend._capture import own_trial
from aclnn_array_ascend._installation import Folder
from aclnn_array_ascend._own import compiler, probe, trust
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


def plant(card, name, source, builder):
    """Loads a kernel unchecked, which saves a child process."""
    own = card._backend.own
    own.functions[source] = own.load(name, compiler.attempt(source, compiler.OPTIONS, builder))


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


def test_the_simulator_sees_the_end_of_an_array_inside_the_pool(own, new_card):
    card = new_card()
    plant(card, "twice", SOURCE.replace("NAME", "twice"), own)
    run, x = launcher(card), xp.asarray(np.ones(4, np.float32), device=card)
    run(1, x, xp.empty(3, dtype="float32", device=card), 4)
    with pytest.raises(DeviceFaultError, match=r"K21: .* past the end of its 12.* Queued .* twice"):
        xp.synchronize(card)
    support.simulator_of(card).violations.clear()


def without_a_child(new_card, **config):
    """The card as a later process sees it. It can use only what the cache holds."""
    card = new_card(**config)
    card._backend.reopen = None
    return card


def refusal(card, name, **keywords):
    """Why a kernel is refused. It warns the first time only."""
    with pytest.warns(xp.DeviceWarning) as caught, pytest.raises(KernelRefusedError) as refused:
        launcher(card, name, **keywords)
    with pytest.raises(KernelRefusedError):
        launcher(card, name, **keywords)
    assert [str(refused.value) in str(warning.message) for warning in caught] == [True]
    return str(refused.value)


def test_one_child_serves_every_kernel_and_a_later_run_needs_none(new_card):
    card = new_card(own_kernels="old_entry")
    assert_doubles(card, launcher(card, "first"))
    child = isolation._children[card][os.getpid()]
    assert_doubles(card, launcher(card, "second"))
    assert isolation._children[card][os.getpid()] is child
    assert not any(name.startswith("aclrtc") for name in support.simulator_of(card).calls)
    later = without_a_child(new_card, own_kernels="old_entry")
    assert_doubles(later, launcher(later, "first", trials=pytest.fail))
    assert support.simulator_of(later).leaks()["binaries"] == 1
    later._backend.cann.shut_down()
    assert support.simulator_of(later).leaks() == {}
    # A binary that has left the cache is needed again, even though its verdict is there.
    shutil.rmtree(cache_root() / "kernels")
    assert "child process" in refusal(without_a_child(new_card, own_kernels="old_entry"), "first")


@pytest.mark.parametrize(
    ("defect", "message"),
    [
        ("compile_error", "status 176003: error: the compiler does not take"),
        ("load_error", "aclrtBinaryLoadFromData failed"),
        ("wrong", "it does not double"),
        ("overrun", "it wrote outside an array"),
        ("kernel_fault", "it faulted in a child process"),
        ("crash", "it crashed a child process (Segmentation fault"),
        ("hang", "it hung a child process for 1 s"),
        ("compile_hang", "while compiling, it hung a child process for 1 s"),
    ],
)
def test_a_failure_costs_one_kernel_and_is_remembered(new_card, monkeypatch, defect, message):
    card = new_card(own_kernels=f"{defect}:broken")
    good = launcher(card)
    if "hang" in defect:
        if defect == "hang":  # So that only the kernel's run is under the short limit.
            with monkeypatch.context() as patch:
                patch.setenv("ACLNN_ARRAY_VERIFY", "0")
                launcher(card, "broken")
            card._backend.own.functions.clear()
        monkeypatch.setenv("ACLNN_ARRAY_CHECK_TIMEOUT", "1")
    assert message in refusal(card, "broken")
    assert_doubles(card, good)
    later = without_a_child(new_card, own_kernels=f"{defect}:broken")
    assert message in refusal(later, "broken")
    assert_doubles(later, launcher(later))


@pytest.mark.parametrize("takes_source", [True, False])
def test_a_compiler_that_lacks_our_option(own, monkeypatch, takes_source):
    """Each attempt is a job with a time limit of its own, and a fault in the source is named."""
    jobs = []

    def here(device, job, stage):
        jobs.append(job)
        return pickle.loads(pickle.dumps(job(device)))

    monkeypatch.setattr(compiler, "in_child", here)
    monkeypatch.setattr(compiler, "OPTIONS", (*compiler.OPTIONS, "-Onew"))
    source = SOURCE.replace("NAME", "twice")
    if takes_source:
        assert compiler.compile_kernel(source, own)
    else:
        with pytest.raises(KernelRefusedError, match="Adder") as refused:
            compiler.compile_kernel(source.replace("Add(", "Adder("), own)
        assert refused.value.lasting
    assert len(jobs) == compiler.ATTEMPTS - takes_source
    support.simulator_of(own).violations.clear()


def test_a_toolkit_without_its_compiler_costs_one_warning_in_all(new_card):
    card = new_card(own_kernels="no_compiler")
    assert "aclrtc (CANN's compiler) failed its check: it crashed" in refusal(card, "first")
    card._backend.reopen = None
    with pytest.raises(KernelRefusedError, match="it crashed"):
        launcher(card, "second")


def test_faults_in_the_source_are_named(own):
    unordered = SOURCE.replace("MTE2_V", "MTE2_MTE3")
    assert "Adder" in refusal(own, "misspelt", source=SOURCE.replace("Add(", "Adder("))
    assert "it has no test case" in refusal(own, "untested", trials=list)
    assert "K24: Add writes address 0" in refusal(own, "unordered", source=unordered)


def test_a_check_that_the_process_did_not_survive_is_remembered(new_card, run_python):
    run_python(
        """
        import os
        from tests import support
        from tests.ascend.test_own_kernels import launcher
        launcher(support.simulated(), trials=lambda: os._exit(9))
        """,
        status=9,
    )
    assert "the process ended" in refusal(without_a_child(new_card), "twice")


@pytest.mark.parametrize(
    ("defect", "problem"),
    [
        ("works", None),
        ("drops_own_kernels", "a replay gave wrong values"),
        ("drops_task", "a replay gave wrong values"),
        ("runs_at_capture", "work ran while it was captured"),
    ],
)
def test_the_check_of_capture(own, new_card, defect, problem):
    card = new_card(capture=defect)
    plant(card, probe.NAME, probe._SOURCE, own)
    assert own_trial.examine(card._backend, card).problem == problem
    xp.synchronize(card)
    assert "graphs" not in support.simulator_of(card).leaks()


@pytest.mark.parametrize(
    ("config", "switch", "obstacle"),
    [
        ({}, "1", None),
        ({"chip": "a3"}, "1", None),
        ({}, "0", "ACLNN_ARRAY_OWN_KERNELS=0"),
        ({}, "", "until `aclnn-array tune` has passed"),
        ({"release": "8.1"}, "1", "CANN 8.5 or later"),
        ({"missing": {"aclrtLaunchKernelWithHostArgs"}}, "1", "CANN 8.5 or later"),
        ({"chip": "910"}, "1", "A2 and A3, not Ascend910B"),
        ({"chip": "310p"}, "1", "A2 and A3, not Ascend310P3"),
        ({"saturate": True}, "1", "infinities and NaN"),
    ],
)
def test_when_they_are_on(new_card, monkeypatch, config, switch, obstacle):
    monkeypatch.setenv("ACLNN_ARRAY_OWN_KERNELS", switch)
    found = new_card(**config)._backend.own.obstacle()
    assert found is None if obstacle is None else obstacle in found


def test_without_the_toolkit_they_are_off(new_card, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "libacl_rtc.so" in new_card()._backend.own.obstacle()


def test_installing_the_compiler_makes_another_installation(tmp_path):
    before = Folder(tmp_path).identity()
    library = tmp_path / "aarch64-linux/ccec_compiler/lib/libasrtc.so"
    library.parent.mkdir(parents=True)
    library.touch()
    assert Folder(tmp_path).identity() != before


@pytest.mark.parametrize(("release", "named"), [("9.1", True), ("8.1", False)])
def test_the_warning_of_slow_work_names_tune_where_it_helps(new_card, unchecked, release, named):
    x = xp.empty(1 << 16, device=new_card(release=release))
    with pytest.warns(xp.PerformanceWarning, match="slow AI CPU") as caught:
        x + x
    assert ("`aclnn-array tune`" in str(caught[0].message)) == named


def test_a_compiled_function_is_right_where_graphs_drop_our_kernels(new_card):
    def rounds(x):
        for _ in range(4):
            x = (x @ x) * 0.0625 + 0.25
        return x

    card = support.with_own_kernels(new_card(capture="drops_own_kernels"))
    values = np.full((16, 16), 0.5, np.float32)
    with pytest.warns(xp.DeviceWarning, match="graph capture of our own kernels failed its check"):
        result = xp.compile(rounds)(xp.asarray(values, device=card))
    support.assert_same(result, rounds(values))
