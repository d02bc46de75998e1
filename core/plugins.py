"""Finding an implementation by its built-in name, or as `module:attribute`."""

import pkgutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .errors import UserError, unknown


def load_plugin(what: str, name: str, built_in: Mapping[str, str]) -> Any:
    """Import the object that `name` stands for. Never pass a name read from a release."""
    if name.lower() in built_in:
        return pkgutil.resolve_name(built_in[name.lower()])
    if ":" not in name:
        raise unknown(what, name, [*built_in, "module:attribute"])
    # Unlike `python`, an installed command does not look in the current folder.
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    module, _, attribute = name.rpartition(":")
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        cure = "The module must be installed, or lie in the current folder."
        if module.endswith(".py"):
            cure = f"Name the module and not its file: {Path(module).stem}:{attribute}. {cure}"
        elif found := getattr(sys.modules.get(module), "__file__", None):
            cure = f"Name something that {found} defines."
        raise UserError(f"Cannot load the {what} '{name}': {error}.\n{cure}") from error
