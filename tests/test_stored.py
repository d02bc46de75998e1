"""Folders that released versions wrote. They must open, whole, for good."""

import shutil

import pytest
from helpers import ROOT
from oddroad import builder, cards, leaderboard
from oddroad.benchmark import Release, score, verify
from oddroad.benchmark.sharing.guarding import Receipt
from oddroad.core.records import read_json

FINGERPRINT = "d76fb992f2b837ef3d2ca13f9368634152649892f47084d5a72088dd80e1ca90"
AUPRC = 0.98333333
V2 = ROOT / "tests/stored/v2"


@pytest.fixture
def v1(tmp_path):
    return shutil.copytree(ROOT / "tests/stored/v1", tmp_path / "v1")


def test_release(v1):
    assert verify(v1 / "release") == FINGERPRINT


def test_workspace(v1):
    assert builder.release(v1 / "work", v1 / "again", version="1.0.0").fingerprint == FINGERPRINT


def test_workspace_is_continued(v1):
    recipe = builder.load_recipe("paste", ["placing.min_pixels=16"])
    options = {"source": v1 / "scenes", "objects": v1 / "objects", "limit": 6}
    assert builder.build(recipe, v1 / "work", **options).made == 2


def test_run(v1):
    assert score(v1 / "release", v1 / "run").headline.auprc == pytest.approx(AUPRC)
    assert cards.report(v1 / "run", v1 / "report").exists()


def test_board(v1):
    (entry,) = leaderboard.build(v1 / "board", v1 / "site")
    assert (entry.name, entry.rank, entry.auprc) == ("OWL-ViT", 1, pytest.approx(AUPRC))


def test_curated_workspace(v1):
    release = builder.release(v1 / "curated-work", v1 / "again", version="1.0.0")
    assert release.fingerprint == "bb2b1326565ec4aafcd72698e3888f37be6aaf531a5cc35c8c15fabfbb058b62"
    curation = release.manifest.curation
    assert (curation.rejected, curation.corrected, curation.repainted) == ({"a model": 2}, 1, 1)
    assert len(builder.Review(v1 / "curated-work").audits) == 1


def test_release_of_controls(v1):
    fingerprint = "c5e85eb5304192895d0ef2d4c6d3801a046747b73975d4ce8e3a5fc76715441b"
    assert verify(v1 / "controls-release") == fingerprint


def test_release_of_format_2():
    assert verify(release := Release(V2 / "release")) == FINGERPRINT
    assert str(release.manifest.predecessor) == "paste-folder 1.0.0"


def test_patches_only(v1, hub):
    assert verify(builder.restore(V2 / "patches-only", source=v1 / "scenes")) == FINGERPRINT
    assert "release/manifest.json" in read_json(V2 / "oddroad.json", Receipt).files


def test_a_release_of_format_1_is_published(v1, hub):
    assert verify(builder.publish(v1 / "release", "me/old").address) == FINGERPRINT
