"""Submitting, reviewing and publishing, with the real client against a Hub on 127.0.0.1."""

import json
import shutil
from contextlib import contextmanager
from urllib.parse import unquote

import pytest
from helpers import FREE, Blind, RedFinder, make_release, oddroad, snapshot, write_source
from hub import GUESTS, TOKEN, Fault
from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi
from oddroad import builder, leaderboard
from oddroad.benchmark import detect
from oddroad.cli import app
from oddroad.core.errors import UserError
from oddroad.core.hub import cache_folder
from oddroad.leaderboard.board import LABELS
from typer.testing import CliRunner

REPO, BOARD, SPACE = "me/board", "hf://me/board", "me/site"
TOKENS = {name: token for token, name in GUESTS.items()}


@pytest.fixture(scope="module")
def free(versions):
    return versions[1]


@pytest.fixture(scope="module")
def runs(free, tmp_path_factory):
    return [detect(free, it(), tmp_path_factory.mktemp("run")) for it in (RedFinder, Blind)]


@pytest.fixture
def board(hub, free, runs, tmp_path):
    leaderboard.add(folder := tmp_path / "board", free, runs[1], name="Blind", verified=True)
    leaderboard.sync(folder, REPO, public=True)
    return folder


@contextmanager
def logged_in(name):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_TOKEN", TOKENS[name])
        yield


@pytest.fixture
def submit(board, free, runs):
    def call(author, name, run=0, **options):
        with logged_in(author):
            return leaderboard.submit(BOARD, free, runs[run], name=name, **options)

    return call


def by_hand(author, changes):
    operations = [
        CommitOperationDelete(path) if data is None else CommitOperationAdd(path, data)
        for path, data in changes.items()
    ]
    HfApi(token=TOKENS[author]).create_commit(
        REPO, operations, commit_message="Mine", repo_type="dataset", create_pr=True
    )


def files(hub, repo, revision="main"):
    return {path: hub.read(blob) for path, blob in repo.at(revision).files.items()}


def names(board, tmp_path):
    return [it.name for it in leaderboard.build(board, tmp_path / "site")]


