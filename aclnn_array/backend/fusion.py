"""The fusion compiler, for a backend that generates kernels. See docs/compiler.md.

It loads much of `compile`, so reach the modules that use it through `runtime.lazy_module`.
"""

from aclnn_array._fusion.builder import Builder, subroutine
from aclnn_array._fusion.expansions import BASIC
from aclnn_array._fusion.indices import Index, linear, variable
from aclnn_array._fusion.interpreter import interpret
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
from aclnn_array._fusion.target import Launcher, Limits, Target

__all__ = [
    "BASIC", "COMPLEX_AS_PAIRS", "MATHS", "Access", "Block", "Bound", "Builder", "Expansions",
    "Index", "Kernel", "Launcher", "Limits", "Lowering", "Node", "Parameter", "Phases", "Routine",
    "Rules", "Scalar", "Table", "Target", "Write", "index_of", "interpret", "linear", "listing",
    "live", "routines_of", "subroutine", "uses", "variable", "walk",
]  # fmt: skip
