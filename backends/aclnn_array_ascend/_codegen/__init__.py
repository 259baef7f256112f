"""The Ascend target of the fusion compiler. See docs/compiler.md."""
