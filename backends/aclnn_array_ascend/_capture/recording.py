"""A graph's launches, bound to the capturing stream and a private pool."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple

from aclnn_array import Array
from aclnn_array.backend import Layout, new_array
from aclnn_array.backend.graphs import Graph, Task, bare_task, replay
from aclnn_array.backend.runtime import unrecorded
from aclnn_array_ascend._abi import COPY_ALIGNMENT
from aclnn_array_ascend._capture.private_pool import PrivatePool
from aclnn_array_ascend._kernel import LaneKernel
from aclnn_array_ascend._launch import Lane
from aclnn_array_ascend._pool import block_size, sized

if TYPE_CHECKING:
    from aclnn_array_ascend._backend import AscendBackend


class Recording(NamedTuple):
    """Where a replay reads and writes. None of these keeps its memory from the card's pool."""

    #: By buffer, for the graph's arguments.
    slots: dict[int, Array]
    #: The buffer of all the fed values, each taking the bytes that `fed_sizes` gives.
    fed: Any
    outputs: tuple[Array, ...]
    reserved: int


def fed_sizes(graph: Graph) -> list[int]:
    sizes = (graph.buffers[buffer].nbytes for buffer in graph.fed)
    return [size + -size % COPY_ALIGNMENT for size in sizes]


def _allocate(pool: PrivatePool, layout: Layout) -> Array:
    return new_array(sized(pool.take(block_size(layout.nbytes)), layout.nbytes), layout)


def _tasks(graph: Graph, pool: PrivatePool, lane: Lane) -> Iterator[Task]:
    """The steps, and the allocations that `replay` would otherwise make from the card's pool."""
    present = set(graph.held)

    def allocations(buffers: list[int]) -> Iterator[Task]:
        for buffer in buffers:
            if buffer not in present:
                present.add(buffer)
                yield Task(partial(_allocate, pool, graph.buffers[buffer]), (), (buffer,))

    for step in graph.steps:
        assert isinstance(step.kernel, LaneKernel)
        task = bare_task(step._replace(kernel=step.kernel.in_lane(lane)))
        present.update(task.creates)
        yield from allocations(task.buffers)
        yield task
    yield from allocations([*graph.outputs])


def prepare(
    backend: AscendBackend, graph: Graph, blocks: list[Any], recorder: Any
) -> Callable[[], Recording]:
    """What launches the steps on `recorder`. All the memory that they use goes into `blocks`."""
    pool, buffers, sizes = PrivatePool(backend.pool, blocks), graph.buffers, fed_sizes(graph)
    slots = {buffer: _allocate(pool, buffers[buffer]) for buffer in graph.arguments}
    fed = sized(pool.take(block_size(sum(sizes))), sum(sizes)) if sizes else None
    values = {
        buffer: new_array(fed, buffers[buffer], start // buffers[buffer].dtype.itemsize)
        for buffer, start in zip(graph.fed, accumulate([0, *sizes]), strict=False)
    }
    fixed = graph._replace(arguments=(), fed=(), held={**graph.held, **slots, **values})
    tasks = [*_tasks(fixed, pool, Lane(recorder, pool.take, {}))]
    constants = [x for task in tasks for x in task.operands if type(x) is Array]
    blocks += [x._buffer for x in (*graph.held.values(), *constants)]
    launch = unrecorded()(replay(fixed, tasks))
    return lambda: Recording(slots, fed, tuple(launch()), pool.reserved)
