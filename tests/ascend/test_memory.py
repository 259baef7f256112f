import gc
import random
from collections import deque

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import aclnn_array as xp
from aclnn_array_ascend._arena import Arena
from aclnn_array_ascend._pool import block_size
from tests.support import assert_same, assert_sound, simulator_of

KB, MB = 1 << 10, 1 << 20

pytestmark = pytest.mark.usefixtures("unchecked")


def block(nbytes, card):
    return xp.empty(nbytes, dtype=xp.uint8, device=card)


@pytest.mark.parametrize("nbytes", [1, 479, 480, 481, 512, 10**6])
def test_every_block_has_its_spare_bytes(nbytes):
    assert block_size(nbytes) >= -(-nbytes // 32) * 32 + 32
    assert block_size(nbytes) % 64 == 0


@given(st.lists(st.tuples(st.integers(1, 40), st.integers(0, 50)), max_size=200))
def test_the_arena_never_lends_a_byte_twice_and_merges_all_back(steps):
    arena, lent = Arena(), []
    for start in (1000, 1100):  # Neighbours, which must not merge.
        arena.add_segment(start, 100)
    for size, victim in steps:
        if (start := arena.take(size)) is not None:
            assert all(start + size <= other or other + n <= start for other, n in lent)
            assert start // 100 == (start + size - 1) // 100
            lent.append((start, size))
        if victim < len(lent):
            arena.give_back(*lent.pop(victim))
    for piece in lent:
        arena.give_back(*piece)
    assert sorted(iter(arena.remove_idle_segment, None)) == [(1000, 100), (1100, 100)]


def test_memory_info_follows_the_arrays(new_card):
    card = new_card()
    x, y = block(MB, card), block(3 * MB, card)
    view, doubled = y[5:], x * 2
    del y, doubled
    info = xp.memory_info(card)
    assert info.in_use == block_size(MB) + block_size(3 * MB)
    assert info.peak >= info.in_use + MB
    assert info.in_use + info.cached == simulator_of(card).reserved()
    del x, view
    xp.empty_cache(card)
    assert xp.memory_info(card)[:2] == (0, 0)
    assert simulator_of(card).reserved() == 0


def test_the_cpu_has_nothing_to_report():
    xp.empty_cache("cpu")
    assert xp.memory_info("cpu") == (None, None, None)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("spread", ["uniform", "logarithmic"])
def test_a_long_loop_of_random_sizes_reserves_little(spread, seed, new_card):
    card, chance, kept, live_peak = new_card(), random.Random(seed), deque(maxlen=16), 0
    for _ in range(5000):
        size = chance.randint(KB, 8 * MB) if spread == "uniform" else KB * 8192 ** chance.random()
        kept.append(block(int(size), card))
        live_peak = max(live_peak, sum(x.size for x in kept))
    assert simulator_of(card).calls["aclrtFree"] == 0  # So this is also the most it reserved.
    assert simulator_of(card).reserved() <= 1.5 * live_peak + 32 * MB


def test_freed_small_blocks_merge_for_a_larger_one(new_card):
    card = new_card()
    small = [block(4 * KB, card) for _ in range(400)]
    del small
    block(MB - KB, card)
    assert simulator_of(card).calls["aclrtMalloc"] == 1


def test_a_small_array_does_not_pin_a_huge_block(new_card):
    card = new_card()
    block(300 * MB, card)
    small = block(2 * MB, card)
    xp.empty_cache(card)
    assert small.size <= simulator_of(card).reserved() <= 20 * MB


@pytest.mark.parametrize("nbytes", [10 * MB, 900 * KB])
def test_a_full_card_still_uses_the_rest_of_a_pinned_segment(nbytes, new_card):
    card = new_card(memory=1024 * MB)
    block(1023 * MB, card)
    kept = [block(300 * MB, card), *(block(nbytes, card) for _ in range(5))]
    assert xp.memory_info(card).in_use > 300 * MB + 5 * nbytes
    kept.clear()
    xp.empty_cache(card)
    assert simulator_of(card).reserved() == 0


@pytest.mark.parametrize("function", ["aclnnAddGetWorkspaceSize", "aclnnAdd"])
def test_the_cache_is_released_when_an_operator_itself_runs_out(function, new_card):
    card = new_card()
    x = xp.ones(3, device=card)
    block(30 * MB, card)
    simulator_of(card).fail_call(1, 207001, function)
    assert_same(x + x, [2.0] * 3)
    assert simulator_of(card).reserved() == 2 * MB
    simulator_of(card).fail_call(1, 207001, function)
    with pytest.raises(xp.OutOfMemoryError, match="no room for aclnnAdd: arrays hold"):
        x + x
    assert_sound(card)


def test_the_cache_is_released_before_giving_up(new_card):
    card = new_card(memory=64 * MB)
    xp.ones(30 * MB, dtype=xp.uint8, device=card)  # Its fill is still queued when it is freed.
    assert block(50 * MB, card).size == 50 * MB
    assert_sound(card)


def test_garbage_cycles_are_collected_before_giving_up(new_card):
    card = new_card(memory=64 * MB)
    gc.disable()
    try:
        cycle = [block(40 * MB, card)]
        cycle.append(cycle)
        del cycle
        assert block(40 * MB, card).size == 40 * MB
    finally:
        gc.enable()


def test_a_small_card_is_used_to_the_end(new_card):
    card = new_card(memory=8 * MB)
    assert len([block(2 * MB, card) for _ in range(3)]) == 3


@pytest.mark.parametrize("nbytes", [60 * MB, 2**62])
def test_out_of_memory_gives_the_sizes_and_loses_nothing(nbytes, new_card):
    card = new_card(memory=64 * MB)
    kept = xp.full(16 * MB, 7, dtype=xp.uint8, device=card)
    with pytest.raises(MemoryError, match=r"room for [\d,]+ bytes: arrays hold 16,77.* free") as e:
        block(nbytes, card)
    assert e.type is xp.OutOfMemoryError
    assert_same(kept[-2:] + 1, np.uint8([8, 8]))
    assert_sound(card)


def test_small_uploads_do_not_drain_the_stream(new_card):
    card = new_card()
    source = np.zeros(100, "f4")
    with xp.profile() as counted:
        arrays = []
        for value in range(300):
            source[:] = value  # Reusing the source must not change what is on its way.
            arrays.append(xp.asarray(source, device=card) + 1)
    assert counted.syncs == 0
    assert [float(x[99]) for x in arrays] == list(range(1, 301))


def test_large_uploads_use_bounded_pinned_memory(new_card):
    card = new_card()
    values = np.arange(10_000_003, dtype="i4")
    arrays = [xp.asarray(values, device=card), xp.asarray(values[::-1], device=card)]
    assert simulator_of(card).leaks()["pinned blocks"] == 4
    np.testing.assert_array_equal(xp.asnumpy(arrays[0]), values)
    np.testing.assert_array_equal(xp.asnumpy(arrays[1]), values[::-1])


def test_a_sparse_view_is_gathered_before_it_is_downloaded(new_card):
    x = xp.zeros((1000, 1000), dtype=xp.float32, device=new_card())
    with xp.profile() as counted:
        xp.asnumpy(x[:, 3])
        repr(x)
    assert counted.bytes_to_host < 5000
