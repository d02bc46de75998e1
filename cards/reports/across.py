"""What a report says across its releases: the paper's tables, and synthetic against real."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from ...benchmark import analyses
from ...benchmark.analyses import Agreement, PaperRow
from ..charts import Series, point_chart
from ..drawing import Axis, Drawing
from ..tables import Table
from .views import DetectorView, ReleaseView

_FIGURES = {1: ("auprc", "ap", "ar", "tp", "fp", "fn"), 5: ("auprc", "ap", "ar")}


class Transfer(NamedTuple):
    synthetic: str
    real: str
    agreement: Agreement

    def figure(self) -> Drawing:
        series = Series("", *np.array(list(self.agreement.pairs.values())).T)
        across, up = (Axis(f"AUPRC on {name}"[:48]) for name in (self.synthetic, self.real))
        return point_chart(f"{self.synthetic} against {self.real}", [series], across, up)


class Across:
    def __init__(self, sections: Sequence[ReleaseView]) -> None:
        # Controls repeat some samples of another release, so they would agree with it for nothing.
        self._sections = [it for it in sections if not it.has_controls]
        self._assessments = [view.assessment for it in sections for view in it.views]
        self.correlations = list(self._correlations())
        real = [it for it in self._sections if _is_real(it)]
        pairs = product((it for it in self._sections if it not in real), real)
        self.transfers = [it for pair in pairs if (it := _transfer(*pair)).agreement.pairs]

    @property
    def findings(self) -> Iterator[str]:
        for synthetic, real, agreement in self.transfers:
            if agreement.spearman is not None:
                yield (
                    f"The order of {len(agreement.pairs)} detectors and prompts on {synthetic} "
                    f"agrees with that on {real} at Spearman {agreement.spearman:.2f}."
                )

    def _correlations(self) -> Iterator[tuple[str, str, str, Agreement]]:
        views: list[DetectorView] = [view for it in self._sections for view in it.views]
        for index, first in enumerate(views):
            for second in (it for it in views[index + 1 :] if it.name == first.name):
                found = analyses.scene_correlation(first.assessment, second.assessment)
                if found.pairs:
                    yield first.name, str(first.scores.release), str(second.scores.release), found

    def table_2(self) -> Table:
        rows = [
            [
                *names,
                len(it.pairs),
                *("not estimable" if x is None else x for x in (it.pearson, it.spearman)),
            ]
            for *names, it in self.correlations
        ]
        headings = ["Detector", "Release", "Other release", "Scenes", "Pearson", "Spearman"]
        return Table(headings, rows, text_columns=3)

    def ours(self, number: Literal[1, 5]) -> Table:
        return _paper_table(analyses.paper_table(self._assessments, number), number)

    def published(self, number: Literal[1, 5]) -> Table:
        return _paper_table(analyses.published_table(number), number)


def _is_real(section: ReleaseView) -> bool:
    return bool(section.release and not any(it.patches for it in section.release.samples))


def _transfer(synthetic: ReleaseView, real: ReleaseView) -> Transfer:
    ours, theirs = ([view.assessment for view in each.views] for each in (synthetic, real))
    agreement = analyses.synthetic_against_real(ours, theirs)
    return Transfer(str(synthetic.scores.release), str(real.scores.release), agreement)


def _paper_table(rows: Sequence[PaperRow], number: Literal[1, 5]) -> Table:
    names = _FIGURES[number]
    beside = names if any(row.published for row in rows) else ()
    headings = [*map(str.upper, names), *(f"Paper's {name.upper()}" for name in beside)]
    cells = [
        [row.release, row.detector, row.prompt]
        + [getattr(row, name) for name in names]
        + [getattr(row.published, name, None) for name in beside]
        for row in rows
    ]
    return Table(["Release", "Detector", "Prompt", *headings], cells, text_columns=3)
