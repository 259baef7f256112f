"""The `aclnn-array` command.

PYTEST_DONT_REWRITE
"""
