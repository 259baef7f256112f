"""A simulated CANN, for machines without an NPU. It says nothing of an NPU's speed or rounding.

PYTEST_DONT_REWRITE
"""

from aclnn_array_sim._provider import SimulatorProvider as _SimulatorProvider

provider = _SimulatorProvider()

__all__ = ["provider"]
