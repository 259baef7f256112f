"""The manual's page on tolerances, from the records."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path

from aclnn_array._api.examples import public_functions
from aclnn_array._ops.special import SPECIAL
from aclnn_array._records import records

TARGET = Path(__file__).parent.parent / "docs" / "tolerances.md"
#: Elementwise functions that round, but are written over other operations and have no record.
COMPOSED = {
    "angle": 4,
    "deg2rad": 2,
    "float_power": 16,
    "logaddexp2": 4,
    "rad2deg": 2,
    "reciprocal": 4,
    "sinc": 8,
    "square": 2,
}

_TEXT = """\
# Tolerances

<!-- Written by `make support-table` from the records. -->

On every device, a result is within so many epsilons of its dtype, times the size of the exact
answer. An epsilon is about 1.2e-7 in float32, and 2.2e-16 in float64.

Elementwise functions are tested against mpmath, and the others against NumPy on short sums and
well-conditioned matrices: their rounding grows with length and condition, as it does in NumPy.

| Epsilons | Relative to | Functions |
|---|---|---|
{table}

Other elementwise functions are exact or correctly rounded. Any other function has the errors of
those that it is built on: `fft.fft` those of `fft.fftn`, and `tensordot` those of `matmul`.

- `exp2` of whole numbers and `log2` of powers of two are exact. So is a real power whose exponent
  is a multiple of 1/2 below 16 in size, if the dtype can hold the answer.
- Where `logaddexp`, `logaddexp2` and `special.gammaln` are below 1 in size, their errors are
  relative to 1.
- `floor_divide`, `div` with a rounding mode, and `round` with decimals, round as NumPy does.
- The distributions of `special`, and its complex `erf`, `erfc` and `ndtr`, are SciPy's own results
  on every device. We state no bound for them.
- A card may flush subnormals, which adds an error of up to the dtype's smallest normal number.

These cases have larger errors:

| Case | Function | Epsilons |
|---|---|---|
| Complex numbers | `pow`, `float_power` | `16 + 2 * abs(y * log(x))` |
| | `exp2` | `4 + abs(x)` |
| | `sinc` | `8 + 4 * abs(x.imag)` |
| float64 on a card | `special.ndtr` below -4 | `2 * x**2` |
| float32 on Ascend | `sin`, `cos` | 6 |
| | `tan` | 8 |
| | `pow` | `16 + abs(y * log(x))`, at most 104 |
| | `special.erfc` above 4 | `x**2`, at most 40 |
| | `special.ndtr` below -5.66 | `x**2`, at most 160 |

Ascend's were worked out from the formulas of its kernels, and a card's last digits may differ. On
your card, a kernel's first-use check and [`conformance`](checks.md#how-results-are-judged)
allow each element these errors and no more, against NumPy's result or a more precise one. A
generated kernel on Ascend is instead [held to its own instructions](compiler.md#the-ascend-target).
"""


def stated() -> dict[str, tuple[bool, float]]:
    """By public name: whether errors are relative to the largest element, and their epsilons."""
    recorded = {
        f"special.{name}" if name in SPECIAL else name: (record.normwise, record.ulp)
        for name, record in records().items()
        if record.ulp
    }
    every = recorded | {name: (False, epsilons) for name, epsilons in COMPOSED.items()}
    return {name: every[name] for name in sorted(every.keys() & public_functions())}


def document() -> str:
    groups: defaultdict[tuple[bool, float], list[str]] = defaultdict(list)
    for name, tolerance in stated().items():
        groups[tolerance].append(f"`{name}`")
    rows = [
        f"| {epsilons:g} | {'the largest' if normwise else 'each'} element | {', '.join(names)} |"
        for (normwise, epsilons), names in sorted(groups.items())
    ]
    return _TEXT.format(table="\n".join(rows))
