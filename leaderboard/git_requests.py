"""A pull request in git. It is read as objects, and never checked out."""

import re
import subprocess
from functools import partial
from pathlib import Path

from ..core.engine import Progress, silent
from ..core.errors import UserError
from ..core.files import PathLike
from .board import Board
from .hub.mirror import Restore, restored
from .judging import Change, Verdict, judge, refused

_PLAIN, _ABSENT = "100644", "000000"


def review_commit(
    board: PathLike,
    commit: str,
    author: str,
    *,
    restore: Restore | None = None,
    progress: Progress = silent,
) -> Verdict:
    """Judge what merging `commit` would do to the board, which is the root of a git checkout."""
    own = restored(Board(board), restore)
    git = partial(_git, own.folder)
    if not re.fullmatch(r"\w[\w./-]*", commit):
        raise UserError(f"'{commit}' names no commit. Give its hash, or a branch.")
    if git("rev-parse", "--show-prefix").strip():
        raise UserError(f"{board} is not the root of its git repository. Give it one of its own.")
    if len(git("merge-base", "--all", "HEAD", commit).split()) > 1:  # a diff would see only one
        return refused("The request has merges of its own. Rebase it on the branch main.")
    options = ("--raw", "-z", "--no-renames", "--no-abbrev", "--ignore-submodules=none")
    listed = git("diff", *options, f"HEAD...{commit}", "--").decode(errors="replace").split("\0")
    changes, is_alone = [], len(listed) == 3
    for facts, path in zip(listed[:-1:2], listed[1::2], strict=True):
        _, mode, _, blob, _ = facts.split()
        if mode not in (_PLAIN, _ABSENT):
            return refused(f"{path} is no plain file.")
        size = int(git("cat-file", "-s", blob)) if mode == _PLAIN and is_alone else None
        changes.append(Change(path, size, partial(git, "cat-file", "blob", blob)))
    return judge(own, changes, f"git:{author.lower()}", progress)


def _git(folder: Path, *arguments: str) -> bytes:
    done = subprocess.run(["git", "-C", str(folder), *arguments], capture_output=True, check=False)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise UserError(f"git cannot read {folder}: {cause}\nFetch the commit, with its history.")
    return done.stdout
