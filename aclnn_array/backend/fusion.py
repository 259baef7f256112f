"""The fusion compiler, for a backend that generates kernels. See docs/compiler.md.

It loads much of `compile`, so reach the modules that use it through `runtime.lazy_module`.
"""

from aclnn_array._fusion.builder import Builder, subroutine
from aclnn_array._fusion.coverage import graph_of, why_unfused
from aclnn_array._fusion.expansions import BASIC
from aclnn_array._fusion.extraction import Argument
from aclnn_array._fusion.indices import Index, linear, variable
from aclnn_array._fusion.interpreter import execute, interpret, interpret_kernel
from aclnn_array._fusion.ir import Block, Node, Routine, Table, live, routines_of, uses, walk
from aclnn_array._fusion.kernel import (
    Access,
    Bound,
    Kernel,
    Parameter,
    Phases,
    Scalar,
    Write,
    index_of,
)
from aclnn_array._fusion.lowering import COMPLEX_AS_PAIRS, Expansions, Lowering, Rules
from aclnn_array._fusion.maths import MATHS
from aclnn_array._fusion.printer import listing
from aclnn_array._fusion.program import fused_program
from aclnn_array._fusion.reindexing import (
    least_stride,
    reduces_columns,
    split_at_quotients,
    unrolled,
)
from aclnn_array._fusion.report import lines_of
from aclnn_array._fusion.schedule import Launch, Schedule
from aclnn_array._fusion.script import KernelScript, KernelTask, tasks_of
from aclnn_array._fusion.semantics import evaluate
from aclnn_array._fusion.softfloat.tables import SOFT, SPLITS
from aclnn_array._fusion.target import Launcher, Limits, Run, Target
from aclnn_array._fusion.trials import Trial, objection
from aclnn_array._fusion.values import SHORT_AXIS

__all__ = [
    "BASIC", "COMPLEX_AS_PAIRS", "MATHS", "SHORT_AXIS", "SOFT", "SPLITS", "Access", "Argument",
    "Block", "Bound", "Builder", "Expansions", "Index", "Kernel", "KernelScript", "KernelTask",
    "Launch", "Launcher", "Limits", "Lowering", "Node", "Parameter", "Phases", "Routine", "Rules",
    "Run", "Scalar", "Schedule", "Table", "Target", "Trial", "Write", "evaluate", "execute",
    "fused_program", "graph_of", "index_of", "interpret", "interpret_kernel", "least_stride",
    "linear", "lines_of", "listing", "live", "objection", "reduces_columns", "routines_of",
    "split_at_quotients", "subroutine", "tasks_of", "unrolled", "uses", "variable", "walk",
    "why_unfused",
]  # fmt: skip
