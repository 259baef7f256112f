"""Generated code touches nothing outside its arrays. If it did, the child process would crash."""

import pytest

SCRIPT = """
    import ctypes, math, mmap
    import numpy as np
    import aclnn_array as xp
    from aclnn_array_numpy import _compiled
    from aclnn_array_numpy._codegen import chains, target
    from aclnn_array_numpy._codegen.processor import Processor
    from tests.cpu.programs import CASES, assert_like_numpy, whole_numbers

    def guarded(nbytes):
        page = mmap.PAGESIZE
        room = nbytes + -nbytes % page
        memory = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
        for start in (0, page + room):
            address = ctypes.c_void_p(memory.ctypes.data + start)
            assert ctypes.CDLL(None).mprotect(address, ctypes.c_size_t(page), 0) == 0
        return memory[page + at_the_end * (room - nbytes) :][:nbytes]

    def place(x):
        copy = guarded(x.nbytes).view(x.dtype).reshape(x.shape)
        copy[...] = x
        return copy

    xp.set_default_device("cpu")
    _compiled.MIN_ELEMENTS = chains._WORTH_ALIGNING = 0
    chains.aligned_empty = guarded  # Results and temporaries.
    own = target.target_for({processor})
    target.target_for = lambda host: own
    for at_the_end in (False, True):
        for function, shapes in CASES:
            assert_like_numpy(function, *(whole_numbers(*x) for x in shapes), place=place)
    print("done", flush=True)
    ctypes.string_at(guarded(10).ctypes.data + 10, 1)
"""


@pytest.mark.parametrize("processor", ["host", "SSE4"], indirect=True)
def test_arrays_between_guard_pages(processor, run_python):
    """The script's last line shows that one byte too many is noticed."""
    done = run_python(SCRIPT.format(processor=processor), status=-11)
    assert done.stdout == "done\n"
