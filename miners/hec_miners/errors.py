"""Errors that are the user's to mend."""

from hec_miners.wording import as_argument, spelt


class HecError(ValueError):
    """A mistake in the input or the options. The message gives the cause and the remedy.

    `message` still names its settings, so it is the form to pass on or to build upon. The error's
    text spells them for Python.
    """

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message

    def __str__(self) -> str:
        return spelt(self.message, as_argument)


def message_of(problem: BaseException) -> str:
    """Any error's text, in the form to pass on."""
    return problem.message if isinstance(problem, HecError) else str(problem)