def test_from_an_authors_file_to_the_published_page(hub, board, free, runs, tmp_path):
    def call(*arguments):
        done = oddroad("leaderboard", *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    file, repo = shutil.copy(runs[0].path / "results.json", tmp_path), hub.dataset(REPO)
    about = ("--name", "Red @all <b>", "--link", "https://example.org/red", "--precision", "fp16")
    with logged_in("ann"):
        shown = call("submit", BOARD, free.path, file, *about)
    assert "1.000" in shown and "rank 1 of 2" in shown and "/discussions/1" in shown
    assert names(BOARD, tmp_path) == ["Blind"]

    assert not leaderboard.review(BOARD)[0].merged
    (reviewed,) = json.loads(call("review", board, "--merge", 1, "--json"))["requests"]
    assert reviewed["merged"] and reviewed["verdict"]["standing"]["rank"] == 1
    ((author, comment),) = repo.requests[1].comments  # the second review had nothing new to say
    assert author == "me" and r"Red \@all \<b\>" in comment and "| 1 of 2 |" in comment

    assert "public" in call("publish", BOARD, SPACE, "--public")
    site = files(hub, space := hub.space(SPACE))
    assert not space.private and b"sdk: static" in site["README.md"]
    assert b"Red @all &lt;b&gt;" in site["index.html"]
    first, second = json.loads(site["leaderboard.json"])["entries"]
    assert (first["account"], first["verified"], second["verified"]) == ("hf:ann", False, True)
    assert (first["rank"], second["rank"], first["precision"]) == (1, 2, "fp16")
    for content in (*site.values(), *files(hub, repo).values()):
        assert not any(it.encode() in content for it in (str(tmp_path.parent), TOKEN, *GUESTS))

    assert len(leaderboard.sync(board).fetched) == 1
    assert leaderboard.publish(board, SPACE).commit == space.at().sha and len(space.commits) == 2


def test_an_author_replaces_and_withdraws_only_their_own(hub, board, submit, tmp_path):
    assert submit("ann", "Mine", dry_run=True).url is None and not hub.dataset(REPO).requests
    submit("ann", "Mine"), submit("bob", "mine"), submit("bob", "Other")
    first, second, third = leaderboard.review(BOARD, merge_all=True)
    assert first.merged and third.merged and not second.merged
    assert "belongs to hf:ann" in second.verdict.reason
    with pytest.raises(UserError, match="--replace"):
        submit("ann", "Mine", 1)
    for name, owner in {"Mine": "hf:ann", "Blind": "the maintainer"}.items():
        with pytest.raises(UserError, match=f"belongs to {owner}"):
            submit("bob", name, replace=True)
    assert submit("ann", "Mine", 1, replace=True).verdict.action == "replaces"
    with logged_in("bob"):
        leaderboard.retract(BOARD, "Other")
        assert "refuses you" in leaderboard.review(BOARD, merge=[5])[-1].failure
    leaderboard.review(BOARD, merge=[4, 5])
    lines = leaderboard.build(BOARD, tmp_path / "site")
    assert [(it.name, it.auprc) for it in lines] == [("Blind", 0), ("Mine", 0)]
    with pytest.raises(UserError, match="no open request 4"):
        leaderboard.review(BOARD, merge=[4])


def test_requests_that_do_more_than_submit_are_refused(hub, board, submit):
    submit("ann", "Mine")
    repo, before = hub.dataset(REPO), files(hub, hub.dataset(REPO))
    ((path, data),) = files(hub, repo, "refs/pr/1").items() - before.items()
    blind = next(it for it in before if "blind" in it)
    repo.requests[1].into = "refs/heads/other"
    cases = [
        ("ann", {path: data, "verified.json": b"{}"}, "nothing else"),
        ("ann", {"run.py": b"print()"}, "nothing else"),
        ("ann", {path.replace("mine", "m" * 250): data}, "nothing else"),
        ("bob", {path: data}, "hf:bob sent it"),
        ("ann", {blind: None}, "belongs to the maintainer"),
        ("ann", {blind: data}, "belongs to the maintainer"),
        ("ann", {path.replace("mine", "mine2"): data}, "must be called"),
        ("ann", {f"releases/{'0' * 16}/entries/a.parquet": data}, "no table"),
        ("ann", {path: data[:-9]}, "no sound entry"),
        ("ann", {path.replace("mine", "huge"): bytes(2**21)}, "the limit is"),
    ]
    for author, changes, _ in cases:
        by_hand(author, changes)
    reviews = leaderboard.review(BOARD, merge_all=True)
    for review, cause in zip(reviews, ["branch main", *(it[2] for it in cases)], strict=True):
        assert cause in review.verdict.reason and not review.merged
        assert repo.requests[review.number].comments[0][1].startswith("**Refused.**")
    assert files(hub, repo) == before
    assert not any("/resolve/" in it and "huge" in unquote(it) for it in hub.requests)


@pytest.mark.parametrize(("when", "outcome"), [("/comment", "not merged"), ("/merge", "undone")])
def test_what_is_pushed_after_the_check_stays_out(hub, board, submit, when, outcome):
    submit("ann", "Mine")
    repo, before = hub.dataset(REPO), files(hub, hub.dataset(REPO))

    def push():
        tip = repo.at("refs/pr/1")
        repo.add("More", tip.files | {"verified.json": hub.store(b"{}")}, tip.sha, "refs/pr/1")

    hub.faults.append(Fault(when, call=push))
    (review,) = leaderboard.review(BOARD, merge=[1])
    assert outcome in review.failure and not review.merged
    assert files(hub, repo) == before


def test_a_merge_keeps_what_the_maintainer_synced_meanwhile(hub, board, submit):
    submit("ann", "Mine")
    repo = hub.dataset(REPO)

    def push():
        tip = repo.at()
        repo.add("Notes", tip.files | {"notes.md": hub.store(b"Mine")}, tip.sha)

    hub.faults.append(Fault("/merge", call=push))
    assert leaderboard.review(BOARD, merge=[1])[0].merged
    assert "notes.md" in files(hub, repo) and any("mine" in it for it in files(hub, repo))


def test_a_merge_whose_answer_was_lost_counts(hub, board, submit):
    submit("ann", "Mine")
    hub.faults.append(Fault("POST .*/merge", 502, after_doing_it=True))
    assert leaderboard.review(BOARD, merge=[1])[0].merged


def test_a_request_or_comment_whose_answer_was_lost_is_not_repeated(hub, board, submit):
    requests = hub.dataset(REPO).requests
    hub.faults.append(Fault("POST .*/commit/", 502, after_doing_it=True))
    url = submit("ann", "Mine").url
    assert url.endswith("/1") and submit("ann", "Mine").url == url and len(requests) == 1
    assert submit("ann", "Mine", 1).url.endswith("/2")  # other boxes under the same title

    hub.faults.append(Fault("POST .*/comment", 502, after_doing_it=True))
    leaderboard.review(BOARD, merge=[1])
    assert len(requests[1].comments) == 1

    hub.faults.append(Fault("POST .*/commit/", 502, after_doing_it=True))
    with logged_in("ann"):
        leaderboard.retract(BOARD, "Mine")
    assert len(requests) == 3


def test_an_address_is_not_taken_for_a_folder(free, runs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match="not its address"):
        leaderboard.add(BOARD, free, runs[0], name="Mine")
    assert not list(tmp_path.iterdir())


def test_syncing_loses_neither_sides_changes(hub, board, free, runs, submit, tmp_path):
    submit("ann", "Mine")
    leaderboard.review(board, merge_all=True)
    leaderboard.add(board, free, runs[0], name="Ours")
    leaderboard.withdraw(board, "Blind")
    leaderboard.sync(board)
    leaderboard.sync(tmp_path / "second", BOARD)
    for each in (board, BOARD, tmp_path / "second"):
        assert names(each, tmp_path) == ["Mine", "Ours"]
    assert leaderboard.sync(board).sent == []

    submit("ann", "Mine", 1, replace=True)
    leaderboard.review(board, merge_all=True)
    leaderboard.withdraw(board, "Mine")
    with pytest.raises(UserError, match="changed both"):
        leaderboard.sync(board)


def test_a_deleted_repo_is_filled_again(hub, board, tmp_path):
    before = snapshot(board)
    del hub.repos[f"datasets/{REPO}"]
    leaderboard.sync(board)
    assert snapshot(board) == before and names(BOARD, tmp_path) == ["Blind"]


def test_a_board_keeps_out_of_a_releases_repo(hub, board, free):
    builder.publish(free, "me/roads")
    with pytest.raises(UserError, match="something else than a board"):
        leaderboard.sync(board, "me/roads")
    assert leaderboard.sync(board).repo == REPO
    with pytest.raises(UserError, match="holds no board"):
        leaderboard.review("me/roads")


def test_restricted_labels_reach_no_public_repo(hub, board, release, run, free, tmp_path):
    leaderboard.add(closed := tmp_path / "closed", release, run, name="red")
    with pytest.raises(UserError, match="may not be made public"):
        leaderboard.sync(closed, "me/closed", public=True)
    assert "datasets/me/closed" not in hub.repos
    leaderboard.sync(closed, "me/closed")
    leaderboard.sync(tmp_path / "copy", "me/closed")
    assert [it.read_text() for it in tmp_path.glob("copy/releases/*/.gitignore")] == [f"{LABELS}\n"]
    shutil.rmtree(closed / "releases")
    leaderboard.sync(closed)
    with pytest.raises(UserError, match="history holds restricted"):
        leaderboard.sync(closed, public=True)
    assert hub.dataset("me/closed").private

    before = files(hub, hub.dataset(REPO))
    leaderboard.add(board, release, run, name="red")
    with pytest.raises(UserError, match="is public"):
        leaderboard.sync(board)
    assert files(hub, hub.dataset(REPO)) == before


def test_a_private_board_with_free_labels_is_made_public(hub, free, tmp_path):
    leaderboard.init(tmp_path / "board", [free])
    assert not leaderboard.sync(tmp_path / "board", REPO).public
    assert leaderboard.sync(tmp_path / "board", public=True) and not hub.dataset(REPO).private


def test_a_space_with_a_restricted_past_is_never_made_public(hub, board, release):
    api, where = HfApi(), {"repo_id": SPACE, "repo_type": "space"}
    api.create_repo(**where, private=True, space_sdk="static")
    api.upload_folder(**where, folder_path=release.path, path_in_repo="old")
    with pytest.raises(UserError, match="history holds restricted"):
        leaderboard.publish(board, SPACE, public=True)
    assert hub.space(SPACE).private


def test_a_public_board_on_patches_only(hub, lostandfound, objects, tmp_path):
    release = make_release(tmp_path, lostandfound, objects, FREE, limit=4)
    address = builder.publish(release, "me/patches", public=True, patches_only=True).address
    run, board = detect(release, RedFinder(), tmp_path / "run"), tmp_path / "board"
    leaderboard.add(board, release, run, name="red")
    (expected,) = leaderboard.build(board, tmp_path / "private")
    leaderboard.init(board, [builder.restore(address, source=lostandfound)])
    leaderboard.sync(board, REPO, public=True)
    held = [*snapshot(board).values(), *files(hub, hub.dataset(REPO)).values()]
    assert not any(b"bbox" in it for it in held)

    shutil.rmtree(cache_folder(""))  # as on another machine
    with pytest.raises(UserError, match="Add --source"):
        leaderboard.build(BOARD, tmp_path / "site")
    again = leaderboard.build(
        BOARD, tmp_path / "site", restore=lambda it: builder.restore(it, source=lostandfound)
    )
    assert again == [expected]
    with logged_in("ann"):
        leaderboard.submit(BOARD, address, run, name="Ann's")
    assert leaderboard.review(BOARD, merge_all=True)[0].merged


@pytest.mark.parametrize(("terms", "has_maps"), [(FREE, True), ([], False)])
def test_a_site_maps_only_labels_that_may_be_shared(hub, objects, tmp_path, terms, has_maps):
    source = write_source(tmp_path / "source", scenes=1)
    release = make_release(tmp_path, source, objects, [*terms, "per_scene=70"])
    leaderboard.add(tmp_path / "board", release, detect(release, Blind(), tmp_path / "r"), name="b")
    leaderboard.publish(tmp_path / "board", SPACE, public=True)
    site = b"".join(files(hub, hub.space(SPACE)).values())
    assert (b"data:image" in site) == has_maps and b"<img" not in site


def test_the_maintainers_commands(hub, free, runs, tmp_path):
    def call(*arguments):
        done = CliRunner().invoke(app, ["leaderboard", *map(str, arguments), "--json"])
        assert done.exit_code == 0, done.exception
        return json.loads(done.stdout)

    board = tmp_path / "board"
    assert call("init", board, "--overall", free.path)["overall"] == [free.fingerprint]
    for name in ("A", "B"):
        call("add", board, free.path, runs[0].path, "--name", name, "--run-by", "the lab")
    assert call("vouch", board, "a")["verified"]
    assert len(call("withdraw", board, "B")["withdrawn"]) == 1
    assert call("sync", board, REPO, "--public")["public"]
    (entry,) = call("build", BOARD, "--out", tmp_path / "site")["entries"]
    assert (entry["name"], entry["verified"], entry["run_by"]) == ("A", True, "the lab")
    assert f"leaderboard submit {BOARD}" in (tmp_path / "site/submit.html").read_text("utf-8")
    assert call("review", board) == {"requests": []}
