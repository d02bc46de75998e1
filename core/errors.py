"""Mistakes that the user can mend, and the words to describe them."""

import logging
import sys
from collections.abc import Iterable, Sequence
from importlib.util import find_spec

log = logging.getLogger("oddroad")
"""Notes for the user. Only `cli` prints."""

MODULES_OF_EXTRA = {
    "build": ("cv2", "skimage", "torch", "torchvision", "transformers", "diffusers", "accelerate"),
    "cluster": ("distributed", "dask_jobqueue"),
    "curate": ("fiftyone", "cv2", "skimage"),
    "detect": ("torch", "torchvision", "transformers", "timm"),
    "yolo": ("cv2", "torch", "torchvision", "transformers", "ultralytics"),
}


class UserError(Exception):
    """A fault in the input. The message names the file, the cause and the cure."""


def missing_modules(extra: str, *only: str) -> list[str]:
    return [name for name in only or MODULES_OF_EXTRA[extra] if find_spec(name) is None]


def require_extra(extra: str, *only: str) -> None:
    """Check for an extra's modules, or for `only` those of them that the work at hand needs."""
    if missing := missing_modules(extra, *only):
        raise UserError(
            f"This needs oddroad's `{extra}` extra ({', '.join(missing)} not found).\n"
            f"Run: {install_command(extra)}"
        )


def install_command(extra: str) -> str:
    """pip finds oddroad installed, be it from a checkout, a wheel or git, and adds the extra."""
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    pip = f"{python} -m pip install" if find_spec("pip") else f"uv pip install --python {python}"
    return f'{pip} "oddroad[{extra}]"'


def unknown(what: str, name: str, known: Iterable[str]) -> UserError:
    """The error for a name that is not one of `known`, with the nearest that is."""
    from difflib import get_close_matches

    known = sorted(known)
    nearest = get_close_matches(name.lower(), known, n=1)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return UserError(f"Unknown {what} '{name}'.{hint}\nChoose from: {', '.join(known)}.")


def some(items: Sequence[str], separator: str = ", ", shown: int = 5) -> str:
    """The first few items, and how many more there are."""
    rest = [f"and {len(items) - shown:,} more"] if len(items) > shown else []
    return separator.join([*items[:shown], *rest])


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
