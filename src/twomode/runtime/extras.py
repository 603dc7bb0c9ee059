"""Import optional dependencies."""

from importlib import import_module
from types import ModuleType

from twomode.errors import MissingExtraError


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or raise MissingExtraError with the command that installs `extra`."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"This needs {module}, which could not be imported ({error}). "
            f'Install it from twomode\'s source directory with: pip install ".[{extra}]"'
        ) from error
