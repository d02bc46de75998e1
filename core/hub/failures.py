"""When the Hub fails: what is tried again, and what the user is told."""

import re
import time
from collections.abc import Callable
from json import JSONDecodeError
from typing import NamedTuple, Self, TypeVar

from ..errors import UserError, log

T = TypeVar("T")

_WAITS = (1, 2, 4, 8, 16, 32, 64, 128)  # seconds; a rate limit's window is five minutes
_LONGEST_WAIT = 3600


class NotFound(UserError):
    """There is no such repo, revision or file, or none that this login may see."""


class Unreachable(UserError):
    """No answer came, so the cache may still serve."""


class Overtaken(UserError):
    """The repo is no longer as it was when the change was planned."""


class Retrying:
    """Makes one repo's requests. The client itself repeats only some of them.

    Until the Hub has answered once, nothing is repeated: the user is probably offline.
    """

    def __init__(self, repo: str) -> None:
        self._repo, self._was_reached = repo, False

    def __call__(self, request: Callable[[], T]) -> T:
        from httpx2 import HTTPError

        waits = iter(_WAITS)
        while True:
            try:
                answer = request()
            except (HTTPError, OSError, RuntimeError, ValueError) as error:
                if (failure := _Failure.of(error)) is None:
                    raise
                self._was_reached |= failure.status is not None
                wait = next(waits, None) if failure.may_pass and self._was_reached else None
                if wait is None or (wait := max(wait, failure.retry_after)) > _LONGEST_WAIT:
                    raise failure.error(self._repo) from error
                log.info(f"The Hub failed ({failure.cause}). Trying again in {wait} s.")
                time.sleep(wait)
            else:
                self._was_reached = True
                return answer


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
                asked = status == 429 and re.search(r"t=(\d+)", headers.get("RateLimit", ""))
                seconds = asked[1] if asked else headers.get("Retry-After", "")
                cause = f"{status} {error.server_message or error.response.reason_phrase}"
                may_pass = status in (408, 429) or status >= 500
                return cls(status, cause, may_pass, int(seconds) if seconds.isdigit() else 0)
            if isinstance(error, errors.OfflineModeIsEnabled):
                return cls(None, "HF_HUB_OFFLINE is set", may_pass=False)
            if isinstance(error, ConnectionError) and (it := re.search(r"\b40[13]\b", str(error))):
                return cls(int(it[0]), str(error), may_pass=False)  # Xet has only this error
            # A proxy's page is no JSON.
            if isinstance(error, TransportError | ConnectionError | JSONDecodeError):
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
