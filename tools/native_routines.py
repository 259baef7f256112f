"""Runs a routine of the fusion IR over NumPy arrays in machine code, for tests of many cases."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array.backend.fusion import Access, Builder, Kernel, Parameter, Routine, Write, variable
from aclnn_array_numpy._codegen import jit, runtime
from aclnn_array_numpy._codegen.kernels import Compiled
from aclnn_array_numpy._codegen.processor import Processor
from aclnn_array_numpy._codegen.rules import rules_for


def native(
    routine: Routine, processor: Processor | None = None
) -> Callable[..., Sequence[NDArray[Any]]]:
    """A function like `partial(interpret, routine)`, for arrays that are not empty."""
    chosen = processor or jit.host()
    given, wanted = ([x.dtype for x in nodes] for nodes in (routine.parameters, routine.results))

    @cache
    def chain(size: int) -> Callable[..., bool]:
        builder, at = Builder(), variable("i0", size)
        loads = [builder.emit("load", x, (), Access(slot, at)) for slot, x in enumerate(given)]
        results = enumerate(builder.inline(routine, loads), len(given))
        parameters = [Parameter(x, is_written=False, high=size) for x in given]
        parameters += [Parameter(x, is_written=True, high=size) for x in wanted]
        kernel = Kernel((size,) * (size > 1), (), tuple(parameters), (), ())
        kernel = kernel.with_stores(
            builder, [Write(Access(slot, at), x) for slot, x in results], ()
        )
        compiled = Compiled(kernel.lowered(rules_for(chosen)), chosen)
        launches = compiled.launches([(slot, 0) for slot in range(len(parameters))])
        return runtime.chain(launches, compiled, is_long=True)

    def run(*arguments: Any) -> list[NDArray[Any]]:
        arrays = np.broadcast_arrays(
            *(np.asarray(*pair) for pair in zip(arguments, given, strict=True))
        )
        results = [np.empty(arrays[0].shape, dtype) for dtype in wanted]
        runtime.start_workers()
        chain(arrays[0].size)(*map(np.ascontiguousarray, arrays), *results)
        return results

    return run
