"""A board's folder, its ranks and its site."""

import csv
import json
import shutil
import subprocess

import cars
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import (
    ROOT,
    Blind,
    PromptedRedFinder,
    RedFinder,
    make_release,
    oddroad,
    snapshot,
    write_json,
)
from oddroad import builder, leaderboard
from oddroad.benchmark import detect, score
from oddroad.benchmark.truth import Truth
from oddroad.core.errors import UserError
from oddroad.core.files import file_digest
from oddroad.core.hub import cache_folder
from oddroad.leaderboard import About
from oddroad.leaderboard.entries.text import without_path
from oddroad.leaderboard.ranking import cache, scoring
from oddroad.leaderboard.ranking.baselines import place_prior, random_boxes

pytestmark = pytest.mark.usefixtures("hub")  # which gives each test a cache of its own

NASTY = '=1+1<script>alert("x")</script>'


@pytest.fixture(scope="module")
def blind(release, tmp_path_factory):
    return detect(release, Blind(), tmp_path_factory.mktemp("blind"))


@pytest.fixture
def board(tmp_path):
    return tmp_path / "board"


def built(board):
    leaderboard.build(board, site := board.with_name("site"))
    return json.loads((site / "leaderboard.json").read_text("utf-8")), site


def rewrite(path, description=lambda it: it, rows=lambda it: it, **options):
    table = pq.read_table(path)
    described = description(json.loads(table.schema.metadata[b"oddroad"]))
    table = rows(table).replace_schema_metadata({"oddroad": json.dumps(described)})
    pq.write_table(table, path, compression="zstd", **options)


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
    assert not any(b"<script>" in it.read_bytes() for it in site.rglob("*.html"))
    leaderboard.build(board, tmp_path / "cached")
    shutil.rmtree(cache_folder("scores"))
    leaderboard.build(shutil.copytree(board, tmp_path / "moved"), tmp_path / "afresh")
    assert snapshot(tmp_path / "cached") == snapshot(site) == snapshot(tmp_path / "afresh")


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


def test_one_prompt_of_a_run_is_not_ranked(release, tmp_path):
    detect(release, PromptedRedFinder, tmp_path / "run")
    with pytest.raises(UserError, match="whole run"):
        leaderboard.add(tmp_path / "board", release, tmp_path / "run/p3.json", name="best")


def test_what_could_have_seen_the_answers_has_no_rank(release, run, blind, board, tmp_path):
    leaderboard.add(board, release, blind, name="blind")
    leaderboard.add(board, release, run, name="trained", about=About(trained_on_scenes=True))
    file = shutil.copy(run.path / "results.json", tmp_path)
    leaderboard.add(board, release, file, name="one prompt", prompt="object")
    leaderboard.add(board, release, write_json(tmp_path / "none.json", []), name="empty")
    assert [(it["name"], it["rank"], it["unranked"]) for it in built(board)[0]["entries"]] == [
        ("blind", 1, None),
        ("empty", 1, None),
        ("one prompt", None, "its own prompts"),
        ("trained", None, "trained on the scenes"),
    ]


def test_the_overall_table_is_a_mean_over_the_named_releases(
    release, run, blind, source, objects, board, tmp_path
):
    other = make_release(tmp_path, source, objects, limit=6, seed=1)
    good, bad = (detect(other, it(), tmp_path / it.__name__) for it in (RedFinder, Blind))
    for name, runs in {"both": (run, good), "half": (run, bad), "once": (run,)}.items():
        for own, each in zip((release, other), runs, strict=False):
            leaderboard.add(board, own, each, name=name)
    leaderboard.init(board, overall=[release, other])
    leaderboard.init(board, title="Ours")
    data, site = built(board)
    lines = [(it["name"], it["rank"], it["auprc"]) for it in data["overall"]["entries"]]
    assert lines == [("both", 1, 1), ("half", 2, 0.5)]
    assert "<h1>Ours</h1>" in (site / "index.html").read_text("utf-8")
    assert len(leaderboard.withdraw(board, "BOTH", release=other.fingerprint[:8])) == 1
    assert [it["name"] for it in built(board)[0]["overall"]["entries"]] == ["half"]


def test_a_withdrawn_entry_leaves_no_page(release, run, board):
    leaderboard.add(board, release, run, name="gone")
    assert len(list((built(board)[1] / "detectors").iterdir())) == 1
    leaderboard.withdraw(board, "gone")
    assert not any(b"gone" in it for it in snapshot(built(board)[1]).values())
    with pytest.raises(UserError, match="no entry 'gone'"):
        leaderboard.withdraw(board, "gone")


