"""The generated parts of `aclnn_array.backend` are current, and a provider's part is cheap."""

import pkgutil
from pathlib import Path

from aclnn_array import backend
from aclnn_array._core.registry import OPS
from aclnn_array.backend import ops
from tools import backend_operations as tool

HINT = "run `python -m tools.backend_operations`"


def test_the_module_of_operations_is_current():
    assert tool.MODULE.read_text(encoding="utf-8") == tool.module_source(), HINT


def test_the_page_is_current():
    assert tool.PAGE.read_text(encoding="utf-8") == tool.page(), HINT


def test_the_page_has_every_submodule():
    found = {module.name for module in pkgutil.iter_modules(backend.__path__)}
    assert found == {"ops", *tool.HELPERS}


def test_every_operation_is_exported():
    assert {op.base for op in OPS.values()} <= {getattr(ops, name) for name in ops.__all__}


def test_providers_and_open_devices_load_only_what_they_need(run_python):
    output = run_python(
        """
        import sys
        import aclnn_array as xp

        def show(*prefixes):
            print([name for name in sys.modules if name.startswith(prefixes)])

        import aclnn_array_ascend, aclnn_array_cupy, aclnn_array_numpy, aclnn_array_sim
        show("cffi", "cupy", "aclnn_array_ascend._routes", "aclnn_array_sim._simulator")
        xp.ones(2, device="cpu") + 1
        xp.empty(2, device="sim:a2")
        show("aclnn_array._compile", "aclnn_array.backend.graphs", "aclnn_array.backend.checks")
        """
    )
    assert output.stdout.splitlines() == ["[]", "[]"]


def test_the_released_names_of_operations_stay():
    """Stored result files and verdicts hold them, and third parties' tables use them as keys."""
    import aclnn_array_ascend._routes  # noqa: F401 - it defines the restricted operations

    released = Path(__file__).with_name("released") / "operation_names.txt"
    assert set(released.read_text(encoding="utf-8").splitlines()) - OPS.keys() == set()
