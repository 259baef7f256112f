"""Discovery, the dynamic loader and the C ABI, on shared libraries that the tests compile."""

from pathlib import Path

import pytest

PROGRAM = """
    import aclnn_array as xp
    x = xp.asarray([[7, -7, 0], [1, 4, 0]], dtype=xp.float32)[:, :2]
    with xp.profile() as counted:
        results = [xp.trace(x.T), xp.div(x, 2, rounding_mode="trunc"), xp.isposinf(xp.div(x, 0))]
        results += [xp.array_equal(x, x.T), xp.div(x, 2, rounding_mode="floor", out=x)]
    print(x.device, [xp.asnumpy(result).tolist() for result in results])
    print(*counted.launches, counted.host_fallbacks)
"""
EXPECTED = [
    "ascend:0 [11.0, [[3.0, -3.0], [0.0, 2.0]], [[True, False], [True, True]], False, "
    "[[3.0, -4.0], [0.0, 2.0]]]",
    "aclnnTrace aclnnDivMod aclnnDivMod aclnnIsPosInf aclnnEqual aclnnInplaceDivMod []",
]
DEFAULT_DEVICE = "import aclnn_array as xp; print(xp.asarray(1.0).device != xp.Device('ascend'))"


@pytest.mark.parametrize("release", ["8.1", "9.1"])
def test_cann_is_found_and_becomes_the_default(release, tiny_cann, run_python):
    output = run_python(PROGRAM, **tiny_cann(release))
    assert (output.stdout.splitlines(), output.stderr) == (EXPECTED, "")


@pytest.mark.parametrize("folder", ["Ascend/cann", "Ascend/ascend-toolkit/latest"])
def test_a_default_folder_is_searched(folder, tiny_cann, run_python, tmp_path):
    tiny_cann(home=tmp_path / folder)
    output = run_python(PROGRAM, HOME=str(tmp_path), ASCEND_HOME_PATH="")
    assert output.stdout.splitlines() == EXPECTED


def test_the_split_libraries_rank_in_order(tiny_cann, run_python, compile_library, tmp_path):
    environment = tiny_cann("9.1")
    folder = Path(environment["LD_LIBRARY_PATH"])
    (folder / "libopapi_math.so").rename(folder / "libopapi_nn.so")
    # One phase alone must not be taken, the legacy library ranks last, and libopapi.so not at all.
    decoys = {
        "libopapi_math.so": "int aclnnTrace() { return 1; }",
        "libopapi_legacy.so": "int aclnnTrace() { return 1; }"
        "int aclnnTraceGetWorkspaceSize() { return 1; }",
    }
    for name, code in (decoys | {"libopapi.so": decoys["libopapi_legacy.so"]}).items():
        (tmp_path / "decoy.c").write_text(code)
        compile_library(folder / name, source=tmp_path / "decoy.c")
    assert run_python(PROGRAM, **environment).stdout.splitlines() == EXPECTED


def test_an_undefined_symbol_is_retried_with_libopapi(
    tiny_cann, run_python, compile_library, tmp_path
):
    environment = tiny_cann("9.1")
    folder = Path(environment["LD_LIBRARY_PATH"])
    (tmp_path / "needs.c").write_text("extern int shared; int *needed = &shared;")
    (tmp_path / "gives.c").write_text("int shared;")
    compile_library(folder / "libopapi_math.so", "-DOPERATORS", tmp_path / "needs.c")
    compile_library(folder / "libopapi.so", source=tmp_path / "gives.c")
    assert run_python(PROGRAM, **environment).stdout.splitlines() == EXPECTED


def test_link_time_stubs_are_never_loaded(tiny_cann, run_python, tmp_path):
    output = run_python(DEFAULT_DEVICE, **tiny_cann(home=tmp_path / "devlib"))
    assert output.stdout == "True\n"
    assert "stand-in for linking" in output.stderr


def test_a_broken_installation_warns_and_is_passed_over(tiny_cann, run_python):
    output = run_python(DEFAULT_DEVICE, **tiny_cann(), TINY_BUSY="1")
    assert output.stdout == "True\n"
    assert output.stderr.count("installed but cannot be used") == 1
    assert "507033" in output.stderr


def test_without_a_card_ascend_is_not_the_default(tiny_cann, run_python):
    environment = tiny_cann() | {"TINY_NO_CARD": "1"}
    output = run_python(DEFAULT_DEVICE, **environment)
    assert (output.stdout, output.stderr) == ("True\n", "")
    output = run_python(DEFAULT_DEVICE, status=1, ACLNN_ARRAY_DEVICE="npu", **environment)
    assert "DeviceError: there is no ascend:0: CANN sees 0 cards" in output.stderr


def test_on_an_unknown_chip_every_kernel_is_tried_in_a_child(tiny_cann, run_python):
    script = PROGRAM + "    from aclnn_array._checks.isolation import _children\n"
    script += "    print(bool(_children[x.device]))"
    output = run_python(script, **tiny_cann(), TINY_SOC="Ascend999")
    assert output.stdout.splitlines() == [*EXPECTED, "True"]


def test_ctrl_c_during_any_call_leaks_nothing_and_harms_nothing(tiny_cann, run_python):
    output = run_python(
        """
        import ctypes, itertools
        import aclnn_array as xp

        kept = xp.asarray([[1, 2], [3, 4]], dtype=xp.float32)
        runtime = ctypes.CDLL("libascendcl.so")
        live, countdown = (ctypes.c_int.in_dll(runtime, f"tiny_{n}") for n in ("live", "countdown"))

        def work():
            large = xp.empty(1 << 20)
            return float(xp.trace(xp.div(xp.asarray([[6, 0], [0, 9]], dtype=xp.float32), 3)))

        for turn in itertools.count(1):
            xp.empty_cache()
            countdown.value = turn
            try:
                work()
            except KeyboardInterrupt:
                pass
            else:
                break
            assert live.value == 0, turn
            assert xp.memory_info().in_use == 512, turn
            assert (work(), float(xp.trace(kept))) == (5, 5)
        assert countdown.value > 0  # No Ctrl-C was swallowed.
        countdown.value = 0
        print(turn)
        """,
        **tiny_cann(),
        ACLNN_ARRAY_VERIFY="0",
    )
    assert int(output.stdout) > 20
    assert output.stderr == ""


def test_ctrl_c_during_a_wait_does_not_lose_its_fault(tiny_cann, run_python):
    output = run_python(
        """
        import ctypes
        import aclnn_array as xp

        x = xp.asarray([1.0])
        runtime = ctypes.CDLL("libascendcl.so")
        ctypes.c_int.in_dll(runtime, "tiny_fault").value = 507014
        ctypes.c_int.in_dll(runtime, "tiny_countdown").value = 2
        try:
            xp.synchronize()
        except KeyboardInterrupt:
            xp.asnumpy(x)
        """,
        status=1,
        **tiny_cann(),
    )
    assert "KeyboardInterrupt" in output.stderr
    assert "has faulted" in output.stderr.splitlines()[-1]
