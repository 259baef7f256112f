"""Cards that are far smaller than the job."""

import gc

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import wait

import aclnn_array as xp
from aclnn_array.dask._limits import parse_limit
from aclnn_array.dask._spilled import Spilled
from aclnn_array.dask._store import CardStore, as_held
from tests import support
from tests.clusters import probes
from tests.clusters.probes import CARDS, MEGABYTE, counted

CARD, LIMIT = 16 * MEGABYTE, 8 * MEGABYTE
CHUNK = MEGABYTE // 2 // 8


@pytest.fixture(scope="module")
def cluster_client():
    small = {"env": {"ACLNN_ARRAY_SIM_MEMORY": CARD}, "device_memory_limit": 0.5}
    with probes.connected(CARDS, threads_per_worker=2, **small) as client:
        yield client


@pytest.fixture
def client(cluster_client):
    def reset():
        xp.empty_cache()
        xp.empty(0).device._backend.pool._peak = 0

    gc.collect()
    probes.until(
        lambda: not any(cluster_client.run(lambda dask_worker: len(dask_worker.data)).values())
    )
    cluster_client.run(reset)
    return cluster_client


def test_a_job_ten_times_the_cards(client):
    def job():
        x = da.random.default_rng(0).random(10 * CARD // 8, chunks=CHUNK).persist()
        return x, ((x - x.mean()) * x[::-1]).std()

    _kept, lazy = job()
    answer = float(lazy.compute())
    for info in client.run(xp.memory_info).values():
        assert info.in_use <= LIMIT
        # Above the limit are only the temporaries of two running tasks, six chunks each at most.
        assert LIMIT / 2 < info.peak <= LIMIT + 2 * 6 * 8 * CHUNK < CARD
    with dask.config.set({"array.backend": "numpy", "scheduler": "sync"}):
        assert answer == pytest.approx(job()[1].compute(), rel=1e-12)


def test_scattering_more_than_the_card_holds(client):
    chunks = [xp.full(CHUNK, float(n), device="cpu") for n in range(48)]
    futures = client.scatter([*chunks, {"nested": chunks[1] + 0}], workers=[0])
    assert set(client.gather(client.map(probes.place_of, futures[:-1], workers=[0]))) == {
        "own device"
    }
    assert (
        client.submit(lambda d: probes.place_of(d["nested"]), futures[-1], workers=[0]).result()
        == "own device"
    )
    assert client.gather(client.map(lambda x: float(x.mean()), futures[:-1], workers=[1])) == [
        *range(48)
    ]


def test_a_spilled_chunk_is_sent_without_visiting_its_card(client):
    first = client.submit(lambda: xp.full(CHUNK, 3.0), workers=[0])
    wait(first)
    rest = client.map(lambda n: xp.full(CHUNK, n), range(20), workers=[0])
    wait(rest)
    with counted(client) as counts:
        assert float(first.result()[-1]) == 3
    assert (counts[0]["down"], counts[0]["up"]) == (0, 0)


def test_a_task_that_finds_the_card_full_runs_again_after_spilling(client):
    kept = client.map(lambda n: xp.full(CHUNK, n), range(14), workers=[0])
    wait(kept)

    def greedy(x):
        return float(xp.zeros(12 * MEGABYTE, dtype=xp.uint8)[0] + x[0])

    with pytest.raises(xp.OutOfMemoryError), dask.annotate(retries=0):
        dask.delayed(greedy)(kept[1]).compute(workers=[0], optimize_graph=False)
    # Two threads: each task fits only while the other one waits.
    assert client.gather(client.map(greedy, kept, workers=[0])) == [*range(14)]


def test_a_task_that_can_never_fit_says_so(client):
    with pytest.raises(xp.OutOfMemoryError, match=r"(?s)no room.*smaller chunks"):
        client.submit(xp.zeros, CARD, workers=[0]).result()
    assert client.submit(lambda: float(xp.ones(3).sum()), workers=[0]).result() == 3


@pytest.fixture
def card(new_card):
    with xp.use_device(new_card()) as device:
        yield device


def spilled_keys(store):
    token = as_held.set(True)
    try:
        return {key for key in store if type(store[key]) is Spilled}
    finally:
        as_held.reset(token)


def fill(store, keys):
    for key in keys:
        store[key] = xp.asarray(np.full(CHUNK, ord(key)))
        store.make_room()


def test_the_least_recently_used_go_first_and_come_back(card):
    store = CardStore(card, int(1.6 * MEGABYTE), {})
    fill(store, "abc")
    store["a"]
    with store.pinned(["b"]):
        fill(store, "d")
    assert spilled_keys(store) == {"c"}
    support.assert_same(store["c"], np.full(CHUNK, ord("c")), card)
    assert spilled_keys(store) == {"b"}
    store.clear()
    assert (len(store), xp.memory_info().in_use) == (0, 0)


def test_a_view_counts_for_the_buffer_that_it_pins(card):
    store = CardStore(card, MEGABYTE, {})
    store["view"] = xp.zeros(4 * CHUNK)[:2]
    store["nested"] = {"n": 1, "x": [xp.zeros(4 * CHUNK)[::CHUNK]]}
    store["no arrays"] = [np.ones(2)]
    with xp.profile() as seen:
        store.make_room()
    assert (spilled_keys(store), seen.bytes_to_host) == ({"view", "nested"}, 6 * 8)
    assert store["nested"]["x"][0].tolist() == [0] * 4
    assert xp.memory_info().in_use < 4096


def test_a_bad_size_for_the_simulated_cards(run_python):
    script = "import aclnn_array as xp; xp.ones(1, device='sim:a2')"
    done = run_python(script, status=1, ACLNN_ARRAY_SIM_MEMORY="2GB")
    assert "DeviceError: ACLNN_ARRAY_SIM_MEMORY is 1 to" in done.stderr


def test_views_of_one_buffer_count_once(card):
    store, x = CardStore(card, MEGABYTE, {}), xp.zeros(CHUNK)
    store.update({n: x[n:] for n in range(9)})
    store.make_room()
    assert not spilled_keys(store)


def test_from_the_host_chunks_go_on_to_dasks_disk(card, tmp_path):
    from distributed.spill import SpillBuffer

    store = CardStore(
        card, MEGABYTE, SpillBuffer(str(tmp_path / "spill"), target=int(1.2 * MEGABYTE))
    )
    fill(store, "abcdef")
    assert (set(store.card), set(store.host.fast), set(store.host.slow)) == (
        {"f"},
        {*"de"},
        {*"abc"},
    )
    assert store.fast
    assert store.evict() >= 8 * CHUNK
    assert store.spilled_total.disk >= 4 * 8 * CHUNK
    for key in "abcdef":
        support.assert_same(store[key], np.full(CHUNK, ord(key)), card)


def test_bookkeeping_does_not_grow_with_the_number_of_chunks(card):
    class Key(int):
        hashes = 0

        def __hash__(self):
            Key.hashes += 1
            return int(self)

    def hashes_for(count):
        store, Key.hashes = CardStore(card, 512 * count // 2, {}), 0
        for key in map(Key, range(count)):
            store[key] = xp.empty(1)
            store.make_room()
        for key in map(Key, range(count)):
            store[key]
            del store[key]
        return Key.hashes

    assert hashes_for(400) <= 10.5 * hashes_for(40)


@pytest.mark.parametrize(
    ("given", "parsed"),
    [
        (4096, 4096),
        (2e9, 2 * 10**9),
        ("2GB", 2 * 10**9),
        ("1.5 KiB", 1536),
        ("512", 512),
        (0.5, 0.5),
        ("0.25", 0.25),
        (1.0, 1.0),
        ("auto", 0.7),
        (None, None),
        (0, None),
    ],
)
def test_limits(given, parsed):
    assert (parse_limit(given), type(parse_limit(given))) == (parsed, type(parsed))


@pytest.mark.parametrize(
    "given", [-1, "-2GB", "lots", "", "GB", "2 bushels", True, np.nan, np.inf, [1]]
)
def test_bad_limits(given):
    with pytest.raises(ValueError, match="a device memory limit is"):
        parse_limit(given)
