"""The shipped nouns: licensed, clean, and what the script derives."""

import re
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import pytest

WORDNET = Path("/usr/share/wordnet")
SHIPPED = (files("oddroad.builder.words") / "nouns.txt").read_bytes()
LINES = SHIPPED.decode().splitlines()
NOUNS = [line for line in LINES if not line.startswith("#")]
UNWANTED = {
    "tagged offensive in another sense": "cock faggot spade",
    "contain a slur": "kaffir_corn squaw_root gypsy_moth jewfish",
    "hateful": "golliwog swastika blackface",
    "sexual": "dildo condom brothel nude_statue",
    "underwear": "bra panty jockstrap",
    "violent": "gas_chamber gallows thumbscrew pipe_bomb noose",
    "drugs": "cannabis heroin opium_poppy",
    "dead": "corpse coffin body_bag",
    "people": "man human homo_sapiens hominid doctor baby",
    "sacred": "mosque crucifix menorah",
    "names": "canis_familiaris kleenex xerox eiffel_tower",
}


def test_the_notice_comes_first():
    notice = " ".join(line[2:] for line in LINES[: -len(NOUNS)])
    assert notice.startswith("This software and database is being provided to you")
    assert "WordNet 3.0 Copyright 2006 by Princeton University." in notice
    assert 'THIS SOFTWARE AND DATABASE IS PROVIDED "AS IS"' in notice
    assert notice.endswith("LICENSEE agrees to preserve same.")


def test_nouns_are_sorted_unique_and_plainly_spelled():
    assert sorted(set(NOUNS)) == NOUNS
    assert all(re.fullmatch(r"[a-z]+(_[a-z]+)?", noun) for noun in NOUNS)


@pytest.mark.parametrize("kind", UNWANTED)
def test_unwanted_words_are_absent(kind):
    assert not set(UNWANTED[kind].split()) & set(NOUNS)


def test_ordinary_words_are_present():
    ordinary = {"teapot", "okapi", "fern", "bagel", "dog", "cat", "pig", "chair", "rocking_horse"}
    assert not ordinary - set(NOUNS)


@pytest.mark.skipif(not WORDNET.is_dir(), reason="needs Debian's wordnet-base")
def test_the_script_reproduces_the_shipped_file(tmp_path):
    out = tmp_path / "nouns.txt"
    script = "oddroad.builder.words.derive_nouns"
    subprocess.run([sys.executable, "-m", script, WORDNET, out], check=True)
    assert out.read_bytes() == SHIPPED
