"""The guide's backend and operation, run as they stand in docs/extending.md."""

import os
import re
from pathlib import Path

GUIDE = Path(__file__).parents[2] / "docs" / "extending.md"


def sample(marker):
    return next(
        code
        for code in re.findall(r"```python\n(.*?)```", GUIDE.read_text(), re.S)
        if marker in code
    )


def test_memory_and_copies_are_enough_for_a_backend(tmp_path, run_python):
    (tmp_path / "toy_backend.py").write_text(sample("class ToyBackend"))
    metadata = tmp_path / "toy_backend-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: toy-backend\nVersion: 1\n")
    entries = (
        "[aclnn_array.backends]\ntoy = toy_backend:provider\nbroken = no_such_module:provider\n"
    )
    (metadata / "entry_points.txt").write_text(entries)
    output = run_python(
        """
        import aclnn_array as xp
        xp.ones(1)
        x = xp.asarray([[1.0, 2.0], [3.0, 4.0]], device="toy")
        with xp.profile() as counted:
            x[::-1, 0] = xp.linalg.inv(x)[0]
            xp.div(x, 2, rounding_mode="floor", out=x)
        print(x.device, xp.asnumpy(x).round().tolist(), counted.host_fallbacks)
        print(*xp.route("add", device="toy:0"))
        """,
        PYTHONPATH=os.fspath(tmp_path),
    )
    assert output.stdout.splitlines() == [
        "toy:0 [[0.0, 1.0], [-1.0, 2.0]] ['linalg.inv', 'assign', 'div', 'assign']",
        "host () toy:0 has no kernel for add of float64 None",
    ]
    assert "no_such_module:provider cannot be loaded" in output.stderr


def test_names_as_keys_and_strings_as_refusals_still_work(tmp_path, run_python):
    (tmp_path / "toy_backend.py").write_text(sample("class ToyBackend"))
    metadata = tmp_path / "toy_backend-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: toy-backend\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[aclnn_array.backends]\ntoy = toy_backend:provider")
    output = run_python(
        """
        import aclnn_array as xp
        from aclnn_array.backend import Kernel, ops
        from aclnn_array.backend.routes import NOT_APPLICABLE
        from toy_backend import ToyBackend

        class Marked(Kernel):
            name = "marked"

            def __init__(self, silent):
                self.silent = silent

            def refuses(self, call):
                return {"f": None, "i": "no integers", "c": self.silent}[call.dtype.kind]

            def bind(self, call):
                return lambda x, y: xp.asarray([42.0], device=call.device)

        ToyBackend.table = {
            "add": [Marked("")],
            ops.SUBTRACT: [Marked(NOT_APPLICABLE)],
        }
        x = xp.asarray([1.0], device="toy")
        print(xp.asnumpy(x + x), xp.asnumpy(x - x))
        for name in ("add", "subtract"):
            for dtype in ("float64", "int64", "complex128"):
                print(xp.route(name, dtype, device="toy").reason)
        """,
        PYTHONPATH=os.fspath(tmp_path),
    )
    assert output.stdout.splitlines() == [
        "[42.] [42.]",
        *("", "no integers", "toy:0 has no kernel for add of complex128"),
        *("", "no integers", "toy:0 has no kernel for subtract of complex128"),
    ]
