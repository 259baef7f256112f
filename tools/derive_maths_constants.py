"""Derive the polynomials and constants of the compiler's maths library, with mpmath.

python -m tools.derive_maths_constants
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mpmath import mp

TARGET = Path(__file__).parents[1] / "aclnn_array/_fusion/maths/constants.py"
DIGITS = {32: 24, 64: 53}
_WORKING_BITS = 320
_POINTS_PER_TERM = 24
_TWO_OVER_PI_BITS = 1280
_FIXED_POINT = 70

Real = Any


class Fit(NamedTuple):
    """A polynomial P that makes `weight * (P - function)`, a result's relative error, least."""

    formula: str
    function: Callable[[Real], Real]
    weight: Callable[[Real], Real]
    low: Real
    high: Real
    terms: int


def _rounded(value: Real, digits: int) -> Real:
    with mp.workprec(digits):
        return +value


def _alternating_peaks(errors: Sequence[Real], count: int) -> list[int]:
    peaks: list[int] = []
    for index, error in enumerate(errors):
        if not peaks or (error > 0) != (errors[peaks[-1]] > 0):
            peaks.append(index)
        elif abs(error) > abs(errors[peaks[-1]]):
            peaks[-1] = index
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def _remez(rows: list[list[Real]], goals: list[Real], signs: list[int]) -> list[Real]:
    """The coefficients with the least greatest error, by Remez's exchange over a grid."""
    count = len(rows[0]) + 1
    reference = [(2 * k + 1) * len(rows) // (2 * count) for k in range(count)]
    for _ in range(40):
        system = mp.matrix([[*rows[i], signs[i] * (-1) ** k] for k, i in enumerate(reference)])
        *coefficients, level = mp.lu_solve(system, [goals[i] for i in reference])
        errors = [
            sign * (mp.fdot(row, coefficients) - goal)
            for row, goal, sign in zip(rows, goals, signs, strict=True)
        ]
        if max(map(abs, errors)) <= abs(level) * 1.001:
            return list(coefficients)
        reference = _alternating_peaks(errors, count)
    raise ArithmeticError("the exchange did not settle")


def _round_in_turn(rows: list[list[Real]], exact: list[Real], digits: int) -> list[Real]:
    """Round each coefficient, and let the later ones make up for it by least squares."""
    columns = list(zip(*rows, strict=True))
    gram = mp.matrix([[mp.fdot(a, b) for a in columns] for b in columns])
    values = list(exact)
    for k in range(len(values)):
        loss = values[k] - _rounded(values[k], digits)
        values[k] -= loss
        if k + 1 < len(values):
            shifts = mp.lu_solve(gram[k + 1 :, k + 1 :], gram[k + 1 :, k] * loss)
            values[k + 1 :] = [a + b for a, b in zip(values[k + 1 :], shifts, strict=True)]
    return values


def polynomial(fit: Fit, digits: int) -> tuple[list[Real], Real]:
    """Coefficients of `digits` bits from the constant up, and their greatest weighted error."""
    size = _POINTS_PER_TERM * (fit.terms + 1)
    middle, radius = mp.mpf(fit.high + fit.low) / 2, mp.mpf(fit.high - fit.low) / 2
    grid = [middle - radius * mp.cospi(mp.mpf(2 * k + 1) / (2 * size)) for k in range(size)]
    weights = [fit.weight(x) for x in grid]
    rows = [[w * x**k for k in range(fit.terms)] for x, w in zip(grid, weights, strict=True)]
    goals = [w * fit.function(x) for x, w in zip(grid, weights, strict=True)]
    exact = _remez(rows, goals, [mp.sign(w) for w in weights])
    values = _round_in_turn(rows, exact, digits)
    return values, max(abs(mp.fdot(r, values) - g) for r, g in zip(rows, goals, strict=True))


def _odd(name: str, function: Callable[[Real], Real], reach: Real, terms: int) -> Fit:
    def ratio(z: Real) -> Real:
        return function(mp.sqrt(z)) / mp.sqrt(z)

    formula = f"{name}(x) = x + x^3 P(x^2)"
    return Fit(formula, lambda z: (ratio(z) - 1) / z, lambda z: z / ratio(z), 0, reach**2, terms)


def fits(bits: int) -> dict[str, Fit]:
    def by_width(narrow: Any, wide: Any) -> Any:
        return narrow if bits == 32 else wide

    def log_ratio(z: Real) -> Real:
        return 2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z)

    def scaled_erfc(t: Real) -> Real:
        x = 3 * (1 + t) / (1 - t)
        return (x + 0.5) * mp.exp(x * x) * mp.erfc(x)

    # A rounded quotient may pick the farther multiple, so reduced arguments overshoot a little.
    angle, power = mp.pi / 4 * 1.01, mp.ln2 / 2 * 1.001
    log_reach = (3 - mp.sqrt(8)) ** 2 * 1.001
    erf_is_one, erfc_is_zero = by_width(4, 6), by_width(10.25, 27.5)
    return {
        "SIN": _odd("sin", mp.sin, angle, by_width(3, 6)),
        "COS": Fit(
            "cos(x) = 1 + x^2 P(x^2)",
            lambda z: (mp.cos(mp.sqrt(z)) - 1) / z,
            lambda z: z / mp.cos(mp.sqrt(z)),
            *(0, angle**2, by_width(4, 7)),
        ),
        "COT": Fit(
            "x cot(x) = 1 + x^2 P(x^2)",
            lambda z: (mp.sqrt(z) * mp.cot(mp.sqrt(z)) - 1) / z,
            lambda z: mp.sqrt(z) * mp.tan(mp.sqrt(z)),
            *(0, angle**2, by_width(4, 9)),
        ),
        "ASIN": _odd("asin", mp.asin, mp.mpf(0.5), by_width(5, 12)),
        "ATAN": _odd("atan", mp.atan, mp.mpf(1), by_width(8, 20)),
        "EXP": Fit(
            "exp(x) = 1 + x + x^2 P(x)",
            lambda x: (mp.expm1(x) - x) / x**2,
            lambda x: x**2 / mp.expm1(x),
            *(-power, power, by_width(5, 10)),
        ),
        "LOG": Fit(
            "2 atanh(s) = 2 s + s^3 P(s^2)",
            lambda z: (log_ratio(z) - 2) / z,
            lambda z: z / log_ratio(z),
            *(0, log_reach, by_width(3, 7)),
        ),
        "LONG_LOG": Fit(
            "2 atanh(s) = 2 s + 2/3 s^3 + s^5 P(s^2)",
            lambda z: (log_ratio(z) - 2 - 2 * z / 3) / z**2,
            lambda z: z**2 / log_ratio(z),
            *(0, log_reach, by_width(3, 7)),
        ),
        "CBRT": Fit(
            "cbrt(1 + x) = P(x)",
            lambda x: mp.cbrt(1 + x),
            lambda x: 1 / mp.cbrt(1 + x),
            *(mp.sqrt(0.5) - 1, mp.sqrt(2) - 1, by_width(5, 10)),
        ),
        "ERF": Fit(
            "erf(x) = x + x P(x^2)",
            lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1,
            lambda z: mp.sqrt(z) / mp.erf(mp.sqrt(z)),
            *(0, 1, by_width(7, 12)),
        ),
        "ERF_TAIL": Fit(
            "erf(1 + x) = 1 - exp(P(x))",
            lambda x: mp.log(mp.erfc(1 + x)),
            lambda x: mp.erfc(1 + x) / mp.erf(1 + x),
            *(0, erf_is_one - 1, by_width(7, 17)),
        ),
        "ERFC": Fit(
            "erfc(x) = exp(-x^2) P((x - 3) / (x + 3)) / (x + 1/2)",
            scaled_erfc,
            lambda t: 1 / scaled_erfc(t),
            *(mp.mpf(-5) / 7, mp.mpf(erfc_is_zero - 3) / (erfc_is_zero + 3), by_width(10, 21)),
        ),
    }


