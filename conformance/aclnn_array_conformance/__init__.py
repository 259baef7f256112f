"""The `aclnn-array` command."""
