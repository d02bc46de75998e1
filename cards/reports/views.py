"""What a report shows of each detector, and of each release."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from ...benchmark import analyses
from ...benchmark.analyses import Assessment, Comparison
from ..charts import Series, line_chart
from ..drawing import Axis, Drawing
from ..gallery import Gallery, Row
from ..tables import Table
from . import figures, findings
from .maps import SceneMaps, scene_maps

_SCENES_MAPPED, _SCENES_LISTED = 6, 12
_FIGURES = ("auprc", "ap", "ap50", "ar", "recall_at_1fp")


class DetectorView:
    """It shows pictures only if the assessment has its release."""

    def __init__(self, assessment: Assessment) -> None:
        self.assessment, self.name, self.scores = assessment, assessment.name, assessment.scores
        self.release = self.scores.release and self.scores.release.fingerprint
        self.title = f"{self.name} on {self.scores.release}"
        self.sizes = analyses.recall_by_size(assessment)
        self.concepts = analyses.recall_by_concept(assessment)
        self.scenes = analyses.misses_per_scene(assessment)
        self.spots = analyses.blind_spots(assessment)
        self.explanation = analyses.place_against_meaning(assessment)
        self.prompts = (
            analyses.prompt_sensitivity(assessment) if len(assessment.prompts) > 1 else None
        )

        mapped = analyses.mapped_scenes(assessment)
        blind_first = dict.fromkeys([*(spot.scene for spot in self.spots), *mapped])
        self.unmapped = max(0, len(mapped) - _SCENES_MAPPED)
        self.maps: list[SceneMaps] = [
            scene_maps(assessment, scene, self.spots)
            for scene in list(blind_first)[:_SCENES_MAPPED]
        ]
        gallery = Gallery(it, assessment.scorer.truth) if (it := assessment.release) else None
        self.galleries = [gallery.rows(each) for each in assessment.evaluations] if gallery else []

    @property
    def findings(self) -> list[str]:
        return list(findings.of_detector(self))

    def curves(self) -> Drawing:
        return figures.precision_recall(self.title, self.assessment.evaluations)

    def by_size(self) -> Drawing:
        return figures.recalls(f"Recall by size, {self.title}", self.sizes)

    def by_concept(self) -> Drawing:
        return figures.recalls(f"Recall by concept, {self.title}", figures.both_ends(self.concepts))

    def by_prompt(self) -> Drawing:
        return figures.prompts(self.title, self.scores.results)

    def explained(self) -> Drawing:
        return figures.explained(self.title, self.explanation)


class Duel(NamedTuple):
    comparison: Comparison
    pictures: list[Row]

    def table(self) -> Table:
        both = self.comparison
        sides = ((both.first, both.only_first), (both.second, both.only_second))
        return Table(
            ["image", "found_only_by"], [[it, name] for name, own in sides for it in own], 2
        )


class ReleaseView:
    def __init__(self, views: Sequence[DetectorView]) -> None:
        self.views = sorted(views, key=lambda view: -view.scores.headline.auprc)
        best = self.views[0]
        self.scores, self.release = best.scores, best.assessment.release
        self.has_controls = bool(self.scores.results[0].controls)
        pairs = (
            combinations(self.views, 2) if len(views) < 4 else ((best, it) for it in self.views[1:])
        )
        self.duels = [_duel(first.assessment, second.assessment) for first, second in pairs]

    @property
    def findings(self) -> list[str]:
        return [findings.of_comparison(each.comparison, self.scores.images) for each in self.duels]

    def table(self) -> Table:
        ends = [f"{name}{end}" for name in _FIGURES for end in ("", "_low", "_high")]
        rows = [
            [view.name, result.prompt]
            + [it for name in _FIGURES for it in (getattr(result, name), *result.intervals[name])]
            + [result.tp, result.fp, result.fn]
            for view in self.views
            for result in view.scores.results
        ]
        return Table(["detector", "prompt", *ends, "tp", "fp", "fn"], rows, text_columns=2)

    def scene_table(self, whole: bool = False) -> Table:
        """The most missed first."""
        rows = [
            [scene, *(view.scenes[scene] for view in self.views)] for scene in self.views[0].scenes
        ]
        rows.sort(key=lambda row: -sum(row[1:]))
        return Table(
            ["Scene", *(it.name for it in self.views)], rows if whole else rows[:_SCENES_LISTED]
        )

    def by_scene(self) -> Drawing:
        count = len(self.views[0].scenes)
        ranks = range(1, count + 1)
        series = [Series(view.name, ranks, list(view.scenes.values())) for view in self.views]
        across = Axis("Scenes, from the most missed", 1, count)
        return line_chart(f"Misses by scene, {self.scores.release}", series, across, figures.MISSED)


def _duel(first: Assessment, second: Assessment) -> Duel:
    comparison = analyses.compare(first, second)
    if first.release is None:
        return Duel(comparison, [])
    gallery = Gallery(first.release, first.scorer.truth)
    sides = ((first, comparison.only_first), (second, comparison.only_second))
    return Duel(comparison, [gallery.row(f"Only {it.name} finds", images) for it, images in sides])