def fixed_point_fits() -> dict[str, Fit]:
    """For float64 in integer lanes."""

    def whole(formula: str, function: Callable[[Real], Real], *rest: Any) -> Fit:
        return Fit(formula, function, lambda x: 1 / function(x), *rest)

    def sine(z: Real) -> Real:
        return mp.sinpi(mp.sqrt(z) / 2) / mp.sqrt(z)

    return {
        "FIXED_EXP2": whole("2^x = P(x)", lambda x: 2**x, -0.5, 0.5, 12),
        "FIXED_LOG": whole("log(1 + x) = x P(x)", lambda x: mp.log1p(x) / x, -0.2929, 0.4143, 22),
        "FIXED_SIN": whole("sin(x pi / 2) = x P(x^2)", sine, 0, 0.25, 8),
        "FIXED_COS": whole(
            "cos(x pi / 2) = P(x^2)", lambda z: mp.cospi(mp.sqrt(z) / 2), 0, 0.25, 8
        ),
    }


def _pieces(value: Real, *widths: int) -> list[Real]:
    """Positive numbers of so many bits each, whose sum is nearly `value`."""
    pieces = []
    for width in widths[:-1]:
        pieces.append(mp.fadd(value, 0, prec=width, rounding="d"))
        value -= pieces[-1]
    return [*pieces, _rounded(value, widths[-1])]


