"""A repo's files, commits, tags and pull requests. The token is the Hub client's own."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

from ..errors import UserError
from ..files import file_digest
from .failures import NotFound, Retrying

if TYPE_CHECKING:
    from huggingface_hub import CommitOperationAdd, RepoFile

T = TypeVar("T")

Gating = Literal["auto", "manual"]

_REPO = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


class State(NamedTuple):
    head: str
    is_public: bool
    gated: Gating | None


class PullRequest(NamedTuple):
    number: int
    author: str
    into_main: bool
    comments: list[tuple[str, str]]
    """Who wrote each, and its text."""

    @property
    def revision(self) -> str:
        return f"refs/pr/{self.number}"


class Repo:
    def __init__(self, name: str, kind: str = "dataset", cache: Path | None = None) -> None:
        from huggingface_hub import HfApi

        if not _REPO.fullmatch(name):
            raise UserError(f"'{name}' is no repo on the Hub. Give OWNER/NAME, such as me/roads.")
        self.name, self._kind, self._cache = name, kind, cache
        self._api = HfApi(library_name="oddroad")
        self._retrying = Retrying(name)
        self._account: str | None = None

    @property
    def url(self) -> str:
        return f"{self._api.endpoint}/{self._kind}s/{self.name}"

    @property
    def token(self) -> str | None:
        from huggingface_hub import get_token

        return get_token()

    def account(self) -> str:
        """Who is logged in."""
        if not self.token:
            raise UserError(f"Writing to {self.name} needs a login. Run `hf auth login`.")
        if self._account is None:
            self._account = str(self._retrying(self._api.whoami)["name"])
        return self._account

    def state(self) -> State | None:
        """None if there is no such repo, or none that this login may see."""
        try:
            info = self._call(self._api.repo_info)
        except NotFound:
            return None
        return State(str(info.sha), not info.private, info.gated or None)

    def tags(self) -> list[str]:
        return [tag.name for tag in self._call(self._api.list_repo_refs).tags]

    def commit_of(self, revision: str) -> str:
        """The list of tags would give a tag's own hash, and not its commit's."""
        return str(self._call(self._api.repo_info, revision=revision).sha)

    def history(self, revision: str) -> list[str]:
        """Commits, the newest first."""
        return [it.commit_id for it in self._call(self._api.list_repo_commits, revision=revision)]

    def files(self, revision: str) -> dict[str, "RepoFile"]:
        from huggingface_hub import RepoFile

        entries = self._call(_listed(self._api.list_repo_tree), revision=revision, recursive=True)
        return {entry.path: entry for entry in entries if isinstance(entry, RepoFile)}

    def download(self, path: str, revision: str) -> Path:
        """The cached file. It lies in a folder that is named after its commit."""
        options = {"filename": path, "revision": revision, "cache_dir": self._cache}
        return Path(self._call(self._api.hf_hub_download, **options))

    def sha256(self, file: "RepoFile", commit: str) -> str:
        """The Hub states it only of large files."""
        return file.lfs.sha256 if file.lfs else file_digest(self.download(file.path, commit))

    def ever_held(self, names: Collection[str]) -> Iterator[tuple[str, Path]]:
        """Each content that a file of these names has had, in any folder, branch or request."""
        refs = self._call(self._api.list_repo_refs, include_pull_requests=True)
        tips = [it.name for it in (*refs.branches, *refs.tags)]
        tips += [request.ref for request in refs.pull_requests or ()]
        seen = set()
        for commit in dict.fromkeys(each for tip in tips for each in self.history(tip)):
            for path, file in self.files(commit).items():
                if path.rpartition("/")[2] in names and file.blob_id not in seen:
                    seen.add(file.blob_id)
                    yield f"{path} in commit {commit[:7]}", self.download(path, commit)

    def create(self) -> None:
        sdk = "static" if self._kind == "space" else None
        self._call(self._api.create_repo, private=True, exist_ok=True, space_sdk=sdk)

    def send(self, path: str, file: Path, discard: bool = False) -> "CommitOperationAdd":
        """Upload a file for a later commit, unless the Hub has its content already."""
        from huggingface_hub import CommitOperationAdd

        addition = CommitOperationAdd(path, file)
        self._call(self._api.preupload_lfs_files, additions=[addition])
        if discard and addition.path_or_fileobj == b"":  # a small file travels with the commit
            file.unlink()
        return addition

    def commit(
        self, sent: Sequence["CommitOperationAdd"], removed: Sequence[str], title: str, parent: str
    ) -> str:
        """All or nothing. If its answer was lost, the next try is `Overtaken` by the first."""
        return self._call(self._api.create_commit, **_change(sent, removed, title, parent)).oid

    def propose(
        self, files: Mapping[str, Path], removed: Sequence[str], title: str, parent: str
    ) -> int:
        """The number of a pull request with this change. Opening one needs no right to write.

        Each try first looks for one that is open already: an earlier answer may have been lost.
        """
        from huggingface_hub import CommitOperationAdd

        def create(name: str, repo_type: str) -> int | None:
            for request in self.pull_requests(title):
                if self._is_own_proposal(request, files, removed, parent):
                    return request.number
            added = [CommitOperationAdd(*each) for each in files.items()]  # each serves one try
            options = _change(added, removed, title, parent)
            return self._api.create_commit(
                name, repo_type=repo_type, create_pr=True, **options
            ).pr_num

        if (number := self._call(create)) is None:
            raise UserError(f"{self.name} holds just this already, so there is nothing to propose.")
        return number

    def _is_own_proposal(
        self, request: PullRequest, files: Mapping[str, Path], removed: Sequence[str], parent: str
    ) -> bool:
        if request.author != self.account() or not request.into_main:
            return False
        commit, *earlier = self.history(request.revision)
        held = self.files(commit)
        if earlier[:1] != [parent] or not held.keys().isdisjoint(removed):
            return False
        return all(
            path in held and self.sha256(held[path], commit) == file_digest(file)
            for path, file in files.items()
        )

    def pull_requests(self, title: str | None = None) -> list[PullRequest]:
        """The open ones, or those of them with this title, the oldest first."""
        wanted = {"discussion_type": "pull_request", "discussion_status": "open"}
        found = self._call(_listed(self._api.get_repo_discussions), **wanted)
        numbers = sorted(it.num for it in found if title in (None, it.title))
        return [self._pull_request(number) for number in numbers]

    def _pull_request(self, number: int) -> PullRequest:
        from huggingface_hub import DiscussionComment

        details = self._call(self._api.get_discussion_details, discussion_num=number)
        comments = [
            (it.author, it.content) for it in details.events if isinstance(it, DiscussionComment)
        ]
        into_main = details.target_branch in ("main", "refs/heads/main")
        return PullRequest(number, details.author, into_main, comments)

    def request_url(self, number: int) -> str:
        return f"{self.url}/discussions/{number}"

    def comment(self, number: int, text: str) -> None:
        """Say this once, however often it is tried or asked for."""

        def say(name: str, repo_type: str) -> None:
            if (self.account(), text) not in self._pull_request(number).comments:
                self._api.comment_discussion(name, number, text, repo_type=repo_type)

        self._call(say)

    def merge(self, number: int) -> None:
        """Whatever the request holds by now: the Hub cannot be told which commit was meant."""
        self._call(self._api.merge_pull_request, discussion_num=number)

    def tag(self, name: str, commit: str) -> None:
        """One that exists is not moved, so look at what it then names."""
        self._call(self._api.create_tag, tag=name, revision=commit, exist_ok=True)

    def gate(self, gating: Gating) -> None:
        self._call(self._api.update_repo_settings, gated=gating)

    def make_public(self) -> None:
        self._call(self._api.update_repo_settings, private=False)

    def _call(self, method: Callable[..., T], **options: Any) -> T:
        return self._retrying(partial(method, self.name, repo_type=self._kind, **options))


def _change(
    added: Sequence["CommitOperationAdd"], removed: Sequence[str], title: str, parent: str
) -> dict[str, Any]:
    from huggingface_hub import CommitOperationDelete

    operations = [*added, *(CommitOperationDelete(path, is_folder=False) for path in removed)]
    return {"operations": operations, "commit_message": title, "parent_commit": parent}


def _listed(method: Callable[..., Any]) -> Callable[..., list[Any]]:
    return lambda *arguments, **options: list(method(*arguments, **options))
