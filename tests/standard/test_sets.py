import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._records.samples import Samples
from tests.standard.drawn import COMMON, arrays, assert_stays
from tests.support import FLOATS, assert_same, placed

UNIQUES = ["unique_all", "unique_counts", "unique_inverse", "unique_values"]
nan, inf = np.nan, np.inf


def widened(values):
    return values.astype(np.float32) if values.dtype in FLOATS[2:] else values


def test_unique_matches_numpy(device):
    for _, values, x in arrays(device, 7):
        expected = np.unique_all(widened(values))
        expected = expected._replace(values=expected.values.astype(values.dtype))
        assert_same(xp.unique_values(x), expected.values, device)
        for name in UNIQUES[:3]:
            result = getattr(xp, name)(x)
            assert result._fields == getattr(np, name)([])._fields
            for field, array in result._asdict().items():
                assert_same(array, getattr(expected, field), device)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_each_nan_is_distinct_and_the_first_zero_stands_for_both(dtype, device):
    x = xp.asarray(np.array([nan, -0.0, inf, 0.0, nan, inf]).astype(dtype))
    values, indices, inverse, counts = xp.unique_all(x)
    assert_same(values, np.array([-0.0, inf, nan, nan]).astype(dtype))
    assert_same(indices, [1, 2, 0, 4])
    assert_same(inverse, [2, 0, 1, 0, 3, 1])
    assert_same(counts, [2, 2, 1, 1])


def test_close_doubles_are_distinct(every_device):
    """Trap 1."""
    values = np.array([1.0, 1 + 1e-12, 1.0])
    assert_same(xp.unique_values(xp.asarray(values)), values[:2])
    for copies in (1, 50):
        assert_same(xp.isin(xp.asarray(values), xp.ones(copies)), [True, False, True])


def test_isin_matches_numpy(device):
    for generator, values, x1 in arrays(device, 8):
        pool = generator.choice(Samples(values.dtype).special_in_parts(), 6)
        members = generator.choice(pool, [(), (0,), (5,), (6, 7)][generator.integers(4)])
        invert = generator.random() < 0.5
        result = xp.isin(x1, placed(members, device, "strided"), invert=invert)
        expected = (widened(values)[..., None] == widened(np.ravel(members))).any(-1) != invert
        assert_same(result, expected, device)


@pytest.mark.parametrize("copies", [1, 50])
def test_isin_is_exact_across_signs(copies, device):
    signed = xp.asarray([-1, 2**62 + 1, 2**62 + 2] * copies)
    unsigned = xp.asarray([2**64 - 1, 2**62, 2**62 + 2] * copies, dtype=xp.uint64)
    assert_same(xp.isin(signed, unsigned), [False, False, True] * copies)
    assert_same(xp.isin(unsigned, signed), [False, False, True] * copies)


def test_isin_takes_scalars_and_lists(device):
    x = xp.asarray([44, -1], dtype=xp.int8)
    assert_same(xp.isin(x, 44), [True, False])
    assert_same(xp.isin(x, 300), [False, False])
    assert_same(xp.isin(x, [300, -1]), [False, True])
    assert_same(xp.isin(-1, x), True)
    assert_same(xp.isin(300, x, invert=True), True)


@pytest.mark.parametrize("dtype", [*COMMON, "float64", "uint64"])
@pytest.mark.parametrize("chip", ["sim:a2", "sim:a3"])
def test_set_functions_stay_on_the_device(dtype, chip):
    x = xp.astype(xp.arange(40, device=chip) // 3, dtype)
    for name in UNIQUES:
        assert_stays(getattr(xp, name), x, waits=1)
    assert_stays(xp.isin, x, x)
    assert_stays(xp.isin, x, x[:3])
    for name in (*UNIQUES, "isin"):
        assert xp.route(name, dtype, device=chip).kind == "composed"


def test_isin_needs_memory_of_the_order_of_its_operands(new_card):
    x = xp.arange(20_000, device=new_card())
    assert bool(xp.all(xp.isin(x, x)))
    assert xp.memory_info(x.device).peak < 20 * 8 * x.size


def test_isin_refuses_two_devices(a2):
    with pytest.raises(ValueError, match="two devices"):
        xp.isin(xp.ones(3), xp.ones(3, device="cpu"))