def _pair(value: Real, digits: int) -> list[Real]:
    head = _rounded(value, digits)
    return [head, _rounded(value - head, digits)]


def sums(bits: int) -> dict[str, tuple[str, list[Real]]]:
    digits = DIGITS[bits]
    short = [12] * 4 if bits == 32 else [30] * 3
    beside_exponent = digits - (8 if bits == 32 else 11)
    exact = "The first piece times any exponent is exact."
    return {
        "HALF_PI": ("Rounded, and what that loses.", _pair(mp.pi / 2, digits)),
        "TWO_THIRDS": ("Rounded, and what that loses.", _pair(mp.mpf(2) / 3, digits)),
        "HALF_PI_LONG": ("For a fused multiply-add.", _pieces(mp.pi / 2, *[digits] * 3)),
        "HALF_PI_SHORT": (
            "All pieces but the last have exact products with a count of quarter turns.",
            _pieces(mp.pi / 2, *short, digits),
        ),
        "LN_2": (exact, _pieces(mp.ln2, beside_exponent, digits)),
        "LOG10_2": (exact, _pieces(mp.log10(2), beside_exponent, digits)),
    }


def _remark(error: Real) -> str:
    return f"  # Relative error 2^{float(mp.log(error, 2)):.1f}"


def _table(name: str, about: str, rows: dict[int, tuple[list[Real], str]]) -> list[str]:
    lines = [f"#: {about}", f"{name}: Table = {{"]
    for bits, (values, remark) in rows.items():
        lines += [f"    {bits}: ({remark}", *(f"        {float(v)!r}," for v in values), "    ),"]
    return [*lines, "}"]


def _fixed_point() -> list[str]:
    def units(value: Real) -> str:
        return f"{int(mp.nint(mp.ldexp(value, _FIXED_POINT))):_}"

    lines = [
        "#: The integers below count units of two to the minus this.",
        f"FIXED_POINT = {_FIXED_POINT}",
        f"FIXED_LN_2 = {units(mp.ln2)}",
        f"FIXED_LOG2_E = {units(1 / mp.ln2)}",
    ]
    for name, fit in fixed_point_fits().items():
        values, error = polynomial(fit, _FIXED_POINT)
        lines += [f"#: {fit.formula}", f"{name} = ({_remark(error)}"]
        lines += [*(f"    {units(value)}," for value in values), ")"]
    return lines


def source() -> str:
    lines = [
        '"""Made by tools/derive_maths_constants.py. Polynomials start at the constant term."""',
        "",
        "#: For each width of float, in bits.",
        "Table = dict[int, tuple[float, ...]]",
        "",
    ]
    with mp.workprec(_WORKING_BITS):
        for name, fit in fits(32).items():
            rows = {}
            for bits, digits in DIGITS.items():
                values, error = polynomial(fits(bits)[name], digits)
                rows[bits] = values, _remark(error)
            lines += _table(name, fit.formula, rows)
        for name, (about, _) in sums(32).items():
            lines += _table(name, about, {bits: (sums(bits)[name][1], "") for bits in DIGITS})
        lines += _fixed_point()
    with mp.workprec(_TWO_OVER_PI_BITS + 64):
        text = f"{int(mp.ldexp(2 / mp.pi, _TWO_OVER_PI_BITS)):x}"
    lines += ["#: The hexadecimal digits of 2 / pi after the point.", "TWO_OVER_PI = ("]
    lines += [f'    "{text[k : k + 80]}"' for k in range(0, len(text), 80)]
    return "\n".join([*lines, ")", ""])


if __name__ == "__main__":
    TARGET.write_text(source())
