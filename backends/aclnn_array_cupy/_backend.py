"""A card with its routes and its compiler, which are both written against `Card`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from aclnn_array import Device
from aclnn_array.backend import Call
from aclnn_array.backend.runtime import lazy_module
from aclnn_array_cupy._card import Card
from aclnn_array_cupy._installation import card_name, software
from aclnn_array_cupy._programs import digest_of_sources
from aclnn_array_cupy._routes import TABLE

if TYPE_CHECKING:
    from aclnn_array.backend import fusion
    from aclnn_array.backend.graphs import Graph, Program
    from aclnn_array_cupy._codegen import target
else:
    fusion = lazy_module("aclnn_array.backend.fusion")
    target = lazy_module("aclnn_array_cupy._codegen.target")


def fingerprint_of(cupy: Any, index: int) -> str:
    return f"{card_name(cupy, index)} {software(cupy)} kernels {digest_of_sources()}"


class CudaBackend(Card):
    table = TABLE
    _target: fusion.Target | None = None

    def describe(self) -> dict[str, str]:
        facts = {"chip": card_name(self.cupy, self.index), **software(self.cupy)}
        return {name: str(value) for name, value in facts.items()}

    def _target_on(self, device: Device) -> fusion.Target:
        self._target = self._target or target.CudaTarget(self, device)
        return self._target

    def _fuses(self, call: Call) -> bool:
        return fusion.why_unfused(self._target_on(call.device), call) is None

    def _compile(self, graph: Graph) -> Program:
        return fusion.fused_program(self._target_on(graph.device), graph)
