"""How a command fails."""

USAGE_ERROR = 2
INTERRUPTED = 130


class UsageError(Exception):
    """The arguments, or a file that they name, cannot be used. Shown without a traceback."""
