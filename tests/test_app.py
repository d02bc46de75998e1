"""The real FiftyOne App, with a real MongoDB, in Chromium."""

import http.client
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from urllib.parse import urlsplit

import pytest
from app import Curate, browser, is_alive, wait_for
from helpers import ROOT, oddroad, snapshot
from hypothesis import given
from hypothesis import strategies as st
from oddroad import builder
from oddroad.benchmark.geometry import Box, Rle
from oddroad.benchmark.samples import Label
from oddroad.builder import Review
from oddroad.builder.app.backend import find_mongod
from oddroad.builder.app.close_ups import CloseUp
from oddroad.core.errors import UserError
from oddroad.core.files import digest
from sloppy import sloppy_build


@pytest.fixture
def work(tmp_path, source, objects):
    sloppy_build(tmp_path / "work", source, objects, limit=26)
    return tmp_path / "work"


def opinions(work):
    review = Review(work)
    found = {name: review.standing(name).opinion for name in review.samples}
    return {name: opinion for name, opinion in found.items() if any(opinion)}


def until(page, condition):
    """Then a little longer: the App takes no key until the last one has shown its result."""
    wait_for(condition, pause=lambda seconds: page.wait_for_timeout(1000 * seconds))
    page.wait_for_timeout(1200)


def open_tile(page, number):
    page.locator("[data-cy=looker]").nth(number).click()
    until(page, lambda: "id=" in page.url)


def close_tile(page):
    until(page, lambda: page.keyboard.press("Escape") or "id=" not in page.url)


def tag_tile(page, number, tag):
    tile = page.locator("[data-cy=looker]").nth(number)
    tile.hover()
    tile.click(position={"x": 20, "y": 18})
    page.click("[data-cy=action-tag-sample-labels]")
    page.fill("[data-cy=sample-tag-input]", tag)
    page.keyboard.press("Enter")
    page.get_by_text("Apply").click()


def test_decisions_in_the_app_survive_everything_and_make_the_release(work, tmp_path):
    before = Review(work)
    first, second, third, fourth = (order := before.queue())[:4]
    with Curate(work, "--as", "lead") as app, browser(app.url) as page:
        until(page, lambda: len(page.pictures) == 20)
        open_tile(page, 0)
        page.mouse.click(1180, 520)  # its box
        page.keyboard.press("1")
        until(page, lambda: opinions(work) == {first: ("reject", "no object", None)})
        page.keyboard.press("k")  # it has moved on
        until(page, lambda: second in opinions(work))
        page.keyboard.press("u")
        until(page, lambda: second not in opinions(work))
        page.keyboard.press("f")
        page.get_by_alt_text("The whole frame").click()
        close_tile(page)
        page.keyboard.press("2")  # with nothing open or selected
        page.get_by_text("Open or select a painting first").wait_for()
        page.get_by_text("1 of 26 reviewed").wait_for()

        open_tile(page, 3)
        page.get_by_text("Annotate").first.click()
        page.get_by_text("(no label)").click()
        page.wait_for_timeout(1500)
        page.mouse.move(1180, 520)
        page.mouse.down()
        page.mouse.move(1240, 520, steps=8)
        page.mouse.up()
        page.keyboard.press("k")  # at once
        until(page, lambda: opinions(work).get(fourth, [None])[0] == "keep")
        close_tile(page)
        tag_tile(page, 2, "keep")
        wait_for(lambda: third in opinions(work))
        app.kill()

    label, box = before.samples[fourth].objects[0], opinions(work)[fourth].box
    assert box.x > label.box.x and box[1:] == label.box[1:]
    expected = {first: ("reject", "no object", None), third: ("keep", None, None)}
    assert opinions(work) == {**expected, fourth: ("keep", None, box)}

    with Curate(work, "--as", "peer") as app, browser(app.url, 1300, 500) as page:
        page.get_by_text("3 of 26 reviewed").wait_for()
        page.keyboard.press("a")  # this screen is too small for the page, so it scrolls
        page.wait_for_timeout(1500)
        assert len(opinions(work)) == 3
        until(page, lambda: page.keyboard.press("a") or len(opinions(work)) == 23)
        page.keyboard.press("u")
        until(page, lambda: len(opinions(work)) == 3)
        other_tab = page.context.new_page()
        other_tab.goto(app.url)
        other_tab.wait_for_selector("[data-cy=looker]")
        until(page, lambda: page.keyboard.press("a") or len(opinions(work)) == 23)
        other_tab.set_viewport_size({"width": 1900, "height": 1000})
        other_tab.wait_for_timeout(1500)
        other_tab.keyboard.press("a")  # it still shows the page before
        other_tab.get_by_text("had not been shown yet").wait_for()
        assert set(page.pictures) == {200}
    shutil.rmtree(work / "database")
    assert Review(work).queue() == order[-3:]

    made = builder.release(work, tmp_path / "rel", version="1.0.0", unreviewed=True)
    changed = [it.id for it in made.samples if it.objects != before.samples[it.id].objects]
    assert changed == [fourth] and set(order) - {it.id for it in made.samples} == {first}
    curation = made.manifest.curation
    assert (curation.kept, curation.rejected) == ({"peer": 20, "lead": 2}, {"lead": 1})


def mongod_of(app):
    return next(each for each in app.children if each.name() == "mongod")


def in_fiftyone(uri, code):
    """As a user's own script would, beside the App."""
    env = {**os.environ, "FIFTYONE_DATABASE_URI": uri, "FIFTYONE_DO_NOT_TRACK": "true"}
    command = [sys.executable, "-c", f"import fiftyone as fo, os\n{code}\nos._exit(0)"]
    subprocess.run(command, env=env, check=True, cwd=ROOT / "tests")


