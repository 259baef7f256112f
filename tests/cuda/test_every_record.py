"""Every operation's record on the emulated card, so a new row is tested without a new test."""

import pytest

import aclnn_array as xp
from aclnn_array._core.registry import OPS
from aclnn_array._records import records
from tests import test_records


@pytest.mark.parametrize("name", sorted(records()))
def test_operation_matches_numpy_and_stays_on_the_card_if_it_has_a_row(name, emulated):
    with xp.options(fallback="error" if name in emulated._backend.table else "allow"):
        test_records.test_operation_matches_numpy(name, emulated)


def test_every_row_names_an_operation(emulated):
    assert emulated._backend.table.keys() <= OPS.keys()
