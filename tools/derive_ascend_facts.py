"""Writes the Ascend backend's operator table from a folder of CANN facts.

    python -m tools.derive_ascend_facts FOLDER

FOLDER holds signatures.json (C signatures and documented dtypes) and behaviour.json (what the
vendor's first phase accepts).
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import Any

TARGET = Path(__file__).parent.parent / "backends/aclnn_array_ascend/operators.json"
CHIPS = ("a2", "a3", "910", "310p", "310b", "950")


def _documented(signature: dict[str, Any], chip: str) -> list[str]:
    supported = signature["products"].get(chip)
    return list(signature.get("dtypes", {}).get(chip, [])) if supported else []


def _support(signature: dict[str, Any], row: dict[str, Any] | None, chip: str) -> dict[str, Any]:
    documented = _documented(signature, chip)
    if row is None:  # The docs alone decide, and do not name the unit.
        return {"core": " ".join(documented)} if documented else {}
    found = row[chip]
    if chip in row.get("docs_exclude", ()):
        documented = []
    doubtful = [
        dtype
        for dtype in found["ai_core"] + found["ai_cpu"]
        if dtype not in documented or dtype in found.get("kernel_unconfirmed", ())
    ]
    support = {
        "core": " ".join(found["ai_core"]),
        "cpu": " ".join(found["ai_cpu"]),
        "doubtful": " ".join(doubtful),
        "computes_as": found.get("computes_as"),
    }
    return {key: value for key, value in support.items() if value}


def derive(folder: Path) -> dict[str, Any]:
    signatures = json.loads((folder / "signatures.json").read_bytes())
    rows = json.loads((folder / "behaviour.json").read_bytes())["ops"]
    table: dict[str, Any] = {"about": "Describes CANN 9.1. Made by tools/derive_ascend_facts.py."}
    for name, signature in signatures.items():
        variants = [key for key in rows if key.partition("[")[0] == name] or [name]
        table[name] = {
            "parameters": ", ".join(ctype for _, ctype in signature["args"]),
            "since": signature["in"][0],
            "support": {
                key.removeprefix(name).strip("[]"): {
                    chip: _support(signature, rows.get(key), chip) for chip in CHIPS
                }
                for key in variants
            },
        }
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    table = derive(parser.parse_args().folder)
    lines = (f"{json.dumps(k)}:{json.dumps(v, separators=(',', ':'))}" for k, v in table.items())
    TARGET.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
