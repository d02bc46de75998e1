"""A board's ranks, as a table or as a sentence."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from . import output

if TYPE_CHECKING:
    from ..leaderboard import CarStanding, Standing
    from ..leaderboard.judging import Verdict


def show_standings(standings: Sequence["Standing | CarStanding"]) -> None:
    for number, figure in enumerate(dict.fromkeys(map(_figure, standings))):
        rows = [
            (it.release, it.name, str(it.rank or "–"), f"{value:.3f}", f"{low:.3f}–{high:.3f}")
            for it in standings
            if _figure(it) == figure
            for value, low, high in [it.headline]
        ]
        if number:
            output.result("")
        output.table(["Release", "Detector", "Rank", figure, "95%"], rows, text_columns=2)


def sentence(verdict: "Verdict") -> str:
    if verdict.reason:
        return f"Refused. {verdict.reason}"
    change = f"It {verdict.action} '{verdict.name}' on {verdict.release}."
    if (line := verdict.standing) is None:
        return change
    value, low, high = line.headline
    place = f"rank {line.rank} of {verdict.ranked}" if line.rank else f"no rank ({line.unranked})"
    return f"{change} {_figure(line)} {value:.3f} ({low:.3f}–{high:.3f}), {place}."


def _figure(standing: "Standing | CarStanding") -> str:
    return "Error rate" if hasattr(standing, "error_rate") else "Mean AUPRC"
