"""`compile`: tracing a function into a graph, and running that. Nothing here names a backend."""