def test_verified_holds_only_for_the_file_that_the_maintainer_meant(release, run, board):
    path = leaderboard.add(board, release, run, name="red", verified=True)
    assert built(board)[0]["entries"][0]["verified"]
    rewrite(path, rows=lambda table: table.slice(1))
    assert not built(board)[0]["entries"][0]["verified"]
    leaderboard.vouch(board, "red")
    assert built(board)[0]["entries"][0]["verified"]
    leaderboard.vouch(board, "red", verified=False)
    assert not built(board)[0]["entries"][0]["verified"]


def changed(column, value):
    def change(table):
        values = pa.array([value] * len(table), table[column].type)
        return table.set_column(table.column_names.index(column), column, values)

    return {"rows": change}


def described(**fields):
    return {"description": lambda it: it | fields}


def lie_about_the_size(path):
    """Megabytes of zeros in one row, under a footer that claims a few bytes."""
    rewrite(
        path,
        rows=lambda it: it.slice(0, 1).append_column("x", [[bytes(2**23)]]),
        write_statistics=False,
    )
    size = pq.read_metadata(path).row_group(0).column(7).total_uncompressed_size
    honest = bytes((2 * size >> shift) & 127 | 128 * (shift < 21) for shift in (0, 7, 14, 21))
    head, _, tail = path.read_bytes().rpartition(honest)
    path.write_bytes(head + b"\x82\x80\x80\x00" + tail)
    assert pq.read_metadata(path).row_group(0).column(7).total_uncompressed_size == 1


def grow(path):
    with path.open("ab") as file:
        file.truncate(2**24)


def link(path):
    path.symlink_to(path.rename(path.parents[3] / "elsewhere"))


FAULTS = [
    ("cut short", lambda path: path.write_bytes(path.read_bytes()[:-20])),
    ("bytes, and the limit", grow),
    ("no plain file", link),
    ("unpacks to more", lie_about_the_size),
    ("rows, and the limit", {"rows": lambda it: it.take(np.zeros(50_000, int))}),
    ("columns are not", {"rows": lambda it: it.drop_columns("score")}),
    ("score that is not finite", changed("score", np.nan)),
    ("box that is not finite", changed("x", np.inf)),
    ("negative size", changed("width", -1)),
    ("unknown image", changed("image", 24)),
    ("unknown prompt", changed("prompt", 1)),
    ("empty cells", changed("image", None)),
    ("unknown field `verified`", described(verified=True)),
    ("another release", described(fingerprint="0" * 64)),
    ("must be called", described(name="red")),
    ("printable", described(name="a\u202eb")),
    ("https://", described(about={"links": ["javascript:alert(1)"]})),
]


def test_each_bad_entry_is_listed_and_takes_nothing_down(release, run, board, tmp_path):
    causes = {}
    leaderboard.add(board, release, run, name="red")
    for number, (cause, fault) in enumerate(FAULTS):
        path = leaderboard.add(board, release, run, name=f"bad {number}")
        fault(path) if callable(fault) else rewrite(path, **fault)
        causes[path.name] = cause
    data, site = built(board)
    assert [it["name"] for it in data["entries"]] == ["red"]
    found = {it["file"]: it["cause"] for it in data["unreadable"]}
    assert {file: found[file] for file in causes if causes[file] not in found[file]} == {}
    assert (site / "index.html").read_text("utf-8").count(".parquet</code>") == len(FAULTS)
    assert not any(str(tmp_path).encode() in it for it in snapshot(site).values())
    assert leaderboard.withdraw(board, path.name) == [path]


def test_odd_but_sound_entries_are_scored(release, run, board):
    detector = {"name": "x", "model": None, "precision": "?", "prompts": ["", "a", "a"]}
    oddities = [
        changed("width", 0),
        changed("score", -1e308),
        changed("x", 1e11),
        changed("image", 0),
    ]
    for number, oddity in enumerate([*oddities, described(detector=detector)]):
        rewrite(leaderboard.add(board, release, run, name="ﬃ" * 79 + str(number)), **oddity)
    data, _ = built(board)
    assert len(data["entries"]) == 5 and not data["unreadable"]


def test_a_flipped_byte_is_refused_or_harmless(release, run, board):
    path = leaderboard.add(board, release, run, name="red")
    track, data = leaderboard.board.Board(board).tracks[0], path.read_bytes()
    refused, truth = 0, track.read(path).predictions()[0]
    for at in range(4, len(data) - int.from_bytes(data[-8:-4], "little") - 8, 3):
        path.write_bytes(data[:at] + bytes([data[at] ^ 0x55]) + data[at + 1 :])
        try:
            assert np.array_equal(track.read(path).predictions()[0].boxes, truth.boxes)
        except UserError:
            refused += 1
    assert refused > 100


