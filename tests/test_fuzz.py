"""Our own parsers, on sound files with one thing changed. Each gives a result or a refusal.

The rounds are seeded. `ODDROAD_FUZZ=50 pytest tests/test_fuzz.py` runs 50 times as many.
"""

import json
import os
import random
import re
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from faults import COMMANDS, call, reseal, write_sealed
from helpers import ROOT
from hypothesis import given, settings
from hypothesis import strategies as st
from oddroad import builder
from oddroad.benchmark import Release, score
from oddroad.benchmark.geometry import Box, Rle
from oddroad.core.errors import UserError
from oddroad.leaderboard.entries import BadEntry, EntryFile

FACTOR = int(os.environ.get("ODDROAD_FUZZ", "1"))
VALUES = [None, True, 0, -1, 1, 0.5, 300, 2**31, 2**63, 10**400, 1e308, "", "x", "é\0", "\ud800"]
VALUES += [[], [[]], [0], {}, {"x": 1}, "../x", "0" * 32]
SCRAPS = [b"\0", b"\xff", b"\n", b"\r", b'"', b",", b"-", b"[" * 3000, b"9" * 5000, b"1e999", b"\\"]


def with_other_bytes(data, chance):
    at = chance.randrange(len(data))
    if chance.random() < 0.3:  # where ZIP and Parquet keep their structure
        at = len(data) - 1 - at % 300
    if chance.random() < 0.5:
        return data[:at] + chance.randbytes(1) + data[at + 1 :]
    return data[:at] + chance.choice([b"", *SCRAPS]) + data[at + chance.randrange(9) :]


