"""What submitters may write: short lines of text, and links to the web."""

import re
import unicodedata
from pathlib import PureWindowsPath
from urllib.parse import urlsplit

from ...core.errors import UserError
from ...core.files import digest

MAX_NAME, MAX_TEXT = 80, 300

_ROOTED = r"(?:[/\\]|~[/\\]|[A-Za-z]:[/\\])"
_LOCAL_PATH = re.compile(rf"(?:^|[\s(\"'=]|hf:)\.*{_ROOTED}[^\s/\\]+[/\\]|(?:^|\s)~[/\\]|file:/")
_TOKEN = re.compile(r"\b(?:hf|gh[opsu]|github_pat)_\w{20,}")


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def slug(name: str) -> str:
    """Names that differ only in letter case are one name, as on many file systems."""
    key = tidy(name).casefold()
    readable = re.sub(r"[^a-z0-9]+", "-", key).strip("-")[:100] or "entry"
    return f"{readable}-{digest(key.encode())[:8]}"


def without_path(name: str) -> str:
    """Of each part of a model that was named by a path or behind a login, only the last name."""

    def cleaned(part: str) -> str:
        match = re.fullmatch(rf"(hf:)?((?:\.*{_ROOTED}|\w+://[^/]*@).*)", part)
        return (
            (match[1] or "") + PureWindowsPath(match[2].partition("?")[0]).name if match else part
        )

    return _TOKEN.sub("…", " + ".join(map(cleaned, name.split(" + "))))


def printable(text: str, most: int = 400) -> str:
    """For a message that quotes a stranger's file, and goes to a terminal or a page."""
    line = "".join(it if it.isprintable() else "?" for it in " ".join(text.split()))
    return line if len(line) <= most else f"{line[:most]}…"


def check_line(what: str, text: str, most: int = MAX_TEXT) -> None:
    if not (0 < len(text) <= most and text.isprintable()):
        raise UserError(f"{what} needs 1 to {most} printable characters.")


def check_impersonal(what: str, text: str) -> None:
    if _TOKEN.search(text) or _LOCAL_PATH.search(text):
        raise UserError(f"{what} holds a token or a local path, and others read it. Leave it out.")


def check_link(link: str) -> None:
    try:
        parts = urlsplit(link)
    except ValueError:
        parts = urlsplit("")
    is_web = link.startswith(("http://", "https://")) and parts.hostname
    if not is_web or "@" in parts.netloc or re.search(r"[\s\\]", link):
        raise UserError("--link needs an address that starts with https:// or http://, no login.")
