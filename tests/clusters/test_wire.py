"""What Dask's serialisation does with our arrays, in one process."""

import pickle
import tracemalloc

import dask
import dask.array as da
import numpy as np
import pytest
from dask.sizeof import sizeof
from distributed import protocol
from distributed.protocol import deserialize, serialize, to_serialize

import aclnn_array as xp
import aclnn_array.dask
from tests import support

VALUES = np.arange(24).reshape(4, 6) % 7
VIEWS = {
    "whole": lambda x: x,
    "transposed": lambda x: x.T,
    "reversed": lambda x: x[::-1, ::-1],
    "rows": lambda x: x[1:3],
    "gaps": lambda x: x[::2, 1::3],
    "broadcast": lambda x: np.broadcast_to(x[1], (3, 6)),
    "0-d": lambda x: x[2, 3, ...],
    "empty": lambda x: x[:0, 1:],
}
ROUTES = {
    "dask": lambda value: deserialize(*serialize(value, on_error="raise")),
    "pickle": lambda value: deserialize(*serialize(value, ["pickle"], on_error="raise")),
    "message": lambda value: protocol.loads(
        [bytes(frame) for frame in protocol.dumps(to_serialize(value), context={"a": 1})]
    ),
    "disk": lambda value: protocol.deserialize_bytes(protocol.serialize_bytes(value)),
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    ("sender", "receiver"), [("sim:a2", "sim:a2:1"), ("cpu", "sim:a2"), ("sim:a2", "cpu")]
)
def test_every_dtype_and_view_arrives_on_the_default_device(route, sender, receiver):
    for dtype in support.DTYPES:
        values = VALUES.astype(dtype)
        x = xp.asarray(values, device=sender)
        for view in VIEWS.values():
            with xp.use_device(receiver):
                arrived = ROUTES[route](view(x))
            support.assert_same(arrived, view(values), xp.Device(receiver))


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    ("view", "elements"), [("whole", 24), ("transposed", 24), ("gaps", 4), ("broadcast", 6)]
)
def test_each_side_copies_only_the_elements_and_only_once(a2, route, view, elements):
    x = VIEWS[view](xp.asarray(VALUES, xp.float32))
    with xp.profile() as seen:
        ROUTES[route](x)
    assert (seen.bytes_to_host, seen.bytes_to_device) == (4 * elements, 4 * elements)


@pytest.mark.parametrize("serializers", [["dask"], ["pickle"]], ids=str)
@pytest.mark.parametrize(("device", "copies"), [("cpu", 0), ("sim:a2", 1)])
def test_the_host_makes_no_copy_of_its_own(serializers, device, copies):
    x = xp.asarray(np.ones((1000, 1000)), device=device).T
    xp.synchronize(device)
    tracemalloc.start()
    try:
        with xp.use_device("cpu"):
            arrived = deserialize(*serialize(x, serializers))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert arrived.shape == x.shape
    assert copies <= peak / x.nbytes < copies + 0.1


def test_an_array_that_dask_pickles_again_and_again_is_downloaded_once(a2):
    x = xp.arange(100.0)
    with xp.profile() as seen:
        name, first, function = ROUTES["pickle"](["text", x, lambda: x + 1])
    assert seen.bytes_to_host == seen.bytes_to_device == 800
    assert name == "text"
    support.assert_same(function() - first, np.ones(100), a2)


def test_what_arrives_in_read_only_memory_can_be_written_to():
    with xp.use_device("cpu"):
        header, frames = serialize(xp.zeros(3))
        arrived = deserialize(header, [bytes(frame) for frame in frames])
    arrived[0] = 1
    assert arrived.tolist() == [1, 0, 0]


def test_a_plain_pickle_still_returns_to_its_own_device(a2):
    x = xp.ones(2, device="sim:a2:1")
    assert pickle.loads(pickle.dumps(x)).device == x.device
    assert aclnn_array.dask.__name__.encode() not in pickle.dumps(x)


def test_another_format_or_a_short_frame_is_refused(a2):
    header, frames = serialize(xp.ones(4))
    assert (header["serializer"], header["sub-header"]["version"]) == ("dask", 1)
    with pytest.raises(pickle.UnpicklingError, match="8 bytes arrived"):
        deserialize(header, [frames[0][:8]])
    header["sub-header"]["version"] = 2
    with pytest.raises(pickle.UnpicklingError, match=r"format 2.*every machine"):
        deserialize(header, frames)


def test_joining_a_column_of_chunks_is_one_launch(a2):
    x = da.from_array(xp.asarray(VALUES, xp.float32), (1, 6)).persist(scheduler="sync")
    with xp.profile() as seen:
        joined = x.compute(scheduler="sync")
    assert len(seen.launches) == 1
    support.assert_same(joined, VALUES.astype(np.float32), a2)


def test_sizes_and_names(a2):
    x = xp.zeros(10_000)
    for chunk, nbytes in [(x, 80_000), (x[::10], 8_000), (xp.broadcast_to(x, (9, 10_000)), 80_000)]:
        assert nbytes <= sizeof(chunk) < nbytes + 200
    tokenize = dask.base.tokenize
    assert tokenize(x[:0]) == tokenize(xp.empty(0)) != tokenize(xp.empty(0, dtype=xp.int8))
    assert tokenize(x) != tokenize(x + 1)
