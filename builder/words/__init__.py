"""The words that prompts are made of."""

from pathlib import Path

from ...core.errors import UserError, unknown
from ...core.files import read_text

BUILT_IN = {name: Path(__file__).with_name(f"{name}.txt") for name in ("nouns", "keywords")}

_MAX_LENGTH = 200


def read_words(words: str | list[str]) -> list[str]:
    """A built-in list, a file with one to a line, or the words themselves. Sorted, each once."""
    lines = words if isinstance(words, list) else read_text(_locate(words)).splitlines()
    tidy = {" ".join(line.lower().split()) for line in lines}
    found = sorted(word for word in tidy if word and not word.startswith("#"))
    if not found:
        raise UserError(f"painter.words: {words} holds no word.")
    if odd := [word for word in found if len(word) > _MAX_LENGTH or not word.isprintable()]:
        raise UserError(
            f"painter.words: {odd[0][:40]!r} is not a word or a phrase of up to {_MAX_LENGTH} "
            "characters. Give UTF-8 text, with one to a line."
        )
    return found


def _locate(name: str) -> Path:
    path = BUILT_IN.get(name.lower(), Path(name).expanduser())
    if path.suffix or path.is_file():
        return path
    raise unknown("word list", name, [*BUILT_IN, "FILE.txt", '["a word", "another"]'])
