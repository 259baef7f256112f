"""Each rule of the vector core, broken by a kernel; and kernels that only just keep them."""

import numpy as np
import pytest

from tests.sim.ascend_c import Binary, entry
from tests.sim.raw import Cann, CannError

VECTOR_CORE_EXCEPTION = 507035
# `a` and `b` hold x's two halves, `c` is junk, and nothing is in flight.
START = """InitSocState(); auto a = at(0), b = at(256), c = at(512);
    auto ints = at<int32_t>(0); auto bits = at<uint8_t>(768, 32); auto offsets = at<uint32_t>(1024);
    load(a, x); load(b, x + 256); ALL;"""
ZERO_OFFSETS = "Duplicate(offsets, 0u, 64); V;"

BROKEN = {
    "Add(at(516), a, b, 64); ALL;": "K20: Add has an operand at address 516",
    "Add(c, a[1], b, 32); ALL;": "K20: Add has an operand at address 4",
    "load(at(528), x); ALL;": "K20: DataCopyPad has an operand at address 528",
    "Duplicate(offsets, 2u, 64); V; Gather(c, a, offsets, 0, 64); ALL;": "K20: Gather",
    "Add(at(32), a, a, 64); ALL;": "K23: Add writes at 32",
    "Cast(at<half>(0), a, RoundMode::CAST_RINT, 64); ALL;": "K23: Cast",
    ZERO_OFFSETS + "Gather(a, a, offsets, 0, 64); ALL;": "K23: Gather",
    "Duplicate(at(188416 - 224), 1.f, 64); ALL;": "K19: .* past the buffer",
    "Duplicate(at(0, (1 << 30) + 64), 1.f, 64); ALL;": "K19: .* past the buffer",
    "Duplicate(c, 1.f, 65); ALL;": "K19: Duplicate reaches byte 260",
    "Duplicate(offsets, 256u, 64); V; Gather(c, a, offsets, 0, 64); ALL;": "K19: Gather reaches",
    "a.GetValue(64); ALL;": "K19: GetValue reaches",
    "store(y, c); ALL;": "K19: DataCopyPad stores junk from address 512",
    "Mul(a, a, c, 64); ALL; store(y, a); ALL;": "K19: .* junk from address 0",
    "Cast(ints, c, RoundMode::CAST_RINT, 64); ALL; store(y, a); ALL;": "K19: .* junk",
    "Cast(ints, c, RoundMode::CAST_TRUNC, 64); ALL; store(y, a); ALL;": "K19: .* junk",
    "WholeReduceSum(a, c, 64, 1, 1, 1, 8); ALL; store(y, a); ALL;": "K19: .* junk",
    "Select(a, bits, a, b, SELMODE::VSEL_TENSOR_TENSOR_MODE, 64); ALL; store(y, a); ALL;": "junk",
    "load(a, x, 4); ALL; store(y, a, 8); ALL;": "K19: .* junk from address 4",
    "load(a, x + 500, 32); ALL; store(y, a, 32); ALL;": "K19: .* junk from address 12",
    "c.GetValue(3);": "K19: GetValue reads junk",
    "Gather(c, a, offsets, 0, 64); ALL;": "K19: Gather takes as an offset junk",
    "if (GetBlockIdx()) store(y, c); else Duplicate(c, 1.f, 64); ALL;": "K19: .* junk",
    "load(c, x); Abs(a, c, 64); ALL;": "K24: Abs reads .* no MTE2_V flag",
    "Abs(c, a, 64); store(y, c); ALL;": "K24: DataCopyPad reads .* no V_MTE3 flag",
    "Abs(c, a, 64); load(a, x); ALL;": "K24: DataCopyPad writes .* no V_MTE2 flag",
    "store(y, a); Abs(a, b, 64); ALL;": "K24: Abs writes .* no MTE3_V flag",
    "store(y, a); load(a, x); ALL;": "K24: .* no MTE3_MTE2 flag",
    "Abs(c, a, 64); c.GetValue(0); ALL;": "K24: GetValue .* no V_S flag",
    "a.SetValue(0, 1.f); Abs(c, a, 64); ALL;": "K24: .* no S_V flag",
    "SET(MTE2_V, 0); load(c, x); WAIT(MTE2_V, 0); Abs(a, c, 64); ALL;": "no MTE2_V flag",
    "load(c, x); FLAG(MTE2_MTE3); Abs(a, c, 64); ALL;": "no MTE2_V flag",
    "store(y, a); load(c, y); ALL;": "K24: a load follows a store of the same global",
    "load(c, y); store(y, a); ALL;": "K24: a store follows a load of the same global",
    "Abs(c, a, 64); Abs(b, c, 64); ALL;": "K26: Abs reads .* PipeBarrier<PIPE_V>",
    "Abs(c, a, 64); Abs(a, a, 64); ALL;": "K26: Abs writes address 0, which V read",
    "Abs(c, a, 64); Abs(c, b, 64); ALL;": "K26: Abs writes address 512, which V wrote",
    "Abs(c, a, 64); PipeBarrier<PIPE_MTE2>(); Abs(b, c, 64); ALL;": "K26: Abs",
    "load(c, x); load(c, x); ALL;": "K26: .* PipeBarrier<PIPE_MTE2>",
    "store(y, a); store(y + 252, b, 4); ALL;": "K26: a store follows a store",
    "PipeBarrier<PIPE_S>();": "K26: the scalar pipe",
    "WAIT(MTE2_V, 0);": "K25: waits for ever for flag MTE2_V 0",
    "SET(MTE2_V, 0); WAIT(MTE2_V, 1);": "K25: waits for ever",
    "SET(MTE2_V, 0); WAIT(V_MTE2, 0);": "K25: waits for ever",
    "SET(V_S, 2); SET(V_S, 2);": "K25: flag V_S 2 is set twice",
    "SET(V_MTE3, 1); ALL;": "K25: flag V_MTE3 1 is left set",
    "SET(V_S, 6); WAIT(V_S, 6);": "K25: flag id 6 is reserved",
    "store(y, a);": "K16: the kernel ends while MTE3 is at work",
    "store(y + 260, a); ALL;": "K21: DataCopyPad stores bytes 260 to 516 of argument 1",
    "store(y - 4, a); ALL;": "K21: DataCopyPad stores bytes -4",
    "load(c, x + 400); ALL;": "K21: DataCopyPad loads bytes 400 to 656",
    "store(x, a); ALL;": "K21: .* which is const",
    "load(c, nullptr); ALL;": "K21: .* in no argument",
    "load(c, x, 6); ALL;": "K21: .* splits an element",
    "load(c, x, 0); ALL;": "K21: DataCopyPad cannot copy 1 rows of 0",
    "DataCopyPad(global<float>(y), a, {4096, 4, 0, 0, 0}); ALL;": "K21: .* 4096 rows",
    "global<float>(y).SetValue(0, 1);": "K22: a scalar store",
    "store(y, a); ALL; global<float>(y).GetValue(0);": "K22: .* stale",
    "store(y + 252 * GetBlockIdx(), a); ALL;": "K27: cores",
    "if (GetBlockIdx()) load(c, y); else store(y, a); ALL;": "K27: cores",
    "Abs(c, a, 0); ALL;": "K16: Abs has a count of 0",
    "ShiftLeft(ints, ints, 33, 64); ALL;": "K16: ShiftLeft by 33",
    "ShiftRight(ints, ints, -1, 64); ALL;": "K16: ShiftRight by -1",
    "Compare(bits, a, b, CMPMODE::LT, 32); ALL;": "K16: .* whole 256-byte units",
    "CompareScalar(bits, ints, 0, CMPMODE::LT, 64); ALL;": "K16: .* only test equality",
    "Cast(at<int8_t>(512), a, RoundMode::CAST_RINT, 64); ALL;": "K16: Cast lacks float to int8",
    "Cast(ints, a, RoundMode::CAST_NONE, 64); ALL;": "K16: Cast lacks .* CAST_NONE",
    "Cast(c, at<half>(0), RoundMode::CAST_RINT, 64); ALL;": "K16: Cast lacks .* CAST_RINT",
    "Gather(c, a, offsets, 0, 16384); ALL;": "K16: Gather .* over 255 repeats",
    "WholeReduceSum(c, a, 65, 1, 1, 1, 8); ALL;": "K16: WholeReduceSum cannot take a mask of 65",
}
TWO_CORES = "GetBlockIdx"

