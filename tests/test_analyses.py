"""Each analysis as a call, and the report that shows them."""

import csv
import json
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import ROOT, Blind, RedFinder, make_release, oddroad, write_source
from oddroad import builder, cards
from oddroad.benchmark import (
    PROMPTS,
    Detections,
    Settings,
    analyses,
    assess,
    assess_all,
    detect,
    score,
)
from oddroad.benchmark.analyses.correlating import agreement
from oddroad.cards.tables import Table
from oddroad.core.errors import UserError
from scipy import stats

BLIND_FROM = 220


class RightBlind(RedFinder):
    """It misses what stands far right, and with its last prompt all."""

    open_vocabulary = True

    def detect(self, images, prompts):
        return [[self.find(image, prompt) for prompt in prompts] for image in images]

    def find(self, image, prompt):
        found = super().find(image)
        sees = found.scores and found.boxes[0][0] + found.boxes[0][2] < 2 * BLIND_FROM
        return (
            Detections(found.boxes, [0.15])
            if sees and prompt != PROMPTS[-1]
            else Detections([], [])
        )


@pytest.fixture(scope="module")
def places(tmp_path_factory, objects):
    folder = tmp_path_factory.mktemp("places")
    recipe = builder.load_recipe(
        "locations", ["painter.use=paste", "placing.box=[20, 26]", "per_scene=200"]
    )
    builder.build(
        recipe, folder / "work", source=write_source(folder / "source", 2), objects=objects
    )
    release = builder.release(folder / "work", folder / "release", version="1.0.0")
    return (
        release,
        detect(release, RightBlind(), folder / "blind"),
        detect(release, RedFinder(), folder / "red"),
    )


def test_the_analyses_find_a_real_detectors_blind_side(places):
    release, run, other = places
    blind, boxes = assess(run), [sample.objects[0].box for sample in release.samples]
    missed = blind.missed(PROMPTS[0]) == 1
    assert 50 < missed.sum() == score(release, run).results[0].fn

    scene, rows = "scene1", [n for n, it in enumerate(release.samples) if it.scene == "scene1"]
    covering, misses = np.zeros((2, 240, 320))
    for row in rows:
        covering[boxes[row].slices] += 1
        misses[boxes[row].slices] += missed[row]
    found = analyses.heatmap(blind, scene, PROMPTS[0])
    assert np.array_equal(found.objects, covering) and np.array_equal(found.misses, misses)
    assert np.array_equal(np.isnan(found.recall), covering < 5)
    assert analyses.misses_per_scene(blind, PROMPTS[0])[scene] == pytest.approx(missed[rows].mean())

    spots = analyses.blind_spots(blind)
    assert {it.scene for it in spots} == set(release.scenes)
    assert all(abs(it.region.x - BLIND_FROM) < 25 and it.missed > 0.85 for it in spots)
    assert analyses.place_against_meaning(blind).stronger == "place"

    sensitivity = analyses.prompt_sensitivity(blind)
    assert (sensitivity.worst, sensitivity.always_missed) == (PROMPTS[-1], missed.mean())
    duel = analyses.compare(assess(other), blind)
    differing = np.flatnonzero(missed & (assess(other).missed() == 0))
    assert set(duel.only_first) == {release.samples[n].file_name for n in differing}
    assert not duel.only_second and 0 < duel.interval[0] < duel.lead < duel.interval[1]
    for groups in (analyses.recall_by_size(blind), analyses.recall_by_concept(blind)):
        assert sum(it.recall * it.objects for it in groups) == pytest.approx(
            0.8 * (~missed).sum(), abs=0.01
        )


def test_the_papers_protocol_counts_misses_at_its_scores(places):
    paper = assess(places[1], settings=Settings(protocol="paper", labels="tight"))
    assert max(analyses.misses_per_scene(paper).values()) < 0.7  # 0.15 passes 0.1, but not 0.2
    assert np.nanmax(analyses.heatmap(paper, "scene0").recall) == 0


def test_correlations_are_scipys():
    rng = np.random.default_rng(0)
    first, second = rng.integers(0, 5, (2, 40)) / 4
    found = agreement(dict(enumerate(first)), dict(enumerate(second)))
    assert found.pearson == pytest.approx(stats.pearsonr(first, second)[0])
    assert found.spearman == pytest.approx(stats.spearmanr(first, second)[0])
    assert agreement(dict(enumerate(first)), dict.fromkeys(range(40), 0)).spearman is None


