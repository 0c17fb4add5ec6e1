"""Errors that the user can fix. The command line prints each as one line."""


class InputError(ValueError):
    """A file, name or setting is wrong. The message says which, and what to do."""


def first_line(error: Exception) -> str:
    """The gist of another library's error."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
