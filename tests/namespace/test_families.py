"""Calls that differ only in sizes share their routing, except where a route has read a size."""

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._core import dry_run
from aclnn_array._core.device import unlisted_device
from aclnn_array._core.shapes import merge_axes
from aclnn_array._core.transfer import write
from aclnn_array.backend import Backend, Composition, Kernel, KernelRefusedError, layout_of, ops
from aclnn_array.backend.movement import from_host, read
from aclnn_array.backend.routes import forget_choices


class Toy(Backend):
    def allocate(self, nbytes):
        return bytearray(nbytes)

    def upload(self, buffer, start, data):
        buffer[start : start + data.size] = data.tobytes()

    def download(self, buffer, start, nbytes):
        return np.frombuffer(buffer, np.uint8, nbytes, start).copy()


class Row(Kernel):
    """Notes each question, and the length of each call that it runs."""

    def __init__(self, function, takes=lambda call: True, name="row"):
        self.function, self.takes, self.name = function, takes, name
        self.asked, self.ran = 0, []

    def refuses(self, call):
        self.asked += 1
        return None if self.takes(call) else "it does not suit"

    def bind(self, call):
        def run(*operands):
            self.ran.append(call.result.size)
            return from_host(np.asarray(self.function(*map(read, operands))), call.device)

        return run


def vector_on(table):
    backend = Toy()
    backend.table = table
    return xp.asarray(np.arange(40.0), device=unlisted_device("toy:0", backend))


def test_a_kernel_that_reads_no_size_is_not_asked_again():
    row = Row(np.add, lambda call: call.dtype == xp.float64 and call.operands[0].dense)
    v = vector_on({ops.ADD: [row]})
    v[:1] + v[:1], v[:2] + v[:2]
    asked = row.asked
    for n in range(3, 40):
        assert (v[:n] + v[:n]).tolist() == list(range(0, 2 * n, 2))
    assert row.asked == asked
    with xp.profile() as counted:
        v[::2] + v[::2]
    assert counted.host_fallbacks == ["add"]


def _swallowing(call):
    try:
        return call.size < 10
    except BaseException:
        return True


@pytest.mark.parametrize(
    "is_short",
    [
        lambda call: call.size < 10,
        lambda call: call.operands[0].shape[0] < 10,
        lambda call: call.result.nbytes < 80,
        lambda call: call.operands[1].high < 10,
        lambda call: getattr(call.result, "size", 0) < 10,
        lambda call: len(repr(call.result).partition("shape=(")[2].partition(",")[0]) < 2,
        _swallowing,
    ],
)
@pytest.mark.parametrize("lengths", [[8, 9, 10, 11, 1, 30, 2], [11, 10, 9, 30, 1]])
def test_a_size_limit_holds_however_it_is_read(is_short, lengths):
    short, long = Row(np.add, is_short), Row(np.add)
    v = vector_on({ops.ADD: [short, long]})
    for n in lengths:
        v[:n] + v[:n]
    assert short.ran == [n for n in lengths if n < 10]
    assert long.ran == [n for n in lengths if n >= 10]


def test_one_layout_twice_is_not_taken_for_two_of_a_kind():
    row = Row(np.add, lambda call: call.operands[0] is call.operands[1])
    v = vector_on({ops.ADD: [row]})
    v[:5] + v[:5]
    v[:7] + v[:1]
    assert row.ran == [5]


def test_a_limit_that_moves_holds_once_choices_are_forgotten():
    limit = [10]
    short = Row(np.add, lambda call: call.size < limit[0])
    v = vector_on({ops.ADD: [short, Row(np.add)]})
    v[:12] + v[:12]
    limit[0] = 20
    forget_choices(v.device)
    v[:12] + v[:12]
    assert short.ran == [12]


def limited_subtraction(*later_routes):
    return vector_on(
        {
            ops.ADD: [Row(np.add, lambda call: call.size < 10)],
            ops.NEGATIVE: [Row(np.negative)],
            ops.SUBTRACT: [Composition(lambda x, y: x + -y), *later_routes],
        }
    )


@pytest.mark.parametrize("lengths", [[8, 9, 10, 11, 9], [11, 10, 9, 8, 12]])
def test_a_composition_is_left_where_one_of_its_steps_would_be(lengths):
    v = limited_subtraction()
    for n in lengths:
        with xp.profile() as counted:
            assert (v[1 : n + 1] - v[:n]).tolist() == [1] * n
        assert counted.host_fallbacks == ["subtract"] * (n >= 10)


def test_a_tentative_run_backs_out_to_the_next_route():
    later = Row(np.subtract)
    v = limited_subtraction(later)
    with xp.options(fallback="error"):
        for n in (8, 9, 10, 10, 11, 7):
            assert (v[1 : n + 1] - v[:n]).tolist() == [1] * n
    assert later.ran == [10, 10, 11]


@pytest.mark.parametrize("policy", ["warn", "error"])
def test_a_tentative_run_backs_out_to_the_host_as_a_whole(policy):
    v = limited_subtraction()
    v[:8] - v[:8], v[:9] - v[:9]
    said = pytest.warns if policy == "warn" else pytest.raises
    kind = xp.HostFallbackWarning if policy == "warn" else xp.UnsupportedError
    with xp.options(fallback=policy), said(kind, match="^subtract of float64"):
        v[:13] - v[:13]


