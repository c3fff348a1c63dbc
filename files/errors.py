"""The error that stands for a user's mistake."""


class UserError(Exception):
    """Its message names the cause and the remedy; the command line prints it without a traceback."""
