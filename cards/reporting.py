"""`report`: one self-contained page on some runs."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..benchmark.release import Release
from ..benchmark.run import Run, read_predictions
from ..benchmark.scoring import Result, Scorer, Scores, Settings
from ..core.engine import Progress, Stage, silent
from ..core.errors import UserError
from ..core.files import PathLike, write_atomic
from ..core.folders import Manifest, own_folder
from .gallery import Gallery, Row
from .plots import precision_recall_path
from .rendering import render


class ReportManifest(Manifest, frozen=True, kw_only=True, tag="report"):
    pass


@dataclass(frozen=True)
class _PromptView:
    result: Result
    curve: str
    gallery: list[Row]


@dataclass(frozen=True)
class _RunView:
    name: str
    run: Run
    release: Release
    scores: Scores
    prompts: list[_PromptView]


def report(
    runs: PathLike | Sequence[PathLike],
    out: PathLike,
    settings: Settings | None = None,
    *,
    releases: Sequence[PathLike | Release] = (),
    progress: Progress = silent,
) -> Path:
    """Write `out/index.html`, with a section for each release. `releases` finds moved ones."""
    runs = [runs] if isinstance(runs, str | os.PathLike) else runs
    opened = list({run.path.resolve(): run for run in map(Run.open, runs)}.values())
    if not opened:
        raise UserError("A report needs at least one run. Make one with `oddroad detect`.")
    known = [Release.open(each) for each in releases]
    sections: dict[str, tuple[Release, Scorer, Gallery]] = {}
    for run in opened:
        release = run.find_release(*known)
        if release.fingerprint not in sections:
            known.append(release)
            scorer = Scorer(release, settings)
            sections[release.fingerprint] = release, scorer, Gallery(release, scorer.truth)
    names = _names(opened)

    def view(batch: Sequence[Run]) -> Iterator[_RunView]:
        for run in batch:
            release, scorer, gallery = sections[run.manifest.release.fingerprint]
            evaluations = [scorer.evaluate(each) for each in read_predictions(run, scorer.truth)]
            prompts = [
                _PromptView(each.result, precision_recall_path(each.curve), gallery.rows(each))
                for each in evaluations
            ]
            yield _RunView(names[run], run, release, scorer.summarise(evaluations), prompts)

    with own_folder(out, ReportManifest()) as folder:
        by_release = defaultdict(list)
        for each in Stage("Scoring runs", view).collect(opened, progress):
            by_release[each.release.fingerprint].append(each)
        best_first = [
            sorted(each, key=lambda it: -it.scores.headline.auprc) for each in by_release.values()
        ]
        write_atomic(folder / "index.html", render("report.html", sections=best_first).encode())
    return folder / "index.html"


def _names(runs: Sequence[Run]) -> dict[Run, str]:
    """A run goes by its detector, and by its folder too where that would not tell it apart."""
    keys = {run: (run.manifest.detector.name, run.manifest.release.fingerprint) for run in runs}
    times = Counter(keys.values())
    return {
        run: key[0] if times[key] == 1 else f"{key[0]} ({run.path.resolve().name})"
        for run, key in keys.items()
    }
