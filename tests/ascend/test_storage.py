"""`storageDims` is the array's whole allocation, wherever a view lies in it (R26)."""

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array_sim._descriptors import Tensor
from tests.support import assert_same

pytestmark = [
    pytest.mark.usefixtures("unchecked"),
    pytest.mark.filterwarnings("ignore:.*saturates:aclnn_array.DeviceWarning"),
]


@pytest.fixture
def storages(monkeypatch):
    seen, locate = [], Tensor.locate
    monkeypatch.setattr(
        Tensor, "locate", lambda x, *args: (seen.append(x.storage), locate(x, *args))
    )
    return seen


def test_one_plan_serves_views_of_allocations_of_any_size(new_card, storages):
    card = new_card()
    for rows in (6, 50, 7):
        x = xp.asarray(np.ones((rows, 5), "f4"), device=card)
        storages.clear()
        -x[:4, 0]
        assert storages == [rows * 5, 4]


def test_results_and_views_of_another_width(new_card, storages):
    z = -xp.asarray(np.ones(9, "c8"), device=new_card())
    storages.clear()
    -xp.real(z)[:2]
    assert storages == [18, 2]


def _negate_pieces(x):
    x[:3] = 5
    x[4:5] *= -1
    x[8:11] = -x[20:23]
    return x


@pytest.mark.parametrize("chip", ["910", "310p"])
@pytest.mark.parametrize("dtype", ["float32", "int8"])
@pytest.mark.parametrize("how", ["eager", "compiled", "imported"])
def test_a_write_to_a_view_spares_the_elements_after_it(chip, dtype, how, new_card):
    values = np.arange(40, dtype=dtype)
    x = xp.asarray(values, device=new_card(chip))
    work = xp.compile(_negate_pieces) if how == "compiled" else _negate_pieces
    for _ in range(3):
        work(x.device._backend.import_dlpack(x[:23], x.device, None) if how == "imported" else x)
        assert_same(x, _negate_pieces(values))


@pytest.mark.parametrize("chip", ["910", "310p"])
def test_an_import_may_be_part_of_a_larger_tensor(chip, new_card):
    x = xp.zeros(16, dtype=xp.float32, device=new_card(chip))
    head = x.device._backend.import_dlpack(x[:8], x.device, None)
    head[5:] = 1
    assert_same(x, np.float32([0] * 5 + [1] * 3 + [0] * 8))
