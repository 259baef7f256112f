"""The tool that writes the simulator's table."""

import json

from tools.derive_sim_facts import CHIPS, derive

SIGNATURE = {
    "args": [["self", "const aclTensor*"], ["mode", "int"]],
    "in": ["9.1"],
    "library_9_1": "nn",
    "products": {"a2": True, "a3": True, "910": False, "310p": False},
    "dtypes": {"a2": ["int8", "float32"], "a3": ["int8", "float32"]},
    "notes": "Rank 2-6.",
}


def derived(folder, rows):
    (folder / "signatures.json").write_text(json.dumps({"aclnnFoo": SIGNATURE}))
    (folder / "behaviour.json").write_text(json.dumps({"ops": rows}))
    return json.loads(derive(folder))["operators"]["aclnnFoo"]


def test_the_source_decides_and_the_docs_cast_doubt(tmp_path):
    kernels = {
        "ai_core": ["int8", "float32"],
        "ai_cpu": ["float64"],
        "computes_as": {"float64": "float32"},
        "kernel_unconfirmed": ["int8"],
    }
    row = {"empty": "fills 0", "rank9": "accepted", **dict.fromkeys(CHIPS, kernels)}
    record = derived(tmp_path, {"aclnnFoo[mode=1]": row, "aclnnFoos": row})
    common = {
        "core": "int8 float32",
        "cpu": "float64",
        "computes_as": "float64>float32",
        "empty": "fills 0",
    }
    assert record["variants"] == {
        "mode=1": {
            "a2 a3": {**common, "doubtful": "int8 float64"},
            "910 310p": {**common, "doubtful": "int8 float32 float64"},
        }
    }
    assert (record["ranks"], record["takes_rank_9"]) == ([2, 6], True)
    assert record["args"] == "aclTensor* self, int mode"


def test_the_docs_decide_where_the_source_has_no_row(tmp_path):
    assert derived(tmp_path, {})["variants"][""] == {
        "a2 a3": {"core": "int8 float32", "empty": "no_op"},
        "910 310p": {"empty": "no_op"},
    }
