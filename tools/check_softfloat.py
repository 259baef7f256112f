"""Runs float64 in integer lanes on the CPU target, against the processor's own float64.

python -m tools.check_softfloat [CASES]
"""

from __future__ import annotations

import sys
from collections import Counter
from functools import cache

import numpy as np

from aclnn_array._fusion.ir import Routine
from tools.native_routines import native
from tools.softfloat_cases import Lanes, differences, hard_pairs, in_words, operation

_BATCH = 100_000
_REFERENCES = [np.add, np.subtract, np.multiply, np.divide, np.sqrt, np.less, np.equal, np.floor]
_operation, _native = cache(operation), cache(native)


def _run(routine: Routine, *words: Lanes) -> list[Lanes]:
    return [*_native(routine)(*words)]


def wrong_answers(cases: int) -> Counter[str]:
    """How many of each operation, in at least this many seeded cases."""
    wrong: Counter[str] = Counter()
    for seed in range(-(-cases // _BATCH)):
        pair = hard_pairs(np.random.default_rng(seed), _BATCH)
        for reference in _REFERENCES:
            name, operands = reference.__name__, pair[: reference.nin]
            with np.errstate(all="ignore"):
                expected = reference(*operands)
            wrong[name] += len(differences(in_words(_operation(name), operands, _run)[1], expected))
    return wrong


if __name__ == "__main__":
    counts = wrong_answers(int(sys.argv[1]) if sys.argv[1:] else 10**8)
    print("wrong answers:", dict(counts))
    sys.exit(counts.total() > 0)
