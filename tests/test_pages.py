"""The report."""

import re
import shutil

import pytest
from helpers import Blind, PromptedRedFinder, RedFinder
from oddroad import cards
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
