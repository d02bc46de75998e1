"""`doctor`: what works on this machine, and what to do about the rest."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, confirm

from ..core.errors import UserError, missing_modules, plural
from . import completing, options, output

if TYPE_CHECKING:
    from ..core.checkup import Check

_STYLES = {"ok": "", "note": "yellow", "failed": "red"}


def doctor(
    names: Annotated[
        list[str] | None,
        Argument(
            metavar="[NAME]...",
            help="With --weights: detectors, sam, road, dinov2, inpaint-hybrid, inpaint-single, "
            "cut, recolour, rotate, upscale, outpaint or captioner. By default, all.",
            autocompletion=completing.models,
        ),
    ] = None,
    weights: Annotated[
        bool, Option("--weights", help="Run real models on known pictures. It downloads them.")
    ] = False,
    model: options.DetectorModel = None,
    overrides: options.Overrides = None,
    device: options.Device = None,
    precision: Annotated[
        options.Precision | None,
        Option(case_sensitive=False, help="By default, as in real work."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Check the device, the extras, MongoDB, the Hub login and the disk; or prove the models.

    The exit status is 1 if a check failed. Something optional that is missing is only a note.

    Example: oddroad doctor

    Example: oddroad doctor --weights owlv2 sam inpaint-hybrid --device cuda
    """
    if weights:
        from .. import builder

        proofs = builder.prove(
            names or (), model=model, overrides=overrides or (), device=device, precision=precision
        )
        _warn_of_downloads(names)
        checks = _shown(proofs, as_json)
    elif names or model or overrides or precision:
        raise UserError("Names, --model, --set and --precision go with --weights.")
    else:
        checks = _shown(_machine(device), as_json)
        if not missing_modules("build"):
            output.note("To prove the models too: oddroad doctor --weights")
    failed = sum(it.state == "failed" for it in checks)
    if as_json:
        output.as_json({"ok": not failed, "checks": checks})
    if failed:
        output.note(f"{failed} of {plural(len(checks), 'check')} failed.", "red")
        raise Exit(1)


def _machine(device: str | None) -> Iterator["Check"]:
    from ..core import checkup

    yield checkup.check_device(device)
    yield from checkup.check_extras()
    if missing_modules("curate"):
        cure = "Only `curate` uses it. Install the curate extra first."
        yield checkup.Check("MongoDB", "note", "not looked for", cure)
    else:
        from .. import builder

        yield builder.check_database()
    yield checkup.check_login()
    yield from checkup.check_disks()


def _warn_of_downloads(names: list[str] | None) -> None:
    size = "up to several GB for a model" if names else "tens of GB for all models"
    output.note(f"This downloads the weights that are not here yet: {size}.", "yellow")
    if not names:
        output.note("For fewer, name them: oddroad doctor --weights owlvit sam")
        if sys.stdin.isatty() and sys.stderr.isatty():
            confirm("Go on?", default=True, abort=True, err=True)


def _shown(checks: Iterable["Check"], as_json: bool) -> list["Check"]:
    """Each as it comes, since one may take minutes. Beside JSON, they are progress."""
    show = output.note if as_json else output.result
    done, pending = [], iter(checks)
    while True:
        with redirect_stdout(sys.stderr):  # a detector may print
            check = next(pending, None)
        if check is None:
            return done
        done.append(check)
        show(f"{check.state:<7}{check.name:<15} {check.detail}", _STYLES[check.state])
        for line in check.cure.splitlines():
            show(f"{'':<23}{line}", "")
