"""Descriptors, executors, workspaces and aliasing (R16, R25 to R43)."""

import numpy as np
import pytest

from tests.sim.raw import NULL, TO_DEVICE, Out, breaks, fails, ffi, on_a_thread, same


@pytest.fixture
def x(cann):
    return cann.put(np.arange(64), "float32")


@pytest.mark.parametrize(
    ("rule", "code", "change"),
    [
        (25, 107000, lambda x: {"data": x.data + 4, "storage": 8}),
        (16, 107000, lambda x: {"data": x.data + 32, "storage": 8}),
        (26, 561103, lambda x: {"strides": (2,), "storage": 4}),
        (26, 561103, lambda x: {"offset": 1, "storage": 4}),
        (26, 107000, lambda x: {"storage": 80}),
        (16, 107000, lambda x: {"storage": 65}),
        (27, 161002, lambda x: {"strides": (-1,), "offset": 3}),
        (27, 161002, lambda x: {"offset": -1}),
        (27, 161002, lambda x: {"shape": (-4,)}),
        (28, 161002, lambda x: {"shape": (1,) * 8 + (4,)}),
        (29, 107000, lambda x: {"data": NULL}),
        (19, 107000, lambda x: {"data": ffi.cast("void*", 4096)}),
        (30, 161002, lambda x: {"format": 0}),
    ],
)
def test_a_bad_tensor_is_caught_in_phase_1(cann, x, rule, code, change):
    with breaks(cann, rule, code):
        cann.launch("Neg", x.but(shape=(4,)).but(**change(x)), cann.empty((4,)))
    assert set(cann.sim.leaks()) == {"device blocks", "streams"}


def test_strides_and_offsets_count_elements(cann, x):
    view = x.but(shape=(2, 3, 2), strides=(0, 1, 10), offset=5)
    same(cann.map("Abs", view), [[[5, 15], [6, 16], [7, 17]]] * 2)


def test_a_strided_output_leaves_its_gaps_alone(cann, x):
    cann.launch("InplaceFillScalar", x.but(shape=(2,), strides=(2,), offset=1), -1.0)
    same(cann.get(x)[:5], [0, -1, 2, -1, 4])


def test_constructors_copy_their_arguments(cann, x):
    dims = ffi.new("int64_t[]", [2, 3])
    tensor = cann.aclCreateTensor(dims, 2, 0, NULL, 0, 2, dims, 2, x.data)
    dims[0] = 9
    assert cann.shape_of(tensor) == (2, 3)
    assert cann.shape_of(cann.tensor(x.but(shape=()))) == ()
    assert not cann.aclCreateTensor(NULL, 2, 0, NULL, 0, 2, dims, 2, x.data)


def test_a_null_argument(cann, x):
    with fails(161001):
        cann.launch("Neg", x, None)


def test_pool_blocks_must_keep_their_spare_bytes(cann, x):
    first = x.but(shape=(16,), storage=16)
    with breaks(cann, 16):
        cann.launch("Neg", first, first.but(data=x.data + 64))
    cann.launch("Neg", first, first.but(data=x.data + 128))


def test_descriptors_are_destroyed_once_and_by_their_own_kind(cann, x):
    tensor = cann.tensor(x)
    cann.ok(cann.aclDestroyTensor(NULL))
    with breaks(cann, 33):
        cann.ok(cann.aclDestroyScalar(ffi.cast("aclScalar*", tensor)))
    with breaks(cann, 33):
        cann.ok(cann.aclDestroyTensor(ffi.cast("aclTensor*", int(ffi.cast("int", tensor)) + 1)))
    cann.ok(cann.aclDestroyTensor(tensor))
    with breaks(cann, 33):
        cann.ok(cann.aclDestroyTensor(tensor))


def test_a_list_owns_its_members(cann, x):
    member = cann.tensor(x)
    for members in ([], [member, member]):
        with breaks(cann, 32):
            cann.ok(not cann.aclCreateTensorList(members, len(members)))
    tensors = cann.aclCreateTensorList([member], 1)
    with breaks(cann, 32):
        cann.ok(cann.aclDestroyTensor(member))
    cann.ok(cann.aclDestroyTensorList(tensors))
    assert "descriptors" not in cann.sim.leaks()


def test_a_descriptor_lives_until_phase_2_and_serves_one_call(cann, x):
    tensor = cann.tensor(x)
    _, executor = cann.plan("Neg", tensor, tensor)
    with breaks(cann, 33):
        cann.plan("Neg", tensor, tensor)
    cann.ok(cann.aclDestroyTensor(tensor))
    with breaks(cann, 33):
        cann.ok(cann.aclnnNeg(NULL, 0, executor, cann.stream))
    assert "executors" not in cann.sim.leaks()


