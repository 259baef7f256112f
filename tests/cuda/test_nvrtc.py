"""The kernels under the real compiler, and our calls against the real CuPy. No GPU is needed."""

import inspect
import io
import re
from contextlib import suppress
from functools import partial, reduce
from types import SimpleNamespace

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._records import records
from aclnn_array._records.samples import Samples
from aclnn_array.backend import layout_of, new_array
from aclnn_array_cupy import _programs
from aclnn_array_cupy._through_cupy import Ufunc
from tests.cuda.emulation import cupy_functions as offered
from tests.cuda.emulation import fake_cuda
from tests.cuda.targets import PROGRAMS
from tests.support import DTYPES

cupy = pytest.importorskip("cupy", reason="CuPy is not installed")
cupyx = pytest.importorskip("cupyx")


@pytest.fixture
def nvrtc(monkeypatch):
    """Compiles as the backend does, but for a named card. Returns the log."""
    try:
        cupy.cuda.nvrtc.getVersion()
    except Exception as error:
        pytest.skip(f"NVRTC cannot be loaded: {error}")
    compiler, compile_for_card = cupy.cuda.compiler, cupy.cuda.compiler.compile_using_nvrtc

    def compile_source(source, target, *more):
        log, form = io.StringIO(), "cubin" if target.startswith("sm") else "ptx"
        # This is the one step that asks a GPU.
        monkeypatch.setattr(
            compiler, "_get_arch_for_options_for_nvrtc", lambda arch: (f"-arch={target}", form)
        )
        monkeypatch.setattr(
            compiler,
            "compile_using_nvrtc",
            lambda text, options, **keywords: compile_for_card(
                text, options + more, log_stream=log, **keywords
            ),
        )
        binary = _programs.compile_source(cupy, source)
        assert type(binary) is bytes
        return binary, log.getvalue()

    return compile_source


@pytest.fixture
def programs(emulated, monkeypatch):
    """The programs that calls ask for. None of them is built or run."""
    asked = {}

    def function(card, program, entry, modules):
        return asked.setdefault(program, lambda *args: None)

    monkeypatch.setattr(_programs, "loaded", function)
    return asked


def as_one_source(programs):
    """Each program in a namespace of its own, which saves starting the compiler for each."""
    prelude = _programs.Program((), ()).source()
    parts = [prelude]
    for number, program in enumerate(programs):
        body = program.source().removeprefix(prelude).replace('extern "C" ', "")
        forget = "".join(f"#undef {name}\n" for name in re.findall(r"#define (\w+)", body))
        parts.append(f"namespace program{number} {{\n{body}{forget}}}\n")
    return "".join(parts)


def test_every_instantiation_compiles(nvrtc, programs, emulated):
    for op in emulated._backend.table:
        for dtype in DTYPES:
            for case in records()[op.base.name].cases(Samples(dtype)):
                count = len(case) - len(op.params)
                operands = [xp.asarray(x) for x in case[:count]]
                with suppress(TypeError), xp.options(checks="deferred", fallback="allow"):
                    op(*operands, *case[count:])
                with suppress(ValueError):  # Nothing has run, so the flags are junk.
                    xp.synchronize()
        for dtype in DTYPES if op.name in ("assign", "div") else ():
            op(xp.empty(3, dtype), dtype.type(1), *[None] * len(op.params))
    xp.linalg.inv(xp.empty((64, 64), xp.complex64), check=False)
    xp.sum(xp.empty(10**5, xp.float16))
    xp.compile(xp.sum)(xp.empty(10**5, xp.float16))
    for dtype in (xp.bool, xp.float16, xp.float64, xp.complex128):
        large = xp.empty((300, 300), dtype)
        large.T + large, large[:, :1] + large, xp.argmax(large != 0), xp.sum(large, 0)
        xp.cumulative_sum(xp.reshape(large, -1))
    vast = new_array(large._buffer, layout_of(emulated, xp.bool, (2, 2), (2**32, 1)))
    xp.any(vast & vast), xp.any(vast)
    files = {name for program in programs for name in ("numbers", *program.files)}
    assert files == {path.stem for path in _programs._FOLDER.glob("*.cu")}
    # The front end sees every instantiation. The slow back end sees one of each text.
    texts = {(x.files, *map(dict(x.macros).get, ("EXPRESSION", "FOLD"))): x for x in programs}
    is_recent = cupy.cuda.nvrtc.getVersion() >= (12, 9)
    every = list(programs)
    for start in range(0, len(every), 100):
        source = as_one_source(every[start : start + 100])
        nvrtc(source, "compute_75", *["--fdevice-syntax-only"] * is_recent)
    ptx, _ = nvrtc(
        as_one_source(texts.values()), "compute_75", *["--Ofast-compile=max"] * is_recent
    )
    assert ptx.count(b".entry") >= len(texts)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_tuned_kernels_use_no_local_memory(nvrtc, programs, dtype):
    for order in (4, 8, 16, 32, 64):
        xp.linalg.inv(xp.empty((order, order), dtype), check=False)
    x = xp.empty((4, 4), dtype)
    xp.isposinf(x), xp.array_equal(x, x), xp.trace(x), xp.div(x, x, rounding_mode="floor")
    _, log = nvrtc(as_one_source(programs), "sm_90", "--ptxas-options=-v")
    frames = re.findall(r"(\d+) bytes stack frame, (\d+) bytes spill stores", log)
    assert len(frames) >= len(programs)
    assert set(frames) == {("0", "0")}, log


