"""The site in Chromium."""

import json
import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from helpers import Blind, PromptedRedFinder, write_json
from huggingface_hub import constants
from oddroad import leaderboard
from oddroad.benchmark import detect
from playwright.sync_api import Error, sync_playwright

NASTY = "<img src=x onerror=alert(1)>"
RANKED = ["Five", "Red", NASTY, "Blind"]


@pytest.fixture(scope="module")
def site(release, run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    add = partial(leaderboard.add, folder / "board", release)
    rows = json.loads((run.path / "results.json").read_text())
    add(run, name="Red", verified=True, about=leaderboard.About(links=('https://example.org/"x',)))
    add(write_json(folder / "half.json", rows[::2]), name=NASTY)
    add(detect(release, PromptedRedFinder(), folder / "five"), name="Five")
    add(detect(release, Blind(), folder / "blind"), name="Blind")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(constants, "HF_ASSETS_CACHE", str(folder / "cache"))
        leaderboard.build(folder / "board", folder / "site")
    return folder / "site"


@pytest.fixture(scope="module")
def url(site):
    handler = partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        only_here = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        try:
            yield playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=[only_here]
            )
        except Error:
            pytest.skip("there is no Chromium")


@pytest.fixture
def visit(chromium, url):
    """No page may fail, complain, or ask for anything outside the site."""
    faults, pages = [], []

    def opened(address=url, **options):
        pages.append(page := chromium.new_page(**options))
        page.on("request", lambda it: it.url.startswith((url, "file:")) or faults.append(it.url))
        page.on("console", lambda it: faults.append(it.text))
        page.on("pageerror", lambda it: faults.append(it))
        page.goto(address)
        return page

    yield opened
    for page in pages:
        page.close()
    assert faults == []


def shown(page):
    return page.locator(".board tr:visible bdi").all_inner_texts()


def test_the_table_sorts_by_mouse_and_keyboard(visit):
    page = visit()
    assert shown(page) == RANKED
    page.get_by_role("button", name="Detector").click()
    assert shown(page) == [NASTY, "Blind", "Five", "Red"]
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert shown(page) == RANKED
    page.keyboard.press("Space")
    assert shown(page)[:2] == ["Blind", NASTY]
    assert page.locator("[aria-sort=ascending]").inner_text() == "Mean AUPRC"
    page.get_by_role("button", name="Worst prompt").dblclick()
    assert shown(page)[0] == "Five"  # the others have none, and come last either way


def test_the_table_filters_even_from_a_folder(visit, site):
    page = visit((site / "index.html").as_uri())
    page.get_by_label("Find a detector").fill("BLI")
    assert shown(page) == ["Blind"] and page.locator("#shown").inner_text() == "1 of 4 rows"
    page.get_by_label("Find a detector").fill("")
    page.get_by_label("Prompts").select_option("five prompts")
    assert shown(page) == ["Five"]
    page.get_by_label("Prompts").select_option("")
    page.get_by_label("Verified only").check()
    assert shown(page) == ["Red"] and page.get_by_text("Place prior").is_visible()


def test_links_lead_to_a_report_and_to_two_side_by_side(visit):
    page = visit()
    page.get_by_role("link", name="Red", exact=True).click()
    assert page.locator("h1").inner_text() == "Red"
    assert page.get_by_role("heading", name="By size").is_visible()
    assert page.locator(".facts a").get_attribute("href") == 'https://example.org/"x'
    page.get_by_role("link", name="Blind").click()
    page.wait_for_selector(".chosen")
    assert page.locator("#verdict").inner_text().startswith("Red is better than Blind.")
    left, right = (page.locator("article:visible", has_text=it) for it in ("Red", "Blind"))
    assert left.bounding_box()["y"] == right.bounding_box()["y"]
    assert left.bounding_box()["x"] < right.bounding_box()["x"]
    page.get_by_label("Second detector").select_option(label="Five")
    assert "Red and Five cannot be told apart" in page.locator("#verdict").inner_text()
    page.get_by_label("First detector").select_option(label=NASTY)
    assert page.locator("#verdict").inner_text().startswith(f"{NASTY} is worse than Five.")
    page.get_by_role("link", name="Submit").click()
    assert "leaderboard add" in page.locator("main").inner_text()


def test_it_reads_without_javascript(visit):
    page = visit(java_script_enabled=False)
    assert shown(page) == RANKED and not page.locator("input:visible, button:visible").count()
    page.get_by_role("link", name="Compare two").click()
    assert page.locator("article:visible").count() == 4


def test_every_page_fits_a_phone_and_every_link_leads_somewhere(visit, site, url):
    page = visit(viewport={"width": 390, "height": 800}, color_scheme="dark")
    assert page.evaluate(
        "(it => it.scrollWidth <= it.clientWidth)(document.querySelector('.scroll'))"
    )
    for file in site.rglob("*.html"):
        page.goto(url + file.relative_to(site).as_posix())
        assert page.evaluate("document.documentElement.scrollWidth") == 390, file
        for path, place in re.findall(r'href="([^":#]*)#?([\w-]*)[^":]*"', file.read_text("utf-8")):
            target = (file.parent / path if path else file).read_text("utf-8")
            assert not place or f'id="{place}"' in target
