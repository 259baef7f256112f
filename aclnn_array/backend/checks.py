"""First-use checks of abilities that are not kernels.

It loads the checks, so reach the modules that use it through `runtime.lazy_module`.
"""

from aclnn_array._checks.isolation import in_child
from aclnn_array._checks.trial import Verdict
from aclnn_array._checks.verdicts import ability_objection, failed_kernels, vouched

__all__ = ["Verdict", "ability_objection", "failed_kernels", "in_child", "vouched"]
