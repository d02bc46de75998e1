"""The one check on every upload: nothing restricted reaches a public repo."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from ...core.errors import UserError, some
from ...core.folders import MANIFEST, kind_of
from ...core.hub import NotFound, Repo, State
from ...core.records import Record, read_json
from ..releases.coco import ANNOTATION_FILES
from ..releases.manifest import ReleaseManifest
from ..samples import Terms
from .licences import object_restrictions, scene_restrictions, scene_terms

RECEIPT = "oddroad.json"


class Receipt(Record, frozen=True, kw_only=True):
    """At a repo's root: what oddroad's last upload put there."""

    format: int = 1
    content: str
    """Names what was published, so that the same is known again."""
    restrictions: list[str]
    files: dict[str, str]
    """Each one's SHA-256. Any other file is the user's, and stays."""


class _Named(msgspec.Struct):
    name: str | None = None
    file_name: str = ""


class _Labels(msgspec.Struct):
    info: dict[str, object]
    images: list[_Named]
    licenses: list[_Named] = []


def check_upload(repo: Repo, restrictions: Sequence[str], make_public: bool) -> State | None:
    """Refuse what would leak, and return the repo's state. Call it again before each commit."""
    reasons = "\n".join(f"  {each}" for each in restrictions)
    if restrictions and make_public:
        raise UserError(f"This may not be made public:\n{reasons}")
    state = repo.state()
    if restrictions and state and state.is_public:
        raise UserError(f"{repo.name} is public, and this may not be:\n{reasons}")
    if make_public and state and not state.is_public and (held := list(_restricted_past(repo))):
        raise UserError(
            f"{repo.name} is never made public: its history holds restricted material "
            f"({some(held, shown=2)}).\nPublish to a new repo."
        )
    return state


def receipt_at(repo: Repo, commit: str) -> Receipt | None:
    try:
        return read_json(repo.download(RECEIPT, commit), Receipt)
    except NotFound:
        return None


def label_restrictions(file: Path) -> list[str]:
    """Why a release's COCO file may not be public. Other people's files are not ours to judge."""
    try:
        labels = read_json(file, _Labels)
    except UserError:
        return []
    if "oddroad" not in labels.info:
        return []
    licence = next((it.name for it in labels.licenses if it.name != "not declared"), None)
    terms = scene_terms(Terms("labels", licence), (it.file_name for it in labels.images))
    return list(scene_restrictions(terms))


def _restricted_past(repo: Repo) -> Iterator[str]:
    """By our receipts, and by the manifests and labels that were uploaded in any other way."""
    held = repo.ever_held((RECEIPT, MANIFEST, *ANNOTATION_FILES.values()))
    return (place for place, file in held if _may_leak(file))


def _may_leak(file: Path) -> bool:
    if file.name == RECEIPT:
        return bool(read_json(file, Receipt).restrictions)
    if file.name != MANIFEST:
        return bool(label_restrictions(file))
    kind = kind_of(folder := file.parent)
    if kind != "release":
        # A board's labels are judged themselves. Other kinds hold pictures, on unknown terms.
        return kind not in (None, "run", "board")
    manifest = ReleaseManifest.read(folder)
    reasons = list(object_restrictions(manifest.origin.objects))
    if not manifest.patches_only:
        reasons += scene_restrictions(scene_terms(manifest.origin.scenes))
    return bool(reasons)
