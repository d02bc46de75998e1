"""Derive nouns.txt from WordNet 3.0's plain-text database.

A prompt carries a word without its sense, so words are judged, not synsets.
"""

import argparse
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

_HERE = Path(__file__).parent
_THINGS = "artifact.1 animal.1 plant.2 food.2"
_OFFENSIVE_USAGES = "ethnic_slur.1 disparagement.1 obscenity.2"
_UNFIT_KINDS = """
    hominid.1 embryo.2 undergarment.1 nightwear.1 swimsuit.1 contraceptive.1 drug_of_abuse.1
    instrument_of_execution.1 instrument_of_punishment.1 shackle.1 penal_institution.1
    weapon.1 weaponry.1 explosive_device.1 coffin.1 grave.2 place_of_worship.1 vestment.1
"""
# One or two lower-case words with a vowel: no digits, punctuation or long phrases.
_EVERYDAY_SPELLING = re.compile(r"(?=.{3,20}$)(?=.*[aeiouy])[a-z]+(_[a-z]+)?")


@dataclass(frozen=True)
class Synset:
    lemmas: list[str]
    hyponyms: list[str]  # without named instances, which have a pointer of their own
    usages: list[str]


class WordNet:
    def __init__(self, folder: Path) -> None:
        self.notice: list[str] = []
        self.synsets: dict[str, Synset] = {}
        self.senses: dict[str, list[str]] = {}  # each word's synsets, the commonest first
        for line in _lines(folder / "data.noun"):
            if line.startswith(" "):
                self.notice.append(line.strip().partition(" ")[2])
            else:
                self.synsets[line.split()[0]] = _parse_synset(line)
        for line in _lines(folder / "index.noun"):
            if not line.startswith(" "):
                word, _, count, *rest = line.split()
                self.senses[word] = rest[-int(count) :]

    def find(self, names: str) -> set[str]:
        """The synsets for names such as `plant.2`, which unlike offsets hold in every build."""
        pairs = (name.split(".") for name in names.split())
        return {self.senses[word][int(sense) - 1] for word, sense in pairs}

    def kinds_of(self, names: str) -> set[str]:
        found: set[str] = set()
        level = self.find(names)
        while level:
            found |= level
            level = {below for it in level for below in self.synsets[it].hyponyms} - found
        return found

    def words(self, synsets: Iterable[str]) -> set[str]:
        return {lemma.lower() for it in synsets for lemma in self.synsets[it].lemmas}

    def commonest_sense(self, word: str) -> str | None:
        """Among the lower-case senses, so that `crane` is not the writer."""
        return next((it for it in self.senses[word] if word in self.synsets[it].lemmas), None)


def derive(wordnet: WordNet, denied: set[str]) -> list[str]:
    things = wordnet.kinds_of(_THINGS) - wordnet.kinds_of(_UNFIT_KINDS)
    usages = wordnet.find(_OFFENSIVE_USAGES)
    offensive = wordnet.words(
        offset for offset, synset in wordnet.synsets.items() if usages.intersection(synset.usages)
    )
    barred = offensive | denied
    return sorted(
        word
        for word in wordnet.words(things)
        if _EVERYDAY_SPELLING.fullmatch(word)
        # Not every sense: `pig` also names a person, and `chair` an instrument of execution.
        and wordnet.commonest_sense(word) in things
        and barred.isdisjoint([word, *word.split("_")])
    )


def _parse_synset(line: str) -> Synset:
    fields = line.partition("|")[0].split()
    lemmas_end = 4 + 2 * int(fields[3], 16)
    pointers = list(zip(fields[lemmas_end + 1 :: 4], fields[lemmas_end + 2 :: 4], strict=True))
    return Synset(
        lemmas=fields[4:lemmas_end:2],
        hyponyms=[target for symbol, target in pointers if symbol == "~"],
        usages=[target for symbol, target in pointers if symbol == ";u"],
    )


def _lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").splitlines()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wordnet_dir", type=Path)
    parser.add_argument("out", type=Path, nargs="?", default=_HERE / "nouns.txt")
    arguments = parser.parse_args()

    wordnet = WordNet(arguments.wordnet_dir)
    denied = {line for line in _lines(_HERE / "denied.txt") if not line.startswith("#")}
    lines = [f"# {line}".rstrip() for line in wordnet.notice] + derive(wordnet, denied)
    arguments.out.write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
