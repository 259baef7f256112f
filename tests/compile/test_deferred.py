"""Who gets an error that a compiled call defers, and what a bad index does meanwhile."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import aclnn_array as xp
from aclnn_array._core.tracing import tracers

pick = xp.compile(lambda x, indices: x[indices], strict=True)
double = xp.compile(lambda x: x * 2, strict=True)
bad_index = pytest.raises(IndexError, match="index 7 is out of bounds")


@pytest.fixture
def worker():
    with ThreadPoolExecutor(1) as pool:
        yield lambda f, *args: pool.submit(f, *args).result()
    assert not tracers


@pytest.mark.parametrize(
    ("there", "here"),
    [
        (lambda r: r, lambda r: r),
        (lambda r: r[::-1], xp.sum),
        (lambda r: r + 1, lambda r: r),
        (double, double),
    ],
)
def test_it_reaches_the_reader_of_the_results_alone(place, worker, there, here):
    x, good, bad = xp.arange(3.0), xp.asarray([0, 1]), xp.asarray([0, 7])
    wrong, right = (worker(lambda i: there(pick(x, i)), i) for i in (bad, good))
    xp.synchronize()
    assert (float(xp.sum(x)), xp.asnumpy(here(right)).any()) == (3, True)
    with bad_index:
        xp.asnumpy(here(wrong))
    worker(xp.synchronize, place)


def test_a_worker_that_reads_the_main_threads_results_gets_it(place, worker):
    x = xp.arange(3.0)
    result = pick(x, xp.asarray([7]))
    assert worker(x.tolist) == [0, 1, 2]
    with bad_index:
        worker(result.tolist)
    xp.synchronize()


def test_the_callers_next_wait_does_not_take_it_from_the_reader(place, worker):
    result = worker(pick, xp.arange(3.0), xp.asarray([7]))
    with bad_index:
        worker(xp.synchronize, place)
    with bad_index:
        result.tolist()
    assert result.tolist() == [2]


def test_an_array_that_it_wrote_to_carries_it(place, worker):
    x = xp.zeros(3)
    worker(xp.compile(lambda x, i: x.__setitem__(i, 1)), x, xp.asarray([0, 7]))
    with bad_index:
        x.tolist()


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize(
    "write",
    [
        lambda x, i: x.__setitem__(i, -1),
        lambda x, i: x.__setitem__((i, i // 7), i * 1.5),
        lambda x, i: x.__setitem__((i // 7, i), -1),
        lambda x, i: x.__setitem__((slice(None), i), x[:, i] + 1),
        lambda x, i: xp.add.at(x, i, 1),
    ],
)
def test_a_write_through_a_bad_index_changes_no_element(place, write, compiled):
    x, expected = (xp.reshape(xp.arange(9.0), (3, 3)) for _ in range(2))
    good, bad = xp.asarray([2, 0, 2]), xp.asarray([0, 7, 0])
    write(expected, good)
    with xp.options(checks="immediate" if compiled else "deferred"):
        write = xp.compile(write, strict=True) if compiled else write
        write(x, good)
        write(x, bad)
    with bad_index:
        xp.synchronize()
    assert x.tolist() == expected.tolist()


@pytest.mark.parametrize("device", ["cpu", "sim:a2"])
def test_one_that_is_pending_at_exit_is_reported(device):
    script = f"""
import aclnn_array as xp
x, i = (xp.asarray(data, device={device!r}) for data in ([1.0], [7]))
xp.compile(lambda x, i: x[i])(x, i)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert "deferred" in done.stderr
    assert "IndexError: index 7 is out of bounds" in done.stderr
