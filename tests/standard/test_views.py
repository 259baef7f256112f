"""Any sequence of views and writes leaves the same memory as in NumPy."""

import operator

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

import aclnn_array as xp
from tests.standard.moved_values import assert_identical

UPDATES = st.sampled_from([operator.iadd, operator.isub])


class ViewsAndWrites(RuleBasedStateMachine):
    @initialize(dtype=st.sampled_from([xp.float32, xp.int64, xp.uint16, xp.complex128]))
    def start(self, dtype):
        values = np.arange(48).reshape(3, 4, 4).astype(dtype)
        self.pairs = [(values, xp.asarray(values, copy=True))]

    def pick(self, data):
        return self.pairs[-data.draw(st.integers(1, len(self.pairs)))]

    def keep(self, theirs, ours):
        assert_identical(ours, theirs)
        if theirs.size:
            self.pairs.append((theirs, ours))

    def overlapping(self, data, shape):
        """A view of the first array that has this shape, and its copy in NumPy."""
        size, flat = (
            int(np.prod(shape)),
            [x.__array_namespace__().reshape(x, -1) for x in self.pairs[0]],
        )
        start, step = data.draw(st.integers(0, 48 - size)), data.draw(st.sampled_from([1, -1]))
        theirs, ours = (x[start : start + size][::step] for x in flat)
        return theirs.reshape(shape).copy(), xp.reshape(ours, shape)

    @rule(data=st.data())
    def take_a_slice(self, data):
        theirs, ours = self.pick(data)
        key = data.draw(hnp.basic_indices(theirs.shape, allow_newaxis=True, max_dims=4))
        self.keep(np.asarray(theirs[key]), ours[key])

    @rule(data=st.data())
    def permute_and_flip(self, data):
        theirs, ours = self.pick(data)
        if theirs.ndim:
            order = data.draw(st.permutations(range(theirs.ndim)))
            self.keep(np.flip(theirs.transpose(order), 0), xp.flip(xp.permute_dims(ours, order), 0))

    @rule(data=st.data())
    def reshape(self, data):
        theirs, ours = self.pick(data)
        rows = data.draw(st.sampled_from([n for n in range(1, 7) if not theirs.size % n]))
        self.keep(theirs.reshape(rows, -1), xp.reshape(ours, (rows, -1)))

    @rule(data=st.data())
    def assign(self, data):
        theirs, ours = self.pick(data)
        theirs[...], ours[...] = self.overlapping(data, theirs.shape)

    @rule(data=st.data(), update=UPDATES)
    def update(self, data, update):
        pair = self.pick(data)
        for target, source in zip(pair, self.overlapping(data, pair[0].shape), strict=True):
            update(target, source)

    @rule(data=st.data(), value=st.integers(0, 99))
    def fill_by_mask(self, data, value):
        theirs, ours = self.pick(data)
        mask = data.draw(hnp.arrays(bool, theirs.shape[:2]))
        theirs[mask] = ours[xp.asarray(mask)] = value

    @rule(data=st.data())
    def write_by_index(self, data):
        theirs, ours = self.pick(data)
        if theirs.ndim:
            length = theirs.shape[-1]
            index = data.draw(
                st.lists(st.integers(-length, length - 1), min_size=1, max_size=length)
            )
            source, ours[..., index] = self.overlapping(data, (*theirs.shape[:-1], len(index)))
            for position, place in enumerate(index):
                theirs[..., place] = source[..., position]

    @invariant()
    def all_memory_agrees(self):
        for theirs, ours in self.pairs:
            assert_identical(ours, theirs)


def test_views_and_writes_match_numpy(device):
    runs = 40 if str(device) == "cpu" else 6
    run_state_machine_as_test(
        ViewsAndWrites, settings=settings(max_examples=runs, stateful_step_count=15)
    )
