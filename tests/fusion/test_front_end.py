"""What the compiler makes of graphs, on a target that only interprets."""

from functools import partial

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._core.call import describe, with_out
from aclnn_array._core.registry import OPS
from aclnn_array._records import records
from aclnn_array._records.samples import Samples
from aclnn_array.backend import KernelRefusedError, ops
from aclnn_array.backend.fusion import Rules, fused_program, graph_of, unrolled, why_unfused
from tests.compile import random_programs
from tests.cuda.targets import PROGRAMS, covariances
from tests.support import assert_meets_record, assert_same


def opcodes(kernel):
    return [node.opcode for node in kernel.nodes]


@pytest.mark.parametrize("seed", range(20))
def test_random_programs(target, seed):
    random_programs.check_program(seed, length=4 + seed, calls=1)


@pytest.mark.parametrize("seed", range(100, 110))
def test_random_programs_with_several_points_in_a_lane(target, seed, monkeypatch):
    monkeypatch.setattr(random_programs, "_SHAPES", ((18, 20), (3, 17, 5), (130,), (35, 3)))
    target.transform = lambda k: unrolled(k, (2, 3, 1, 1)[: len(k.shape)], (3,) * len(k.reduced))
    random_programs.check_program(seed, length=10, calls=1)


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "float32", "complex128"])
def test_what_is_not_elementwise_meets_its_record(target, dtype):
    device, met = xp.empty(1).device, set()
    for name, record in records().items():
        op = OPS[name]
        for case in () if op.elementwise or op.mutates else record.cases(Samples(np.dtype(dtype))):
            values, params = case[: len(case) - len(op.params)], case[len(case) - len(op.params) :]
            operands = [xp.asarray(x) for x in values]
            try:
                call = describe(op, device, operands, params)
            except TypeError:
                continue  # The operation is not defined for this dtype.
            is_trivial = op.shortcut and op.shortcut(call)
            if all(x.size for x in operands) and not is_trivial and not why_unfused(target, call):
                results = fused_program(target, graph_of(call)).run(*operands)
                assert_meets_record(results, record, call, values, device)
                met.add(name)
    assert met >= {"sum", "argmax", "max", "roll", "concat", "linalg.trace"}


@pytest.mark.parametrize(
    ("name", "shapes"),
    [
        ("haversine", [(99,)] * 4),
        ("heat_step", [(26, 25)]),
        ("n_body", [(30, 3)]),
        ("covariance_update", [(30, 4, 4)] * 2),
    ],
)
def test_each_benchmark_is_one_kernel(target, name, shapes):
    values = [np.random.default_rng(len(shape)).uniform(-1, 1, shape) for shape in shapes]
    values = [*map(covariances, values)] if name == "covariance_update" else values
    result = xp.compile(partial(PROGRAMS[name], xp), strict=True)(*map(xp.asarray, values))
    assert len(target.kernels) == 1
    np.testing.assert_allclose(xp.asnumpy(result), PROGRAMS[name](np, *values), atol=1e-11)


def test_a_costly_value_is_computed_once_for_each_of_its_elements(target):
    z, w = np.linspace(0, 1, 40) * (1 + 2j), np.linspace(1, 2, 50)
    result = xp.compile(lambda z, w: xp.sin(z)[:, None] * w)(xp.asarray(z), xp.asarray(w))
    assert [kernel.shape for kernel in target.kernels if "sin" in opcodes(kernel)] == [(40,)]
    assert_same(result, np.sin(z)[:, None] * w, ulp=2)


def test_the_turns_of_an_unrolled_loop_share_a_kernel(target):
    def sweep(a):
        for i in range(1, 60):
            a[i, 1:] += a[i - 1, :-1]

    values = np.arange(60 * 20.0).reshape(60, 20)
    a = xp.asarray(values, copy=True)
    xp.compile(sweep, strict=True)(a)
    sweep(values)
    assert_same(a, values)
    assert len(target.kernels) <= 2


def _two_kernels(xp, x):
    y = xp.exp(x) + 1
    return y / xp.sum(y * 2)


def test_a_refused_kernel_costs_only_its_own_steps(target, monkeypatch):
    def build(kernel, build=target.build):
        if kernel.reduced:
            raise KernelRefusedError("it has a loop")
        return build(kernel)

    monkeypatch.setattr(target, "build", build)
    values, compiled = np.linspace(0, 1, 50), xp.compile(partial(_two_kernels, xp))
    with pytest.warns(xp.DeviceWarning, match="refused: it has a loop"):
        assert_same(compiled(xp.asarray(values)), _two_kernels(np, values), ulp=2)
    assert "  fused: divide" in compiled.explain(xp.asarray(values))


def test_explain_says_what_a_target_lacks_or_declines(target, monkeypatch):
    monkeypatch.setattr(target, "rules", Rules(lambda node: node.opcode != "exp"))
    monkeypatch.setattr(target, "declines", lambda kernel: "a loop" if kernel.reduced else None)
    x, compiled = xp.linspace(0, 1, 50), xp.compile(partial(_two_kernels, xp))
    assert_same(compiled(x), _two_kernels(np, xp.asnumpy(x)), ulp=2)
    assert ": there is no code for exp of float64" in compiled.explain(x)
    assert ": a loop" in compiled.explain(x)


def test_an_eager_call_is_a_graph_whose_scalars_are_fed(target):
    x, out = xp.arange(6.0), xp.zeros(12)
    call = with_out(describe(ops.MULTIPLY, x.device, [x, 2.0], ()), out[::-2]._layout, False)
    assert fused_program(target, graph_of(call)).run(x, out[::-2], np.array(3.0)) == ()
    assert xp.asnumpy(out)[::-2].tolist() == [0, 3, 6, 9, 12, 15]


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_a_determinant_overflows_only_if_it_must(target, dtype):
    big = float(np.finfo(dtype).max) ** 0.7
    rows = [[big, big, 1 / big, 3 / big], [1 / big, 1 / big, big, big], [big, big, big, 0]]
    matrices = np.array([np.diag(row)[::-1] for row in rows], dtype)
    result = xp.compile(xp.linalg.det, strict=True)(xp.asarray(matrices))
    assert any("if_any" in opcodes(kernel) for kernel in target.kernels)
    assert_same(result, np.array([3, 1, 0], dtype), ulp=8)


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_rows_of_any_size_keep_their_digits(target, dtype):
    rows = np.array([[1e30], [1e25], [1e-25], [1e-30]])
    values = np.random.default_rng(0).normal(size=(2, 3, 4, 5))
    values = (values[0] + 1j * values[1] if dtype == "complex64" else values[0]) + 8 * np.eye(4, 5)
    a, b = np.split((values * rows).astype(dtype), [4], axis=-1)
    both = xp.compile(lambda a, b: (xp.linalg.solve(a, b), xp.linalg.det(a)), strict=True)
    solution, determinant = both(xp.asarray(a), xp.asarray(b))
    assert target.kernels
    assert_same(solution, np.linalg.solve(a, b), ulp=32, normwise=True)
    assert_same(determinant, np.linalg.det(a), ulp=32, normwise=True)
