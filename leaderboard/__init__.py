"""A board holds raw predictions; its site is scored from them."""

from .entries import About
from .git_requests import review_commit
from .hub_requests import review
from .keeping import add, init, vouch, withdraw
from .publishing import publish
from .site import build
from .standings import CarStanding, Standing
from .submitting import retract, submit
from .syncing import sync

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