@pytest.mark.parametrize(
    ("about", "message"),
    [
        (About(links=("file:///etc/passwd",)), "--link"),
        (About(links=("https://me:secret@example.org",)), "no login"),
        (About(training_data="my set in /home/me/data"), "local path"),
        (About(run_by="hf_" + "a" * 34), "token"),
        (About(version="x" * 301), "--version needs"),
        (About(precision="fp16"), "recorded another precision"),
    ],
)
def test_a_description_is_checked(release, run, board, about, message):
    with pytest.raises(UserError, match=message):
        leaderboard.add(board, release, run, name="red", about=about)
    assert not board.exists()


def test_a_detector_that_was_named_by_a_path_keeps_its_last_name():
    names = ["hf:/home/me/model", r"C:\me\best.pt", "hf:google/owlvit", "mine:Detector"]
    assert list(map(without_path, names)) == ["hf:model", "best.pt", *names[2:]]
    assert without_path("../runs/best.pt + https://me:secret@example.org/x.pt") == "best.pt + x.pt"


def test_only_new_content_or_new_code_is_scored(release, run, blind, board, monkeypatch):
    names, assessed = [], scoring.assessed
    monkeypatch.setattr(scoring, "assessed", lambda *it: names.append(it[0]) or assessed(*it))
    leaderboard.add(board, release, run, name="a")
    built(board)
    leaderboard.add(board, release, run, name="b")
    built(board)
    leaderboard.add(board, release, blind, name="a", replace=True)
    before, data = snapshot(board), built(board)[0]
    assert names == ["a", "b", "a"] and snapshot(board) == before
    for file in cache_folder("scores").glob("*/*"):
        file.write_bytes(file.read_bytes().replace(b"fixed classes", b"mixed classes"))
    assert built(board)[0] == data and len(names) == 5
    monkeypatch.setattr(cache, "scorer_version", lambda: "another")
    assert built(board)[0] == data and len(names) == 7


def test_baselines_keep_to_the_road_and_to_other_images(release):
    truth = Truth.open(release)
    thrown, prior = random_boxes(truth), place_prior(truth)
    assert np.bincount(thrown.image).tolist() == [30] * len(release)
    for at, sample in enumerate(release.samples):
        for x, y, width, height in thrown.boxes[thrown.image == at]:
            feet = x + width / 2, y + height
            assert not any(
                it.x < feet[0] < it.right and it.y < feet[1] < it.bottom for it in sample.crowd
            )
        others = (it for it in release.samples if it.scene == sample.scene and it is not sample)
        known = {tuple(it.objects[0].box) for it in others}
        assert set() < set(map(tuple, prior.boxes[prior.image == at])) <= known


def test_the_page_warns_if_place_gives_the_objects_away(
    release, run, lostandfound, objects, board, tmp_path
):
    leaderboard.add(board, release, run, name="red")
    data, site = built(board)
    assert [it["rank"] for it in data["baselines"]] == [2, 2]
    assert 'class="caution"' not in (site / "index.html").read_text("utf-8")
    settings = ["placing.extends=lostandfound-real", "source.splits=test", "per_scene=8"]
    leaderboard.init(board, [fixed := make_release(tmp_path, lostandfound, objects, settings)])
    assert "Place gives much away" in (built(board)[1] / "index.html").read_text("utf-8")
    leaderboard.add(board, fixed, detect(fixed, Blind(), tmp_path / "run"), name="blind")
    assert "prior ranks high" in (built(board)[1] / "index.html").read_text("utf-8")


def test_a_private_rebuild_exposes_copied_answers(release, source, objects, tmp_path):
    private = make_release(tmp_path, source, objects, limit=24, seed=8_675_309)
    answers = [
        {"file_name": it.file_name, "bbox": list(it.objects[0].box), "score": 1}
        for it in release.samples
    ]
    copied = write_json(tmp_path / "copied.json", answers)
    assert (
        score(release, copied).headline.auprc == 1 and score(private, copied).headline.auprc < 0.1
    )
    assert score(private, detect(private, RedFinder(), tmp_path / "run")).headline.auprc > 0.9


