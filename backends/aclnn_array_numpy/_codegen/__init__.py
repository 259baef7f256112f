"""Fused code on the CPU, through LLVM. `target` is the way in."""
