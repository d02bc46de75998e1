"""A release's card, made from its manifest alone."""

from collections import Counter

from ..benchmark.release import ReleaseManifest
from .rendering import render

_CONCEPTS_LISTED = 80


def dataset_card(manifest: ReleaseManifest) -> str:
    origin = manifest.origin
    return render(
        "card.md",
        identity=manifest.identity,
        counts=manifest.counts,
        origin=origin,
        curation=manifest.curation,
        painter=str(origin.recipe["painter"].get("use")).lower(),
        commonest=list(manifest.counts.concepts.items())[:_CONCEPTS_LISTED],
        rarer=max(0, len(manifest.counts.concepts) - _CONCEPTS_LISTED),
        object_licences=Counter(each.licence for each in origin.objects).most_common(),
    )
