"""A card with its routes and its compiler, which are both written against `Card`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from aclnn_array.backend import Call
from aclnn_array.backend.runtime import lazy_module
from aclnn_array_cupy._card import Card
from aclnn_array_cupy._installation import card_name, software
from aclnn_array_cupy._programs import digest_of_sources
from aclnn_array_cupy._routes import TABLE

if TYPE_CHECKING:
    from aclnn_array.backend.graphs import Graph, Program
    from aclnn_array_cupy._fusion import formulas, program
else:
    formulas = lazy_module("aclnn_array_cupy._fusion.formulas")
    program = lazy_module("aclnn_array_cupy._fusion.program")


def fingerprint_of(cupy: Any, index: int) -> str:
    return f"{card_name(cupy, index)} {software(cupy)} kernels {digest_of_sources()}"


class CudaBackend(Card):
    table = TABLE

    def describe(self) -> dict[str, str]:
        facts = {"chip": card_name(self.cupy, self.index), **software(self.cupy)}
        return {name: str(value) for name, value in facts.items()}

    def _fuses(self, call: Call) -> bool:
        return formulas.why_unfused(call) is None

    def _compile(self, graph: Graph) -> Program:
        return program.compile_graph(self, graph)
