"""Dask's needs go through hooks, which load when needed and change nothing for other callers."""

import pickle

import dask.array as da
import numpy as np
import pytest
from dask.base import tokenize
from distributed import protocol

import aclnn_array as xp
import aclnn_array.dask


def test_a_callers_name_does_not_hide_a_singular_matrix(a2):
    def apply_infer_dtype():
        return xp.linalg.inv(xp.zeros((1, 1)))

    with pytest.raises(np.linalg.LinAlgError, match="Singular"):
        apply_infer_dtype()


@pytest.mark.parametrize(
    ("module", "function"),
    [("distributed.protocol.pickle", "dumps"), ("dask.tokenize", "_normalize_pickle")],
)
def test_a_callers_name_does_not_change_a_pickle(a2, module, function):
    space = {"__name__": module, "pickle": pickle}
    exec(f"def {function}(x): return pickle.dumps(x)", space)
    x = xp.ones(2)
    assert space[function](x) == pickle.dumps(x)


def test_a_hook_ends_with_its_call_even_if_that_fails(a2):
    def refuse(block):
        raise RuntimeError

    with pytest.raises(ValueError, match="inference failed"):
        da.ones((1, 1)).map_blocks(refuse)
    with pytest.raises(np.linalg.LinAlgError, match="Singular"):
        xp.linalg.inv(xp.zeros((1, 1)))


def test_a_closure_is_named_without_a_copy(a2):
    def closure(x):
        return lambda: x

    x, y = xp.ones(9), xp.zeros(9)
    with xp.profile() as seen:
        assert tokenize(closure(x)) != tokenize(closure(y))
    assert seen.bytes_to_host == seen.bytes_to_device == 0


@pytest.mark.parametrize("values", [np.arange(3.0), np.ones(()), np.ones((0, 2))])
def test_a_plain_pickle_in_a_message_lands_on_the_default_device(a2, values):
    arrived = protocol.pickle.loads(pickle.dumps(xp.asarray(values, device="sim:a2:1")))
    assert arrived.device == a2
    np.testing.assert_array_equal(xp.asnumpy(arrived), values, strict=True)


@pytest.mark.parametrize(
    ("imports", "library"),
    [
        ("dask.array as da, aclnn_array as xp", "np"),
        ("aclnn_array as xp, dask.array as da", "np"),
        ("aclnn_array as xp, dask.array as da", "xp"),
    ],
)
def test_dask_applies_inv_with_no_dtype_and_no_import(run_python, imports, library):
    run_python(f"""
        import sys

        sys.modules["distributed"] = None
        import {imports}, numpy as np

        x = da.from_array({library}.eye(2) * 2, name=False)
        for lazy in da.apply_gufunc(xp.linalg.inv, "(i,j)->(i,j)", x), x.map_blocks(xp.linalg.inv):
            assert lazy.compute(scheduler="sync").tolist() == [[0.5, 0], [0, 0.5]]
    """)


def test_a_scheduler_that_first_meets_us_in_a_graph_opens_no_card_until_it_closes(a2, run_python):
    message = protocol.pickle.dumps([xp.ones(2)])
    run_python(
        f"""
        import asyncio
        from distributed import Scheduler, protocol

        async def receive():
            async with Scheduler(host="127.0.0.1", port=0, dashboard_address="127.0.0.1:0") as one:
                assert str(protocol.pickle.loads({message!r})[0].device) == "cpu"
            assert one in Scheduler._instances
            assert str(protocol.pickle.loads({message!r})[0].device) == "sim:a2"

        asyncio.run(receive())
    """,
        ACLNN_ARRAY_DEVICE="sim:a2",
    )
