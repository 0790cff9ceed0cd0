"""The exceptions: one for each exit code, and one for a server that does not answer."""

from typing import Any


class Error(Exception):
    """Partita could not do what was asked. The text is its own message, with the likely fix.

    `answer` is what the call would have returned, where Partita answered all the same: a `Build`, `Rows`, or the JSON
    of `wait`. Otherwise it is None.
    """

    def __init__(self, message: str, answer: Any = None) -> None:
        super().__init__(message)
        self.answer = answer


class UnmetError(Error):
    """Exit 1: a job or a check failed, the command was interrupted, or something is blocked or not there."""


class UsageError(Error):
    """Exit 2: bad usage, a bad project, or a token that does not allow this."""


class StoreError(Error):
    """Exit 3: a store or the ledger failed."""


class ServerError(Error):
    """A server cannot be reached, is busy or is stopping."""
