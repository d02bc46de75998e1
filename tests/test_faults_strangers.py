"""A stranger's folder makes us neither leave it nor run out of memory."""

import json
import os
import re
import shutil
import sys
import time
import zipfile
import zlib
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from faults import COMMANDS, call, forked, little_memory, reseal, write_sealed
from helpers import snapshot
from oddroad.benchmark import verify
from oddroad.core.pictures import encode_png

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it needs links, pipes and limits")

SCORE, VERIFY = "score release run", "verify release"
DETECT = "detect release --detector helpers:RedFinder --out run"
ADD = "leaderboard add board release run --name Other"


def edit(path, old, new):
    text, count = re.subn(old, new, Path(path).read_text())
    assert count
    Path(path).write_text(text)


@pytest.mark.parametrize(
    ("pattern", "command"),
    [
        ("release/manifest.json", SCORE),
        ("release/samples-00000.jsonl", SCORE),
        ("release/patches-00000.zip", COMMANDS["coco"]),
        ("release/README.md", VERIFY),
        ("run/manifest.json", SCORE),
        ("run/results.json", SCORE),
        ("work/samples.jsonl", COMMANDS["release"]),
        ("work/releases", COMMANDS["release"]),
        ("theirs/decisions", "decisions theirs"),
        ("board/releases", ADD),
        ("board/releases/*/entries", ADD),
        ("board/releases/*/annotations.json", COMMANDS["site"]),
        ("board/settings.json", COMMANDS["site"]),
    ],
)
def test_a_link_is_not_followed_out(own, pattern, command):
    (path,), outside = own.glob(pattern), own.parent / "outside"
    outside.mkdir()
    path.symlink_to(path.rename(outside / "theirs"))
    before, outcome = snapshot(outside), call(command)
    assert outcome.is_refusal and "through a link" in outcome.err
    assert snapshot(outside) == before


@pytest.mark.parametrize("name", ["unfinished.jsonl", ".oddroad-lock"])
def test_continuing_a_run_writes_through_no_link(own, name):
    (mine := own.parent / "notes.txt").write_text("mine")
    (own / "run/results.json").unlink()
    (own / "run" / name).unlink(missing_ok=True)
    (own / "run" / name).symlink_to(mine)
    assert "through a link" in call(DETECT).err
    assert mine.read_text() == "mine"


@pytest.mark.parametrize(
    ("name", "inner"),
    [("report", "figures"), ("site", "detectors"), ("coco", "images"), ("yolo", "labels")],
)
def test_an_output_folder_is_not_continued_through_a_link(own, name, inner):
    call(COMMANDS[name])
    shutil.rmtree(own / "out" / inner)
    (outside := own.parent / "outside").mkdir()
    (own / "out" / inner).symlink_to(outside)
    assert "through a link" in call(COMMANDS[name]).err
    assert not snapshot(outside)


def test_a_whole_folder_may_be_a_link_or_lie_in_the_hubs_cache(own, hub):
    from huggingface_hub import snapshot_download

    (own / "link").symlink_to("release")
    assert call(COMMANDS["publish"]).status == 0
    assert verify("link") == verify(snapshot_download("me/roads", repo_type="dataset"))


@pytest.mark.parametrize("name", ["../notes.txt", "/notes.txt", "a/b", "..", "C:a", "a\\b", ""])
def test_no_name_is_a_path(own, name):
    for path, key in (("samples", "id"), ("samples", "scene"), ("samples", "pixels")):
        whole = (file := own / f"release/{path}-00000.jsonl").read_text()
        edit(file, f'"{key}":"[^"]*"', lambda _, key=key: f'"{key}":{json.dumps(name)}')
        reseal(own / "release")
        assert "wrong content" in call(COMMANDS["coco"]).err
        file.write_text(whole)
    manifest = json.loads((own / "release/manifest.json").read_text())
    write_sealed(own / "release", manifest | {"files": {name: "0" * 64}})
    assert "wrong content" in call(VERIFY).err


def test_a_zip_members_name_is_never_a_files(own):
    with zipfile.ZipFile(own / "release/patches-00000.zip", "a") as archive:
        for name in ("../escaped.png", "../../escaped.png", str(own / "escaped.png")):
            archive.writestr(zipfile.ZipInfo(name), b"")
    reseal(own / "release")
    assert call(COMMANDS["coco"]).status == 0
    assert not list(own.parent.rglob("escaped.png"))


