"""Finding systematic errors without the full grid."""

from .searching import Searched, search

__all__ = ["Searched", "search"]