def test_a_composition_that_leads_back_to_itself_at_a_later_size():
    circular = Composition(lambda x, y: x + -y if x.size < 10 else x - y)
    v = vector_on(
        {ops.ADD: [Row(np.add)], ops.NEGATIVE: [Row(np.negative)], ops.SUBTRACT: [circular]}
    )
    for n in (8, 9, 12):
        assert (v[1 : n + 1] - v[:n]).tolist() == [1] * n


def test_a_new_shape_needs_no_dry_run(monkeypatch):
    table = {ops.ADD: [Row(np.add)], ops.NEGATIVE: [Row(np.negative)]}
    v = vector_on(table | {ops.SUBTRACT: [Composition(lambda x, y: x + -y)]})
    v[:16] - v[:16]
    monkeypatch.delattr(dry_run, "steps_of")
    for n in range(2, 39):
        assert (v[1 : n + 1] - v[:n]).tolist() == [1] * n


class Store(Row):
    def bind(self, call):
        def run(target, source):
            self.ran.append(target.size)
            write(target, read(source))
            return target

        return run


def strided_stores(composition):
    """A device that stores only dense vectors, and negates only short ones."""
    store = Store(None, lambda call: call.operands[1].dense)
    negative = Row(np.negative, lambda call: call.size < 10)
    routes = [store, Composition(composition, lambda call: not call.operands[1].dense)]
    return store, vector_on({ops.ASSIGN: routes, ops.NEGATIVE: [negative]})


def test_a_write_that_is_the_last_step_needs_no_dry_run(monkeypatch):
    _, v = strided_stores(lambda target, x: ops.ASSIGN(target, xp.negative(-x)))
    w = xp.asarray(np.zeros(40), device=v.device)
    w[:3] = v[:6:2]
    with monkeypatch.context() as patch:
        patch.delattr(dry_run, "steps_of")
        w[:5] = v[:10:2]
    with xp.options(fallback="error"), pytest.raises(xp.UnsupportedError, match=r"^assign"):
        w[:12] = v[1:25:2]
    assert w.tolist() == [0, 2, 4, 6, 8] + [0] * 35


def test_a_write_of_several_steps_is_not_begun_unless_it_can_end():
    def clear_first(target, x):
        ops.ASSIGN(target, from_host(np.zeros(target.size), x.device))
        return ops.ASSIGN(target, xp.negative(-x))

    store, v = strided_stores(clear_first)
    w = xp.asarray(np.ones(40), device=v.device)
    w[:3] = v[:6:2]
    with xp.options(fallback="error"), pytest.raises(xp.UnsupportedError, match=r"^assign"):
        w[:12] = v[:24:2]
    assert store.ran == [3, 3]


def test_a_refusal_at_a_later_size_withdraws_the_kernel():
    def add_short(x, y):
        if x.size > 5:
            raise KernelRefusedError("too long")
        return x + y

    spare = Row(np.add, name="spare")
    v = vector_on({ops.ADD: [Row(add_short), spare]})
    v[:4] + v[:4]
    with pytest.warns(xp.DeviceWarning, match="too long"):
        assert (v[:6] + v[:6]).tolist() == list(range(0, 12, 2))
    v[:7] + v[:7]
    assert spare.ran == [6, 7]


def test_errors_are_raised_at_a_later_size(a2):
    for v in (xp.ones(9), xp.ones(9, device="cpu")):
        v[:3] + v[:3], v[:3] @ v[:3], xp.max(v[:3]), xp.add(v[:3], v[:3], out=v[3:6])
        with pytest.raises(ValueError, match="cannot be broadcast"):
            v[:3] + v[:4]
        with pytest.raises(ValueError, match="cannot multiply"):
            v[:3] @ v[:4]
        with pytest.raises(ValueError, match="empty"):
            xp.max(v[:0])
        with pytest.raises(ValueError, match="shape"):
            xp.add(v[:3], v[:3], out=v[4:8])
    with pytest.raises(ValueError, match="two devices"):
        xp.add(v[:4], v[:4], out=xp.ones(4))


def test_the_facts_of_a_layout_are_those_of_its_elements():
    rng, cpu = np.random.default_rng(0), xp.Device("cpu")
    for _ in range(2000):
        ndim = rng.integers(4)
        shape = tuple(rng.integers(1, 4, ndim).tolist())
        strides = tuple(rng.integers(-3, 7, ndim).tolist())
        layout = layout_of(cpu, xp.int8, shape, strides)
        places = [int(np.dot(index, strides)) for index in np.ndindex(shape)]
        assert (layout.low, layout.high) == (min(places), max(places) + 1)
        assert layout.dense == (places == list(range(len(places))))
        assert layout.forward == (min(places) == 0)
        assert layout.repeats == (0 in merge_axes(shape, strides)[1][0])
        assert not layout.overlaps or len(set(places)) < len(places)
