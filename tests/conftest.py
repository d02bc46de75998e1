import os
import shutil
from functools import cache
from pathlib import Path

import pytest
from faults import write_inputs
from helpers import FREE, RedFinder, make_release, write_objects, write_source
from hypothesis import settings
from layouts import write_lostandfound, write_nuimages
from oddroad import builder
from oddroad.benchmark import Release, detect

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def own_cache(tmp_path_factory):
    """For boards' scores and restored releases, which would pile up in the user's."""
    from huggingface_hub import constants

    constants.HF_ASSETS_CACHE = os.environ["HF_ASSETS_CACHE"] = str(
        tmp_path_factory.mktemp("assets")
    )


@pytest.fixture(scope="session")
def data():
    if not (folder := os.environ.get("ODDROAD_TEST_DATA")):
        pytest.skip("ODDROAD_TEST_DATA does not name the folder of real test data")
    return Path(folder)


@pytest.fixture
def source(tmp_path):
    return write_source(tmp_path / "source")


@pytest.fixture(scope="session")
def objects(tmp_path_factory):
    return write_objects(tmp_path_factory.mktemp("objects"))


@pytest.fixture(scope="session")
def release(tmp_path_factory, objects):
    """Shared, so never change it: take `own_release` for that."""
    folder = tmp_path_factory.mktemp("shared")
    return make_release(folder, write_source(folder / "source"), objects, limit=24)


@pytest.fixture
def own_release(release, tmp_path):
    return Release(shutil.copytree(release.path, tmp_path / "own"))


@pytest.fixture(scope="session")
def run(release, tmp_path_factory):
    return detect(release, RedFinder(), tmp_path_factory.mktemp("run"))


@pytest.fixture(scope="session")
def versions(tmp_path_factory, objects):
    """1.0.0 with three samples and 1.1.0 with five, of a workspace whose terms allow sharing."""
    folder = tmp_path_factory.mktemp("versions")
    first = make_release(folder, source := write_source(folder / "source"), objects, FREE, limit=3)
    recipe = builder.load_recipe("paste", FREE)
    builder.build(recipe, folder / "work", source=source, objects=objects, limit=5)
    return first, builder.release(folder / "work", folder / "second", version="1.1.0")


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    """A tiny `work`, `release`, `run` and `board`, with their inputs. Shared, so copy it."""
    return write_inputs(tmp_path_factory.mktemp("made"))


@pytest.fixture
def own(made, tmp_path, monkeypatch):
    """A copy of `made`, as the current folder."""
    monkeypatch.chdir(shutil.copytree(made, tmp_path / "own"))
    return Path.cwd()


@pytest.fixture(scope="session")
def lostandfound(tmp_path_factory):
    return write_lostandfound(tmp_path_factory.mktemp("lostandfound"))


@pytest.fixture(scope="session")
def nuimages(tmp_path_factory):
    return write_nuimages(tmp_path_factory.mktemp("nuimages"))


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    """The folder of a tiny random checkpoint, from the arguments of `checkpoints.tiny`."""
    from checkpoints import tiny

    @cache
    def saved(*kind, **options):
        tiny(*kind, **options).save_pretrained(folder := tmp_path_factory.mktemp("model"))
        return folder

    return saved


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A Hub of this test's own, for this process and those that it starts. Nobody waits for it."""
    from hub import Hub, client_settings
    from huggingface_hub import constants

    server, home = Hub(tmp_path / "hub"), tmp_path / "hf"
    for name, value in server.environment(home).items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("HF_HUB_CACHE", raising=False)
    for name, value in client_settings(server.url, home).items():
        monkeypatch.setattr(constants, name, value)
    server.waits = []
    monkeypatch.setattr("time.sleep", server.waits.append)
    yield server
    server.stop()
