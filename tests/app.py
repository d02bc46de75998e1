"""Running `oddroad curate`, and a browser on it."""

import os
import re
import shutil
import subprocess
import time
from contextlib import contextmanager, suppress

import psutil
import pytest
from helpers import COMMAND
from playwright.sync_api import Error, sync_playwright


def wait_for(condition, seconds=30, pause=time.sleep):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        pause(0.05)
    return found


class Curate:
    def __init__(self, *arguments, **env):
        command = [*COMMAND, "curate", *map(str, arguments), "--no-browser"]
        self.process = psutil.Popen(
            command, stderr=subprocess.PIPE, text=True, env=os.environ | env
        )
        said = ""
        while not (found := re.search(r"http://127\.0\.0\.1:\d+/", said)):
            said += (line := self.process.stderr.readline())
            if "no `mongod` was found" in said:
                pytest.skip("there is no MongoDB: `make mongod` installs one")
            assert line, said
        self.url, self.children = found[0], self.process.children(recursive=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self, *processes):
        processes = processes or (*self.children, self.process)
        for each in processes:
            with suppress(psutil.NoSuchProcess):
                each.kill()
        wait_for(lambda: not any(map(is_alive, processes)))


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@contextmanager
def browser(url, width=1900, height=1000):
    with sync_playwright() as playwright:
        only_here = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        try:
            chromium = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=[only_here]
            )
        except Error:
            pytest.skip("there is no Chromium")
        page = chromium.new_context(viewport={"width": width, "height": height}).new_page()
        page.pictures = []
        page.on("response", lambda it: "/media?" in it.url and page.pictures.append(it.status))
        page.goto(url)
        page.wait_for_selector("[data-cy=looker]", timeout=60_000)
        yield page
