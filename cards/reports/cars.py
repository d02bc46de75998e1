"""What a report shows of a SCROD release."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...benchmark.cars import CarAssessment, Subgroup, subgroups
from ...benchmark.cars.statistics import Rate
from ...benchmark.cars.verdicts import MISSED
from ...core.errors import plural
from ..charts import Bar, bar_chart
from ..drawing import Axis, Drawing
from ..gallery import Gallery, Picture
from ..tables import Cell, Table

_SEEDS_SHOWN = 16


class FindingView(NamedTuple):
    subgroup: Subgroup
    sentence: str
    seeds: list[Picture]
    cured: list[Picture]


class CarsView:
    def __init__(self, assessments: Sequence[CarAssessment]) -> None:
        self.assessments = sorted(assessments, key=lambda each: each.mean.rate)
        first = self.assessments[0]
        self.scorer, self.release = first.scorer, first.release
        self.truth = self.scorer.truth
        self.attributes = [
            it for it, own in self.scorer.trials.table.values.items() if len(own) > 1
        ]
        self._gallery = Gallery(self.release, self.truth) if self.release else None
        self.subgroups = [self._view(each) for each in subgroups(self.assessments)]

    def findings(self, assessment: CarAssessment) -> Iterator[str]:
        result = assessment.result
        if not self.truth.search:
            wrong = result.commonest_wrong_class
            yield (
                f"It misses {result.missed:.1%} of the cars, takes {result.another_vehicle:.1%} "
                f"for another vehicle and {result.another_class:.1%} for something else."
                + (f" Its commonest wrong class is “{wrong}”." if wrong else "")
            )
        own = [
            it
            for it in self.subgroups
            if self.truth.search or it.subgroup.found_for == assessment.name
        ]
        yield from (_sentence(each.subgroup, assessment.name) for each in own[:3])
        if len(own) != len(own[:3]):
            yield f"The table has {plural(len(own) - 3, 'more subgroup')}."
        elif not own:
            yield "No systematic error was confirmed."
        if not self.truth.search and (limit := assessment.limit):
            yield limit

    def table(self) -> Table:
        """The paper's table 1, with a column for each figure."""
        parts = ("error_rate", "low", "high", "images", "kind", "wrong_class")
        names = [each.name for each in self.assessments]
        rows = []
        for each in (view.subgroup for view in self.subgroups):
            cells: list[Cell] = [each.where.get(name) for name in self.attributes]
            cells += [each.found_for, each.specific_to]
            rows.append(
                cells
                + [
                    it
                    for name in names
                    for it in (
                        *_figures(each.errors[name].rate),
                        each.errors[name].kind,
                        each.errors[name].wrong_class,
                    )
                ]
            )
        means = [
            it
            for each in self.assessments
            for it in (*_figures(each.mean), None, each.result.commonest_wrong_class)
        ]
        rows.append([None] * len(self.attributes) + ["mean", None, *means])
        headings = [
            *self.attributes,
            "found_for",
            "specific_to",
            *(f"{n} {it}" for n in names for it in parts),
        ]
        return Table(headings, rows, text_columns=len(self.attributes) + 2)

    def by_attribute(self, name: str) -> Drawing:
        rates = [each.by_attribute(name) for each in self.assessments]
        bars = [
            Bar("" if series else value or "none", own[value].rate, own[value].interval, series)
            for value in rates[0]
            for series, own in enumerate(rates)
        ]
        legend = [each.name for each in self.assessments] if len(rates) > 1 else []
        axis = Axis("Error rate", format="{:.0%}")
        return bar_chart(f"Error rate by {name}, {self.truth.release}", bars, axis, legend)

    def _view(self, subgroup: Subgroup) -> FindingView:
        """Pictures are judged by the detector that it was found for, if that is here."""
        worst = max(self.assessments, key=lambda it: subgroup.errors[it.name].rate.rate)
        shown = next((it for it in self.assessments if it.name == subgroup.found_for), worst)
        trials = self.scorer.counted_trials
        changed = subgroup.cure.attribute if subgroup.cure else None

        def rest(at: int) -> tuple[object, ...]:
            return trials[at].seed, *(
                it for name, it in trials[at].attributes.items() if name != changed
            )

        # Where the release has them, each picture's twin differs in nothing but the cure.
        twins = {rest(at): at for at in subgroup.cured_images}
        seeds = self._of_each_seed(
            [at for at in subgroup.images if rest(at) in twins], subgroup.images
        )
        cured = self._of_each_seed(
            [twins[rest(at)] for at in seeds if rest(at) in twins], subgroup.cured_images
        )
        sentence = _sentence(subgroup, shown.name)
        return FindingView(
            subgroup,
            f"{shown.name}: {sentence}",
            *(self._pictures(shown, it) for it in (seeds, cured)),
        )

    def _of_each_seed(self, preferred: list[int], images: list[int]) -> list[int]:
        """As many seeds as there are, chosen with no look at the verdicts."""
        trials, turns = self.scorer.counted_trials, Counter[object]()
        shuffled = np.random.default_rng(0).permutation(images).tolist()
        ranked = []
        for at in dict.fromkeys([*preferred, *shuffled]):
            turns[seed := (trials[at].seed, trials[at].attributes["type"])] += 1
            ranked.append((at not in preferred, turns[seed], at))
        return [at for *_, at in sorted(ranked, key=lambda it: it[:2])[:_SEEDS_SHOWN]]

    def _pictures(self, assessment: CarAssessment, images: list[int]) -> list[Picture]:
        if self._gallery is None:
            return []
        pictures = []
        for at in images:
            row, name = int(assessment.rows[at]), assessment.classes[at]
            label = int(np.searchsorted(self.truth.image, self.scorer.counted[at]))
            picture = self._gallery.picture(assessment.predictions, label, None if row < 0 else row)
            pictures.append(replace(picture, concept="missed" if name == MISSED else name))
        return pictures


def _described(where: dict[str, str]) -> str:
    return " and ".join(f"{name} {value or 'none'}" for name, value in where.items())


def _sentence(subgroup: Subgroup, detector: str) -> str:
    rate, kind, wrong = (own := subgroup.errors[detector]).rate, own.kind, own.wrong_class
    how = (
        ", mostly missing them"
        if kind == "missed"
        else f", most often as “{wrong}”"
        if wrong
        else ""
    )
    low, high = rate.interval
    share = f"{rate.rate:.0%} ({low:.0%} to {high:.0%})"
    return f"With {_described(subgroup.where)}, it errs on {share} of the cars{how}."


def _figures(rate: Rate) -> tuple[float, float, float, int]:
    return rate.rate, *rate.interval, rate.images
