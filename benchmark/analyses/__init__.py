"""Where a detector is blind. Each analysis is a call that returns data."""

from .sizes import size_classes

__all__ = ["size_classes"]
