"""Each public function means the same compiled as eager, whether or not it can be traced."""

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._api.examples import example_call, public_functions
from aclnn_array._core.nesting import mapped

pytestmark = pytest.mark.filterwarnings("ignore")
NAMES = [name for name in public_functions() if not name.startswith(("empty", "__"))]
FOR_INTEGERS = (
    *("bitwise_", "invert", "left_shift", "right_shift", "bincount", "unravel_index", "gcd", "lcm"),
    *("packbits", "ravel_multi_index"),
)
# Only these may run eagerly, and each of them must, so that the list stays true.
NEED_VALUES = [
    *("argwhere", "bincount", "digitize", "flatnonzero", "histogram", "intersect1d", "nonzero"),
    *("setdiff1d", "union1d", "unique", "unique_all", "unique_counts", "unique_inverse"),
    *("unique_values", "unravel_index", "compress", "extract", "histogram2d", "histogramdd"),
    *("polydiv", "polyfit", "polymul", "roots", "setxor1d"),
]
GRAPH_BREAKS = {
    "cpu": [*NEED_VALUES, "may_share_memory", "shares_memory"],
    "sim:a2": [
        *NEED_VALUES,
        *(f"linalg.{name}" for name in ("eig", "eigh", "eigvals", "eigvalsh")),
        *(f"special.{name}" for name in ("betainc", "betaincc", "chdtrc", "fdtrc")),
        *(f"special.{name}" for name in ("ndtri", "stdtr", "stdtrit")),
    ],
}


def example_of(name, float_dtype):
    dtype = xp.int32 if name.startswith(FOR_INTEGERS) else float_dtype
    return example_call(name, [xp.uint8 if name == "unpackbits" else dtype], None)


def filled(name, arguments, seed):
    """New values for an example's arrays, and floats in place of its floats."""
    draw = np.random.default_rng(seed)

    def fill(x):
        if type(x) is not xp.Array:
            return x * (1 - seed / 8) if type(x) is float else x
        values = draw.uniform(0.1, 0.9, x.shape)
        if x.ndim == 2 and x.shape[0] == x.shape[1]:
            values = (values + values.T) / 8 + np.eye(len(values)) / 2
        if name == "digitize":
            values.sort()
        if name.startswith(FOR_INTEGERS):
            values *= 15
        return xp.asarray(values.round() if x.dtype.kind in "bi" else values, dtype=x.dtype)

    return mapped(arguments, fill)


def outcome(function, args, keywords):
    def on_host(x):
        return (str(x.device), x.dtype, xp.asnumpy(x)) if type(x) is xp.Array else x

    return mapped([function(*args, **keywords), args], on_host)


def outcome_or_error(function, args, keywords):
    try:
        return outcome(function, args, keywords)
    except Exception as error:
        return type(error)


def assert_alike(compiled, function, make_arguments, run=outcome):
    for seed in range(3):
        np.testing.assert_equal(*(run(f, *make_arguments(seed)) for f in (compiled, function)))


@pytest.mark.parametrize("device_name", ["cpu", "sim:a2"])
@pytest.mark.parametrize("name", NAMES)
def test_its_example(name, device_name, counted):
    with xp.use_device(device_name):
        example = example_of(name, xp.float32)

        def arguments(seed):
            return filled(name, (example.args, example.keywords), seed)

        breaks = name in GRAPH_BREAKS[device_name]
        compiled = counted(example.func, strict=not breaks)
        assert_alike(compiled, example.func, arguments)
        compiled.runs.clear()
        np.testing.assert_equal(*(outcome(f, *arguments(2)) for f in (compiled, example.func)))
        assert len(compiled.runs) == breaks


@pytest.mark.parametrize("number", [float, np.float32])
def test_a_float_in_place_of_each_argument(number):
    """Many functions refuse one, and must then refuse it alike."""
    for name in NAMES:
        with xp.use_device("cpu"), xp.options(default_float="float32"):
            example = example_of(name, xp.float16)
            for position in range(len(example.args)):

                def arguments(seed, name=name, example=example, position=position):
                    args, keywords = filled(name, ([*example.args], example.keywords), seed)
                    args[position] = number(0.75 - seed / 4)
                    return args, keywords

                try:
                    assert_alike(
                        xp.compile(example.func), example.func, arguments, outcome_or_error
                    )
                except AssertionError as error:
                    error.add_note(f"argument {position} of {name}")
                    raise