def test_loads_are_128_bits_and_nothing_is_flushed_or_approximate(nvrtc, programs):
    x = xp.empty(4, xp.float32)
    xp.div(x, x), xp.isposinf(x), xp.array_equal(x, x)
    for program in programs:
        ptx, log = nvrtc(program.source(), "compute_90")
        assert re.search(rb"ld\.global(\.nc)?\.(v4\.[fub]32|v2\.[ub]64)", ptx)
        assert not re.search(rb"\.ftz|\.approx|div\.full", ptx)
        assert not log.strip("\0 \n")


def test_the_kernels_for_large_arrays_neither_divide_nor_spill(nvrtc, programs):
    u = xp.empty((300, 300), xp.float64)
    u[1:, 2:] + u[:-1, :-2], u + u[:, :1], xp.sum(u[1:-1, 1:-1]), xp.max(u, axis=0)
    for program in programs:
        assert re.search(
            rb"ld\.global(\.nc)?\.v2\.[fb]64", nvrtc(program.source(), "compute_90")[0]
        )
    u.T + u, u[::2, ::3] + 1
    source = as_one_source(programs)
    assert not re.search(rb"\s(div|rem)\.[su](32|64)", nvrtc(source, "compute_90")[0])
    xp.cumulative_sum(u, axis=1), xp.histogram(u, 10, (0, 1))
    _, log = nvrtc(as_one_source(programs), "sm_90", "--ptxas-options=-v")
    assert set(re.findall(r"(\d+) bytes stack frame", log)) == {"0"}, log


def unfilled(device, dtype, *shapes):
    """Arrays of any size, for `explain`."""
    return [new_array(object(), layout_of(device, np.dtype(dtype), shape)) for shape in shapes]


@pytest.mark.parametrize(
    ("name", "shapes"),
    [
        ("haversine", [(2**24,)] * 4),
        ("heat_step", [(8192, 8192)]),
        ("n_body", [(8192, 3)]),
        ("covariance_update", [(2**18, 4, 4)] * 2),
    ],
)
def test_the_targets_of_compile_on_an_h100(nvrtc, programs, emulated, name, shapes):
    emulated._backend.multiprocessors = 132
    compiled = xp.compile(partial(PROGRAMS[name], xp), strict=True)
    text = compiled.explain(*unfilled(emulated, "float32", *shapes))
    (program,) = programs
    ptx, log = nvrtc(program.source(), "compute_90")
    assert not log.strip("\0 \n")
    assert ptx.count(b"ld.global.nc.v4.f32") >= len(shapes)
    assert b"st.global.v4.f32" in ptx
    # CUDA's own sin, cos and asin hold fused and approximate steps.
    assert name == "haversine" or not re.search(rb"\.ftz|\.approx|div\.full|\.local", ptx)
    assert name not in ("heat_step", "n_body") or b"fma" not in ptx
    _, log = nvrtc(program.source(), "sm_90", "--ptxas-options=-v")
    assert " 0 bytes spill stores" in log
    assert name == "haversine" or " 0 bytes stack frame" in log
    assert name != "n_body" or "128 threads for each total" in text  # 262,144 in all.


def test_a_fused_inverse_divides_once_for_each_element(nvrtc, programs, emulated):
    xp.compile(xp.linalg.inv).explain(*unfilled(emulated, "float32", (1000, 4, 4)))
    (program,) = programs
    assert len(re.findall(rb"(div|rcp)\.rn", nvrtc(program.source(), "compute_90")[0])) == 16


def test_kernels_in_a_graph_know_that_their_arrays_are_global(nvrtc, programs, emulated):
    def centred(x):
        return reduce(lambda x, _: x - xp.max(x), range(3), x)

    assert "one CUDA graph" in xp.compile(centred).explain(*unfilled(emulated, "float32", (4096,)))
    ptx, _ = nvrtc(as_one_source(programs), "compute_90")
    assert set(re.findall(rb"\s(?:ld|st)\.(\w+)", ptx)) == {b"param", b"global", b"shared"}