@pytest.mark.parametrize(
    ("rule", "misuse"),
    [
        (34, lambda c, e, x: c.aclnnNeg(NULL, 0, e, NULL) or c.aclnnNeg(NULL, 0, e, NULL)),
        (34, lambda c, e, x: c.aclnnNeg(NULL, 0, e, NULL) or c.aclDestroyAclOpExecutor(e)),
        (34, lambda c, e, x: c.aclDestroyAclOpExecutor(e) or c.aclnnNeg(NULL, 0, e, NULL)),
        (4, lambda c, e, x: c.aclnnAbs(NULL, 0, e, NULL)),
        (18, lambda c, e, x: c.aclrtFree(x.data) or c.aclnnNeg(NULL, 0, e, NULL)),
        (10, lambda c, e, x: c.aclrtSetDevice(1) or c.aclnnNeg(NULL, 0, e, NULL)),
    ],
)
def test_misuse_of_an_executor(cann, x, rule, misuse):
    _, executor = cann.plan("Neg", cann.tensor(x), cann.tensor(x))
    with breaks(cann, rule):
        cann.ok(misuse(cann, executor, x))


def test_both_phases_stay_on_one_thread(cann, x):
    _, executor = cann.plan("Neg", cann.tensor(x), cann.tensor(x))
    with breaks(cann, 36):
        on_a_thread(
            lambda: cann.ok(cann.aclrtSetDevice(0) or cann.aclnnNeg(NULL, 0, executor, NULL))
        )


@pytest.mark.parametrize(
    ("rule", "workspace"),
    [
        (39, lambda c, size, x: (NULL, size)),
        (39, lambda c, size, x: (c.malloc(size), size - 1)),
        (39, lambda c, size, x: (c.malloc(size // 4), size)),
        (39, lambda c, size, x: (x.data, size)),
        (16, lambda c, size, x: (c.malloc(size + 64) + 32, size)),
        (16, lambda c, size, x: (c.malloc(size - 32), size)),
    ],
)
def test_a_bad_workspace(cann, x, rule, workspace):
    strided = x.but(shape=(32,), strides=(2,))
    size, executor = cann.plan("Neg", cann.tensor(strided), cann.tensor(cann.empty((32,))))
    with breaks(cann, rule):
        cann.ok(cann.aclnnNeg(*workspace(cann, size, x), executor, cann.stream))


def test_a_workspace_is_scribbled_on_and_serves_one_stream(cann, x):
    workspace = cann.put(np.zeros(4096, "uint8"))

    def total(stream):
        out = cann.empty(())
        cann.launch("ReduceSum", x, [0], False, "f", out, workspace=workspace.data, stream=stream)

    total(cann.stream)
    total(cann.stream)
    with breaks(cann, 39):
        total(NULL)
    assert cann.get(workspace)[:1024].all()


@pytest.mark.parametrize(
    ("operator", "source", "out"),
    [
        ("Neg", {"shape": (4,)}, {"shape": (4,), "offset": 1}),
        ("Neg", {"shape": (2, 2)}, {"shape": (2, 2), "strides": (1, 2)}),
        ("Neg", {"shape": (4,), "offset": 32}, {"shape": (4,), "strides": (0,)}),
        ("Neg", {"shape": (3, 3), "offset": 32}, {"shape": (3, 3), "strides": (4, 2)}),
        ("Inverse", {"shape": (2, 2)}, {"shape": (2, 2)}),
    ],
)
def test_overlap(cann, x, operator, source, out):
    with breaks(cann, 40):
        cann.launch(operator, x.but(**source), x.but(**out))


def test_two_outputs_overlap(cann, x):
    out = cann.empty(())
    with breaks(cann, 40):
        cann.launch("Slogdet", x.but(shape=(2, 2)), out, out)


def test_interleaved_views_do_not_overlap(cann, x):
    evens = x.but(shape=(3,), strides=(2,))
    cann.launch("InplaceCopy", evens.but(offset=1), evens)
    same(cann.get(x)[:6], [0, 0, 2, 2, 4, 4])
    cann.launch("InplaceFillScalar", x.but(shape=(3, 2), strides=(2, 3)), 9.0)
    same(cann.get(x)[:8], [9, 0, 9, 9, 9, 9, 6, 9])


def test_an_awkward_scatter_has_no_wide_unsigned_kernel(cann):
    values = np.arange(6).reshape(2, 3)
    target = cann.empty((2, 3), "uint32").but(strides=(1, 2))
    with fails(561103):
        cann.launch("InplaceCopy", target, values.astype("uint32"))
    cann.launch("InplaceCopy", target.but(dtype=np.dtype("int32")), values.astype("int32"))
    same(cann.get(target).ravel(), [0, 3, 1, 4, 2, 5])


def test_cast_needs_contiguous_booleans(cann):
    flags = cann.put([True] * 4).but(shape=(2,), strides=(2,))
    with breaks(cann, 41):
        cann.run("Cast", flags, "int8", Out((2,), "int8"))


def test_an_output_that_empty_input_left_unwritten(cann):
    sign, logarithm = cann.empty(()), cann.empty(())
    cann.launch("Slogdet", cann.empty((0, 0)), sign, logarithm)
    with breaks(cann, 29):
        cann.get(sign)
    with breaks(cann, 29):
        cann.map("Neg", logarithm)
    cann.ok(cann.aclrtMemcpy(sign.data, 4, bytes(4), 4, TO_DEVICE))
    cann.launch("InplaceFillScalar", logarithm, 2.0)
    assert (cann.get(sign), cann.get(logarithm)) == (0, 2)
