"""A release's card, made from its manifest alone."""

from collections import Counter

from ..benchmark.release import ReleaseManifest
from .rendering import render


def dataset_card(manifest: ReleaseManifest) -> str:
    origin = manifest.origin
    return render(
        "card.md",
        identity=manifest.identity,
        counts=manifest.counts,
        origin=origin,
        object_licences=Counter(each.licence for each in origin.objects).most_common(),
    )
