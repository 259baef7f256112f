"""float64 and 64-bit integers for a target whose lanes have 32 bits. `tables` has the expansions.

Results are IEEE's to the bit, but for the sign and payload of a NaN. The code needs only wrapping
int32 arithmetic, shifts by constants, and float32 on normal numbers. No result depends on how the
target rounds a quotient or a square root.
"""
