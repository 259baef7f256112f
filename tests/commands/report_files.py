"""Result files with chosen contents, for the report's tests."""

import json

from aclnn_array_conformance._results import new_run


def outcome(operation, dtype="float32", route="native", **fields):
    return {
        "operation": operation,
        "dtype": dtype,
        "status": "pass",
        "cases": 3,
        "inputs": "same",
        "route": {"kind": route, "kernels": ["aclnnKernel"], "unit": None, "reason": ""},
        "max_ulp": 0.5,
        "notes": [],
        "failures": [],
    } | fields


def timed(op, wall, size=1000, **fields):
    timing = {"library": "aclnn-array", "status": "right", "on_host": [], "wall": wall}
    return {
        "group": "function",
        "op": op,
        "case": "",
        "dtype": "float32",
        "shapes": [[size]],
        "bytes": 8 * size,
        "flops": None,
        "timings": [timing | {"spread": 0.01, "device_time": wall / 2} | fields],
    }


def study(kind, device, results, **fields):
    about = {"name": device, "simulated": device.startswith("sim:"), "facts": {"chip": "Chip 9"}}
    run = new_run(kind, [about], seed=0, settings={"quick": False})
    return run | {"partial": False, "results": [{"device": device} | r for r in results]} | fields


def saved(folder, **studies):
    for name, run in studies.items():
        (folder / f"{name}.json").write_text(json.dumps(run, indent=1))
    return [str(folder / f"{name}.json") for name in studies]


def saying(text):
    """A conformance run and a bench run, with `text` wherever a file may have any."""
    failure = {"case": text, "problem": text, "reproduce": text}
    route = {"kind": "host", "kernels": [text], "reason": text}
    failed = outcome(text, status="fail", failures=[failure], notes=[text]) | {"route": route}
    trap = dict.fromkeys(("device", "trap", "kernel", "summary", "status", "detail"), text)
    common = {"software": {text: text}, "machine": {text: text}, "created": text}
    common["devices"] = [{"name": text, "simulated": False, "facts": {"chip": text}}]
    times = [timed(text, 1.0, library=text), timed("sin", 1.0, status="failed", reason=text)]
    return {
        "checks": study("conformance", text, [failed], traps=[trap], **common),
        "times": study("bench", text, times, **common),
    }
