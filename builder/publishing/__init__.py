"""Putting releases on the Hugging Face Hub, whole or as patches only."""

from .publisher import Publication, publish
from .restoring import restore

__all__ = ["Publication", "publish", "restore"]
