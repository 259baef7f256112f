"""The C functions that the simulator offers."""

from aclnn_array_sim._calls import (  # noqa: F401
    compiler,
    descriptors,
    graphs,
    kernels,
    memory,
    process,
    streams,
)
from aclnn_array_sim._calls.launch import PHASE_1_SUFFIX, operator_export
from aclnn_array_sim._config import Config
from aclnn_array_sim._exports import EXPORTS, Export
from aclnn_array_sim._operators import PLANNERS


def find_export(config: Config, symbol: str) -> Export | None:
    operator = symbol.removesuffix(PHASE_1_SUFFIX)
    if symbol in config.missing or operator in config.missing:
        return None
    if operator not in PLANNERS:
        return EXPORTS.get(symbol)
    if config.operators is not None and operator not in config.operators:
        return None
    return operator_export(symbol)
