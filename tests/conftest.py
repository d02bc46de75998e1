import os
import shutil
from functools import cache
from pathlib import Path

import pytest
from helpers import RedFinder, make_release, write_objects, write_source
from hypothesis import settings
from layouts import write_lostandfound, write_nuimages
from oddroad.benchmark import Release, detect

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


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
