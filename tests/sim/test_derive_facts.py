"""The tool that writes CANN's tables."""

import pytest

from tools.derive_cann_tables import for_backend, for_simulator, tables

OPERATOR = {
    "args": "const aclTensor* self, int mode",
    "releases": ["9.1"],
    "library": "nn",
    "ranks": [2, 6],
    "documented": {"a2 a3": "int8 float32"},
}
KERNELS = {
    "core": "int8 float32",
    "cpu": "float64",
    "computes_as": "float64>float32",
    "empty": "fills 0",
}


def with_chips(chips):
    return OPERATOR | {"variants": [{"name": "mode=1", "takes_rank_9": True, "chips": chips}]}


def test_the_tables_are_those_of_their_source():
    stale = [path.name for path, text in tables().items() if path.read_text() != text]
    assert not stale, "edit tools/cann_operators.toml, and run python -m tools.derive_cann_tables"


def test_the_source_decides_and_the_docs_cast_doubt():
    operator = with_chips({"a2 a3 910 310p": KERNELS | {"unconfirmed": "int8"}})
    record = for_simulator(operator)
    assert record["variants"] == {
        "mode=1": {
            "a2 a3": {**KERNELS, "doubtful": "int8 float64"},
            "910 310p": {**KERNELS, "doubtful": "int8 float32 float64"},
        }
    }
    assert (record["ranks"], record["takes_rank_9"]) == ([2, 6], True)
    assert record["args"] == "aclTensor* self, int mode"
    record = for_backend(operator)
    assert record["parameters"] == "const aclTensor*, int"
    assert record["support"]["mode=1"]["950"] == {}
    assert record["support"]["mode=1"]["a2"] == {
        "core": "int8 float32",
        "cpu": "float64",
        "doubtful": "int8 float64",
        "computes_as": {"float64": "float32"},
    }


def test_the_docs_decide_where_the_source_has_no_row():
    assert for_simulator(OPERATOR)["variants"][""] == {
        "a2 a3": {"core": "int8 float32", "empty": "no_op"},
        "910 310p": {"empty": "no_op"},
    }


@pytest.mark.parametrize(
    ("chips", "text"),
    [({"a4": KERNELS}, "a4"), ({"a2": {}, "a2 a3": {}}, "once"), ({"a2": {"cores": ""}}, "cores")],
)
def test_a_slip_in_the_source_is_refused(chips, text):
    with pytest.raises(ValueError, match=text):
        for_backend(with_chips(chips))