# Each leaves x's first half in y's.
SOUND = [
    "load(c, x); FLAG(MTE2_V); FLAG(V_MTE3); store(y, c); FLAG(MTE3_S);",
    "Adds(c, a, 0.f, 64); FLAG(V_S); store(y, c); ALL;",
    "Adds(c, b, 0.f, 64); FLAG(V_MTE2); FLAG(MTE2_V); Adds(c, a, 0.f, 64); ALL; store(y, c); ALL;",
    "Adds(c, a, 0.f, 32); Adds(c[32], a[32], 0.f, 32); ALL; store(y, c); ALL;",
    "store(y, b); PipeBarrier<PIPE_MTE3>(); store(y, a); ALL;",
    "store(y + 256, a); FLAG(MTE3_MTE2); load(c, y + 256); FLAG(MTE2_MTE3); store(y, c); ALL;",
    "Mul(b, b, c, 64); store(y, a); ALL;",
    """auto junk = at<uint16_t>(512, 128), mask = at<uint16_t>(256, 128);
    Duplicate(mask, uint16_t(0), 128); V; And(junk, junk, mask, 128); V; Add(a, a, c, 64);
    FLAG(V_MTE3); store(y, a); ALL;""",
    "auto top = at(188416 - 256); load(top, x); ALL; store(y, top); ALL;",
]
X = np.arange(1, 129, dtype=np.float32)


