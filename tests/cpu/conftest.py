import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array_numpy import _compiled
from aclnn_array_numpy._codegen import jit, target, tiling
from tests.cpu.programs import OLDER


@pytest.fixture(autouse=True)
def _always_fused(monkeypatch):
    monkeypatch.setattr(_compiled, "MIN_ELEMENTS", 0)
    with xp.use_device("cpu"), np.errstate(all="ignore"):
        yield


@pytest.fixture
def many_tasks(monkeypatch):
    """Small arrays then get tiles, threads and reductions in parts."""
    for name, value in {
        "TASK_WORK": 64,
        "SHARED_WORK": 128,
        "_ROWS": 8,
        "_STREAMS": 8,
        "_FAR": 64,
        "_CACHE": 0,
    }.items():
        monkeypatch.setattr(tiling, name, value)


@pytest.fixture(params=["host", *OLDER])
def processor(request, monkeypatch):
    """Code is generated for this processor, and for older ones whose code it can run."""
    chosen = OLDER.get(request.param, jit.host())
    if request.param != "host":
        if not all(jit.host().has(feature[1:]) for feature in chosen.features.split(",")):
            pytest.skip(f"this processor cannot run code for {request.param}")
        chosen = chosen._replace(triple=jit.host().triple)
    own = target.target_for(chosen)
    monkeypatch.setattr(target, "target_for", lambda host: own)
    return chosen
