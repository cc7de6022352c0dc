"""The one exception that commands show as a line of text instead of a traceback."""


class InputError(ValueError):
    """Something the user can mend. The message names the cause."""