def test_a_long_function_is_compiled_once_however_often_it_is_used(nvrtc, programs, emulated):
    def chain(x, turns):
        return reduce(lambda x, _: xp.sin(x) ** 2, range(turns), x)

    for turns in (1, 30):
        xp.compile(chain).explain(*unfilled(emulated, "float32", (2**20,)), turns)
    short, long = (nvrtc(program.source(), "compute_90")[0] for program in programs)
    assert b"call" not in short
    assert long.count(b"fma") <= short.count(b"fma")


def test_generated_code_compiles_for_each_dtype(nvrtc, programs, emulated):
    def mixture(x, y, number):
        z = xp.where(x == y, abs(x), x * y + y)
        z[1:] = xp.astype(xp.roll(z, 1)[:-1] * number, z.dtype)
        square = xp.reshape(z[:16], (4, 4))
        inverse = xp.linalg.inv(square) if x.dtype.kind in "fc" else square
        return xp.argmax(xp.real(z * xp.sum(z))), xp.any(x), inverse * inverse

    for dtype in DTYPES:
        number = 0.5j if dtype.kind == "c" else 0.5
        text = xp.compile(mixture).explain(*unfilled(emulated, dtype, (2**32,), (2**32,)), number)
        assert "not fused:" not in text
    assert any("Indirect p0" in program.generated for program in programs)
    assert any("using Offset = i64" in program.generated for program in programs)
    hurry = ("--Ofast-compile=max",) * (cupy.cuda.nvrtc.getVersion() >= (12, 9))
    ptx, _ = nvrtc(as_one_source(programs), "compute_75", *hurry)
    assert ptx.count(b".entry") == len(programs)


def test_the_stand_in_offers_only_what_cupy_has(emulated):
    fake = emulated._backend.cupy.cuda
    for name in ("runtime", "memory", "driver", "nvrtc", "compiler", "device", "function"):
        assert isinstance(getattr(fake, name), SimpleNamespace)
        assert set(vars(getattr(fake, name))) <= set(dir(getattr(cupy.cuda, name)))
    for ours, theirs in [
        (type(fake.pool), cupy.cuda.MemoryPool),
        (fake.MemoryPointer, cupy.cuda.MemoryPointer),
        (type(fake.Stream.null), cupy.cuda.Stream),
        (type(fake.Module()), cupy.cuda.Module),
        (fake_cuda._Graph, cupy.cuda.Graph),
    ]:
        assert {name for name in vars(ours) if name[0] != "_"} <= set(dir(theirs))


def resolved(path):
    return reduce(getattr, path.split("."), cupy)


def parameters(function):
    try:
        signature = inspect.signature(function)
    except ValueError:  # Cython puts it in the docstring, with C types.
        text = re.search(r"\((.*?)\)", function.__doc__)[1]
        text = re.sub(r"(^|, )\w+ (?=\w)", r"\1", re.sub(r": [^=,]+", "", text))
        signature = inspect.signature(eval(f"lambda {text}: None"))
    found = signature.parameters.values()
    return [(p.name, p.kind, p.default) for p in found if p.name != "self"]


def test_the_stand_in_has_cupys_functions_with_their_signatures(emulated):
    fake = emulated._backend.cupy
    assert {name for name in dir(fake) if name[0] != "_"} <= set(dir(cupy))

    class Plain:
        def __getattr__(self, name): ...

    assert {*offered.ATTRIBUTES, *vars(fake.ndarray)} <= {*dir(cupy.ndarray), *vars(Plain)}
    assert all(isinstance(resolved(name), cupy.ufunc) for name in offered.UFUNCS)
    functions = {
        **offered.FUNCTIONS,
        **{f"ndarray.{name}": method for name, method in offered.METHODS.items()},
        **{name: getattr(fake, name) for name in ("asarray", "empty", "from_dlpack")},
        "ndarray.__dlpack__": fake.ndarray.__dlpack__,
    }
    for path, function in functions.items():
        ours = parameters(function)
        assert ours == parameters(resolved(path))[: len(ours)], path
    assert set(parameters(offered.errstate)) <= set(parameters(cupyx.errstate))


def test_each_ufunc_row_has_a_loop_in_cupy_for_each_dtype_that_it_takes(emulated):
    rows = [r for routes in emulated._backend.table.values() for r in routes if type(r) is Ufunc]
    assert rows
    for row in rows:
        ufunc = getattr(cupy, row.ufunc)
        for dtype in (d for d in map(np.dtype, "?bhilBHILdD") if d.kind in row.kinds):
            chars = dtype.char + {"i": "q", "u": "Q"}.get(dtype.kind, "")
            loops = [f"{char * ufunc.nin}->{'' if char == dtype.char else '?'}" for char in chars]
            # A comparison may widen integers, which changes no answer.
            assert any(loop.startswith(tuple(loops)) for loop in ufunc.types), (row.name, dtype)
