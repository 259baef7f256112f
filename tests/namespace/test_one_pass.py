"""Where the CPU hands a whole call to NumPy, it still gives what a card gives."""

import ml_dtypes
import numpy as np
import pytest

import aclnn_array as xp
from tests.support import assert_same


@pytest.fixture(params=["cpu", "sim:a2"])
def place(request):
    with xp.use_device(request.param):
        yield


@pytest.mark.parametrize("dtype", [np.int16, ml_dtypes.bfloat16])
def test_place_reads_values_that_it_overwrites_as_they_were(place, dtype):
    host = np.arange(12).reshape(3, 4).astype(dtype)
    x, mask = xp.asarray(host, copy=True), np.arange(12).reshape(4, 3) % 5 > 0
    xp.place(x.T, xp.asarray(mask), x[1])
    np.place(host.T, mask, host[1].copy())
    assert_same(x, host)


def test_place_reads_a_mask_that_it_overwrites_as_it_was(place):
    x = xp.asarray([True, True, True, False])
    xp.place(x[1:], x[:-1], [False, False, True])
    assert x.tolist() == [True, False, False, True]
    with pytest.raises(ValueError, match="broadcast view"):
        xp.place(xp.broadcast_to(x[:1], (4,)), x, [True, False])


@pytest.mark.parametrize("shape", [(), (0, 3), (3, 11)])
def test_packbits_and_byteswap_of_a_view(place, shape):
    host = (np.arange(np.prod(shape, dtype=int)).reshape(shape) * 259 % 777).astype(np.int16)
    x = xp.stack([xp.asarray(host)] * 2)[1, ...]
    for ours, theirs in ((x, host), (x.T, host.T)):
        assert_same(ours.byteswap(), theirs.byteswap())
        assert_same(xp.packbits(ours, 0, "little"), np.packbits(theirs, 0, bitorder="little"))


@pytest.mark.parametrize("count", [None, 0, 5, 30, -3, -16])
def test_unpackbits_of_a_view(place, count):
    host = np.arange(6, dtype=np.uint8).reshape(3, 2) * 47
    x = xp.asarray(host).T
    assert_same(xp.unpackbits(x, 0, count, "little"), np.unpackbits(host.T, 0, count, "little"))


@pytest.mark.parametrize("index", [-1, 2, -(2**63)])
def test_choose_refuses_an_index_on_either_side(place, index):
    with pytest.raises(ValueError, match=r"outside \[0, 2\)"):
        xp.choose(xp.asarray([0, 9, index])[::2], [xp.zeros(2), xp.ones(2)])


@pytest.mark.parametrize("span", [None, (0.1, 0.7)])
def test_even_bins_hold_what_their_edges_do(span):
    edges = np.linspace(*(span or (0, 1)), 31)
    values = np.clip([edges, np.nextafter(edges, 2), np.nextafter(edges, -2)], 0, 1)
    x = xp.asarray(values, device="cpu")
    for weights in (None, xp.round(x * 64)):
        counts, found = xp.histogram(x, 30, span, weights=weights)
        assert_same(counts, xp.asnumpy(xp.histogram(x, found, weights=weights)[0]))
