import json
import subprocess
import sys

import numpy as np
import pytest
from helpers import RedFinder, snapshot
from oddroad import builder, cards, leaderboard
from oddroad.benchmark import Release, Settings, detect, export_coco, score, verify
from oddroad.core.errors import UserError
from oddroad.core.shards import ShardReader, ShardWriter
from PIL import Image

FILES = ["README.md", "samples-00000.jsonl", "scenes-00000.zip", "patches-00000.zip"]


def test_releasing_twice_gives_the_same_bytes_and_no_local_path(release, tmp_path):
    (tmp_path / "again").mkdir()
    again = builder.release(release.path.parent / "work", tmp_path / "again", version="v1.0.0")
    assert snapshot(again.path) == snapshot(release.path)
    assert verify(again) == release.fingerprint
    assert release.path.parent.name.encode() not in b"".join(snapshot(again.path).values())


def test_names_and_versions_are_no_part_of_the_fingerprint(release, tmp_path):
    name = "<b>x</b> | [y](z)"
    other = builder.release(
        release.path.parent / "work", tmp_path / "r", version="2.0.0", name=name
    )
    assert other.fingerprint == release.fingerprint
    card = (other.path / "README.md").read_text("utf-8")
    assert r"# \<b\>x\</b\> \| \[y\](z) 2.0.0" in card.splitlines()
    assert "24 images on 3 scenes" in card


@pytest.mark.parametrize("name", FILES)
def test_verify_names_a_changed_or_missing_file(own_release, name):
    path = own_release.path / name
    path.write_bytes(path.read_bytes() + b" ")
    with pytest.raises(UserError, match=f"changed: {name}"):
        verify(own_release.path)
    path.unlink()
    with pytest.raises(UserError, match=f"missing: {name}"):
        verify(own_release.path)


def test_verify_names_an_added_file_but_not_a_file_managers(own_release):
    (own_release.path / ".DS_Store").touch()
    verify(own_release.path)
    (own_release.path / "more").mkdir()
    (own_release.path / "more/.notes").touch()
    with pytest.raises(UserError, match=r"added: more/\.notes"):
        verify(own_release.path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"1.0.0"', '"1.0.1"', "manifest.json has changed"),
        ('"format": 2', '"format": 3', "Upgrade oddroad"),
        ('"README.md"', '"../README.md"', "wrong content"),
        ("{", "", "manifest.json is damaged"),
    ],
)
def test_an_edited_manifest_is_refused(own_release, old, new, message):
    path = own_release.path / "manifest.json"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(UserError, match=message):
        verify(own_release.path)


def test_edited_labels_are_never_scored(own_release, run):
    path = own_release.path / "samples-00000.jsonl"
    path.write_bytes(path.read_bytes().replace(b'"box":[1', b'"box":[2'))
    with pytest.raises(UserError, match="has changed"):
        score(own_release.path, run)


@pytest.mark.parametrize("target", ["release", "in release", "foreign", "file"])
@pytest.mark.parametrize("command", ["build", "release", "export", "detect", "report", "board"])
def test_no_command_writes_over_what_is_not_its_own(
    release, own_release, run, source, objects, tmp_path, command, target
):
    (tmp_path / "foreign").mkdir()
    (tmp_path / "foreign/manifest.json").write_text('{"name": "my web app"}')
    out = {
        "release": own_release.path,
        "in release": own_release.path / "new/out",
        "foreign": tmp_path / "foreign",
        "file": tmp_path / "foreign/manifest.json",
    }[target]
    write = {
        "build": lambda: builder.build("paste", out, source=source, objects=objects),
        "release": lambda: builder.release(release.path.parent / "work", out, version="2.0.0"),
        "export": lambda: export_coco(release, out),
        "detect": lambda: detect(release, RedFinder(), out),
        "report": lambda: cards.report([run], out),
        "board": lambda: leaderboard.add(out, release, run, name="x"),
    }[command]
    before = snapshot(tmp_path)
    with pytest.raises(UserError, match=r"already holds|lies in a release"):
        write()
    assert snapshot(tmp_path) == before


def test_a_workspace_is_not_taken_for_a_release(release):
    with pytest.raises(UserError, match="is an oddroad workspace"):
        Release(release.path.parent / "work")


def test_shards_are_bounded_and_whole(tmp_path):
    members = {f"{n}.bin": bytes([n]) * 400 for n in range(10)}
    with ShardWriter(tmp_path, "data.zip", max_bytes=1000) as shards:
        for name, content in members.items():
            shards.add_member(name, content)
    reader = ShardReader(tmp_path.iterdir(), "")
    assert len(list(tmp_path.iterdir())) == 5
    assert {name: reader.read(name) for name in members} == members


@pytest.fixture(scope="module")
def exported(release, tmp_path_factory):
    return export_coco(release, tmp_path_factory.mktemp("coco"))


def test_the_export_holds_the_frames_labels_and_provenance(release, exported):
    tight, paper = (
        json.loads((exported / name).read_text())
        for name in ("annotations.json", "annotations-paper.json")
    )
    for image, sample, loose in zip(
        tight["images"], release.samples, paper["annotations"], strict=True
    ):
        pixels = np.asarray(Image.open(exported / "images" / image["file_name"]))
        assert np.array_equal(pixels, release.image(sample))
        assert (image["scene"], image["group"]) == (sample.scene, sample.scene)
        assert image["provenance"]["cutout"]["name"] == f"{loose['concept']}.png"
        assert image["provenance"]["seed"] == sample.provenance.seed
        assert loose["bbox"] == list(sample.objects[0].target)
    assert [it["id"] for it in tight["annotations"]] == [*range(1, len(tight["annotations"]) + 1)]
    crowds = sum(it["iscrowd"] for it in tight["annotations"])
    assert crowds == sum(len(sample.crowd) for sample in release.samples) > 0


def test_pycocotools_alone_reads_the_export_and_agrees(release, run, exported):
    script = """
import sys
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
truth = COCO(sys.argv[1])
assert all(truth.annToMask(it).sum() == it["area"] for it in truth.anns.values())
check = COCOeval(truth, truth.loadRes(sys.argv[2]), "bbox")
check.evaluate(); check.accumulate(); check.summarize()
assert "oddroad" not in sys.modules
print(check.stats[0])
"""
    files = exported / "annotations.json", run.path / "results.json"
    printed = subprocess.check_output([sys.executable, "-c", script, *files], text=True)
    assert float(printed.split()[-1]) == pytest.approx(score(release, run).results[0].ap, abs=1e-9)


def test_an_export_scores_like_its_release(release, run, exported):
    paper = Settings(protocol="paper")
    assert score(exported / "annotations.json", run) == score(release, run)
    assert score(exported / "annotations-paper.json", run, paper) == score(release, run, paper)
    with pytest.raises(UserError, match="holds the tight labels"):
        score(exported / "annotations.json", run, paper)


def test_the_current_folder_is_not_replaced(release, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match="current folder"):
        builder.release(release.path.parent / "work", ".", version="1.0.0")
