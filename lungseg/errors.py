"""The one error that users are meant to see."""


class InputError(ValueError):
    """An input or option is refused. The message names the cause and the remedy."""
