"""The one exception that the command line shows as a plain line."""


class LuxkitError(Exception):
    """Something the user can fix. The message is one line: the cause, then the fix."""
