"""Each function and method gives a view, a copy or a scalar just where NumPy's does."""

import inspect
import operator
from itertools import product

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._api.examples import public_functions

pytestmark = pytest.mark.filterwarnings("ignore")

OPERANDS = {
    "scalar": lambda a: a[0, 1],
    "0-d": lambda a: a[0, 1, ...],
    "one": lambda a: a[0, 1:2],
    "vector": lambda a: a[1],
    "column": lambda a: a[:, 1],
    "reversed": lambda a: a[1, ::-1],
    "matrix": lambda a: a,
    "transposed": lambda a: a.T,
    "gaps": lambda a: a[:, ::2],
}
#: What follows the operand. Many of these leave a function with nothing to do.
FURTHER = {
    "nothing": lambda x: (),
    "0": lambda x: (0,),
    "1": lambda x: (1,),
    "-1": lambda x: (-1,),
    "()": lambda x: ((),),
    "0, 0": lambda x: (0, 0),
    "shape": lambda x: (x.shape,),
    "dtype": lambda x: (x.dtype,),
    "x": lambda x: (x,),
    "x, x": lambda x: (x, x),
    "x, 1": lambda x: (x, 1),
}
TAKE_LISTS = ("concat", "concatenate", "stack", "hstack", "vstack", "dstack", "column_stack")
#: With nothing to do, NumPy's happen to give their operand back, which it does not promise.
ALWAYS_NEW = ("linalg.matrix_power", "fft.fft2", "fft.fftn", "fft.ifft2", "fft.ifftn")
EINSUMS = ("...", "i->", "i,i", "ij->ji", "ii->i", "ii", "ij->ij", "ij->", "...,...")


def _calls():
    for name in public_functions():
        theirs = _find(np, name)
        if callable(theirs) and not name.startswith(("random.", "empty", "__", "finfo", "iinfo")):
            yield name, lambda ns, *args, name=name: _find(ns, name)(*args)
    for name in TAKE_LISTS:
        yield f"{name} of a list", lambda ns, *args, name=name: getattr(ns, name)(list(args))
    for text in EINSUMS:
        yield f"einsum {text}", lambda ns, *args, text=text: ns.einsum(text, *args)
    for name, method in product(("add", "maximum"), ("reduce", "accumulate", "outer")):
        path = f"{name}.{method}"
        yield path, lambda ns, *args, path=path: _find(ns, path)(*args)
    for name, member in vars(xp.Array).items():
        if name.startswith("_") or not hasattr(np.ndarray, name):
            continue
        if inspect.isfunction(member):
            yield f"x.{name}", lambda ns, x, *args, name=name: getattr(x, name)(*args)
        else:
            yield f"x.{name}", lambda ns, x, name=name: getattr(x, name)
    for name in ("pos", "neg", "abs", "add", "mul", "pow", "matmul", "eq", "getitem"):
        yield f"operator.{name}", lambda ns, *args, name=name: getattr(operator, name)(*args)
    yield "x.flat[]", lambda ns, x, key: x.flat[key]
    yield "iteration", lambda ns, x: list(x)
    yield "astype without copy", lambda ns, x, dtype: x.astype(dtype, copy=False)
    yield "nan_to_num without copy", lambda ns, x: ns.nan_to_num(x, copy=False)
    yield "meshgrid without copy", lambda ns, *args: ns.meshgrid(*args, copy=False)
    yield "ravel by columns", lambda ns, x: (x.ravel("F"), ns.ravel(x, "F"), x.flatten("F"))
    yield "reshape by columns", lambda ns, x, shape: x.reshape(shape, order="F")


def _find(namespace, name):
    for part in name.split("."):
        namespace = getattr(namespace, part, None)
    return namespace


CALLS = dict(_calls())


def arrays_in(result):
    if isinstance(result, list | tuple):
        return [x for item in result for x in arrays_in(item)]
    return [result]


def is_scalar(x):
    """By what a program sees, and with a change that leaves the value as it is."""
    if not isinstance(x, xp.Array | np.ndarray):
        return True
    return not x.ndim and operator.imul(x, True) is not x


def kinds(ns, call, operand, further, dtype):
    """For each result: "scalar", "view" of the operand, or "copy"."""
    base = ns.asarray([[2, 1, 0, 1], [1, 3, 1, 0], [0, 1, 3, 1], [1, 0, 1, 2]], dtype=dtype)
    x = operand(base)
    results = arrays_in(call(ns, x, *further(x)))
    # A view of a scalar cannot be told from a copy: the test of `scalars` writes to those.
    return [
        "scalar" if is_scalar(r) else "view" if ns.shares_memory(r, base) else "copy"
        for r in results
    ]


def differences(name, dtypes):
    found = []
    for dtype, (form, operand), (rest, further) in product(
        dtypes, OPERANDS.items(), FURTHER.items()
    ):
        try:
            expected = kinds(np, CALLS[name], operand, further, dtype)
            actual = kinds(xp, CALLS[name], operand, further, dtype)
        except (TypeError, ValueError, IndexError, AttributeError, ArithmeticError):
            continue  # No such call, or a loud difference.
        if actual != expected and not (name in ALWAYS_NEW and actual == ["copy"]):
            found.append(f"{dtype} {form}, {rest}: {actual}, not {expected}")
    return found


@pytest.mark.parametrize("name", CALLS)
def test_on_the_cpu(name):
    with xp.use_device("cpu"), xp.options(scalars="numpy"):
        assert differences(name, ["float64", "int64"]) == []


def test_the_survey_sees_each_kind():
    with xp.options(scalars="numpy"):
        found = kinds(
            xp, lambda ns, x: (x[0], x[:1], x.ravel()), OPERANDS["column"], lambda x: (), "int64"
        )
    assert found == ["scalar", "view", "copy"]


@pytest.mark.parametrize("name", ["cpu", "sim:a2"])
@pytest.mark.parametrize("key", [np.s_[:], np.s_[::-1, 1:], np.s_[:, ::2]], ids=str)
@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.rollaxis(x, 1),
        lambda x: np.trim_zeros(x[0]),
        lambda x: np.ravel(x.T, "K"),
        lambda x: np.real_if_close(x),
        lambda x: np.reshape(x.T, -1, order="A"),
    ],
)
def test_numpys_function_on_the_host_gives_its_view(name, key, function):
    theirs = np.arange(12.0).reshape(3, 4)
    ours = xp.asarray(theirs, device=name, copy=True)
    results = [function(x[key]) for x in (ours, theirs)]
    for result in results:
        result += 100
    assert (ours.tolist(), results[0].tolist()) == (theirs.tolist(), results[1].tolist())
