"""Optional dependencies."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType


def install_command(extra: str) -> str:
    return f"run `pip install '.[{extra}]'` in devoid's source folder"


def require(module: str, extra: str) -> ModuleType:
    """Import an optional module, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(f"this needs {error.name}: {install_command(extra)}") from error


def require_torch(extra: str, what: str = "this") -> None:
    """Say how to install torch and transformers, if they are missing, without importing them."""
    if missing := [module for module in ("torch", "transformers") if not find_spec(module)]:
        raise ImportError(f"{what} needs {missing[0]}: {install_command(extra)}")
