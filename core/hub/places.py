"""Where things are: a repo's address on the Hub, and the caches on this machine."""

import re
from pathlib import Path
from typing import NamedTuple, Self

_ADDRESS = re.compile(r"hf:[/\\]+(?:datasets[/\\](?=.+[/\\].))?([^@]*?)[/\\]?(?:@(.*))?", re.I)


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


def cache_folder(name: str) -> Path:
    """For what oddroad derives from a repo. It moves with `HF_HOME`."""
    from huggingface_hub import constants

    return Path(constants.HF_ASSETS_CACHE, "oddroad", name)


def is_in_cache(path: Path) -> bool:
    """Whether the Hub's client put it there. It links each file to its content."""
    from huggingface_hub import constants

    return path.resolve().is_relative_to(Path(constants.HF_HUB_CACHE).resolve())
