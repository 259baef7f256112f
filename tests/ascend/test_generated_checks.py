"""What becomes of a generated kernel that is wrong, or that does not fit."""

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array_ascend._codegen import generation, source
from aclnn_array_ascend._codegen.reference import Reference
from tests import support
from tests.ascend.generated import always_fused

VALUES = np.arange(1, 301, dtype="float32")


def kernels_of(function, *operands):
    with xp.profile() as profile:
        result = function(*operands)
    return [kernel.name for kernel in profile.kernels], result


@pytest.fixture
def rewritten(monkeypatch):
    """Changes the text of every new source."""

    def rewrite(old, new):
        def changed(*arguments):
            made = unchanged(*arguments)
            assert old in made.text
            return made._replace(text=made.text.replace(old, new))

        unchanged = generation._source
        monkeypatch.setattr(generation, "_source", changed)

    return rewrite


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("Sub(f32", "Add(f32", "where the host gives"),
        ("size0 - at0)", "size0 - at0) - (at0 > 0)", "where the host gives"),
        ("PipeBarrier<PIPE_V>();", "", "K26"),
        ("Sub(f32", "Subtract(f32", "Subtract"),
    ],
)
def test_a_faulty_kernel_costs_one_warning(own, rewritten, old, new, problem):
    rewritten(old, new)
    compiled, x = xp.compile(lambda x: x * x - x), xp.asarray(VALUES)
    with pytest.warns(xp.DeviceWarning, match=problem) as caught:
        compiled(x)
    names, result = kernels_of(compiled, x)
    assert (len(caught), names) == (1, ["aclnnMul", "aclnnSub"])
    support.assert_same(result, VALUES * VALUES - VALUES)


def test_a_check_allows_a_rough_quotient_but_not_a_wrong_one(own, rewritten):
    x = xp.asarray(VALUES)
    support.assert_same(xp.compile(lambda x: xp.tanh(x / 64))(x), np.tanh(VALUES / 64), ulp=4)
    rewritten("Div(f32", "Mul(f32")
    with pytest.warns(xp.DeviceWarning, match="where the host gives"):
        xp.compile(lambda x: xp.tanh(x / 64))(x)


def _many_rough_steps(x):
    return xp.tanh(x) + xp.asinh(x) * xp.atan(x)


def _as_float64(x):
    return xp.astype(_many_rough_steps(x), "float64")


@pytest.mark.parametrize("function", [xp.tanh, _many_rough_steps, _as_float64])
def test_rough_steps_do_not_excuse_one_lost_element(own, rewritten, function):
    rewritten("size0 - at0)", "size0 - at0) - (size0 - at0 == 3)")
    with pytest.warns(xp.DeviceWarning, match="where the host gives"):
        xp.compile(function)(xp.asarray(VALUES))


def test_rough_steps_may_change_the_words_of_a_float64(own):
    names, result = kernels_of(xp.compile(_as_float64), xp.asarray(VALUES))
    assert names == ["fused"]
    expected = np.tanh(VALUES) + np.arcsinh(VALUES) * np.arctan(VALUES)
    np.testing.assert_allclose(xp.asnumpy(result), expected, rtol=1e-6)


def test_a_single_function_is_allowed_no_error_but_the_chips(own, monkeypatch):
    objection = Reference.objection

    def a_few_places_off(self, stored):
        return objection(self, [x * np.float32(1 + 2**-20) for x in stored])

    monkeypatch.setattr(Reference, "objection", a_few_places_off)
    with pytest.warns(xp.DeviceWarning, match="where the host gives"):
        xp.compile(xp.tanh)(xp.asarray(VALUES))


def test_a_cast_of_the_checks_own_infinities_fails_no_kernel(own):
    compiled = xp.compile(lambda x: xp.astype(x, "int32") > 200)
    names, result = kernels_of(compiled, xp.asarray(VALUES))
    assert names == ["fused"]
    support.assert_same(result, VALUES > 200)


def test_an_eager_call_takes_the_next_route(own, rewritten):
    rewritten("Max(f32", "Min(f32")
    x = xp.asarray(VALUES)
    with always_fused(own):
        with pytest.warns(xp.DeviceWarning, match="where the host gives") as caught:
            support.assert_same(xp.maximum(x, 7.5), np.maximum(VALUES, 7.5))
        names, _ = kernels_of(xp.maximum, x, 7.5)
    assert (len(caught), names) == (1, ["aclnnMaximum"])


def test_a_kernel_that_does_not_fit_is_left_to_aclnn_in_silence(own, monkeypatch):
    monkeypatch.setattr(source, "_BUFFER_BYTES", 512)
    compiled, x = xp.compile(lambda x: (x + 1.625) * x), xp.asarray(VALUES)
    names, result = kernels_of(compiled, x)
    assert names[-2:] == ["aclnnAdd", "aclnnMul"]
    assert "do not fit a vector core's buffer" in compiled.explain(x)
    support.assert_same(result, (VALUES + 1.625) * VALUES)


def test_no_name_of_the_users_reaches_the_source(own):
    def secret_function(secret_argument):
        return secret_argument * 1.875 + 1

    xp.compile(secret_function)(xp.asarray(VALUES))
    assert own._backend.own.functions
    assert not any("secret" in text or ".py" in text for text in own._backend.own.functions)


def test_a_check_sees_a_total_that_is_always_false(own, rewritten):
    rewritten("int32_t(-1), n);", "int32_t(0), n);")
    with pytest.warns(xp.DeviceWarning, match="gave False where the host gives True"):
        assert xp.compile(lambda x, y: xp.all(x == y))(xp.asarray(VALUES), xp.asarray(VALUES))
