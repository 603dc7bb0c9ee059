"""The exception and warning classes."""


class TwomodeError(Exception):
    """The base class of all errors that a caller's input can cause."""


class InputError(TwomodeError, ValueError):
    """Data or an argument cannot be used as given."""


class FormulaError(InputError):
    """A measure is unknown, does not parse, or gives a value that is not finite."""


class UnknownIdError(InputError, LookupError):
    """An id is not in the graph."""


class TooLargeError(TwomodeError):
    """A result would not fit in memory, on the disk, or in the chosen format."""


class MissingExtraError(TwomodeError, ImportError):
    """An optional dependency is not installed."""


class TwomodeWarning(UserWarning):
    """A condition that does not stop the computation. The command line prints it as a note."""
