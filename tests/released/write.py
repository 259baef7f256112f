"""Writes one of each file that users may have kept, with whichever aclnn-array is installed.

Install a release, and run `python -m tests.released.write FOLDER`. The folder `7cec22b` was written
by that commit, and must never be written again.
"""

import contextlib
import importlib
import os
import pickle
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
from distributed import protocol

import aclnn_array as xp
from aclnn_array_conformance._cli import main
from aclnn_array_sim._config import Fault
from tests.public_names import public_names
from tests.released import signatures
from tests.support import DTYPES, simulated

VALUES = np.arange(6).reshape(2, 3)
#: Stands for a chip and its CANN, so that the simulator's later changes do not hide the cache.
FINGERPRINT = "a stored card"
SCRIPT = """import os, aclnn_array as xp
total = xp.sum(xp.arange(4.0) * int(os.environ.get("FACTOR", "2")))
"""
NAMED_IN_LINALG = ("eig", "eigh", "qr", "slogdet", "svd")
NAMED_SETS = ("unique_all", "unique_counts", "unique_inverse")
ERRORS = "DeviceError OutOfMemoryError UnsupportedError DeviceWarning HostFallbackWarning"


def _caught(function):
    try:
        function()
    except Exception as error:
        return error.with_traceback(None)  # It would hold the paths of this machine.
    raise AssertionError("it did not fail")


def _used(generator):
    generator.random(3)
    return generator


def pickled():
    square = xp.asarray([[2.0, 0], [0, 1]], device="cpu")
    functions = {
        name: thing
        for name, thing in signatures.public_objects().items()
        if callable(thing) and _can_be_pickled(thing) and ".result." not in name
    }
    device_generator = xp.random.default_rng(5, device="sim:a2", on_device=True)
    with xp.profile() as profile:
        eval(compile("x + x", "script.py", "eval"), {"x": square})
    return {
        "arrays": {d.name: xp.asarray(VALUES.astype(d), device="sim:a2").T for d in DTYPES},
        "devices": [xp.Device("cpu"), xp.Device("sim:a2:1")],
        "dtypes": {d.name: getattr(xp, d.name) for d in DTYPES},
        "Generator": _used(xp.random.default_rng(5)),
        "RandomState": _used(xp.random.RandomState(5)),
        "DeviceGenerator": _used(device_generator),
        "its next draw": xp.asnumpy(pickle.loads(pickle.dumps(device_generator)).random(3)),
        "compiled": xp.compile(xp.add, strict=True),
        "functions": functions,
        "named tuples": {
            **{name: getattr(xp.linalg, name)(square) for name in NAMED_IN_LINALG},
            **{name: getattr(xp, name)(square) for name in NAMED_SETS},
        },
        "limits": [xp.finfo(xp.float32), xp.iinfo(xp.int8)],
        "route": xp.route("add", "float32", device="sim:a2"),
        "memory": xp.memory_info("cpu"),
        "profile": profile,
        "errors": [
            *(getattr(xp, name)("why") for name in ERRORS.split()),
            _caught(lambda: xp.linalg.inv(square * 0)),
            _caught(lambda: xp.Device("tpu:0")),
            _caught(lambda: xp.asarray(np.array(["text"]))),
        ],
    }


def _can_be_pickled(thing):
    with contextlib.suppress(pickle.PicklingError, AttributeError, TypeError):
        return b"aclnn_array" in pickle.dumps(thing)
    return False


def _write_dask_frames(folder):
    importlib.import_module("aclnn_array.dask")
    x = xp.asarray(VALUES, dtype=xp.bfloat16, device="sim:a2").T[::-1]
    message = protocol.dumps({"chunk": protocol.to_serialize(x)}, context={"sender": 1})
    frames = {
        "chunk": protocol.serialize_bytes(x),
        "nested": protocol.serialize_bytes({"chunk": x}, serializers=["pickle"]),
        "message": protocol.utils.pack_frames(message),
    }
    for name, data in frames.items():
        (folder / f"dask-{name}.frames").write_bytes(data)


def _write_results(folder):
    chosen = ["--quick", "--ops", "isposinf", "--dtypes", "float32,float64", "--devices"]
    main(["conformance", *chosen, "cpu,sim:a2", "--json", str(folder / "conformance.json")])
    main(["bench", *chosen, "cpu", "--json", str(folder / "bench.json")])
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        Path("s.py").write_text(SCRIPT)
        main(["compare", "s.py", "--devices", "cpu", "--json", str(folder / "compare.json")])
    with (folder / "doctor.json").open("w") as file, contextlib.redirect_stdout(file):
        main(["doctor", "--json"])


def _write_verdicts(folder):
    """aclnnAdd passes its check, and aclnnSub fails."""
    os.environ["ACLNN_ARRAY_CACHE_DIR"] = str(folder / "cache")
    card = simulated(faults=[Fault("Sub", "swap")])
    card._backend.fingerprint = FINGERPRINT
    with warnings.catch_warnings(action="ignore"):
        for name in ("add", "subtract"):
            xp.route(name, "float32", device=card)


def write(folder):
    folder.mkdir()
    settings = [name for name in public_names() if name.startswith(("aclnn-array:", "ACLNN_"))]
    (folder / "signatures.txt").write_text("\n".join(signatures.lines()) + "\n")
    (folder / "flags-and-variables.txt").write_text("\n".join(sorted(settings)) + "\n")
    # Each by itself, so that a failure names what no longer opens.
    things = pickled()
    things["functions"] = {name: pickle.dumps(x) for name, x in things["functions"].items()}
    (folder / "pickles.pickle").write_bytes(
        pickle.dumps({k: pickle.dumps(x) for k, x in things.items()})
    )
    _write_dask_frames(folder)
    _write_results(folder)
    _write_verdicts(folder)


if __name__ == "__main__":
    write(Path(sys.argv[1]).resolve())
