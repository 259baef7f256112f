"""A fault or a death inside a first-use check costs one run, and verdicts expire with our code."""

import os
import shutil
import signal
from pathlib import Path

import pytest

import aclnn_array as xp
from aclnn_array._checks import unfinished, verdict_cache, verdicts
from aclnn_array._checks.trial import Subject, Verdict
from aclnn_array.backend import DeviceFaultError
from aclnn_array_conformance import _doctor
from aclnn_array_sim._config import Fault
from tests.support import simulator_of

FAULTY_SUB = [Fault("Sub", "kernel_fault")]


def difference(card):
    x = xp.asarray([5, 3], dtype=xp.float32, device=card)
    return (x - x[:1]).tolist()


def notes(card):
    return unfinished.notes(card._backend.fingerprint)


def test_a_fault_names_its_check_and_later_runs_avoid_the_kernel(new_card):
    first = new_card(faults=FAULTY_SUB)
    with pytest.raises(DeviceFaultError, match="first-use check of aclnnSub of float32"):
        difference(first)
    assert "aclnnSub of float32" in _doctor._dropped(first._backend.fingerprint)
    for _ in range(2):  # By a child process, then by the stored verdict.
        card = new_card(faults=FAULTY_SUB)
        with pytest.warns(xp.DeviceWarning, match="aclnnSub of float32 failed its check: it fault"):
            assert difference(card) == [0, -2]
        assert simulator_of(card).calls["aclnnSub"] == 0
    assert notes(first) == []


def test_a_check_that_ends_the_process_is_remembered(run_python, tmp_path):
    script = """
        import aclnn_array as xp
        x = xp.asarray([5, 3], dtype=xp.float32, device="sim:a2")
        print((x - x[:1]).tolist())
    """
    environment = {"ACLNN_ARRAY_SIM_FAULTS": "Sub:crash", "ACLNN_ARRAY_CACHE_DIR": str(tmp_path)}
    run_python(script, status=-signal.SIGKILL, **environment)
    second = run_python(script, **environment)
    assert second.stdout == "[0.0, -2.0]\n"
    assert "aclnnSub of float32 failed its check: it crashed" in second.stderr


def test_a_sound_kernel_is_not_blamed_for_work_queued_before_its_check(new_card, monkeypatch):
    faults = [Fault("Mul", "kernel_fault")]
    first = new_card(faults=faults)
    x = xp.asarray([1, 2], dtype=xp.float32, device=first)
    with monkeypatch.context() as patch:
        patch.setenv("ACLNN_ARRAY_VERIFY", "0")
        x * x
    with pytest.raises(DeviceFaultError, match="aclnnMul"):
        x - x
    with xp.profile() as seen:
        assert difference(new_card(faults=faults)) == [0, -2]
    assert (seen.launches, notes(first)) == (["aclnnSub"], [])


def test_a_card_that_has_faulted_blames_no_further_check(new_card):
    card = new_card(faults=FAULTY_SUB)
    with pytest.raises(DeviceFaultError):
        difference(card)
    with pytest.raises(DeviceFaultError) as raised:
        xp.route("add", "float32", device=card)
    assert "check of aclnnAdd" not in str(raised.value)
    assert [note.subject for note in notes(card)] == ["aclnnSub of float32"]


def test_a_check_in_progress_or_ended_by_ctrl_c_is_not_held_against_it(new_card):
    card, subject = new_card(), Subject("subtract", "aclnnSub", "", ("float32",) * 2, ("float32",))

    def interrupted():
        with unfinished.noted(card._backend.fingerprint, subject):
            assert notes(card) == []
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert notes(card) == []


def faulting():
    raise DeviceFaultError("the card is lost")


def test_what_no_child_can_check_is_avoided_for_a_day_and_for_good_the_second_time(new_card):
    for days_ago in (4, 2):
        with pytest.raises(DeviceFaultError, match=r"lost.*check of capture.*next run avoids it"):
            verdicts.ability_objection(card := new_card(), "capture", faulting)
        with pytest.warns(xp.DeviceWarning, match="while an earlier run checked it"):
            assert verdicts.ability_objection(new_card(), "capture", faulting)
        for note in notes(card):
            os.utime(note.path, (note.began - days_ago * 86_400,) * 2)
    with pytest.warns(xp.DeviceWarning, match="while an earlier run checked it"):
        assert verdicts.ability_objection(new_card(), "capture", faulting)


def test_a_check_that_passes_a_day_later_clears_the_note(new_card):
    with pytest.raises(DeviceFaultError):
        verdicts.ability_objection(card := new_card(), "capture", faulting)
    os.utime(notes(card)[0].path, (0, 0))
    assert verdicts.ability_objection(new_card(), "capture", lambda: Verdict(None)) is None
    assert notes(card) == []


def test_only_the_innermost_check_takes_the_blame(new_card):
    card = new_card(faults=FAULTY_SUB)
    with pytest.raises(DeviceFaultError, match="check of aclnnSub") as raised:
        verdicts.ability_objection(card, "capture", lambda: difference(card))
    assert "check of capture" not in str(raised.value)
    assert [note.subject for note in notes(card)] == ["aclnnSub of float32"]


@pytest.mark.parametrize(
    "changed",
    [
        "aclnn_array/_checks/trial.py",
        "aclnn_array/_records/maths.py",
        "aclnn_array_ascend/_routes/maths.py",
        "aclnn_array_ascend/operators.json",
    ],
)
def test_verdicts_expire_with_the_code_and_not_with_its_place(changed, tmp_path, monkeypatch):
    package, find_spec = changed.partition("/")[0], verdict_cache.find_spec
    before = verdict_cache.folder("a chip")
    copy = shutil.copytree(Path(find_spec(package).origin).parent, tmp_path / package)

    def moved(name):
        spec = find_spec(name)
        return (
            type("Spec", (), {"submodule_search_locations": [str(copy)]})
            if name == package
            else spec
        )

    monkeypatch.setattr(verdict_cache, "find_spec", moved)
    monkeypatch.setattr(verdict_cache, "_source_digest", verdict_cache._source_digest.__wrapped__)
    assert verdict_cache.folder("a chip") == before
    with (tmp_path / changed).open("a") as file:
        file.write("\n")
    assert verdict_cache.folder("a chip") != before
