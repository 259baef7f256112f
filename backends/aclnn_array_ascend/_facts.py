"""What CANN's source and docs say of each operator, chip and dtype."""

from __future__ import annotations

import json
import re
from functools import cache
from importlib import resources
from typing import Any, NamedTuple

AI_CORE = "AI Core"
AI_CPU = "AI CPU"

# Plain "Ascend910B" is the first generation; a digit after it makes it an A2 (R7).
_CHIP_NAMES = {
    "a2": r"Ascend910B\d",
    "a3": r"Ascend910_93",
    "910": r"Ascend910(A|B|ProA|ProB|PremiumA)$",
    "310p": r"Ascend310P",
    "310b": r"Ascend310B",
    "950": r"Ascend950",
}
SATURATING_CHIPS = ("910", "310p", "310b")
# They write whole 32-byte blocks, past the end of a view that ends its storage (R26).
SPILLING_CHIPS = ("910", "310p")


class Support(NamedTuple):
    unit: str
    #: The source accepts it, but the docs do not, or its kernel may be missing.
    doubtful: bool
    #: The dtype that the kernel works in.
    computes_as: str


def chip_of(soc_name: str) -> str | None:
    return next((chip for chip, name in _CHIP_NAMES.items() if re.match(name, soc_name)), None)


@cache
def _operators() -> Any:
    return json.loads(resources.files(__package__).joinpath("operators.json").read_bytes())


def parameters(operator: str) -> str:
    """The C parameters of an operator's first phase, without the two that all of them end with."""
    return str(_operators()[operator]["parameters"])


@cache
def is_in_every_release(operator: str) -> bool:
    return bool(_operators()[operator]["since"] == "8.1")


@cache
def rows_agree(operator: str, chip: str | None, dtype: str) -> bool:
    """Whether the operator's variants differ at most in the unit that runs this dtype."""
    found = [support(operator, row, chip, dtype) for row in _operators()[operator]["support"]]
    return "" in _operators()[operator]["support"] and len({x and x[1:] for x in found}) == 1


@cache
def support(operator: str, variant: str, chip: str | None, dtype: str) -> Support | None:
    """None if the operator refuses the dtype. A chip that we do not know is a doubtful A2."""
    row = _operators()[operator]["support"][variant][chip or "a2"]
    for key, unit in (("core", AI_CORE), ("cpu", AI_CPU)):
        if dtype in row.get(key, "").split():
            doubtful = chip is None or dtype in row.get("doubtful", "").split()
            return Support(unit, doubtful, row.get("computes_as", {}).get(dtype, dtype))
    return None
