"""Names that are the same text on every system."""

import unicodedata
from pathlib import Path


def composed(name: str) -> str:
    """macOS may split an accent from its letter, and a file's name may be no valid text at all."""
    text = name.encode(errors="surrogateescape").decode(errors="replace")
    return unicodedata.normalize("NFC", text)


def name_below(folder: Path, path: Path) -> str:
    return composed(path.relative_to(folder).as_posix())
