"""From runs and predictions files to scores, for street scenes and for SCROD."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..core.engine import Progress, Stage, one_by_one, silent
from ..core.errors import UserError
from ..core.files import PathLike
from .analyses import Assessment
from .cars import CarAssessment, CarScorer, CarScores
from .predictions import Predictions
from .readers import BoxFormat
from .releases.release import Release
from .run import DetectorSettings, Run, as_run, read_predictions
from .scoring import Scorer, Scores, Settings
from .truth import Truth


def scorer_for(truth: PathLike | Release, settings: Settings | None = None) -> Scorer | CarScorer:
    opened = Truth.open(truth, (settings or Settings()).wanted_labels)
    return CarScorer(opened, settings) if opened.trials else Scorer(opened, settings)


def assessed(
    name: str,
    scorer: Scorer | CarScorer,
    per_prompt: Sequence[Predictions],
    detector: DetectorSettings | None = None,
    release: Release | None = None,
) -> Assessment | CarAssessment:
    kind: Any = CarAssessment if isinstance(scorer, CarScorer) else Assessment
    return kind(name, scorer, per_prompt, detector, release)


def score(
    truth: PathLike | Release,
    predictions: PathLike,
    settings: Settings | None = None,
    *,
    box_format: BoxFormat | None = None,
    progress: Progress = silent,
) -> Scores | CarScores:
    """Score a run or predictions files against a release or a COCO annotation file."""
    scorer = scorer_for(truth, settings)
    per_prompt = read_predictions(predictions, scorer.truth, box_format, progress)
    if isinstance(scorer, CarScorer):
        name = _name(Path(predictions), as_run(predictions), 0)
        return CarAssessment(name, scorer, per_prompt).scores
    # One thread: NumPy uses the cores itself, and each prompt in flight adds its memory.
    stage = Stage("Scoring", one_by_one(scorer.evaluate), threads=1)
    return scorer.summarise(stage.collect(per_prompt, progress))


def assess(
    predictions: PathLike,
    release: PathLike | Release | None = None,
    settings: Settings | None = None,
    *,
    box_format: BoxFormat | None = None,
) -> Any:
    """Score a run, which knows its release, or a predictions file on `release`.

    It gives an `Assessment`; for a SCROD release, a `CarAssessment`.
    """
    releases = [] if release is None else [Release.open(release)]
    if releases and (run := as_run(predictions)):
        run.check_made_on(releases[0].identity)
    return assess_all([predictions], releases, settings, box_format=box_format)[0]


def assess_all(
    sources: Sequence[PathLike],
    releases: Sequence[PathLike | Release] = (),
    settings: Settings | None = None,
    *,
    box_format: BoxFormat | None = None,
    progress: Progress = silent,
) -> list[Assessment | CarAssessment]:
    """Score several runs or predictions files, those of one release on the same resamples.

    `releases` finds those that have moved. Predictions files need exactly one.
    """
    given = [Release.open(each) for each in releases]
    known, scorers = list(given), dict[str, Scorer | CarScorer]()
    jobs: list[tuple[Path, Run | None, Release]] = []
    for path in {Path(it).resolve(): Path(it) for it in sources}.values():
        if run := as_run(path):
            known.append(release := run.find_release(*known))
        elif len(given) == 1:
            (release,) = given
        else:
            raise UserError(
                f"{path} is no run, so it does not say what it was made on. If it holds "
                "predictions, name their one release with --release."
            )
        if release.fingerprint not in scorers:
            scorers[release.fingerprint] = scorer_for(release, settings)
        jobs.append((path, run, release))
    names = dict(zip((path for path, _, _ in jobs), _names(jobs), strict=True))

    def work(job: tuple[Path, Run | None, Release]) -> Assessment | CarAssessment:
        path, run, release = job
        scorer = scorers[release.fingerprint]
        per_prompt = read_predictions(path, scorer.truth, box_format)
        return assessed(names[path], scorer, per_prompt, run and run.manifest.detector, release)

    return Stage("Scoring", one_by_one(work)).collect(jobs, progress)


def _name(path: Path, run: Run | None, depth: int) -> str:
    parts = path.resolve().parts
    if run is None:
        return "/".join(parts[-1 - depth :]) if depth else path.resolve().stem
    return run.manifest.detector.name + (f" ({'/'.join(parts[-depth:])})" if depth else "")


def _names(jobs: Sequence[tuple[Path, Run | None, Release]]) -> list[str]:
    """By the detector or the file, and by as much of the path as tells those of a release apart."""
    depths = [0] * len(jobs)
    while True:
        keys = [
            (_name(*it[:2], at), it[2].fingerprint) for it, at in zip(jobs, depths, strict=True)
        ]
        times = Counter(keys)
        if len(times) == len(keys):
            return [each for each, _ in keys]
        depths = [at + (times[key] > 1) for key, at in zip(keys, depths, strict=True)]
