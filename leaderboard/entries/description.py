"""What an entry says about itself, and what it may say."""

from typing import Literal

import msgspec

from ...benchmark.releases.versions import Sha256
from ...benchmark.run import DetectorSettings
from ...core.errors import UserError
from ...core.models import ModelRef
from ...core.records import Record
from .limits import MAX_PROMPTS
from .text import MAX_NAME, check_impersonal, check_line, check_link, tidy, without_path

_MAX_LINKS, _MAX_CLASSES, _MAX_PROMPT = 5, 10_000, 4000

Precision = Literal["fp32", "bf16", "fp16", "int8", "mixed"]


class About(Record, frozen=True, kw_only=True, omit_defaults=True):
    """What an author says of an entry. Nothing here is checked against the predictions."""

    version: str | None = None
    links: tuple[str, ...] = ()
    licence: str | None = None
    precision: Precision | None = None
    """For predictions files. A run has recorded its own."""
    training_data: str | None = None
    trained_on_scenes: bool = False
    run_by: str | None = None

    def check(self) -> None:
        if len(self.links) > _MAX_LINKS:
            raise UserError(f"--link may be given {_MAX_LINKS} times at most.")
        texts = [
            ("--version", self.version),
            ("--licence", self.licence),
            ("--training-data", self.training_data),
            ("--run-by", self.run_by),
            *(("--link", it) for it in self.links),
        ]
        for option, text in texts:
            if text is not None:
                check_line(option, text)
                check_impersonal(option, text)
        for link in self.links:
            check_link(link)


class Entry(Record, frozen=True, omit_defaults=True):
    """It has no place for `verified`, which is the maintainer's word and kept elsewhere."""

    name: str
    fingerprint: Sha256
    detector: DetectorSettings | None
    """None for predictions files that name no prompts."""
    about: About = About()
    account: str | None = None
    """Who may replace it by a pull request: `hf:LOGIN` or `git:LOGIN`."""
    classes: tuple[str, ...] = ()
    """On SCROD, what the column `label` counts in."""

    @property
    def prompts(self) -> tuple[str, ...]:
        return self.detector.prompts if self.detector else ()

    def check(self) -> None:
        check_line("--name", self.name, MAX_NAME)
        if self.name != tidy(self.name):
            raise UserError("--name has spaces to spare, or is not in Unicode's form NFC.")
        self.about.check()
        if self.account is not None:
            check_line("The login", self.account, MAX_NAME)
        if len(self.prompts) > MAX_PROMPTS or len(self.classes) > _MAX_CLASSES:
            raise UserError(f"It may have {MAX_PROMPTS} prompts and {_MAX_CLASSES:,} classes.")
        texts = [*self.prompts, *self.classes]
        if detector := self.detector:
            texts += [detector.name, detector.precision]
            texts += msgspec.structs.astuple(detector.model) if detector.model else ()
        if any(len(it) > _MAX_PROMPT or not tidy(it).isprintable() for it in texts):
            raise UserError(
                f"A prompt, class or model has {_MAX_PROMPT} printable letters at most."
            )


def without_paths(detector: DetectorSettings) -> DetectorSettings:
    model = detector.model and ModelRef(*map(without_path, msgspec.structs.astuple(detector.model)))
    return msgspec.structs.replace(detector, name=without_path(detector.name), model=model)
