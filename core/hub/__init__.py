"""Repos on the Hugging Face Hub, behind retries and plain errors."""

from .failures import NotFound, Overtaken, Unreachable
from .places import Address, cache_folder, is_in_cache
from .repo import Gating, PullRequest, Repo, State

__all__ = [
    "Address",
    "Gating",
    "NotFound",
    "Overtaken",
    "PullRequest",
    "Repo",
    "State",
    "Unreachable",
    "cache_folder",
    "is_in_cache",
]
