"""The words that prompts are made of."""

from pathlib import Path

from ...core.errors import UserError, unknown
from ...core.files import read_text
from ...core.names import composed

BUILT_IN = {name: Path(__file__).with_name(f"{name}.txt") for name in ("nouns", "keywords")}

_MAX_LENGTH = 200


def read_words(words: str | list[str]) -> list[str]:
    """A built-in list, a file with one to a line, or the words themselves. Sorted, each once."""
    lines = words if isinstance(words, list) else _lines_of(_locate(words))
    tidy = {" ".join(composed(line).lower().split()) for line in lines}
    found = sorted(word for word in tidy if word)
    if not found:
        raise UserError(f"painter.words: {words} holds no word.")
    if odd := [word for word in found if len(word) > _MAX_LENGTH or not word.isprintable()]:
        raise UserError(
            f"painter.words: {odd[0][:40]!r} is not a word or a phrase of up to {_MAX_LENGTH} "
            "characters. Give UTF-8 text, with one to a line."
        )
    return found


def _lines_of(path: Path) -> list[str]:
    lines = [line.partition("#")[0].strip() for line in read_text(path).splitlines()]
    for number, line in enumerate(lines, start=1):
        if set(line) & set(',;\t["'):
            raise UserError(
                f"{path}, line {number} looks like a list or a table: {line[:40]!r}. "
                "Give one word or phrase a line."
            )
    return lines


def _locate(name: str) -> Path:
    path = BUILT_IN.get(name.lower(), Path(name).expanduser())
    if path.suffix or path.is_file():
        return path
    raise unknown("word list", name, [*BUILT_IN, "FILE.txt", '["a word", "another"]'])
