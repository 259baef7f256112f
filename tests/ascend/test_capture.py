"""`compile` on Ascend: what is captured, how arrays get in and out, and what a call costs."""

import gc
import warnings
from contextlib import suppress

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._api.examples import example_call, public_functions
from aclnn_array._core.array import new_array
from aclnn_array._core.scalars import forget_constants
from aclnn_array_ascend._abi import ffi
from aclnn_array_ascend._capture import choice, models, slots
from aclnn_array_ascend._pool import sized
from aclnn_array_sim._config import Fault
from tests.compile.random_programs import check_program
from tests.support import DTYPES, assert_same, assert_sound, placed, simulator_of

VALUES = np.arange(24, dtype="f4").reshape(4, 6) - 7
REPLAY, COPY = "aclmdlRIExecuteAsync", "aclrtMemcpyAsync"


def chain(x, factor=2):
    for _ in range(4):
        x = abs(x * factor - 3)
    return x


@pytest.fixture
def card(new_card, unchecked):
    with xp.use_device(new_card()) as device:
        yield device


@pytest.fixture
def always(monkeypatch):
    """Even one launch is captured."""
    monkeypatch.setattr(choice, "MIN_CALLS_SAVED", -100)


def graphs_on(card):
    return simulator_of(card).leaks().get("graphs", 0)


def test_a_warm_call_is_a_replay_between_two_copies(card):
    compiled, x, calls = xp.compile(chain), xp.asarray(VALUES), simulator_of(card).calls
    with xp.profile() as first:
        results = [compiled(x)]
    calls.clear()
    with xp.profile() as warm:
        for _ in range(5):
            results.append(compiled(results[-1]))
    assert (first.launches, first.syncs) == ([COPY, REPLAY, COPY], 0)
    assert (warm.launches, warm.syncs, warm.bytes_to_device) == (first.launches * 5, 0, 0)
    assert set(calls) == {COPY, REPLAY, "aclrtGetCurrentContext"}
    expected = VALUES
    for result in results:
        expected = chain(expected)
        assert_same(result, expected)
    assert "12 launches captured as one graph" in compiled.explain(x)


def test_explain_captures_but_runs_nothing(card):
    x, total = xp.asarray(VALUES), xp.asarray(VALUES)
    compiled = xp.compile(lambda x: (total.__iadd__(chain(x)), x.__imul__(2))[0])
    assert "1 copies in and 1 out" in compiled.explain(x)
    assert_same(x, VALUES)
    assert_same(total, VALUES)


def test_a_float_is_uploaded_only_when_it_changes(card):
    compiled, x = xp.compile(chain), xp.asarray(VALUES)
    compiled(x, 9.0)
    factors, uploads, results = [0.5, 0.5, -0.0, 0.0, 0.0, 3.0], [], []
    for factor in factors:
        with xp.profile() as seen:
            results.append(compiled(x, factor))
        uploads.append(seen.bytes_to_device > 0)
        assert seen.syncs == 0
    assert uploads == [True, False, True, True, False, True]
    assert simulator_of(card).calls["aclmdlRICaptureBegin"] == 1
    xp.empty_cache()
    assert_same(compiled(x, 3.0), chain(VALUES, 3.0))
    for factor, result in zip(factors, results, strict=True):
        assert_same(result, chain(VALUES, factor))


def test_a_held_array_is_used_where_it_is(card):
    weights, total = xp.asarray(VALUES), xp.zeros_like(xp.asarray(VALUES))

    @xp.compile
    def accumulate():
        total[...] += chain(weights)

    accumulate()
    weights += 1
    with xp.profile() as seen:
        accumulate()
    assert seen.launches == [REPLAY]
    assert_same(total, chain(VALUES) + chain(VALUES + 1))


@pytest.mark.parametrize("how", ["dense", "shifted", "strided", "reversed"])
@pytest.mark.parametrize("packed", [False, True])
def test_arguments_of_every_dtype_and_layout(how, packed, card, always, monkeypatch):
    if packed:
        monkeypatch.setattr(slots, "_SMALL_BYTES", 0)
        monkeypatch.setattr(slots, "_SPARSEST", 1)

    @xp.compile(strict=True)
    def move(target, source):
        target[...] = source
        return source.copy()

    for dtype in DTYPES:
        values = np.abs(VALUES).astype(dtype)
        target, source = placed(values[::-1], card, how), placed(values, card, how, seed=1)
        assert "captured as" in move.explain(target, source)
        assert_same(move(target, source), values)
        assert_same(target, values)


