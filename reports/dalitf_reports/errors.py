"""The error that the command line shows without a traceback."""


class InputError(Exception):
    """Wrong usage or an unreadable input. The message names the cause; the exit code is 2."""
