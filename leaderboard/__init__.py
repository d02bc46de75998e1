"""A board holds raw predictions; its site is scored from them."""

from .entries import About
from .git_requests import review_commit
from .hub.publishing import publish
from .hub.reviewing import review
from .hub.submitting import retract, submit
from .hub.syncing import sync
from .keeping import add, init, vouch, withdraw
from .ranking import CarStanding, Standing
from .site import build

__all__ = [
    "About",
    "CarStanding",
    "Standing",
    "add",
    "build",
    "init",
    "publish",
    "retract",
    "review",
    "review_commit",
    "submit",
    "sync",
    "vouch",
    "withdraw",
]