@pytest.fixture(scope="module")
def kernels():
    """One binary, since most of a compile is the compiler starting."""
    names = {body: f"k{number}" for number, body in enumerate([*BROKEN, *SOUND])}
    entries = [entry(name, START + body) for body, name in names.items()]
    entries.append(entry("hasty", "Duplicate(at(0), 1.f, 64); ALL;"))
    return Binary(Cann(), "".join(entries)), names


def assert_faults(binary, name, message, blocks=1):
    with pytest.raises(CannError, match=message) as caught:
        binary.run(name, X, 128, np.float32, blocks=blocks)
    violations, binary.cann.sim.violations[:] = [*binary.cann.sim.violations], []
    assert (caught.value.code, len(violations)) == (VECTOR_CORE_EXCEPTION, 1)


@pytest.mark.parametrize("body", BROKEN)
def test_a_broken_rule_faults(kernels, body):
    binary, names = kernels
    assert_faults(binary, names[body], BROKEN[body], blocks=1 + (TWO_CORES in body))


def test_a_kernel_begins_with_init_soc_state(kernels):
    assert_faults(kernels[0], "hasty", "K16: Duplicate comes before InitSocState")


@pytest.mark.parametrize("body", SOUND)
def test_the_least_that_orders_the_pipes_is_enough(kernels, body):
    binary, names = kernels
    np.testing.assert_array_equal(binary.run(names[body], X, 128, np.float32)[:64], X[:64])
    assert binary.cann.sim.violations == []


def test_dtypes_that_an_instruction_lacks_do_not_compile(cann):
    lacking = {
        "Add": "at<int64_t>(0), at<int64_t>(0), at<int64_t>(0)",
        "Sub": "at<uint32_t>(0), at<uint32_t>(0), at<uint32_t>(0)",
        "Mul": "at<bfloat16_t>(0), at<bfloat16_t>(0), at<bfloat16_t>(0)",
        "Max": "at<int8_t>(0), at<int8_t>(0), at<int8_t>(0)",
        "Div": "at<int32_t>(0), at<int32_t>(0), at<int32_t>(0)",
        "And": "at<int32_t>(0), at<int32_t>(0), at<int32_t>(0)",
        "Abs": "at<int32_t>(0), at<int32_t>(0)",
        "ShiftLeft": "at(0), at(0), 1.f",
        "Duplicate": "at<uint8_t>(0), uint8_t(1)",
        "Select": "at<int32_t>(0), at<uint8_t>(0), at<int32_t>(0), 0, SELMODE(1)",
        "WholeReduceSum": "at<int32_t>(0), at<int32_t>(0), 64, 1, 1, 1",
    }
    body = "".join(f"{name}({arguments}, 8);" for name, arguments in lacking.items())
    with pytest.raises(CannError, match="176003") as caught:
        Binary(cann, entry("k", body))
    assert [name for name in lacking if f"{name} lacks this dtype" not in str(caught.value)] == []


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("double d = n;", "poisoned"),
        ("Adds(at(0), at(0), 1, 64);", "no matching function"),
        ("DataCopyExtParams{1, n, 0, 0, 0};", "narrow"),
    ],
)
def test_source_that_the_vendors_compiler_may_refuse(cann, body, message):
    with pytest.raises(CannError, match=message):
        Binary(cann, entry("k", body))


def test_a_name_that_the_vendors_headers_have_taken(cann):
    with pytest.raises(CannError, match="ambiguous"):
        Binary(cann, "inline void i16() {}" + entry("k", "i16();"))
