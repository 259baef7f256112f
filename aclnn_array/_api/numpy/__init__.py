"""What NumPy has and the standard lacks, by the subjects of NumPy's reference.

Each module loads when one of its functions is first used.
"""