@pytest.mark.parametrize(
    ("old", "new", "command", "cause"),
    [
        (r"\A.*\n", "", SCORE, "its manifest counts 4"),
        ('"id":"scene0-001"', '"id":"scene0-000"', SCORE, "repeated id"),
        ('"scene":"scene0"', '"scene":"other"', SCORE, "no scene other"),
        (r'"objects":.*?,"crowd"', '"objects":[],"crowd"', SCORE, "no object"),
        (r'("box":\[\d+,\d+,)', r"\1-", SCORE, "wrong content"),
        (r'"x":\d+', '"x":319', COMMANDS["coco"], "does not fit its scene"),
        ('"counts":"', '"counts":"9', COMMANDS["parquet"], "mask is damaged"),
    ],
)
def test_unsound_records_are_refused_under_sound_hashes(own, old, new, command, cause):
    resealed("samples-00000.jsonl", old, new)()
    assert cause in call(command).err


def grow(name, size):
    """With a hole, which takes no room on disk."""
    return lambda: os.truncate(name, size)


def pipe(name):
    return lambda: (Path(name).unlink(), os.mkfifo(name))


def resealed(name, old, new):
    return lambda: (edit(f"release/{name}", old, new), reseal(Path("release")))


def repacked(content, method=zipfile.ZIP_STORED):
    def spoil():
        with zipfile.ZipFile(path := "release/patches-00000.zip") as archive:
            names = archive.namelist()
        with zipfile.ZipFile(path, "w", method) as archive:
            for name in names:
                archive.writestr(name, content())
        reseal(Path("release"))

    return spoil


def vast_png():
    """Only its header is that of 80 million pixels."""
    data = bytearray(encode_png(np.zeros((1, 1, 4), np.uint8)))
    data[16:24] = (10_000).to_bytes(4) + (8000).to_bytes(4)
    data[29:33] = zlib.crc32(data[12:29]).to_bytes(4)
    return bytes(data)


def nested(depth):
    return "[" * depth + "]" * depth


@pytest.mark.parametrize(
    ("spoil", "command", "cause"),
    [
        (grow("run/results.json", 2**32 + 1), SCORE, "limit of 4,096 MiB"),
        (grow("run/results.json", 2**31), SCORE, "memory"),
        (grow("release/manifest.json", 2**30), VERIFY, "manifest.json is damaged"),
        (grow("release/samples-00000.jsonl", 2**30), SCORE, "limit of 512 MiB"),
        (grow("release/scenes-00000.zip", 2**30), COMMANDS["coco"], "limit of 512 MiB"),
        (grow("work/samples.jsonl", 2**32), COMMANDS["release"], "limit of 64 MiB"),
        (lambda: Path("p.json").write_bytes(b"{}," * 51_000_000), "score release p.json", "rows"),
        (lambda: Path("p.csv").write_bytes(b"\n" * 51_000_000), "score release p.csv", "rows"),
        (lambda: Path("r.toml").write_text(f"a={nested(40)}"), "build r.toml --out o", "32 levels"),
        (lambda: Path("r.toml").write_text(f"a={nested(9999)}"), "build r.toml --out o", "TOML"),
        (pipe("release/manifest.json"), SCORE, "no plain file"),
        (pipe("release/README.md"), VERIFY, "no plain file"),
        (pipe("run/results.json"), SCORE, "no plain file"),
        (lambda: Path("p.json").symlink_to("/dev/zero"), "score release p.json", "is a device"),
        (repacked(vast_png), VERIFY, "64,000,000 pixels"),
        (repacked(lambda: bytes(2**22), zipfile.ZIP_DEFLATED), VERIFY, "No shard holds"),
        (
            resealed("scenes-00000.jsonl", '"width":320', '"width":320000'),
            SCORE,
            "64,000,000 pixels",
        ),
        (resealed("samples-00000.jsonl", r"\[240,", "[999999999,"), COMMANDS["parquet"], "size"),
        (resealed("manifest.json", '"samples": 4', '"samples": 10000001'), SCORE, "<= 10000000"),
        (resealed("manifest.json", '"drives": 2', f'"drives": {10**400}'), SCORE, "wrong content"),
        (resealed("manifest.json", '"use": "paste"', f'"use": {nested(40)}'), VERIFY, "32 levels"),
        (lambda: Path("p.json").write_text(nested(10**6)), "score release p.json", "p.json"),
        (
            lambda: Path("p.json").write_text(f'{{"a":{nested(10**6)}}}'),
            "score p.json run",
            "p.json",
        ),
        (
            lambda: edit("work/samples.jsonl", '"id"', f'"a":{nested(10**5)},"id"'),
            COMMANDS["release"],
            "damaged line",
        ),
    ],
)
def test_what_is_past_a_limit_is_refused_quickly_in_little_memory(own, spoil, command, cause):
    spoil()
    outcome, seconds = forked(partial(timed, command), own, little_memory)
    assert outcome.is_refusal and cause in outcome.err, outcome.err
    assert seconds < 3


def timed(command):
    return call(command), time.process_time()
