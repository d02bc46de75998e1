"""What the terms of scenes, objects and models allow. What is not known to be free is not."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from ...core.errors import plural
from ..samples import Terms

OTHER = "other"

MODEL_LICENCES = {
    "Lykon/dreamshaper-8-inpainting": "CreativeML OpenRAIL-M",
    "stable-diffusion-v1-5/stable-diffusion-inpainting": "CreativeML OpenRAIL-M",
    "sd2-community/stable-diffusion-2-inpainting": "CreativeML OpenRAIL++-M",
    "diffusers/stable-diffusion-xl-1.0-inpainting-0.1": "CreativeML OpenRAIL++-M",
    "stable-diffusion-v1-5/stable-diffusion-v1-5": "CreativeML OpenRAIL-M",
    "stabilityai/stable-diffusion-x4-upscaler": "CreativeML OpenRAIL++-M",
    "ashawkey/zero123-xl-diffusers": "MIT",
    "facebook/sam-vit-base": "Apache-2.0",
    "facebook/sam-vit-huge": "Apache-2.0",
    "facebook/dinov2-small": "Apache-2.0",
}

# These are not the user's to declare.
_FIXED = {
    "lostandfound": "LostAndFound: non-commercial, no redistribution",
    "cityscapes": "Cityscapes: non-commercial, no redistribution",
    "nuimages": "CC-BY-NC-SA-4.0",
}
_PLAIN = {
    "mit": r"mit",
    "apache-2.0": r"apache( version)? 2( 0)?",
    "bsd-2-clause": r"bsd 2 clause",
    "bsd-3-clause": r"bsd 3 clause",
    "cc0-1.0": r"cc ?0( 1 0)?|public domain|creativecommons org publicdomain (zero|mark) 1 0"
    r"|flickr com commons usage|no known copyright restrictions"
    r"|usa gov copyright shtml|united states government work",
}
_CREATIVE_COMMONS = re.compile(
    r"(?:cc |creative commons |creativecommons org licenses )?(?:by|attribution)"
    r"(?P<nc> nc| non ?commercial)?(?P<sa> sa| share ?alike)?(?: \d \d)?(?: international)?"
)
_DECLARE = (
    "If they are yours to share, repeat the build with --set {}.licence=CC-BY-4.0, or another "
    "licence, or 'other: NAME'. That repaints nothing. Then repeat any controls, and release again."
)


def hub_id(licence: str | None) -> str | None:
    """The Hub's name for a licence that lets changed copies be passed on; None for any other."""
    text = (licence or "").strip().lower()
    if re.match(r"other:\s*\S", text):
        return OTHER
    words = re.findall(r"[a-z0-9]+", re.sub(r"^https?://(www\.)?", "", text))
    text = " ".join(word for word in words if word not in ("license", "licence", "the"))
    if match := _CREATIVE_COMMONS.fullmatch(text):
        return _creative_commons(bool(match["nc"]), bool(match["sa"]))
    return next((name for name, spelling in _PLAIN.items() if re.fullmatch(spelling, text)), None)


def _creative_commons(non_commercial: bool, share_alike: bool) -> str:
    return f"cc-by{'-nc' * non_commercial}{'-sa' * share_alike}-4.0"


def scene_terms(terms: Terms, scene_ids: Iterable[str] = ()) -> Terms:
    """LostAndFound's and Cityscapes' frames are known by their names in any layout."""
    if terms.name in _FIXED:
        return Terms(terms.name, _FIXED[terms.name], terms.credit)
    if any(re.search(r"_\d{6}_\d{6}_leftimg8bit", name.lower()) for name in scene_ids):
        return Terms(terms.name, "LostAndFound or Cityscapes: no redistribution", terms.credit)
    return terms


def joint_licence(parts: Iterable[Terms]) -> str:
    """The Hub's name for the licence that has the conditions of all parts."""
    names = {hub_id(part.licence) for part in parts}
    strictest = _creative_commons(
        non_commercial=any("-nc-" in str(name) for name in names),
        share_alike=any("-sa-" in str(name) for name in names),
    )
    if None in names or (OTHER in names and strictest != _creative_commons(True, True)):
        return OTHER
    binding = names - {"cc0-1.0"} or names
    if any(str(name).startswith("cc-by") for name in binding):
        return strictest
    return str(binding.pop()) if len(binding) == 1 else OTHER


def scene_restrictions(scenes: Terms) -> Iterator[str]:
    if "no redistribution" in (scenes.licence or ""):
        yield f"The scenes may not be passed on ({scenes.licence})."
    elif not hub_id(scenes.licence):
        yield f"The scenes {_doubt(scenes.licence)}. {_DECLARE.format('source')}"


def object_restrictions(objects: Iterable[Terms]) -> Iterator[str]:
    closed = Counter(each.licence for each in objects if not hub_id(each.licence))
    for licence, count in closed.items():
        cure = _DECLARE.format("painter")
        if licence:
            cure = "Build in a new folder with --set painter.only_shareable=true."
        yield f"Objects ({plural(count, 'cut-out')}) {_doubt(licence)}. {cure}"


def _doubt(licence: str | None) -> str:
    if licence is None:
        return "have no declared licence"
    return f"are under '{licence}', which is not known to allow sharing changed copies"
