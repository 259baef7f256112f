"""What the generated code may assume of a processor."""

from __future__ import annotations

from typing import NamedTuple


class Processor(NamedTuple):
    """As LLVM names them."""

    triple: str
    name: str
    #: Such as "+avx2,-avx512f".
    features: str

    def has(self, feature: str) -> bool:
        return f",+{feature}," in f",{self.features},"

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")

    @property
    def is_arm(self) -> bool:
        return self.triple.startswith(("aarch64", "arm64"))

    @property
    def vector_bytes(self) -> int:
        return 64 if self.has("avx512bw") else 32 if self.has("avx2") else 16

    @property
    def has_fma(self) -> bool:
        return self.is_arm or self.has("fma")

    @property
    def converts_float16(self) -> bool:
        return self.is_arm or self.has("f16c")
