"""One detector on one release, scored: what every analysis starts from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.errors import unknown
from ..predictions import Predictions
from ..releases.release import Release
from ..run import DetectorSettings
from ..scoring import Scorer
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
    """One detector on one release, scored: what `assess` returns, and every analysis takes."""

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
