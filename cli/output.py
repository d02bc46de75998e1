"""Results go to standard output; progress, notes and errors to standard error."""

import io
import logging
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta
from functools import cache
from typing import TYPE_CHECKING

from ..core.errors import log

if TYPE_CHECKING:
    from rich.console import Console

    from ..core.engine import Progress

_SECONDS_BETWEEN_LOG_LINES = 30


@cache
def _console(stderr: bool) -> "Console":
    from rich.console import Console

    # Without markup, brackets in a user's paths and prompts stay text.
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)
    if not console.is_terminal:
        console.width = 1000  # a pipe has no width to squeeze a table into
    return console


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage(), "yellow" if record.levelno >= logging.WARNING else "dim")


def set_up() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # not every locale has our dashes
    log.addHandler(_Notes())
    log.setLevel(logging.INFO)
    log.propagate = False
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("DIFFUSERS_VERBOSITY", "critical")  # it logs a .bin file as an error
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # or PyTorch spends much on page faults
    if not sys.stderr.isatty():  # in a log, a library's bar is a line of a thousand returns
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
        os.environ.setdefault("TQDM_DISABLE", "1")
    if not (sys.stdout.isatty() or os.environ.get("FORCE_COLOR")):
        os.environ.setdefault("_TYPER_FORCE_DISABLE_TERMINAL", "1")  # in GitHub's CI, it colours


def note(text: str, style: str = "dim") -> None:
    if sys.stderr.isatty():
        _console(stderr=True).print(text, style=style, soft_wrap=False)
    else:
        print(text, file=sys.stderr)


def error(text: str) -> None:
    note(f"Error: {text}", "red")


def result(text: str, style: str = "") -> None:
    _console(stderr=False).print(text, style=style)


def as_json(value: object) -> None:
    import typer

    from ..core.records import to_json

    typer.echo(to_json(value), nl=False)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> None:
    from rich import box
    from rich.table import Table

    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(headings):
        is_text = index < text_columns
        grid.add_column(
            heading, justify="left" if is_text else "right", overflow="fold", no_wrap=not is_text
        )
    for row in rows:
        grid.add_row(*row)
    _console(stderr=False).print(grid, soft_wrap=False)


def progress() -> "AbstractContextManager[Progress]":
    """Bars on a terminal; in a log, a line now and then."""
    return _bars() if sys.stderr.isatty() else nullcontext(_log_lines())


class _Pace:
    """Each stage's rate and time left, from the work done since this command began it."""

    def __init__(self) -> None:
        self._starts: dict[str, tuple[float, int]] = {}

    def __call__(self, label: str, done: int, total: int) -> str:
        began, before = self._starts.setdefault(label, (time.monotonic(), done))
        if done == total:
            del self._starts[label]  # a stage may come again
        seconds = time.monotonic() - began
        if done <= before or seconds < 1:
            return ""
        each = seconds / (done - before)
        rate = f"{each:,.1f} s each" if each > 1 else f"{1 / each:,.1f} a second"
        left = timedelta(seconds=round(each * (total - done)))
        return f"{rate}, {left} left" if done < total else rate


def _log_lines() -> "Progress":
    last, pace = time.monotonic(), _Pace()

    def update(label: str, done: int, total: int) -> None:
        nonlocal last
        speed = pace(label, done, total)
        if done == total or time.monotonic() - last > _SECONDS_BETWEEN_LOG_LINES:
            last = time.monotonic()
            note(f"{label}: {done:,} of {total:,}" + (speed and f" ({speed})"))

    return update


@contextmanager
def _bars() -> Iterator["Progress"]:
    from rich import progress as rich

    bars = rich.Progress(
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(bar_width=24),
        rich.MofNCompleteColumn(),
        rich.TimeElapsedColumn(),
        rich.TextColumn("{task.fields[pace]}", style="dim"),
        console=_console(stderr=True),
    )
    tasks: dict[str, rich.TaskID] = {}
    pace = _Pace()

    def update(label: str, done: int, total: int) -> None:
        if label not in tasks:
            bars.start()
            tasks[label] = bars.add_task(label, total=total, completed=done, pace="")
        bars.update(tasks[label], completed=done, total=total, pace=pace(label, done, total))

    try:
        yield update
    finally:
        bars.stop()


def next_step(*words: str | os.PathLike[str]) -> None:
    """The `oddroad` command that usually follows. Words in capitals are the user's to choose."""
    note(f"Next: oddroad {' '.join(map(quoted, words))}")


def quoted(path: str | os.PathLike[str]) -> str:
    """A path for a command that the user may paste into a shell."""
    text = os.fspath(path)  # cmd.exe knows no single quotes
    return subprocess.list2cmdline([text]) if sys.platform == "win32" else shlex.quote(text)
