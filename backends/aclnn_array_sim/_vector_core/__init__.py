"""The A2's vector core: Ascend C source, built for the host and run on a strict model."""
