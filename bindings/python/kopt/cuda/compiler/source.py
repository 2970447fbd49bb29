"""A function's source, and the errors that point into it."""


class TypingError(TypeError):
    """A function cannot be compiled. The message shows the line, and names the cause."""


class PrecisionWarning(UserWarning):
    """A literal turns float32 arithmetic into float64, which a GPU does at half the speed or far less."""
