"""The fusion compiler: from a graph to kernels in a typed loop IR. See docs/compiler.md."""