def test_scrod_is_a_track_of_its_own(release, run, board, tmp_path):
    grid = ['grid.colours=["red", "yellow"]', 'grid.backgrounds=["blue", "white"]', "grid.seeds=16"]
    chosen = cars.recipe("scrod-plain", *grid, "grid.angles=[0, 30]", "grid.scales=[1]")
    builder.build(chosen, tmp_path / "work", source=cars.write_cars(tmp_path / "cars"))
    scrod = builder.release(tmp_path / "work", tmp_path / "scrod", version="1.0.0")
    leaderboard.add(board, release, run, name="Classifier")
    for kind in (cars.Classifier, cars.Flawless):
        own = detect(scrod, kind(), tmp_path / kind.__name__)
        leaderboard.add(board, scrod, own, name=kind.__name__)
    data, site = built(board)
    street, best, worse = data["entries"]
    assert "error_rate" not in street and "auprc" not in best
    assert (best["name"], best["rank"], best["error_rate"], worse["rank"]) == ("Flawless", 1, 0, 2)
    assert worse["error_rate"] == score(scrod, tmp_path / "Classifier").results[0].error_rate > 0
    assert {*worse["worst_subgroup"].split(", ")} == {"colour yellow", "background blue"}
    assert "kite" in next(site.glob("detectors/classifier-*")).read_text("utf-8")
    with pytest.raises(UserError, match="track of its own"):
        leaderboard.init(board, overall=[scrod])

    # The labels of a release that a search made carry this mark.
    track = leaderboard.board.Board(board).tracks[1]
    labels, record = (
        json.loads((track.folder / f"{it}.json").read_text()) for it in ("annotations", "release")
    )
    labels["info"]["oddroad"]["search"] = {"detectors": ["Classifier"], "findings": []}
    record["annotations_hash"] = file_digest(write_json(track.folder / "annotations.json", labels))
    write_json(track.folder / "release.json", record)
    assert [it["rank"] for it in built(board)[0]["entries"]] == [1, None, None]


def test_format_1_is_built_as_it_is_and_raised_by_a_change(board):
    stored = ROOT / "tests/stored/v1"
    shutil.copytree(stored / "board", board)
    (before,) = built(board)[0]["entries"]
    assert snapshot(board) == snapshot(stored / "board")
    leaderboard.add(board, stored / "release", stored / "run", name="Second")
    assert json.loads((board / "manifest.json").read_text())["format"] == 2
    assert built(board)[0]["entries"][0] == before


def test_the_stored_board_of_format_2(board):
    shutil.copytree(ROOT / "tests/stored/v2/board", board)
    data, _ = built(board)
    (entry,) = data["entries"]
    assert (entry["name"], entry["rank"], entry["verified"]) == ("OWL-ViT", 1, True)
    assert entry["auprc"] == pytest.approx(0.98333333) == data["overall"]["entries"][0]["auprc"]
    assert (entry["version"], entry["links"]) == ("B/32", ["https://arxiv.org/abs/2205.06230"])


def test_a_board_in_git_reviews_commits_without_checking_them_out(release, run, board):
    def git(*arguments):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        subprocess.run(["git", *who, *arguments], cwd=board, check=True, capture_output=True)

    def proposed(branch, change):
        git("switch", "-c", branch)
        change()
        git("add", "-A")
        git("commit", "-m", branch)
        git("switch", "main")
        return branch

    leaderboard.init(board, [release], git="https://example.org/me/board")
    git("init", "-b", "main")
    git("add", "-A")
    git("commit", "-m", "Start")
    tracked = subprocess.check_output(["git", "ls-files"], cwd=board, text=True)
    assert "workflows/leaderboard.yml" in tracked and "annotations" not in tracked  # undeclared

    def add():
        return leaderboard.add(board, release, run, name="[x](y)", git_login="Ann")

    done = oddroad(
        "leaderboard", "review", board, "--commit", proposed("sound", add), "--author", "ann"
    )
    assert done.returncode == 0 and r"adds “\[x\](y)”" in done.stdout and "1 of 1" in done.stdout
    assert not list(board.glob("releases/*/entries/*"))
    assert "git:bob sent it" in leaderboard.review_commit(board, "sound", "bob").reason
    proposed("greedy", lambda: (add(), leaderboard.vouch(board, "[x](y)")))
    assert "verified.json" in leaderboard.review_commit(board, "greedy", "ann").reason
    proposed("link", lambda: ((path := add()).unlink(), path.symlink_to("../release.json")))
    assert "no plain file" in leaderboard.review_commit(board, "link", "ann").reason

    proposed("side", lambda: (board / "side.txt").touch())
    proposed("other", lambda: (board / "other.txt").touch())
    git("switch", "-c", "crossed", "side"), git("merge", "--no-edit", "other")
    git("switch", "main"), git("merge", "other"), git("merge", "--no-edit", "side")
    assert "Rebase" in leaderboard.review_commit(board, "crossed", "ann").reason
