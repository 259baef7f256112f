"""What `Backend._compile` takes and gives, and ways to replay a graph.

It loads much of `compile`, so reach the modules that use it through `runtime.lazy_module`.
"""

from aclnn_array._compile.graph import Graph, Program, Ref, Step, describe_step
from aclnn_array._compile.inlining import eager_body, inlined
from aclnn_array._compile.replay import (
    HostValue,
    Script,
    Task,
    bare_task,
    call_eagerly,
    eager_task,
    planned,
    planned_task,
    replay,
    under_errstate,
)

__all__ = [
    "Graph", "HostValue", "Program", "Ref", "Script", "Step", "Task", "bare_task", "call_eagerly",
    "describe_step", "eager_body", "eager_task", "inlined", "planned", "planned_task", "replay",
    "under_errstate",
]  # fmt: skip
