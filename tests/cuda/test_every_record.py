"""Every operation's record on the emulated card, so a new row is tested without a new test."""

import pytest

import aclnn_array as xp
from aclnn_array._core.registry import OPS
from aclnn_array._records import records
from tests import test_records

#: The operations that may leave the card, each with its reason.
ON_THE_HOST = dict.fromkeys(
    ("ndtri", "stdtr", "stdtrit", "chdtrc", "fdtrc", "betainc", "betaincc"),
    "no kernel here is known to match SciPy over the whole domain",
)


@pytest.mark.parametrize("name", sorted(records()))
def test_operation_matches_numpy_and_stays_on_the_card(name, emulated):
    with xp.options(fallback="allow" if name in ON_THE_HOST else "error"):
        test_records.test_operation_matches_numpy(name, emulated)


def test_every_row_names_an_operation(emulated):
    assert emulated._backend.table.keys() <= OPS.keys()
