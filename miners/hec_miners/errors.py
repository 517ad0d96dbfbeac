"""Errors that are the user's to mend."""


class HecError(ValueError):
    """A mistake in the input or the options. The message gives the cause and the remedy."""
