"""Huawei Ascend NPUs: arrays in aclrt memory, and work done by CANN's aclnn operators.

PYTEST_DONT_REWRITE
"""

from aclnn_array_ascend._provider import AscendProvider as _AscendProvider

provider = _AscendProvider()

__all__ = ["provider"]
