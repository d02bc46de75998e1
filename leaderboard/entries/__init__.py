"""An entry: one detector's raw predictions on one release, in a file that a stranger may send."""

from .description import About, Entry, without_paths
from .files import BadEntry, EntryFile, blamed_on, encode_entry

__all__ = ["About", "BadEntry", "Entry", "EntryFile", "blamed_on", "encode_entry", "without_paths"]
