"""Fused code on the CPU, through LLVM. `program` is the way in."""
