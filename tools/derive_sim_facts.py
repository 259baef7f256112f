"""Reduce a folder of CANN facts to the simulator's data file.

    python tools/derive_sim_facts.py FACTS_FOLDER

The folder holds `signatures.json` and `behaviour.json`. The output has one line per operator.
"""

import argparse
import json
import re
from pathlib import Path
from typing import Any

OUTPUT = Path(__file__).parents[1] / "backends" / "aclnn_array_sim" / "facts.json"
DESCRIBES = "CANN 9.1 open source for behaviour; CANN 8.1.RC1 and 9.1 headers for signatures"
CHIPS = ("a2", "a3", "910", "310p")

Record = dict[str, Any]


def rank_range(notes: str) -> list[int]:
    """The documented ranks of the first tensor."""
    if found := re.match(r"Rank (\d)(?:-(\d))?\b", notes):
        return [int(found[1]), int(found[2] or found[1])]
    return [0, 8]


def documented(signature: Record, chip: str) -> list[str] | None:
    """The dtypes that the docs grant a chip, or None where they give no list."""
    if not signature["products"].get(chip):
        return []
    dtypes: list[str] | None = signature.get("dtypes", {}).get(chip)
    return dtypes


def source_kernels(signature: Record, row: Record, chip: str) -> Record:
    found = row[chip]
    granted = [] if chip in row.get("docs_exclude", ()) else documented(signature, chip)
    doubtful = [
        dtype
        for dtype in found["ai_core"] + found["ai_cpu"]
        if dtype in found.get("kernel_unconfirmed", ())
        or (granted is not None and dtype not in granted)
    ]
    return {
        "core": " ".join(found["ai_core"]),
        "cpu": " ".join(found["ai_cpu"]),
        "computes_as": " ".join(f"{a}>{b}" for a, b in found.get("computes_as", {}).items()),
        "doubtful": " ".join(doubtful),
        "own_scalar": " ".join(found.get("needs_same_dtype_scalar", ())),
    }


def variant(signature: Record, row: Record | None) -> Record:
    """One behaviour row, or the docs' word where there is none. Equal chips share an entry."""
    chips_of: dict[str, list[str]] = {}
    for chip in CHIPS:
        if row is None:
            kernels = {"core": " ".join(documented(signature, chip) or ())}
        else:
            kernels = source_kernels(signature, row, chip)
        empty = (row or {}).get("empty", "no_op")
        kernels["empty"] = empty.get(chip, "") if isinstance(empty, dict) else empty
        text = json.dumps({key: value for key, value in kernels.items() if value})
        chips_of.setdefault(text, []).append(chip)
    return {" ".join(chips): json.loads(text) for text, chips in chips_of.items()}


def operator(name: str, signature: Record, behaviour: Record) -> Record:
    rows = {
        key.removeprefix(name).strip("[]"): row
        for key, row in behaviour.items()
        if key.partition("[")[0] == name
    }
    return {
        "args": ", ".join(f"{c.removeprefix('const ')} {arg}" for arg, c in signature["args"]),
        "releases": signature["in"],
        "library": signature["library_9_1"],
        "ranks": rank_range(signature.get("notes", "")),
        "takes_rank_9": any(row.get("rank9") == "accepted" for row in rows.values()),
        "variants": {key: variant(signature, row) for key, row in (rows or {"": None}).items()},
    }


def derive(folder: Path) -> str:
    signatures = json.loads((folder / "signatures.json").read_text())
    behaviour = json.loads((folder / "behaviour.json").read_text())["ops"]
    lines = [
        f'"{name}":{json.dumps(operator(name, signature, behaviour), separators=(",", ":"))}'
        for name, signature in sorted(signatures.items())
    ]
    head = f'"made_by":"tools/derive_sim_facts.py",\n"describes":"{DESCRIBES}"'
    return "{" + head + ',\n"operators":{\n' + ",\n".join(lines) + "\n}}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description="Write the simulator's table of CANN facts.")
    parser.add_argument("folder", type=Path, help="holds signatures.json and behaviour.json")
    parser.add_argument("--output", type=Path, default=OUTPUT)
    arguments = parser.parse_args()
    for name in ("signatures.json", "behaviour.json"):
        if not (arguments.folder / name).is_file():
            parser.error(f"{arguments.folder} has no {name}")
    arguments.output.write_text(derive(arguments.folder))


if __name__ == "__main__":
    main()
