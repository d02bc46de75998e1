"""The street-scene paper's tables 1 and 5, for any runs, beside the figures that it published."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from ...core.errors import UserError
from ...core.files import read_text
from ...core.records import Record
from ..detectors import PROMPTS
from ..scoring import Scorer, Settings
from .assessment import Assessment

_IOU = {1: 0.5, 5: 0.1}
_RESAMPLES = 8  # the tables have no intervals


class PaperRow(Record, frozen=True, kw_only=True):
    """One detector and prompt, as a row of the street-scene paper's table 1 or 5."""

    release: str
    detector: str
    prompt: str
    """p1 to p5, a prompt of one's own, or nothing."""
    auprc: float
    ap: float
    ar: float
    tp: int | None = None
    fp: int | None = None
    fn: int | None = None
    published: "PaperRow | None" = None


def published_table(number: Literal[1, 5]) -> list[PaperRow]:
    """The street-scene paper's table 1 or 5, as published in arXiv 2506.23751.

    Each `release` is the name of the recipe that follows it.
    """
    rows = csv.DictReader(read_text(Path(__file__).with_name("published.csv")).splitlines())
    own = ({key: it for key, it in row.items() if it or key == "prompt"} for row in rows)
    chosen = [row for row in own if row.pop("table") == str(number)]
    return msgspec.convert(chosen, list[PaperRow], strict=False)


def paper_table(assessments: Sequence[Assessment], number: Literal[1, 5] = 1) -> list[PaperRow]:
    """Compute the paper's table 1 or 5 for these assessments, beside its published figures.

    It uses the paper's protocol, whatever the assessments' settings. Table 5 is at IoU 0.1.
    """
    published = {(it.release, it.detector, it.prompt): it for it in published_table(number)}
    settings, scorers, rows = Settings(protocol="paper", iou=_IOU[number]), {}, []
    for each in assessments:
        if (release := each.release) is None:
            raise UserError(f"The paper's labels are in the release, which {each} lacks.")
        if release.fingerprint not in scorers:
            scorers[release.fingerprint] = Scorer(release, settings, resamples=_RESAMPLES)
        recipe = release.manifest.origin.recipe
        is_papers = str(recipe.get("name")).startswith(f"{release.manifest.origin.scenes.name}-")
        detector = each.detector.name if each.detector else each.name
        for predictions in each.per_prompt:
            result, text = (
                scorers[release.fingerprint].evaluate(predictions).result,
                predictions.prompt,
            )
            prompt = f"p{PROMPTS.index(text) + 1}" if text in PROMPTS else text or ""
            figures = {key: getattr(result, key) for key in ("auprc", "ap", "ar", "tp", "fp", "fn")}
            row = PaperRow(
                release=str(release.identity), detector=each.name, prompt=prompt, **figures
            )
            theirs = published.get((recipe["name"], detector, prompt)) if is_papers else None
            rows.append(replace(row, published=theirs))
    return rows
