"""Following the advice of `aclnn-array profile` removes the cost that it is about."""

from contextlib import suppress
from itertools import count

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._api.examples import example_call, public_functions
from aclnn_array_conformance._profile import counting
from aclnn_array_conformance._profile.advice import advice
from aclnn_array_conformance._profile.slow_units import ALWAYS_DOUBLE
from aclnn_array_conformance._scripts.sites import UserCode

SINGLE = "with xp.options(default_float='float32'): "
DEFERRED = "with xp.options(checks='deferred'): "
COSTS = {
    "AI CPU": lambda seen: sum(kernel.unit == "AI CPU" for kernel in seen.kernels),
    "waits": lambda seen: seen.syncs,
    "launches": lambda seen: len(seen.launches),
    "uploads": lambda seen: seen.bytes_to_device,
    "fallbacks": lambda seen: len(seen.host_fallbacks),
}


@pytest.fixture
def follow(new_card, unchecked, tmp_path, monkeypatch):
    """Runs a script on a new card. Gives its profile, and each advice with the lines it names."""
    numbers = count()

    def run(source):
        path = tmp_path / f"script{next(numbers)}.py"
        path.write_text(source)
        card = new_card()
        monkeypatch.setattr(counting, "open_backends", lambda: [card._backend])
        with xp.use_device(card), xp.options(implicit_transfer="allow"):
            names = {"xp": xp, "np": np, "i": xp.arange(8), "f": xp.ones(8, dtype=xp.float32)}
            names |= {"m": xp.eye(3, dtype=xp.float32), "single": lambda x: xp.astype(x, "f4")}
            counter = counting.LineCounter(traced=False)
            counter.start(UserCode(str(path)))
            try:
                with xp.profile() as seen:
                    exec(compile(source, path, "exec"), names)
            finally:
                counts = counter.finish({})
            xp.synchronize()
        return seen, {text: [site.line for site in sites] for text, sites in advice(counts)}

    return run


def lines_told(advised, words):
    return [line for text, lines in advised.items() if words in text for line in lines]


@pytest.mark.parametrize(
    "promoting",
    ["{} * 0.5", "{} * 2 * 0.5", "{} / 3", "f * {}", "xp.sqrt({})", "xp.mean({})", "{} < 2.5"],
)
def test_the_line_that_promotes_integers_is_named_first(promoting, follow):
    script = f"j = i + 1\nx = {promoting}\ny = x * x"
    for default in ("float64", "float32"):  # The default float does not help.
        with xp.options(default_float=default):
            seen, advised = follow(script.format("j"))
        assert COSTS["AI CPU"](seen)
        first, lines = next(iter(advised.items()))
        assert ("promotes an integer array to float64" in first, lines) == (True, [2])
        assert "DEFAULT_FLOAT" not in first
    assert COSTS["AI CPU"](follow(script.format("xp.astype(j, xp.float32)"))[0]) == 0


LOOP = "for _ in range(120):\n    f = f * f"
ROWS = "xp.ones((120, 2), 'f4')"
STEPS = "def steps(x):\n    for _ in range(30):\n        x = x * x\n    return x\n"


@pytest.mark.parametrize(
    ("words", "cost", "before", "after"),
    [
        ("with float()", "AI CPU", "f * np.sqrt(2)", "f * float(np.sqrt(2))"),
        ("DEFAULT_FLOAT=float32", "AI CPU", "xp.ones(4) * 2", SINGLE + "xp.ones(4) * 2"),
        (
            "dtype=xp.float32 for NumPy's",
            "AI CPU",
            "xp.asarray(np.ones(4)) * 2",
            "xp.asarray(np.ones(4), dtype=xp.float32) * 2",
        ),
        ("another dtype avoids", "AI CPU", "xp.sort(i)", "xp.sort(single(i))"),
        ("with gaps", "AI CPU", "m[::2, ::2] = 7", "m[...] = xp.where(m > 0, 7, m)"),
        ("xp.where", "waits", "f if f[0] > 0 else -f", "xp.where(f[0] > 0, f, -f)"),
        ("xp.where", "waits", "xp.sum(f[f > 0])", "xp.sum(xp.where(f > 0, f, 0))"),
        ("fixed shape", "waits", "xp.nonzero(f)", "xp.where(f != 0, i, -1)"),
        ("Use the xp function", "waits", "np.asarray(f).sum()", "xp.sum(f)"),
        ("Remove it", "waits", "f + f; xp.synchronize()", "f + f"),
        ("Try another dtype", "fallbacks", "xp.fft.fft(f.astype('f8'))", "xp.fft.fft(f)"),
        *(
            ("checks='deferred'", "waits", call, DEFERRED + call)
            for call in (
                *("xp.linalg.inv(m)", "xp.linalg.solve(m, m)", "xp.linalg.matrix_power(m, -1)"),
                *("xp.take(f, i)", "xp.take_along_axis(f, i)", "i ** i", "f[i]", "f[i] = 2"),
                "xp.linalg.cholesky(m)",
                "xp.sin(xp.ones(2**16, 'f4'))",
            )
        ),
    ],
)
def test_following_it_removes_the_cost(words, cost, before, after, follow):
    seen, advised = follow(before)
    assert COSTS[cost](seen) > 0
    assert lines_told(advised, words) == [1]
    assert COSTS[cost](follow(after)[0]) == 0


@pytest.mark.parametrize(
    ("words", "cost", "before", "after"),
    [
        ("xp.compile", "launches", LOOP, STEPS + "g = xp.compile(steps)\ng(g(g(g(f))))"),
        ("whole batches", "launches", f"[x * x for x in {ROWS}]", f"x = {ROWS}; x * x"),
        (
            "download once",
            "waits",
            "[xp.asnumpy(f + f) for _ in range(9)]",
            "xp.asnumpy(xp.stack([f + f for _ in range(9)]))",
        ),
        (
            "Upload once",
            "uploads",
            "for _ in range(12): f + xp.asarray(np.ones(8, 'f4'))",
            "g = xp.asarray(np.ones(8, 'f4'))\nfor _ in range(12): f + g",
        ),
    ],
)
def test_following_it_cuts_the_cost_of_a_loop(words, cost, before, after, follow):
    seen, advised = follow(before)
    assert lines_told(advised, words)
    assert COSTS[cost](follow(after)[0]) * 5 <= COSTS[cost](seen)


@pytest.mark.parametrize("call", ["f % 0.3", "xp.linspace(0, 1, 5, dtype='f4')", "xp.cov(m)"])
def test_single_precision_is_not_advised_where_it_is_in_use(call, follow):
    seen, advised = follow(call)
    assert COSTS["AI CPU"](seen)
    assert not lines_told(advised, "If single")


def test_integers_that_a_function_makes_itself_are_no_promotion(follow):
    _, advised = follow("xp.linspace(0, 1, 5)")
    assert (lines_told(advised, "line promotes"), lines_told(advised, "DEFAULT_FLOAT")) == ([], [1])


@pytest.mark.filterwarnings("ignore")
def test_the_functions_that_always_give_float64_are_the_listed_ones():
    found = set()
    with xp.use_device("cpu"), xp.options(default_float="float32"):
        for name in public_functions():
            with suppress(Exception):  # Their arrays are uninitialised, or of the wrong dtype.
                call = example_call(name, [xp.float32], None)
                arrays = [x for x in call.args if type(x) is xp.Array]
                for x in arrays:
                    x[...] = 1
                if arrays and call().dtype == xp.float64:
                    found.add(name)
    assert found == set(ALWAYS_DOUBLE)