def test_one_capture_serves_every_offset(card):
    compiled, values = xp.compile(chain), np.arange(40, dtype="f4")
    x = xp.asarray(values)
    for start in range(20):
        assert_same(compiled(x[start : start + 5]), chain(values[start : start + 5]))
    assert graphs_on(card) == 1


@pytest.mark.parametrize("key", [np.s_[:, ::2], np.s_[1:3, 1:-1], np.s_[::2], np.s_[::-1, 2]])
def test_only_what_the_function_wrote_is_copied_back(key, card, monkeypatch):
    """The rest of the array changes between the copy in and the copy back."""
    x, cann = xp.asarray(VALUES), card._backend.cann
    execute = cann.aclmdlRIExecuteAsync
    monkeypatch.setattr(cann, REPLAY, lambda *args: (x.__imul__(0), execute(*args))[1])
    xp.compile(lambda view: view.__setitem__(..., chain(view)))(x[key])
    expected = VALUES * 0
    expected[key] = chain(VALUES[key])
    assert_same(x, expected)


def test_an_argument_that_is_only_written_is_not_copied_in(card):
    def fill(out):
        for row in range(4):
            out[row] = chain(xp.arange(6, dtype=xp.float32), row)

    out, compiled = xp.asarray(VALUES), xp.compile(fill)
    assert "0 copies in and 1 out" in compiled.explain(out)
    compiled(out)
    assert_same(out, [chain(np.arange(6, dtype="f4"), row) for row in range(4)])


@pytest.mark.parametrize(
    "function",
    [
        lambda x: chain(x[:, 5]),
        lambda x: chain(x[0] + x[-1]),
        lambda x: chain(x[::-1, 1] - x[:, 2]),
        lambda x: chain(x[:, 3, None] * x[0, :2]),
        lambda x: x[:, 7].__iadd__(chain(x[:, 7])),
    ],
)
def test_a_small_view_of_a_large_array_stays_small(function, card):
    values = np.arange(1 << 20, dtype="f4").reshape(1024, 1024) % 61
    x, compiled = xp.asarray(values), xp.compile(function)
    before = xp.memory_info().in_use
    assert "captured as" in compiled.explain(x)
    assert xp.memory_info().in_use - before < 100_000
    assert_same(compiled(x), function(values))
    assert_same(x, values)


def test_arguments_that_share_memory_unseen(card):
    def write_then_read(first, second):
        first += 1
        return chain(second)

    x, compiled = xp.asarray(VALUES), xp.compile(write_then_read)
    imported_again = new_array(sized(ffi.cast("void*", x._buffer), len(x._buffer)), x._layout)
    assert "captured as" in compiled.explain(x, imported_again)
    assert_same(compiled(x, imported_again), chain(VALUES + 1))


def _shift_column(x):
    x[1:, 0] = chain(x[:-1, 0])
    return x[:, 0]


@pytest.mark.parametrize(
    ("function", "shape", "reason"),
    [
        (lambda x: abs(x * 2 - 3), (4,), "a replay and its 2 copies would not save 2 calls"),
        (chain, (2 << 20,), "would copy 16,777,216 bytes to save 9 calls"),
        (lambda x: chain(x[:, None] - x).max(), (3000,), "would reserve over 64 MiB"),
        (_shift_column, (300, 300), "one of several sparse views"),
    ],
)
def test_what_capture_would_not_help_is_planned(function, shape, reason, card):
    values = np.arange(np.prod(shape), dtype="f4").reshape(shape) % 7
    x, compiled = xp.asarray(values), xp.compile(function)
    assert reason in compiled.explain(x)
    assert_same(compiled(x), function(values))
    assert graphs_on(card) == 0


def test_the_private_pool_reuses_temporaries_and_workspaces(card):
    def long(x):
        for _ in range(50):
            x = x.T - x
        return x

    x, compiled = xp.zeros((128, 128), dtype=xp.float32), xp.compile(long)
    before = xp.memory_info().in_use
    text = compiled.explain(x)
    reserved = xp.memory_info().in_use - before
    assert f"reserves {reserved:,} bytes" in text
    assert reserved < 4.1 * x.nbytes


