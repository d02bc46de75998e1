"""One detector on one release, scored: what every analysis starts from."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ...core.engine import Progress, Stage, one_by_one, silent
from ...core.errors import UserError, unknown
from ...core.files import PathLike
from ..predictions import Predictions
from ..readers import BoxFormat
from ..release import Release
from ..run import DetectorSettings, Run, as_run, read_predictions
from ..scoring import Scorer, Settings
from ..truth import Floats, Indices, Truth


@dataclass(frozen=True)
class Objects:
    """The objects to find, in the truth's order."""

    rows: Indices
    image: Indices
    boxes: Floats
    concept: np.ndarray
    scene: np.ndarray

    @classmethod
    def of(cls, truth: Truth) -> "Objects":
        rows = np.flatnonzero(~truth.crowd)
        scenes = np.array([str(it.id if it.scene is None else it.scene) for it in truth.images])
        image = truth.image[rows]
        return cls(rows, image, truth.boxes[rows], np.array(truth.concepts), scenes[image])

    @property
    def sizes(self) -> Floats:
        return np.sqrt(self.boxes[:, 2] * self.boxes[:, 3])

    @property
    def feet(self) -> Floats:
        """Where each stands. Its centre would also tell how tall it is."""
        return self.boxes[:, :2] + self.boxes[:, 2:] * (0.5, 1)


class Assessment:
    def __init__(
        self,
        name: str,
        scorer: Scorer,
        per_prompt: Sequence[Predictions],
        detector: DetectorSettings | None = None,
        release: Release | None = None,
    ) -> None:
        """Without a `release`, there are only labels, and no pictures."""
        self.name, self.scorer, self.detector, self.release = name, scorer, detector, release
        self.per_prompt = per_prompt
        self.evaluations = [scorer.evaluate(each) for each in per_prompt]
        self.scores = scorer.summarise(self.evaluations)

    def __repr__(self) -> str:
        return f"<Assessment of {self.name} on {self.scores.release}>"

    @property
    def prompts(self) -> list[str | None]:
        return [each.prompt for each in self.per_prompt]

    @cached_property
    def objects(self) -> Objects:
        return Objects.of(self.scorer.truth)

    def missed(self, prompt: str | None = None, paper_score: float | None = None) -> Floats:
        """For each object, the share of the prompts that miss it; 0 or 1 for one `prompt`.

        Misses count at each prompt's own score for one false alarm an image. Under the paper's
        protocol they count at `paper_score`, or else at the threshold.
        """
        found = [scores >= floors[0] for scores, floors in self.hits(prompt, paper_score)]
        return 1 - np.mean(found, axis=0)

    def hits(
        self, prompt: str | None = None, paper_score: float | None = None
    ) -> Iterator[tuple[Floats, Floats]]:
        """For each prompt, each object's score or NaN, and the resamples' least that counts."""
        if prompt is not None and prompt not in self.prompts:
            raise unknown("prompt", prompt, filter(None, self.prompts))
        settings = self.scorer.settings
        for each in (it for it in self.evaluations if prompt in (None, it.result.prompt)):
            scores, floors = np.full(len(self.scorer.truth.boxes), np.nan), each.floor_draws
            scores[each.matches.found] = each.predictions.scores[each.matches.hits]
            if settings.protocol == "paper":
                floors = np.full_like(floors, paper_score or settings.threshold)
            yield scores[self.objects.rows], floors


def assess(
    predictions: PathLike,
    release: PathLike | Release | None = None,
    settings: Settings | None = None,
    *,
    box_format: BoxFormat | None = None,
) -> Assessment:
    """Score a run, which knows its release, or a predictions file on `release`."""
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
) -> list[Assessment]:
    """`releases` finds those that have moved. Predictions files need exactly one."""
    given = [Release.open(each) for each in releases]
    known, scorers = list(given), dict[str, Scorer]()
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
            scorers[release.fingerprint] = Scorer(release, settings)
        jobs.append((path, run, release))
    names = dict(zip((path for path, _, _ in jobs), _names(jobs), strict=True))

    def work(job: tuple[Path, Run | None, Release]) -> Assessment:
        path, run, release = job
        scorer = scorers[release.fingerprint]
        per_prompt = read_predictions(path, scorer.truth, box_format)
        return Assessment(names[path], scorer, per_prompt, run and run.manifest.detector, release)

    return Stage("Scoring", one_by_one(work)).collect(jobs, progress)


def _names(jobs: Sequence[tuple[Path, Run | None, Release]]) -> list[str]:
    """By the detector or the file, and by as much of the path as tells those of a release apart."""

    def name(path: Path, run: Run | None, depth: int) -> str:
        parts = path.resolve().parts
        if run is None:
            return "/".join(parts[-1 - depth :]) if depth else path.resolve().stem
        return run.manifest.detector.name + (f" ({'/'.join(parts[-depth:])})" if depth else "")

    depths = [0] * len(jobs)
    while True:
        keys = [
            (name(*job[:2], at), job[2].fingerprint) for job, at in zip(jobs, depths, strict=True)
        ]
        times = Counter(keys)
        if len(times) == len(keys):
            return [each for each, _ in keys]
        depths = [at + (times[key] > 1) for key, at in zip(keys, depths, strict=True)]
