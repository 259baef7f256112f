import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._fusion.program import fused_program
from tests.fusion.interpreted import Interpreted


@pytest.fixture(params=["any index", "affine"])
def target(request, monkeypatch):
    """Compiled functions on the CPU run their kernels in the IR's interpreter."""
    target = Interpreted(affine=request.param == "affine")
    with xp.use_device("cpu"), np.errstate(all="ignore"):
        backend = xp.empty(1).device._backend
        monkeypatch.setattr(backend, "_compile", lambda graph: fused_program(target, graph))
        yield target