def test_eager_work_never_gets_a_graphs_memory(card):
    compiled, x = xp.compile(lambda x: xp.sum(chain(x.T, 0.25), axis=0)), xp.asarray(VALUES)
    compiled(x)
    forget_constants(card)
    others = [xp.asarray(np.full(size, 7, "f4")) for size in (1, 24, 200, 400, 500) * 8]
    assert_same(compiled(x), chain(VALUES.T, 0.25).sum(0))
    assert all((xp.asnumpy(other) == 7).all() for other in others)


def test_unwanted_outputs_are_not_written_over_later_arrays(card, always):
    compiled, x = xp.compile(xp.linalg.solve), xp.asarray(np.float32([[4, 7], [2, 6]]))
    compiled(x, x)
    others = [xp.asarray(np.full(24, 7, "f4")) for _ in range(40)]
    compiled(x, x)
    assert all((xp.asnumpy(other) == 7).all() for other in others)


@pytest.mark.filterwarnings("ignore")
def test_every_function_reserves_all_that_its_graph_touches(card, always):
    backend, captured = card._backend, 0
    for name in public_functions():
        example = example_call(name, [xp.float32], None)
        compiled = xp.compile(example.func)
        with suppress(Exception):
            captured += "captured as" in compiled.explain(*example.args, **example.keywords)
        blocks = [block for model in backend.models._live.values() for block in model.blocks]
        held = [(int(ffi.cast("uintptr_t", b)), backend.pool._sizes[b]) for b in blocks]
        for low, high in simulator_of(card).frozen():
            assert any(start <= low and high <= start + size for start, size in held), name
        xp.empty_cache()
    assert captured > 150


def test_a_dropped_function_gives_its_memory_back_after_a_wait(card):
    x = xp.asarray(VALUES)
    chain(x)
    before, compiled, calls = xp.memory_info().in_use, xp.compile(chain), simulator_of(card).calls
    compiled(x)
    total = calls.total()
    del compiled
    gc.collect()
    assert calls.total() == total
    assert (xp.memory_info().in_use > before, graphs_on(card)) == (True, 1)
    xp.synchronize()
    assert (xp.memory_info().in_use, graphs_on(card)) == (before, 0)


def test_graphs_do_not_pile_up(card, monkeypatch):
    x = xp.asarray(VALUES)
    for _ in range(40):
        xp.compile(chain)(x)
        gc.collect(1)
        assert graphs_on(card) <= 17
    monkeypatch.setattr(models, "MAX_MODELS", 2)
    kept = [xp.compile(chain) for _ in range(3)]
    assert ["already holds 2" in compiled.explain(x) for compiled in kept] == [False, False, True]


def test_empty_cache_frees_graphs_and_the_next_call_captures_again(card):
    compiled = xp.compile(chain)
    for _ in range(5):
        assert_same(compiled(xp.asarray(VALUES)), chain(VALUES))
        assert graphs_on(card) == 1
        xp.empty_cache()
        assert graphs_on(card) == 0


def test_a_full_card_takes_a_graphs_memory(new_card, unchecked):
    card = new_card(memory=48 << 20)
    x = xp.ones(1200, dtype=xp.float32, device=card)
    compiled = xp.compile(lambda x: xp.sum(chain(x[:, None] - x), axis=0))
    for captured in (1, 1, 1, 0):
        assert_same(compiled(x), np.full(1200, 3600, "f4"))
        assert graphs_on(card) == captured
        xp.empty(44 << 20, dtype=xp.uint8, device=card)
    assert "arrays keep needing the memory" in compiled.explain(x)


def test_exit_destroys_graphs_with_replays_queued(card):
    compiled = xp.compile(chain)
    compiled(xp.asarray(VALUES))
    card._backend.cann.shut_down()
    assert simulator_of(card).leaks() == {}


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        ({"missing": {"aclmdlRIDestroy"}}, "this CANN has no aclmdlRIDestroy"),
        ({"capture": "refused"}, "aclmdlRICaptureBegin failed with status 207000"),
    ],
)
def test_without_capture_the_launches_are_planned(config, reason, new_card, unchecked):
    compiled, x = xp.compile(chain), xp.asarray(VALUES, device=new_card(**config))
    with xp.profile() as seen:
        assert_same(compiled(x), chain(VALUES))
    assert (len(seen.launches), reason in compiled.explain(x)) == (12, True)


def test_a_310b_is_not_asked_to_capture(card, monkeypatch):
    monkeypatch.setattr(card._backend.cann, "soc_name", lambda: "Ascend310B4")
    assert "Ascend310B4 cannot capture graphs" in xp.compile(chain).explain(xp.asarray(VALUES))


