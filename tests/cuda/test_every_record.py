"""Every operation's record on the emulated card, so a new row is tested without a new test."""

import pytest

import aclnn_array as xp
from aclnn_array._core.registry import OPS
from aclnn_array._records import records
from tests import test_records

# Steps of another backend's compositions, which no public function calls on a GPU.
OF_OTHER_BACKENDS = {"inverse of regular matrices", "slogdet of finite matrices"}


@pytest.mark.parametrize("name", sorted(records().keys() - OF_OTHER_BACKENDS))
def test_operation_matches_numpy_without_leaving_the_card(name, emulated):
    with xp.profile() as seen:
        test_records.test_operation_matches_numpy(name, emulated)
    assert seen.launches


def test_every_row_names_an_operation(emulated):
    assert emulated._backend.table.keys() <= OPS.keys()
