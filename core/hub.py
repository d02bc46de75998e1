"""Repos on the Hugging Face Hub, behind retries and plain errors. The token is the Hub's own."""

import re
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from json import JSONDecodeError
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, TypeVar

from .errors import UserError, log

if TYPE_CHECKING:
    from huggingface_hub import CommitOperationAdd, RepoFile

T = TypeVar("T")

Gating = Literal["auto", "manual"]

_ADDRESS = re.compile(r"hf:[/\\]+(?:datasets[/\\](?=.+[/\\].))?([^@]*?)[/\\]?(?:@(.*))?", re.I)
_REPO = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_WAITS = (1, 2, 4, 8, 16, 32, 64, 128)  # seconds; a rate limit's window is five minutes
_LONGEST_WAIT = 3600


class Address(NamedTuple):
    """`hf://OWNER/NAME@REVISION`."""

    repo: str
    revision: str | None = None

    @classmethod
    def parse(cls, text: object) -> Self | None:
        """None for a local path. `Path` swallows one of the slashes, so one will do."""
        match = _ADDRESS.fullmatch(str(text).strip())
        return cls(match[1].replace("\\", "/"), match[2]) if match else None

    def __str__(self) -> str:
        return f"hf://{self.repo}" + (f"@{self.revision}" if self.revision else "")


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


class NotFound(UserError):
    pass


class Unreachable(UserError):
    pass


class Overtaken(UserError):
    """The repo is no longer as it was when the change was planned."""


def cache_folder(name: str) -> Path:
    """For what oddroad derives from a repo. It moves with `HF_HOME`."""
    from huggingface_hub import constants

    return Path(constants.HF_ASSETS_CACHE, "oddroad", name)


def is_in_cache(path: Path) -> bool:
    """Whether the Hub's client put it there. It links each file to its content."""
    from huggingface_hub import constants

    return path.resolve().is_relative_to(Path(constants.HF_HUB_CACHE).resolve())


class Repo:
    def __init__(self, name: str, kind: str = "dataset", cache: Path | None = None) -> None:
        from huggingface_hub import HfApi

        if not _REPO.fullmatch(name):
            raise UserError(f"'{name}' is no repo on the Hub. Give OWNER/NAME, such as me/roads.")
        self.name, self._kind, self._cache = name, kind, cache
        self._api = HfApi(library_name="oddroad")
        self._was_reached = False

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
        return self._call(lambda name, repo_type: self._api.whoami())["name"]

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
        """Open a pull request, which needs no right to write, and return its number."""
        from huggingface_hub import CommitOperationAdd

        def create(name: str, repo_type: str) -> int | None:
            added = [CommitOperationAdd(*each) for each in files.items()]  # each serves one try
            options = _change(added, removed, title, parent)
            return self._api.create_commit(
                name, repo_type=repo_type, create_pr=True, **options
            ).pr_num

        if (number := self._call(create)) is None:
            raise UserError(f"{self.name} holds just this already, so there is nothing to propose.")
        return number

    def pull_requests(self) -> list[PullRequest]:
        """The open ones, the oldest first."""
        from huggingface_hub import DiscussionComment

        wanted = {"discussion_type": "pull_request", "discussion_status": "open"}
        found = self._call(_listed(self._api.get_repo_discussions), **wanted)
        requests = []
        for number in sorted(each.num for each in found):
            it = self._call(self._api.get_discussion_details, discussion_num=number)
            said = [(e.author, e.content) for e in it.events if isinstance(e, DiscussionComment)]
            into_main = it.target_branch in ("main", "refs/heads/main")
            requests.append(PullRequest(number, it.author, into_main, said))
        return requests

    def request_url(self, number: int) -> str:
        return f"{self.url}/discussions/{number}"

    def comment(self, number: int, text: str) -> None:
        self._call(self._api.comment_discussion, discussion_num=number, comment=text)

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
        """The client itself repeats only some of its requests."""
        from httpx2 import HTTPError

        waits = iter(_WAITS)
        while True:
            try:
                answer = method(self.name, repo_type=self._kind, **options)
            except (HTTPError, OSError, RuntimeError, ValueError) as error:
                if (failure := _Failure.of(error)) is None:
                    raise
                self._was_reached |= failure.status is not None
                wait = next(waits, None) if failure.may_pass and self._was_reached else None
                if wait is None or (wait := max(wait, failure.retry_after)) > _LONGEST_WAIT:
                    raise failure.error(self.name) from error
                log.info(f"The Hub failed ({failure.cause}). Trying again in {wait} s.")
                time.sleep(wait)
            else:
                self._was_reached = True
                return answer


def _change(
    added: Sequence["CommitOperationAdd"], removed: Sequence[str], title: str, parent: str
) -> dict[str, Any]:
    from huggingface_hub import CommitOperationDelete

    operations = [*added, *(CommitOperationDelete(path, is_folder=False) for path in removed)]
    return {"operations": operations, "commit_message": title, "parent_commit": parent}


def _listed(method: Callable[..., Any]) -> Callable[..., list[Any]]:
    return lambda *arguments, **options: list(method(*arguments, **options))


class _Failure(NamedTuple):
    status: int | None
    cause: str
    may_pass: bool
    retry_after: int = 0

    @classmethod
    def of(cls, outermost: BaseException) -> Self | None:
        """None if the fault is not the Hub's or the connection's."""
        from httpx2 import TransportError
        from huggingface_hub import errors

        chain = [outermost]
        while chain[-1].__cause__:
            chain.append(chain[-1].__cause__)
        for error in chain:
            if isinstance(error, errors.HfHubHTTPError):
                status, headers = error.response.status_code, error.response.headers
                asked = re.search(r"t=(\d+)", headers.get("RateLimit", "") * (status == 429))
                seconds = asked[1] if asked else headers.get("Retry-After", "")
                cause = f"{status} {error.server_message or error.response.reason_phrase}"
                may_pass = status in (408, 429) or status >= 500
                return cls(status, cause, may_pass, int(seconds) if seconds.isdigit() else 0)
            if isinstance(error, errors.OfflineModeIsEnabled):
                return cls(None, "HF_HUB_OFFLINE is set", may_pass=False)
            if isinstance(error, ConnectionError) and (it := re.search(r"\b40[13]\b", str(error))):
                return cls(int(it[0]), str(error), may_pass=False)  # Xet has only this error
            if isinstance(
                error, TransportError | ConnectionError | JSONDecodeError
            ):  # a proxy's page
                return cls(None, str(error) or type(error).__name__, may_pass=True)
        if isinstance(outermost, errors.LocalEntryNotFoundError):
            return cls(None, "no answer", may_pass=False)
        if isinstance(outermost, errors.HFValidationError):
            return cls(400, str(outermost), may_pass=False)
        return None

    def error(self, repo: str) -> UserError:
        if self.status in (401, 404):  # the Hub hides private repos behind both
            return NotFound(
                f"The Hub has no such thing in {repo} for you ({self.cause}).\n"
                "Check the name. To write, or to read a private repo, run `hf auth login`."
            )
        if self.status == 403:
            return UserError(
                f"The Hub refuses you {repo} ({self.cause}).\nTo write, log in with a token that "
                "may: `hf auth login`. To read a gated repo, accept its terms on its page."
            )
        if self.status == 412:
            return Overtaken(f"{repo} has changed meanwhile. Repeat the command.")
        if self.status is None or self.may_pass:
            return Unreachable(
                f"Cannot reach {repo} on the Hub ({self.cause}).\n"
                "Check your connection, and repeat the command: what was transferred is kept."
            )
        return UserError(f"The Hub refused a request for {repo}: {self.cause}.")
