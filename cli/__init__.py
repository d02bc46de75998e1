"""The `oddroad` command. Commands import what they need when they run, so `--help` is instant."""

import atexit
import gc
import os
import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from ..core import VERSION
from ..core.errors import UserError
from . import (
    building,
    curating,
    demo,
    detectors,
    doctor,
    evaluating,
    leaderboard,
    output,
    releases,
    scrod,
)
from .interrupting import quiet_interrupts

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)

for _panel, _commands in {
    "Start here": [demo.demo, doctor.doctor],
    "Make a benchmark": [
        building.recipes,
        building.build,
        curating.triage,
        curating.curate,
        curating.decisions,
        building.release,
    ],
    "Share it": [releases.verify, releases.diff, releases.export, releases.publish],
    "Test a detector": [
        evaluating.evaluate,
        detectors.detectors,
        evaluating.detect,
        evaluating.score,
        evaluating.report,
    ],
}.items():
    for _command in _commands:
        app.command(rich_help_panel=_panel)(_command)
app.add_typer(scrod.app, name="scrod", rich_help_panel="Test a detector")
app.add_typer(leaderboard.app, name="leaderboard", rich_help_panel="Test a detector")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"oddroad {VERSION}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Put odd objects on real roads, and see where object detectors overlook them.

    Example: oddroad demo
    """


def _restart_in_utf8() -> None:
    """In the C locale, accents in arguments and file names are no text to Python."""
    if sys.getfilesystemencoding() == "ascii":
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])


def _with_home(argument: str) -> str:
    """A shell leaves the `~` in `--out=~/work` and in quotes, and a folder would get that name."""
    return re.sub(r"\A(--[\w-]+=)?~(?=/|\Z)", lambda it: f"{it[1] or ''}{Path.home()}", argument)


def main() -> None:
    _restart_in_utf8()
    gc.set_threshold(100_000)  # by default, collecting takes a tenth of a short command
    atexit.register(gc.freeze)  # and at its end, another twentieth
    output.set_up()
    sys.argv[1:] = map(_with_home, sys.argv[1:])
    try:
        with quiet_interrupts():
            app(prog_name="oddroad")
    except UserError as error:
        output.error(str(error))
        sys.exit(2)
    except MemoryError:
        output.error("Out of memory. Close other programs, or use a computer with more.")
        sys.exit(2)
    except OSError as error:
        place = f": {error.filename}" if error.filename else ""
        output.error(f"{error.strerror or error}{place}. Mend that, and repeat the command.")
        sys.exit(2)
