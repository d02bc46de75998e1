"""A release's card. Each count in it comes from the manifest, and each plot from the samples."""

import re
import shlex
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import yaml

from ..benchmark.releases.manifest import ReleaseManifest
from ..benchmark.samples import Terms
from ..benchmark.sharing.licences import MODEL_LICENCES, OTHER, joint_licence
from .rendering import Verbatim, render
from .showcase import Showcase
from .tables import latex_text

_CONCEPTS_LISTED = 80
_SIZE_CATEGORIES = {
    10**3: "n<1K",
    10**4: "1K<n<10K",
    10**5: "10K<n<100K",
    10**6: "100K<n<1M",
    10**7: "1M<n<10M",
}
_GATE = "You agree to the terms of the scenes, objects and models, which the card lists."


class OnHub(NamedTuple):
    repo: str
    url: str
    data_files: Sequence[str]
    is_gated: bool


def dataset_card(
    manifest: ReleaseManifest,
    scenes: Terms,
    showcase: Showcase,
    rebuild: Sequence[Sequence[str]],
    hub: OnHub | None = None,
) -> dict[str, bytes]:
    """README.md, and the files that it links to. `rebuild` holds commands, word by word."""
    origin, identity = manifest.origin, manifest.identity
    licence = joint_licence([scenes, *origin.objects])
    pictures = showcase.files(manifest.counts.concepts)
    place = f"hf://{hub.repo}@v{identity.version}" if hub else "."
    source = ["--source", "SOURCE"] if manifest.patches_only else []
    beside = "" if hub else "../"
    audit = manifest.curation and manifest.curation.audit
    values = {
        "manifest": manifest,
        "origin": origin,
        "scenes": scenes,
        "licence": licence,
        "object_licences": Counter(each.licence for each in origin.objects).most_common(),
        "models": [
            (model, MODEL_LICENCES.get(model.id))
            for model in dict.fromkeys([*origin.models, *filter(None, [audit and audit.model])])
        ],
    }
    body = render(
        "card.md",
        **values,
        identity=identity,
        counts=manifest.counts,
        curation=manifest.curation,
        painter=str(origin.recipe.get("painter", {}).get("use", "scrod")).lower(),
        commonest=list(manifest.counts.concepts.items())[:_CONCEPTS_LISTED],
        rarer=max(0, len(manifest.counts.concepts) - _CONCEPTS_LISTED),
        pictures=pictures,
        load=hub and _code("python", _loading(hub.repo, identity.version)),
        use=_shell(
            [
                ["oddroad", "verify", place, *source],
                ["oddroad", "detect", place, "--detector", "owlvit", "--out", f"{beside}run"],
                ["oddroad", "score", place, f"{beside}run"],
                ["oddroad", "export", place, "--format", "coco", "--out", f"{beside}coco"],
            ]
        ),
        rebuild=rebuild and _shell(rebuild),
        citation=_code("bibtex", _citation(manifest, hub)),
    )
    header = yaml.safe_dump(_metadata(manifest, licence, hub), sort_keys=False, allow_unicode=True)
    files = {"README.md": f"---\n{header}---\n\n{body}".encode(), **pictures}
    if hub and licence == OTHER:
        files["LICENSE"] = render("terms.md", **values).encode()
    if origin.objects:
        files["CREDITS.md"] = render("credits.md", objects=origin.objects).encode()
    return files


def _metadata(manifest: ReleaseManifest, licence: str, hub: OnHub | None) -> dict[str, Any]:
    size = [name for below, name in _SIZE_CATEGORIES.items() if manifest.counts.samples < below]
    metadata: dict[str, Any] = {
        "pretty_name": str(manifest.identity),
        "license": licence,
        **({"license_name": "terms-of-its-parts"} if licence == OTHER else {}),
        "task_categories": ["object-detection"],
        "tags": ["oddroad", "autonomous-driving", "out-of-distribution", "benchmark"],
        "size_categories": size[:1],
    }
    if hub:
        data_files = [{"split": "test", "path": list(hub.data_files)}]
        metadata["configs"] = [{"config_name": "default", "data_files": data_files}]
    return metadata | ({"extra_gated_prompt": _GATE} if hub and hub.is_gated else {})


def _loading(repo: str, version: str) -> str:
    return (
        "from datasets import load_dataset\n\n"
        f'images = load_dataset("{repo}", revision="v{version}", split="test")\n'
        'print(images[0]["image"], images[0]["objects"]["bbox"])  # left, top, width, height'
    )


def _citation(manifest: ReleaseManifest, hub: OnHub | None) -> str:
    identity = manifest.identity
    key = re.sub(r"[^a-z0-9]+", "-", str(identity).lower()).strip("-")
    fields = {
        "title": latex_text(re.sub("[{}]", "", identity.name)),
        "version": identity.version,
        "note": f"Made with oddroad. Fingerprint {identity.fingerprint[:12]}",
    }
    if hub:
        fields |= {"author": latex_text(hub.repo.partition("/")[0]), "url": hub.url}
    return f"@misc{{{key},\n" + "".join(f"  {k} = {{{v}}},\n" for k, v in fields.items()) + "}"


def _shell(commands: Sequence[Sequence[str]]) -> Verbatim:
    return _code("sh", "\n".join(map(shlex.join, commands)))


def _code(language: str, text: str) -> Verbatim:
    """Its fence is longer than any run of backticks within it."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return Verbatim(f"{fence}{language}\n{text}\n{fence}")
