"""The real huggingface_hub and datasets clients, against the Hub in hub.py."""

import json
import secrets
import shutil
import subprocess
import sys

import pytest
from helpers import COMMAND, FREE, ROOT, RedFinder, blob, make_release, oddroad, save, street
from hub import TOKEN, Fault
from huggingface_hub import DatasetCard, HfApi, constants
from oddroad import builder, cards
from oddroad.benchmark import Release, detect, score, verify
from oddroad.benchmark.exporting import parquet
from oddroad.builder import publish
from oddroad.core.errors import UserError
from oddroad.core.files import digest

REPO = "me/roads"
COMMIT = "POST .*/commit/"


def upload(path, content, repo=REPO, **options):
    HfApi().upload_file(
        path_or_fileobj=content, path_in_repo=path, repo_id=repo, repo_type="dataset", **options
    )


def titles(hub):
    return [commit.title for commit in hub.dataset(REPO).history()]


def without_oddroad(script):
    start = "import json, sys\nsys.modules['oddroad'] = None\nfrom datasets import load_dataset\n"
    done = subprocess.run([sys.executable, "-c", start + script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_each_version_loads_and_streams_without_oddroad(hub, versions, monkeypatch):
    monkeypatch.setattr(parquet, "SHARD_BYTES", 200_000)
    publish(versions[0], REPO, public=True)
    upload("data/test-mine.parquet", b"not Parquet")
    publish(versions[1], REPO)
    loaded = without_oddroad(f"""
from hashlib import sha256
def rows(**options):
    return [
        [it["id"], sha256(it["image"].tobytes()).hexdigest(), it["objects"]["bbox"], it["crowd"]]
        for it in load_dataset("{REPO}", **options)["test"]
    ]
whole = [rows(revision="v1.0.0"), rows(revision="v1.1.0")]
print(json.dumps([*whole, rows(revision="v1.0.0", streaming=True)]))
""")
    for rows, release in zip(loaded, (*versions, versions[0]), strict=True):
        assert rows == json.loads(
            json.dumps(
                [
                    (it.id, digest(release.image(it).tobytes()), [it.objects[0].box], it.crowd)
                    for it in release.samples
                ]
            )
        )
    repo = hub.dataset(REPO)
    assert (
        not repo.private
        and titles(hub)[0] == "Publish paste-folder 1.1.0"
        and len(titles(hub)) == 4
    )
    for tag, count in (("v1.0.0", 3), ("v1.1.0", 5)):
        files = repo.at(tag).files
        card = DatasetCard(hub.read(files["README.md"]).decode())
        shards = sorted(it for it in files if it.startswith("data/") and "mine" not in it)
        assert card.data.configs[0]["data_files"] == [{"split": "test", "path": shards}]
        assert (
            len(shards) > 1 and f"{count} images" in card.text and f'revision="{tag}"' in card.text
        )
    assert "data/test-mine.parquet" in files


def test_detecting_and_scoring_fetch_only_what_they_need(hub, versions, tmp_path):
    assert "private, and read back" in oddroad("publish", versions[0].path, REPO).stdout
    assert hub.dataset(REPO).private
    address, local = f"hf://{REPO}@v1.0.0", detect(versions[0], RedFinder(), tmp_path / "local")
    hub.requests.clear()
    assert score(address, local) == score(versions[0], local)
    assert not any(".zip" in line for line in hub.requests)

    arguments = ("detect", address, "--detector", "helpers:RedFinder", "--out", tmp_path / "run")
    assert address in oddroad(*arguments, cwd=ROOT / "tests").stderr
    printed = json.loads(oddroad("score", address, tmp_path / "run", "--json").stdout)
    assert printed["results"][0]["ap"] == score(versions[0], local).results[0].ap
    assert cards.report(tmp_path / "run", tmp_path / "report").exists()
    assert verify(f"hf://datasets/{REPO}@1.0.0") == versions[0].fingerprint
    fetched = [line for line in hub.requests if line.startswith("GET /datasets")]
    assert len(set(fetched)) == len(fetched) and not any("/data/" in line for line in fetched)


@pytest.mark.parametrize("how", ["no server", "offline mode"])
def test_offline_gives_the_version_that_was_asked_for_or_an_error(hub, versions, monkeypatch, how):
    for release in versions:
        publish(release, REPO)
    assert len(Release(f"hf://{REPO}").samples) == 5
    with pytest.raises(
        UserError, match=r"no release .*v3\.0\.0\. Its versions: v1\.1\.0, v1\.0\.0"
    ):
        Release(f"hf://{REPO}@v3.0.0")
    if how == "no server":
        hub.stop()
    else:
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert len(Release(f"hf://{REPO}@v1.1.0").samples) == 5
    with pytest.raises(UserError, match=r"v1\.0\.0 is not in the cache"):
        Release(f"hf://{REPO}@v1.0.0")
    with pytest.raises(UserError, match="name the version"):
        Release(f"hf://{REPO}")


def test_a_moved_tag_is_refused(hub, versions):
    for release in versions:
        publish(release, REPO)
    tags = hub.dataset(REPO).tags
    tags["v1.0.0"] = tags["v1.1.0"]
    with pytest.raises(UserError, match="its tag was moved"):
        Release(f"hf://{REPO}@v1.0.0")


def test_the_owners_tags_and_edits_stay(hub, source, objects, tmp_path):
    first = make_release(tmp_path, source, objects, ["source.licence=other: ours"], limit=2)
    publish(first, REPO)
    upload("LICENSE", b"Our terms.")
    upload("CREDITS.md", b"Our thanks.")
    HfApi().create_tag(REPO, tag="v9.0.0", repo_type="dataset")
    publish(builder.release(tmp_path / "work", tmp_path / "next", version="1.0.1"), REPO)
    files = {path: hub.read(blob) for path, blob in hub.dataset(REPO).at().files.items()}
    assert files["LICENSE"] == b"Our terms." and b"Our thanks." in files.values()
    assert Release(f"hf://{REPO}").identity.version == "1.0.1"


def test_a_version_never_changes(hub, versions, source, objects, tmp_path):
    commits = [publish(release, REPO).commit for release in versions]
    hub.requests.clear()
    again = publish(versions[0], REPO)
    assert (again.status, again.commit) == ("published already", commits[0])

    other = make_release(tmp_path, source, objects, FREE, limit=2, seed=1)
    for version, message in {
        "1.0.0": "a version never changes",
        "1.0.5": "must rise",
        "1.1.1": "never a patch version.\n.*1.2.0",
    }.items():
        later = builder.release(other.path.parent / "work", tmp_path / version, version=version)
        with pytest.raises(UserError, match=message):
            publish(later, REPO)
    with pytest.raises(UserError, match="never changes"):
        publish(versions[0], REPO, patches_only=True)
    assert all(line.startswith(("GET", "HEAD")) for line in hub.requests)
    assert list(hub.dataset(REPO).tags.values()) == commits


def test_the_users_files_stay(hub, versions):
    HfApi().create_repo(REPO, repo_type="dataset", private=True)
    own = {"README.md": b"My words.", "notes/plan.txt": b"Plans.", "release/mine.txt": b"Mine."}
    for path, content in own.items():
        upload(path, content)
    for release in versions:
        publish(release, REPO)
    contents = [hub.read(blob) for blob in hub.dataset(REPO).at().files.values()]
    assert [contents.count(each) for each in own.values()] == [1, 1, 1]
    assert sum(each.startswith(b"---") for each in contents) == 2  # the root's card, and release/'s

    HfApi().create_repo("me/taken", repo_type="dataset")
    upload("gallery.jpg", b"My picture.", "me/taken")
    with pytest.raises(UserError, match=r"not oddroad's where this would go: gallery\.jpg"):
        publish(versions[0], "me/taken")


@pytest.mark.parametrize(
    "fault",
    [
        Fault(COMMIT, 429, headers={"Retry-After": "77"}),
        Fault(COMMIT, 429, headers={"RateLimit": '"api";r=0;t=77'}),
        Fault(COMMIT, 503, times=3),
        Fault(COMMIT, 504, after_doing_it=True),
        Fault("POST .*/tag/", 429),
        Fault("POST .*/tag/", 502, after_doing_it=True),
        Fault("/repos/create", 500, after_doing_it=True),
        Fault("/refs", 429),
        Fault("/preupload/", 500, times=8),
        Fault("/objects/batch", 429, times=8),
        Fault("PUT /lfs/", 503, times=8),
        Fault("/validate-yaml", 503),
        Fault("GET /datasets/.*zip", 500, times=2),
        Fault("/settings", 502),
    ],
    ids=lambda it: f"{it.status} on {it.pattern}",
)
def test_it_outlasts_a_failing_hub_and_sends_nothing_twice(hub, versions, fault):
    hub.faults.append(fault)
    done = publish(versions[0], REPO, public=True)
    assert not fault.times and max(hub.waits) >= (77 if fault.headers else 1)
    assert titles(hub) == ["Publish paste-folder 1.0.0", "initial commit"]
    assert hub.dataset(REPO).tags == {"v1.0.0": done.commit} and not hub.dataset(REPO).private
    assert len(set(hub.uploads)) == len(hub.uploads) == 4


def test_data_and_card_change_together_or_not_at_all(hub, versions, tmp_path):
    publish(versions[1], REPO)
    work = shutil.copytree(versions[1].path.parent / "work", tmp_path / "work")
    builder.Review(work, "a model").decide(versions[1].samples[0].id, "reject", "blank")
    fewer, before = builder.release(work, tmp_path / "r", version="2.0.0"), hub.dataset(REPO).at()
    hub.faults.append(Fault(COMMIT, 500, times=99))
    with pytest.raises(UserError, match="repeat the command"):
        publish(fewer, REPO)
    assert hub.dataset(REPO).at() == before and list(hub.dataset(REPO).tags) == ["v1.1.0"]

    hub.faults[:] = [Fault(COMMIT, call=lambda: upload("meanwhile.txt", b"Hello."))]
    publish(fewer, REPO)
    assert "meanwhile.txt" in hub.dataset(REPO).at("v2.0.0").files
    assert [len(Release(f"hf://{REPO}@{tag}").samples) for tag in ("v1.1.0", "v2.0.0")] == [5, 4]
    assert len(set(hub.uploads)) == len(hub.uploads)


@pytest.mark.parametrize("moment", ["PUT /lfs/", COMMIT, "POST .*/tag/", "GET /datasets/.*zip"])
def test_it_resumes_after_a_kill(hub, versions, moment, tmp_path):
    def kill():
        process.kill()
        process.wait()

    hub.faults.append(Fault(moment, 500, call=kill))
    process = subprocess.Popen([*COMMAND, "publish", versions[0].path, REPO, "--public"])
    assert process.wait() != 0 and hub.dataset(REPO).private
    publish(versions[0], REPO, public=True)
    assert len(titles(hub)) == 2 and len(set(hub.uploads)) == len(hub.uploads)
    assert (
        verify(f"hf://{REPO}@v1.0.0") == versions[0].fingerprint and not hub.dataset(REPO).private
    )
    assert not list((tmp_path / "hf/assets").rglob("*.parquet"))


def test_what_arrived_damaged_is_noticed_and_stays_private(hub, versions):
    def damage():
        blob = hub.dataset(REPO).at().files["release/patches-00000.zip"]
        (hub.folder / blob.sha256).write_bytes(bytes(blob.size))

    hub.faults.append(Fault("POST .*/tag/", call=damage))
    with pytest.raises(UserError, match="changed: patches-00000"):
        publish(versions[0], REPO, public=True)
    assert hub.dataset(REPO).private


def test_a_dry_run_lists_what_would_go(hub, versions):
    listed = json.loads(oddroad("publish", versions[0].path, REPO, "--dry-run", "--json").stdout)
    assert not hub.repos and all(line.startswith("GET") for line in hub.requests)
    publish(versions[0], REPO, gated="manual")
    files = hub.dataset(REPO).at().files
    assert set(files) - set(listed["files"]) == {".gitattributes", "oddroad.json"}
    assert all(
        size == pytest.approx(files[it].size, rel=0.1) for it, size in listed["files"].items()
    )
    assert hub.dataset(REPO).gated == "manual" and b"extra_gated_prompt" in hub.read(
        files["README.md"]
    )


def test_no_token_and_no_path_is_published(hub, versions, source, objects, tmp_path):
    publish(versions[0], REPO)
    everything = b"".join(path.read_bytes() for path in hub.folder.iterdir())
    assert TOKEN.encode() not in everything
    assert str(tmp_path.parent).encode() not in everything
    careless = make_release(tmp_path, source, objects, [f"source.credit={TOKEN}"], limit=1)
    with pytest.raises(UserError, match="holds your Hub token"):
        publish(careless, "me/other")


@pytest.mark.parametrize(
    ("repo", "token", "message"),
    [(REPO, "", "hf auth login"), ("roads", TOKEN, "OWNER/NAME"), ("me/a..b", TOKEN, "me/a..b")],
)
def test_mistakes(hub, versions, monkeypatch, repo, token, message):
    monkeypatch.setenv("HF_TOKEN", token)
    with pytest.raises(UserError, match=message):
        publish(versions[0], repo)
    assert not hub.repos and not hub.waits


def test_many_images_are_a_few_files(hub, tmp_path):
    for kind, pixels in zip(("images", "masks"), street(), strict=False):
        save(pixels[::5, ::5], tmp_path / "source" / kind / "a.png")
    save(blob(), tmp_path / "objects/ball.png")
    settings = ["per_scene=10001", "placing.min_pixels=8", "painter.shadow=0"]
    release = make_release(tmp_path, tmp_path / "source", tmp_path / "objects", settings)
    assert len(release) == 10_001 and len(publish(release, REPO).files) < 25


@pytest.mark.live
def test_the_live_hub(versions):
    """It needs `hf auth login` with a token that may write, and deletes the repo that it made."""
    api = HfApi()
    repo = f"{api.whoami()['name']}/oddroad-test-{secrets.token_hex(4)}"
    try:
        for release in versions:
            assert publish(release, repo).status == "published"
        assert publish(versions[0], repo).status == "published already"
        assert verify(f"hf://{repo}@v1.0.0") == versions[0].fingerprint
        assert (
            without_oddroad(f'print(len(load_dataset("{repo}", revision="v1.0.0")["test"]))') == 3
        )
    finally:
        api.delete_repo(repo, repo_type="dataset", missing_ok=True)


def test_patches_only_is_not_advised_where_it_would_be_refused(hub, release, monkeypatch):
    with pytest.raises(UserError, match="--patches-only"):
        publish(release, REPO, public=True)
    monkeypatch.setattr("oddroad.builder.publishing.parcel.LAYOUTS", ["comma10k"])
    with pytest.raises(UserError, match=r"release again\.$"):
        publish(release, REPO, public=True)