def uri_of(app):
    arguments = mongod_of(app).cmdline()
    return f"mongodb://127.0.0.1:{arguments[arguments.index('--port') + 1]}"


def test_kills_and_new_paintings_lose_nothing(work, source, objects):
    first, second = Review(work).queue()[:2]
    dataset = "d = fo.load_dataset('oddroad-review'); one = lambda n: d.match({'painting': n})\n"
    with Curate(work, "--as", "lead") as app:
        in_fiftyone(uri_of(app), f"{dataset}one('{first}').tag_samples(['Reject', 'mine'])")
        wait_for(lambda: opinions(work) == {first: ("reject", "other", None)})
        sloppy_build(work, source, objects, limit=30, repaint=True)
        app.process.suspend()  # so that only the database has the next one
        in_fiftyone(
            uri_of(app),
            f"{dataset}v = one('{second}'); v.tag_labels('keep', 'label'); v.tag_samples('mine')",
        )
        app.kill(app.process)
        wait_for(lambda: not any(map(is_alive, app.children)))

    with Curate(work) as app:
        assert opinions(work) == {second: ("keep", None, None)}  # the first was painted again
        assert Review(work).standing(second).by == "lead"
        in_fiftyone(uri_of(app), f"{dataset}d.delete_samples(one('{first}'))")
        sloppy_build(work, source, objects, limit=32)
        check = (
            "from app import wait_for; wait_for(lambda: len(d) == 32)\n"
            f"assert one('{second}').first().tags == ['mine', 'keep']"
        )
        in_fiftyone(uri_of(app), dataset + check)
        app.kill(mongod_of(app))
        assert app.process.wait(30) == 2 and "No decision is lost" in app.process.stderr.read()


def ask(app, method, path, body=None, **headers):
    connection = http.client.HTTPConnection(urlsplit(app.url).netloc)
    wait_for(lambda: any(it.status == "LISTEN" for it in app.process.net_connections()))
    connection.request(method, path, json.dumps(body or {}), headers)
    return connection.getresponse().status


def test_a_page_is_kept_only_as_far_as_a_filter_shows_it(work, source, objects):
    with Curate(work) as app:
        sloppy_build(work, source, objects, limit=27)
        review = Review(work)
        for sample in review.samples.values():  # the new one too
            row = digest("\0".join([sample.id, sample.patch_hash]).encode())[:24]
            path = f"/oddroad/close-up/{row}.jpg"
            wait_for(lambda path=path: ask(app, "GET", f"/media?filepath={path}") == 200)
        time.sleep(1.1)
        call = {"operator_uri": "@oddroad/curate/accept_page", "params": {"shown_for": 1}}
        view = {"dataset_name": "oddroad-review", "view_name": "page", "view": []}
        filters = {"concept": {"values": ["ball"], "exclude": False, "isMatching": True}}
        assert ask(app, "POST", "/operators/execute", {**call, **view, "filters": filters}) == 200
        assert {review.samples[name].objects[0].concept for name in opinions(work)} == {"ball"}

        in_fiftyone(uri_of(app), "fo.load_dataset('oddroad-review').untag_samples('keep')")
        wait_for(lambda: not opinions(work))


def test_a_users_database_and_plugins_are_left_as_they_were(work, tmp_path, release, run):
    (plugin := tmp_path / "plugins/mine").mkdir(parents=True)
    (plugin / "fiftyone.yml").write_text("name: mine\n")
    files = snapshot(release.path), snapshot(plugin.parent)
    with Curate(work) as host:  # its database stands in for the user's
        env = {"FIFTYONE_DATABASE_URI": uri_of(host), "FIFTYONE_PLUGINS_DIR": str(plugin.parent)}
        in_fiftyone(uri_of(host), "fo.Dataset('mine').add_sample(fo.Sample('a.jpg'))")
        assert "Another oddroad command" in oddroad("curate", work).stderr

        with Curate(release.path, "--run", run.path, **env) as app:
            assert not app.children
            assert [ask(app, "POST", "/tag"), ask(app, "PATCH", "/dataset/a/sample/b")] == [403] * 2
            assert ask(app, "GET", "/fiftyone") == 200
            assert ask(app, "GET", "/fiftyone", Host="example.org") == 403
            assert ask(app, "POST", "/graphql", Origin="https://example.org") == 403
            counts = "d = fo.load_dataset(fo.list_datasets('run-*')[0])\n"
            in_fiftyone(
                uri_of(host),
                f"{counts}assert d.count('hits.detections') + d.count('misses.detections') == 24",
            )
            with browser(app.url) as page:
                until(page, lambda: len(page.pictures) > 5)
                assert set(page.pictures) == {200}
            app.process.send_signal(signal.SIGINT)
            assert app.process.wait(30) == 0
        in_fiftyone(uri_of(host), "assert fo.list_datasets() == ['mine', 'oddroad-review']")
    assert (snapshot(release.path), snapshot(plugin.parent)) == files


def test_what_is_missing_is_named(work, release, monkeypatch):
    assert "add --run RUN" in oddroad("curate", release.path).stderr
    assert "no port" in oddroad("curate", work, "--port", 70000).stderr
    monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    with pytest.raises(UserError, match="conda install -c conda-forge mongodb"):
        find_mongod()


SIDES = st.integers(4, 300)


@given(st.builds(Box, st.integers(0, 600), st.integers(0, 300), SIDES, SIDES), st.booleans())
def test_a_box_returns_from_either_half_of_its_close_up(box, after):
    close_up = CloseUp(Label("", box, Rle((0, 0), ""), 0, box), Box(0, 0, 900, 600))
    assert close_up.in_frame(close_up.shown(box, after)) == box
    far = box.moved(-2000, 0)
    assert close_up.shows(close_up.shown(far, True), far)
