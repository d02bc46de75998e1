import re

import dask_jobqueue
import pytest
import reference_page
from helpers import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda it: it.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (path, anchor)


def test_the_reference_is_current():
    assert reference_page.PAGE.read_text("utf-8") == reference_page.text(), "run: make docs"


def test_the_slurm_example_asks_for_a_gpu_and_two_threads():
    text = (ROOT / "docs/cluster.md").read_text("utf-8")
    options = eval("dict" + re.search(r"SLURMCluster(\(.*\)) as", text, re.DOTALL)[1])
    del options["security"], options["scheduler_options"]
    script = dask_jobqueue.slurm.SLURMJob("tcp://127.0.0.1:1", **options).job_script()
    assert "--gres=gpu:1" in script and "--nthreads 2" in script and "--cpus-per-task=8" in script