def test_capture_can_be_switched_off(card, monkeypatch):
    monkeypatch.setenv("ACLNN_ARRAY_CAPTURE", "0")
    assert "captured: ACLNN_ARRAY_CAPTURE=0" in xp.compile(chain).explain(xp.asarray(VALUES))


def test_a_changed_overflow_mode_bars_capture(card, monkeypatch):
    monkeypatch.setattr(card._backend.cann, "attempt", lambda name, mode: True)
    assert "overflow mode" in xp.compile(chain).explain(xp.asarray(VALUES))
    monkeypatch.undo()


@pytest.mark.parametrize(
    ("kind", "problem"),
    [
        ("drops_task", "a replay gave wrong values"),
        ("does_nothing", "a replay gave wrong values"),
        ("runs_at_capture", "work ran while it was captured"),
        ("refused", "207000"),
    ],
)
def test_the_check_drops_a_defective_capture(kind, problem, new_card):
    x = xp.asarray(VALUES, device=new_card(capture=kind))
    with warnings.catch_warnings(record=True, action="always") as caught:
        for compiled in (xp.compile(chain), xp.compile(chain)):
            assert_same(compiled(x), chain(VALUES))
            assert problem in compiled.explain(x)
    assert [(w.category, problem in str(w.message)) for w in caught] == [(xp.DeviceWarning, True)]
    assert graphs_on(x.device) == 0


def test_ai_cpu_kernels_have_a_check_of_their_own(new_card):
    x, compiled = xp.asarray(VALUES, device=new_card(capture="drops_ai_cpu")), xp.compile(chain)
    assert "captured as" in compiled.explain(x)
    with pytest.warns(xp.DeviceWarning, match="capture of AI CPU kernels failed its check"):
        assert_same(compiled(xp.astype(x, xp.float64)), chain(VALUES.astype("f8")))


def test_the_check_takes_one_wait_and_is_cached_on_disk(new_card):
    for waits, captures in ((1, 2), (0, 1)):
        x = xp.asarray(VALUES, device=new_card())
        chain(x.copy())
        calls = simulator_of(x.device).calls
        calls.clear()
        with xp.profile() as seen:
            xp.compile(chain)(x)
        assert (calls["aclrtSynchronizeStream"], calls["aclmdlRICaptureEnd"]) == (waits, captures)
        assert (seen.launches, seen.syncs, graphs_on(x.device)) == ([COPY, REPLAY, COPY], 0, 1)


@pytest.mark.parametrize(("dtype", "unit"), [("float32", "AI Core"), ("float64", "AI CPU")])
def test_a_profile_lists_the_kernels_inside_a_replay(dtype, unit, card):
    x = xp.asarray(VALUES, dtype=dtype)
    with xp.profile() as eager:
        chain(x)
    with xp.profile() as seen:
        xp.compile(chain)(x)
    assert seen.launches == [COPY, REPLAY, COPY]
    assert [kernel.name for kernel in seen.kernels] == eager.launches
    assert (seen.kernels, seen.kernels[0]) == (eager.kernels, ("aclnnMul", unit))


def test_a_fault_in_a_replay_names_the_compiled_work(new_card, unchecked):
    x = xp.asarray(VALUES, device=new_card(faults=[Fault("Abs", "kernel_fault")]))
    named = r"compiled work that starts at .*test_capture.py:\d+ \(aclnnMul, aclnnSub, aclnnAbs\)"
    with pytest.raises(xp.DeviceError, match=f"{named}.*LAUNCH_BLOCKING=1"):
        xp.asnumpy(xp.compile(chain)(x))


def test_the_debugging_switch_finds_the_operation(new_card, unchecked, monkeypatch):
    monkeypatch.setenv("ACLNN_ARRAY_LAUNCH_BLOCKING", "1")
    x = xp.asarray(VALUES, device=new_card(faults=[Fault("Abs", "kernel_fault")]))
    line = chain.__code__.co_firstlineno + 2
    with pytest.raises(xp.DeviceError, match=rf"last wait: abs \(aclnnAbs\) at \S+py:{line}\."):
        xp.compile(chain)(x)


@pytest.mark.parametrize("seed", range(1000, 1024))
def test_random_programs_with_every_argument_packed(seed, card, always, monkeypatch):
    monkeypatch.setattr(slots, "_SMALL_BYTES", 0)
    monkeypatch.setattr(slots, "_SPARSEST", 1)
    check_program(seed, length=6, strict=False)
    assert_sound(card)
