"""What a Dask worker does with a GPU's memory, without the cluster."""

import numpy as np

import aclnn_array as xp
from aclnn_array.dask._limits import limit_in_bytes
from aclnn_array.dask._store import CardStore
from tests import support


def test_a_limit_is_a_fraction_of_the_card(new_gpu):
    assert limit_in_bytes(0.25, new_gpu(capacity=1 << 20)) == 1 << 18


def test_chunks_spill_to_the_host_and_come_back(gpu):
    values = np.arange(8 * 1024.0).reshape(8, 32, 32)
    limit = xp.memory_info().in_use + 3 * values[0].nbytes
    store = CardStore(gpu, limit, {})
    for key, chunk in enumerate(values):
        store[key] = xp.asarray(chunk).T
        store.make_room()
    assert set(store.card) == {5, 6, 7}
    for key, chunk in enumerate(values):
        support.assert_same(store[key], chunk.T, gpu)
        assert xp.memory_info().in_use <= limit
