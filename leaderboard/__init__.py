"""A board holds raw predictions; its site is scored from them."""

from .board import add
from .ranking import Standing
from .site import build

__all__ = ["Standing", "add", "build"]
