"""The routes on an NVIDIA card. Each module contributes its `TABLE`."""
