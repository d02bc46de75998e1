"""The report and the leaderboard."""

import csv
import json
import re
import shutil

import pytest
from helpers import Blind, PromptedRedFinder, RedFinder, make_release, snapshot
from oddroad import cards, leaderboard
from oddroad.benchmark import detect, score
from oddroad.core.errors import UserError

NASTY = '=1+1<script>alert("x")</script>'


@pytest.fixture(scope="module")
def blind(release, tmp_path_factory):
    return detect(release, Blind(), tmp_path_factory.mktemp("blind"))


def test_the_report_is_one_page_with_figures_curves_and_pictures(release, run, blind, tmp_path):
    prompted = detect(release, PromptedRedFinder(), tmp_path / "prompted", prompts=[NASTY])
    page = cards.report([blind, run, prompted], tmp_path / "report").read_text("utf-8")
    assert f"{score(release, run).results[0].ap:.3f}" in page
    assert "0 of 24 missed" in page and "24 of 24 missed" in page
    assert page.index("RedFinder") < page.index("Blind")
    assert page.count('"img" aria-label="Precision against recall') == 3
    assert page.count("data:image/jpeg") == (4 + 2) * 6
    for link in re.findall(r'(?:src|href)="([^"]*)', page):
        assert link.startswith(("data:", "#")) or (tmp_path / "report" / link).is_file()
    assert "<script" not in page and "&lt;script" in page


def test_a_moved_release_is_found_by_its_fingerprint(own_release, tmp_path):
    run = detect(own_release, RedFinder(), tmp_path / "run")
    moved = shutil.move(own_release.path, tmp_path / "moved")
    with pytest.raises(UserError, match="--release"):
        cards.report([run], tmp_path / "report")
    assert cards.report([run], tmp_path / "report", releases=[moved]).exists()


def test_a_board_ranks_from_raw_predictions(release, run, blind, tmp_path):
    board, site = tmp_path / "board", tmp_path / "site"
    entries = {
        "blind": blind,
        "red": run,
        NASTY: shutil.copy(run.path / "results.json", tmp_path),
        "five": detect(release, PromptedRedFinder(), tmp_path / "five"),
        "own": detect(release, PromptedRedFinder(), tmp_path / "own", prompts=["red"]),
    }
    for name, predictions in entries.items():
        leaderboard.add(board, release, predictions, name=name)
    standings = leaderboard.build(board, site)

    ranks = [(NASTY, 1), ("five", 1), ("red", 1), ("blind", 4), ("own", None)]
    listed = json.loads((site / "leaderboard.json").read_text())["entries"]
    assert [(it["name"], it["rank"]) for it in listed] == ranks
    assert standings[2].ap == pytest.approx(score(release, run).results[0].ap, abs=1e-6)
    with (site / "leaderboard.csv").open(newline="") as file:
        assert next(csv.DictReader(file))["name"] == f"'{NASTY}"
    assert "<script" not in (site / "index.html").read_text("utf-8")
    leaderboard.build(board, tmp_path / "again")
    assert snapshot(tmp_path / "again") == snapshot(site)


def test_a_name_is_replaced_only_when_asked(release, run, blind, tmp_path):
    leaderboard.add(tmp_path / "board", release, run, name="Mine")
    with pytest.raises(UserError, match="--replace"):
        leaderboard.add(tmp_path / "board", release, blind, name=" mine")
    leaderboard.add(tmp_path / "board", release, blind, name="mine", replace=True)
    assert [it.auprc for it in leaderboard.build(tmp_path / "board", tmp_path / "site")] == [0]


def test_releases_are_never_mixed(release, run, source, objects, tmp_path):
    other = make_release(tmp_path, source, objects, limit=6, seed=1)
    with pytest.raises(UserError, match="was made on"):
        leaderboard.add(tmp_path / "board", other, run, name="red")
    leaderboard.add(tmp_path / "board", release, run, name="red")
    leaderboard.add(tmp_path / "board", other, detect(other, Blind(), tmp_path / "r"), name="blind")
    shutil.rmtree(other.path)
    assert [it.rank for it in leaderboard.build(tmp_path / "board", tmp_path / "site")] == [1, 1]


def test_a_damaged_entry_is_named(release, run, tmp_path):
    entry = leaderboard.add(tmp_path / "board", release, run, name="red")
    entry.write_bytes(entry.read_bytes()[:-20])
    with pytest.raises(UserError, match=entry.name):
        leaderboard.build(tmp_path / "board", tmp_path / "site")


def test_one_prompt_of_a_run_is_not_ranked(release, tmp_path):
    detect(release, PromptedRedFinder, tmp_path / "run")
    with pytest.raises(UserError, match="whole run"):
        leaderboard.add(tmp_path / "board", release, tmp_path / "run/p3.json", name="best")
