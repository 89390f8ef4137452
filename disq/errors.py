"""The one error that users are meant to see."""


class DisqError(Exception):
    """A problem that the user can mend. The message names the place, the cause and the remedy.

    Commands print it without a traceback, pages show it, and a job that meets it fails with it.
    """