def places(value, field=()):
    """Each place in a document, with the names that lead to it."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (inner := (*field, key if isinstance(key, str) else "")), value, key
            yield from places(value[key], inner)


def with_other_value(data, is_lines, chance):
    documents = [json.loads(it) for it in (data.splitlines() if is_lines else [data])]
    every = list(places(documents))
    field = chance.choice(sorted({it[0] for it in every}))  # so that long lists do not take all
    _, holder, key = chance.choice([it for it in every if it[0] == field])
    if chance.random() < 0.15:
        del holder[key]
    else:
        alike = [it for it in VALUES if type(it) is type(holder[key])]  # these get past the types
        holder[key] = chance.choice(chance.choice([VALUES, *[alike or VALUES] * 3]))
    return "".join(f"{json.dumps(each)}\n" for each in documents).encode()


def changes(path, rounds):
    """Each leaves another content in the file. A release's hashes follow, as a stranger's would."""
    whole, chance = path.read_bytes(), random.Random(path.suffix + path.parts[0])
    manifest = (path.parent / "manifest.json").read_bytes() if path.parts[0] == "release" else None
    for _ in range(rounds * FACTOR):
        if path.suffix in (".json", ".jsonl") and chance.random() < 0.8:
            data = with_other_value(whole, path.suffix == ".jsonl", chance)
        else:
            data = with_other_bytes(whole, chance)
        if manifest:
            (path.parent / "manifest.json").write_bytes(manifest)
        path.write_bytes(data)
        if manifest and path.name != "manifest.json":
            reseal(path.parent)
        elif manifest:
            with suppress(ValueError, TypeError, RecursionError):
                write_sealed(path.parent, json.loads(data))
        yield


READING = ["verify release", "score release run", COMMANDS["parquet"], COMMANDS["report"]]
RELEASING = [COMMANDS["release"].replace("work", "theirs"), "decisions theirs"]


@pytest.mark.parametrize(
    ("pattern", "commands"),
    [
        ("release/manifest.json", [*READING, COMMANDS["add"]]),
        ("release/samples-*", READING),
        ("release/scenes-*.jsonl", READING),
        ("release/patches-*", READING[::2]),
        ("run/manifest.json", READING[1::2]),
        ("theirs/manifest.json", RELEASING),
        ("theirs/samples.jsonl", RELEASING),
        ("theirs/scenes.jsonl", RELEASING),
        ("theirs/extent.json", RELEASING),
        ("theirs/decisions/*", [*RELEASING, COMMANDS["merge"]]),
        ("board/settings.json", [COMMANDS["site"]]),
        ("board/releases/*/release.json", [COMMANDS["site"]]),
        ("board/releases/*/entries/*", [COMMANDS["site"]]),
    ],
)
def test_stored_files(own, pattern, commands):
    (path,), crashes = Path().glob(pattern), {}
    for _ in changes(path, rounds=2):
        for command in commands:
            shutil.rmtree("out", ignore_errors=True)
            outcome = call(command)
            if outcome.status and not outcome.is_refusal:
                crashes[outcome.err.splitlines()[-1][:30]] = f"{command}: {outcome.err[-500:]}"
    assert not crashes, "\n".join(crashes.values())


@pytest.mark.parametrize("pattern", ["manifest.json", "stencils-*", "wanted-*"])
def test_a_release_of_patches(tmp_path, monkeypatch, pattern):
    monkeypatch.chdir(tmp_path)
    (path,) = shutil.copytree(ROOT / "tests/stored/v2/patches-only", Path("release")).glob(pattern)
    for _ in changes(path, rounds=3):
        with suppress(UserError):
            assert len(builder.restore("release", source=ROOT / "tests/stored/v1/scenes"))


def test_half_a_character_is_no_text(own):
    Path("board/settings.json").write_text(json.dumps({"title": "\ud800"}))
    assert call(COMMANDS["site"]).is_refusal


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("manifest.json", '"name": "paste",', ""),
        ("stencils-00000.jsonl", '"counts":"', '"counts":"9'),
    ],
)
def test_patches_with_no_recipe_or_a_damaged_mask(tmp_path, name, old, new):
    folder = shutil.copytree(ROOT / "tests/stored/v2/patches-only", tmp_path / "release")
    (folder / name).write_text((folder / name).read_text().replace(old, new))
    reseal(folder)
    with pytest.raises(UserError, match=r"missing required field `name`|does not fit"):
        builder.restore(folder, source=ROOT / "tests/stored/v1/scenes")


@pytest.mark.parametrize("name", ["found.json", "found.csv", "labels/scene0-000.txt"])
def test_predictions(own, name):
    rows = json.loads(Path("run/results.json").read_text())
    table = [",".join(map(str, (it["image_id"], *it["bbox"], it["score"]))) for it in rows]
    texts = {
        ".json": json.dumps(rows),
        ".csv": "\n".join(["image_id,x,y,width,height,score", *table]),
        ".txt": "0 0.5 0.6 0.1 0.2 0.9\n0 0.3 0.6 0.1 0.1 0.4\n",
    }
    (path := Path(name)).parent.mkdir(exist_ok=True)
    path.write_text(texts[path.suffix])
    assert score("release", path.parts[0]).results
    for _ in changes(path, rounds=25):
        with suppress(UserError):
            assert 0 <= score("release", path.parts[0]).headline.auprc <= 1


@pytest.mark.parametrize("name", ["paste", "lostandfound-hybrid", "scrod-plain"])
def test_recipes(own, name):
    path = Path(shutil.copy(ROOT / f"builder/recipes/{name}.toml", "mine.toml"))
    for _ in changes(path, rounds=60):
        with suppress(UserError, OSError):  # the command reports both
            assert builder.load_recipe(path).name


@settings(max_examples=100 * FACTOR)
@given(st.integers(-1, 6), st.integers(-1, 6), st.text("0123456OP`o\0é", max_size=16))
def test_any_run_lengths(height, width, counts):
    with suppress(ValueError):
        mask, frame = Rle((height, width), counts).decode(), Box(0, 0, width, height)
        assert mask.shape == (height, width) and mask.sum() == Rle((height, width), counts).area
        assert np.array_equal(Rle.encode(mask, frame, frame).decode(), mask)


def test_an_entrys_footer(own):
    """Each column is made `required` in turn, which pyarrow's Python classes answer by aborting."""
    (path,) = Path("board").rglob("*.parquet")
    whole, release = path.read_bytes(), Release("release")
    spoilt = [
        whole[: it.end() - 2] + b"\0" + whole[it.end() - 1 :]
        for it in re.finditer(b"%\2\x18", whole)
    ]
    assert len(spoilt) == 7
    for data in spoilt:
        with pytest.raises(BadEntry):
            EntryFile(path.name, data, release.fingerprint, len(release)).predictions()
    chance = random.Random(0)
    for _ in range(200 * FACTOR):
        (data := bytearray(whole))[chance.randrange(len(whole))] = chance.randrange(
            chance.choice([16, 256])
        )
        with suppress(BadEntry):
            EntryFile(path.name, bytes(data), release.fingerprint, len(release)).predictions()
