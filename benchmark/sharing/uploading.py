"""One atomic commit that replaces what oddroad put into a repo before, and nothing else."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.engine import Progress, silent
from ...core.errors import UserError, log, some
from ...core.files import file_digest, write_atomic
from ...core.hub import Overtaken, Repo
from ...core.records import to_json
from .guarding import RECEIPT, Receipt, check_upload, receipt_at

if TYPE_CHECKING:
    from huggingface_hub import CommitOperationAdd

_CARD, _LICENCE = "README.md", "LICENSE"
_TRIES = 5


class Upload:
    """Files are sent one by one, and all appear with `commit`."""

    def __init__(
        self,
        repo: Repo,
        restrictions: Sequence[str],
        paths: Sequence[str],
        displacing: Sequence[str] = (),
    ) -> None:
        """A user's file at one of the paths in `displacing` is set aside, as their card is."""
        self._repo, self._restrictions = repo, list(restrictions)
        self._displacing = {_CARD, _LICENCE, *displacing}
        self._sent: dict[str, CommitOperationAdd] = {}
        self._hashes: dict[str, str] = {}
        head = self._checked_head()
        self._check_room(paths, self._contents(head)[1])

    def send(
        self, files: Mapping[str, Path], progress: Progress = silent, discard: bool = False
    ) -> None:
        """By their paths in the repo. `discard` deletes each as soon as it is not needed."""
        for done, (path, file) in enumerate(files.items()):
            progress("Uploading", done, len(files))
            self._hashes[path] = file_digest(file)
            self._sent[path] = self._repo.send(path, file, discard)
        progress("Uploading", len(files), len(files))

    def commit(self, title: str, content: str, scratch: Path) -> str:
        """The commit's SHA. One that landed before, though its answer was lost, is not repeated."""
        for _ in range(_TRIES - 1):
            with suppress(Overtaken):
                return self._try(title, content, scratch)
        return self._try(title, content, scratch)

    def _try(self, title: str, content: str, scratch: Path) -> str:
        repo, head = self._repo, self._checked_head()
        ours, theirs = self._contents(head)
        self._check_room(list(self._sent), theirs)
        edited = self._edited(head, ours)
        theirs |= edited
        ours = {path: it for path, it in ours.items() if path not in edited}
        sent = {path: it for path, it in self._sent.items() if path not in theirs & {_LICENCE}}
        files = {path: self._hashes[path] for path in sorted(sent)}
        receipt = Receipt(content=content, restrictions=self._restrictions, files=files)
        if receipt_at(repo, head) != receipt or ours.keys() != files.keys():
            write_atomic(scratch / RECEIPT, to_json(receipt))
            additions = [*sent.values(), repo.send(RECEIPT, scratch / RECEIPT)]
            additions += [self._set_aside(path, head) for path in sorted(theirs & sent.keys())]
            head = repo.commit(additions, sorted(ours.keys() - sent.keys()), title, head)
        self._check_arrival(head, files)
        return head

    def _checked_head(self) -> str:
        state = check_upload(self._repo, self._restrictions, make_public=False)
        if state is None:
            raise UserError(f"{self._repo.name} is no longer on the Hub. Repeat the command.")
        return state.head

    def _contents(self, commit: str) -> tuple[dict[str, str], set[str]]:
        """Our files with their hashes, and the user's."""
        present, receipt = self._repo.files(commit), receipt_at(self._repo, commit)
        ours = {
            path: it for path, it in (receipt.files if receipt else {}).items() if path in present
        }
        return ours, present.keys() - ours.keys()

    def _check_room(self, paths: Sequence[str], theirs: set[str]) -> None:
        if taken := sorted(theirs.intersection(paths) - self._displacing):
            raise UserError(
                f"{self._repo.name} has files that are not oddroad's where this would go: "
                f"{some(taken)}.\nMove them, or publish to another repo."
            )

    def _edited(self, commit: str, ours: dict[str, str]) -> set[str]:
        """Those of the card's files that the user has changed. They are the user's now."""
        beside_card = (path for path in ours if "/" not in path)
        return {
            it for it in beside_card if file_digest(self._repo.download(it, commit)) != ours[it]
        }

    def _set_aside(self, path: str, commit: str) -> "CommitOperationAdd":
        file = self._repo.download(path, commit)
        name = Path(path).with_stem(f"{Path(path).stem}-{file_digest(file)[:7]}").name
        log.warning(f"The {path} in {self._repo.name} was not oddroad's own. It is now {name}.")
        return self._repo.send(name, file)

    def _check_arrival(self, commit: str, hashes: dict[str, str]) -> None:
        """A `.gitignore` in the repo drops files without a word."""
        present = self._repo.files(commit)

        def has_arrived(path: str) -> bool:
            large = path in present and present[path].lfs
            return large.sha256 == hashes[path] if large else path in present

        if lost := [path for path in hashes if not has_arrived(path)]:
            raise UserError(
                f"These did not arrive in {self._repo.name}, so nothing was tagged: {some(lost)}."
                "\nIf its .gitignore names them, mend that. Then repeat the command."
            )