def test_the_published_table_gives_its_known_correlation():
    real, hybrid = (
        {
            (it.detector, it.prompt): it.auprc
            for it in analyses.published_table(1)
            if it.release == name
        }
        for name in ("lostandfound-real", "lostandfound-hybrid")
    )
    assert len(real) == 21 and round(agreement(hybrid, real).spearman, 2) == 0.94


def test_published_figures_stand_beside_the_same_recipe_and_detector(
    lostandfound, release, run, tmp_path
):
    builder.build("lostandfound-real", tmp_path / "work", source=lostandfound)
    real = builder.release(tmp_path / "work", tmp_path / "real", version="1.0.0")
    rows = [
        {"image_id": n, "bbox": it.objects[0].target, "score": 0.9}
        for n, it in real.by_image_id.items()
    ]
    (path := tmp_path / "faster-rcnn.json").write_text(json.dumps(rows[1:]))
    (ours,) = analyses.paper_table([assess(path, real)], 1)
    assert (ours.fn, ours.published.fn) == (1, 142)
    assert ours.auprc == score(real, path, Settings(protocol="paper")).headline.auprc
    assert analyses.paper_table([assess(path, real)], 5)[0].published.auprc == 0.0329
    assert analyses.paper_table([assess(run)])[0].published is None
    with pytest.raises(UserError, match="was made on"):
        assess(run, real)
    with pytest.raises(UserError, match="do not compare"):
        analyses.compare(assess(run), assess(path, real))


def test_the_report_leads_with_findings_and_saves_its_figures(places, tmp_path):
    page = cards.report(places[1:], tmp_path).read_text("utf-8")
    lead = page[: page.index("<section")]
    for sentence in (
        "2 confirmed blind spots",
        "Place matters more",
        "The prompt matters",
        "is better than",
    ):
        assert sentence in lead
    figures = list(tmp_path.glob("figures/*.svg"))
    assert len(figures) > 20 and all(
        ElementTree.parse(it).getroot().tag.endswith("svg") for it in figures
    )
    with (tmp_path / "tables/table-1.csv").open(newline="") as file:
        assert [row["Prompt"] for row in csv.DictReader(file)] == ["", "p1", "p2", "p3", "p4", "p5"]

    (mine := tmp_path / "figures/mine.svg").write_text("Mine.")
    cards.report(places[2], tmp_path)
    assert mine.exists() and not list(tmp_path.glob("figures/*rightblind*"))


def test_a_report_on_several_releases_relates_them(objects, tmp_path):
    source = write_source(tmp_path / "source", 6)
    builder.build(
        builder.load_recipe("lostandfound-real", "placing.min_area=9"),
        tmp_path / "w",
        source=source,
    )
    releases = [builder.release(tmp_path / "w", tmp_path / "real", version="1.0.0")]
    releases += [
        make_release(tmp_path / str(seed), source, objects, limit=24, seed=seed) for seed in (1, 2)
    ]
    runs = [detect(it, RightBlind(), tmp_path / f"run{n}") for n, it in enumerate(releases)]
    page = cards.report(runs, tmp_path / "report").read_text("utf-8")
    assert "Synthetic against real" in page and "not estimable" in page
    expected = analyses.scene_correlation(assess(runs[1]), assess(runs[2])).spearman
    assert f"{expected:.3f}" in (tmp_path / "report/tables/table-2.tex").read_text()


def test_one_command_leads_from_a_model_or_a_file_to_a_report(release, run, tmp_path):
    file = shutil.copy(run.path / "results.json", tmp_path / "mine.json")
    for given in (["--detector", "helpers:RedFinder"], [file]):
        done = oddroad(
            "evaluate",
            release.path,
            *given,
            "--out",
            tmp_path / "out",
            "--json",
            cwd=ROOT / "tests",
        )
        printed = json.loads(done.stdout)
        assert printed["results"][0]["ap"] == score(release, run).results[0].ap
    assert "<b>mine</b>" in (tmp_path / "out/report/index.html").read_text("utf-8")
    assert "either" in oddroad("evaluate", release.path, "--out", tmp_path / "out").stderr


def test_runs_of_one_detector_are_told_apart(release, tmp_path):
    runs = [detect(release, Blind(), tmp_path / name / "run") for name in "ab"]
    assert [it.name for it in assess_all(runs)] == ["Blind (a/run)", "Blind (b/run)"]


def test_text_stays_text_in_tables():
    table = Table(["Prompt", "AP"], [[r"=\input{x} & 5%", 0.5]])
    assert rb"=\textbackslash{}input\{x\} \& 5\% & 0.500 \\" in table.latex()
    assert b"\"'=" in table.csv()
