"""`compile` on Ascend: a graph's launches are captured once, and replayed by one call."""
