"""Write the operator tables of the Ascend backend and the simulator from cann_operators.toml.

python -m tools.derive_cann_tables
"""

import json
import tomllib
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).with_name("cann_operators.toml")
BACKENDS = Path(__file__).parents[1] / "backends"
CHIPS = ("a2", "a3", "910", "310p", "310b", "950")
SIMULATED_CHIPS = CHIPS[:4]
_ABOUT = "Describes CANN 9.1. Made by tools/derive_cann_tables.py from tools/cann_operators.toml."
_KERNEL_KEYS = {"core", "cpu", "computes_as", "unconfirmed", "own_scalar", "empty"}

Record = dict[str, Any]


def _for_chip(by_chips: Record, chip: str, default: Any) -> Any:
    named = " ".join(by_chips).split()
    if not set(named) <= set(CHIPS) or len(named) != len(set(named)):
        raise ValueError(f"{list(by_chips)} may name each of {CHIPS} once, and nothing else")
    return next((value for chips, value in by_chips.items() if chip in chips.split()), default)


def _variants(operator: Record) -> dict[str, Record]:
    return {one.get("name", ""): one for one in operator.get("variants", [{}])}


def _kernels(operator: Record, variant: Record, chip: str, *, trust_unlisted: bool) -> Record:
    """A kernel is doubtful if the source accepts it and the docs do not, or it may be missing."""
    granted = _for_chip(operator.get("documented", {}), chip, "")
    if not variant:  # The docs alone decide, and do not name the unit.
        return {"core": "" if granted is True else granted}
    found: Record = _for_chip(variant.get("chips", {}), chip, {})
    if unknown := found.keys() - _KERNEL_KEYS:
        raise ValueError(f"{sorted(unknown)} is none of {sorted(_KERNEL_KEYS)}")
    accepted = f"{found.get('core', '')} {found.get('cpu', '')}".split()
    if chip in variant.get("docs_exclude", "").split():
        granted = ""
    elif granted is True:
        granted = " ".join(accepted) if trust_unlisted else ""
    sound = set(granted.split()) - set(found.get("unconfirmed", "").split())
    return found | {"doubtful": " ".join(dtype for dtype in accepted if dtype not in sound)}


def _picked(kernels: Record, keys: str) -> Record:
    return {key: kernels[key] for key in keys.split() if kernels.get(key)}


def for_backend(operator: Record) -> Record:
    def support(variant: Record, chip: str) -> Record:
        kernels = _kernels(operator, variant, chip, trust_unlisted=False)
        changes = dict(change.split(">") for change in kernels.get("computes_as", "").split())
        return _picked(kernels | {"computes_as": changes}, "core cpu doubtful computes_as")

    return {
        "parameters": ", ".join(arg.rpartition(" ")[0] for arg in operator["args"].split(", ")),
        "since": operator["releases"][0],
        "support": {
            name: {chip: support(variant, chip) for chip in CHIPS}
            for name, variant in _variants(operator).items()
        },
    }


def for_simulator(operator: Record) -> Record:
    def by_chips(variant: Record) -> Record:
        """Equal chips share an entry."""
        chips_of: dict[str, list[str]] = {}
        for chip in SIMULATED_CHIPS:
            kernels = {"empty": "no_op"} | _kernels(operator, variant, chip, trust_unlisted=True)
            picked = _picked(kernels, "core cpu computes_as doubtful own_scalar empty")
            chips_of.setdefault(json.dumps(picked), []).append(chip)
        return {" ".join(chips): json.loads(text) for text, chips in chips_of.items()}

    variants = _variants(operator)
    return {
        "args": ", ".join(arg.removeprefix("const ") for arg in operator["args"].split(", ")),
        "releases": operator["releases"],
        "library": operator["library"],
        "ranks": operator.get("ranks", [0, 8]),
        "takes_rank_9": any(one.get("takes_rank_9") for one in variants.values()),
        "variants": {name: by_chips(variant) for name, variant in variants.items()},
    }


def _by_line(table: Record) -> str:
    lines = (f'"{key}":{json.dumps(value, separators=(",", ":"))}' for key, value in table.items())
    return "{\n" + ",\n".join(lines) + "\n}"


def tables() -> dict[Path, str]:
    """The text of each table, with one line for each operator."""
    backend: Record = {"about": _ABOUT}
    simulator: Record = {}
    for name, operator in tomllib.loads(SOURCE.read_text()).items():
        try:
            backend[name], simulator[name] = for_backend(operator), for_simulator(operator)
        except (KeyError, ValueError) as error:
            error.add_note(f"in {name} of {SOURCE.name}")
            raise
    facts = f'{{"about":"{_ABOUT}",\n"operators":{_by_line(dict(sorted(simulator.items())))}}}'
    return {
        BACKENDS / "aclnn_array_ascend/operators.json": _by_line(backend) + "\n",
        BACKENDS / "aclnn_array_sim/facts.json": facts + "\n",
    }


if __name__ == "__main__":
    for path, text in tables().items():
        path.write_text(text)
