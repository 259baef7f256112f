"""Each public function means the same compiled as eager, whether or not it can be traced."""

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._core.nesting import mapped
from aclnn_array._records.examples import example_call, public_functions

pytestmark = pytest.mark.filterwarnings("ignore")
NAMES = [name for name in public_functions() if not name.startswith(("empty", "__"))]


def filled(arguments, seed):
    """New values for an example's arrays, and floats in place of its floats."""
    draw = np.random.default_rng(seed)

    def fill(x):
        if type(x) is not xp.Array:
            return x * (1 - seed / 8) if type(x) is float else x
        values = draw.uniform(0.1, 0.9, x.shape)
        if x.ndim == 2 and x.shape[0] == x.shape[1]:
            values = (values + values.T) / 8 + np.eye(len(values)) / 2
        return xp.asarray(values.round() if x.dtype.kind in "bi" else values, dtype=x.dtype)

    return mapped(arguments, fill)


def outcome(function, args, keywords):
    def on_host(x):
        return (str(x.device), x.dtype, xp.asnumpy(x)) if type(x) is xp.Array else x

    try:
        return mapped([function(*args, **keywords), args], on_host)
    except Exception as error:
        return type(error)


def assert_alike(function, make_arguments):
    compiled = xp.compile(function)
    for seed in range(3):
        np.testing.assert_equal(*(outcome(f, *make_arguments(seed)) for f in (compiled, function)))


@pytest.mark.parametrize("device_name", ["cpu", "sim:a2"])
@pytest.mark.parametrize("name", NAMES)
def test_its_example(name, device_name):
    with xp.use_device(device_name):
        example = example_call(name, [xp.float32], None)
        assert_alike(example.func, lambda seed: filled((example.args, example.keywords), seed))


@pytest.mark.parametrize("number", [float, np.float32])
def test_a_float_in_place_of_each_argument(number):
    for name in NAMES:
        with xp.use_device("cpu"), xp.options(default_float="float32"):
            example = example_call(name, [xp.float16], None)
            for position in range(len(example.args)):

                def arguments(seed, example=example, position=position):
                    args, keywords = filled(([*example.args], example.keywords), seed)
                    args[position] = number(0.75 - seed / 4)
                    return args, keywords

                try:
                    assert_alike(example.func, arguments)
                except AssertionError as error:
                    error.add_note(f"argument {position} of {name}")
                    raise
