"""`release`: freeze a workspace into a folder that never changes."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from ...benchmark.releases.manifest import Counts, Origin, ReleaseManifest
from ...benchmark.releases.release import Release, fingerprint_of
from ...benchmark.releases.verifying import duplicates
from ...benchmark.releases.versions import Identity, Version, check_follows
from ...benchmark.samples import Rejection, Sample, Scene, Terms
from ...benchmark.sharing.licences import scene_terms
from ...core import VERSION
from ...core.engine import Progress, silent
from ...core.errors import UserError, log, plural, some
from ...core.files import PathLike
from ...core.folders import new_folder
from ..curation.review import Review
from ..curation.selecting import select
from ..recipes.recipe import without_paths
from ..summary import tally
from ..workspace import Workspace
from .packing import write_release


def release(
    work: PathLike,
    out: PathLike,
    *,
    version: str,
    name: str | None = None,
    previous: PathLike | Release | None = None,
    accept_triage: bool = False,
    unreviewed: bool = False,
    progress: Progress = silent,
) -> Release:
    """Write a release to the new folder `out`. By default, its recipe and source name it.

    It follows `previous`, or else the last lower version of that name from this workspace.
    Paintings that nobody reviewed are refused, unless `accept_triage` takes them on the word of
    triage and an audit, or `unreviewed` takes them unseen.
    """
    number = str(Version.parse(version))
    if accept_triage and unreviewed:
        raise UserError("Choose one of --accept-triage and --unreviewed.")
    review = Review(work)
    workspace = review.workspace
    samples, rejections, curation = select(review, accept_triage, unreviewed)
    if not any(sample.objects for sample in samples):
        raise UserError(f"Every sample in {work} was rejected. Repeat its build with --repaint.")
    samples = [_with_terms(each, workspace.manifest.materials.terms) for each in samples]
    scenes = {key: workspace.surveys[key].scene for key in sorted({it.scene for it in samples})}
    if twins := duplicates(samples, scenes):
        log.warning(f"Left out {plural(len(twins), 'duplicate image')}: {some(list(twins))}.")
        copies = (sample for sample in samples if sample.id in twins)
        rejections += [Rejection(it.id, it.scene, "duplicate", it.provenance) for it in copies]
        samples = [sample for sample in samples if sample.id not in twins]
        scenes = {key: scenes[key] for key in sorted({it.scene for it in samples})}
    started = workspace.manifest
    name = " ".join((name or "").split()) or _name(started.recipe.name, started.source.name)
    identity = Identity(name, number, fingerprint_of(samples, scenes))
    earlier = Release.open(previous).identity if previous else workspace.release_before(identity)
    if earlier:
        check_follows(earlier, identity)
    manifest = ReleaseManifest(
        identity=identity,
        predecessor=earlier,
        made_with=VERSION,
        origin=_origin(workspace, samples),
        counts=_counts(workspace, samples, rejections, list(scenes.values())),
        curation=curation,
        files={},
    )

    def png(stem: str, key: str) -> bytes:
        return workspace.pictures.read(key)[0]

    with new_folder(out) as folder:
        write_release(folder, manifest, scenes, samples, rejections, png, progress)
        workspace.remember(identity)  # first: once the release is there, no repeat would do it
    return Release(out)


def _name(recipe: str, source: str) -> str:
    return recipe if recipe.startswith((f"{source}-", "scrod-")) else f"{recipe}-{source}"


def _with_terms(sample: Sample, declared: Terms | None) -> Sample:
    """Declared terms are filled in only now, so that declaring them late repaints nothing."""
    own = sample.provenance.cutout
    if not (own and declared):
        return sample
    provenance = replace(sample.provenance, cutout=own.or_else(declared))
    return replace(sample, provenance=provenance)


def _origin(workspace: Workspace, samples: Sequence[Sample]) -> Origin:
    started = workspace.manifest
    used = {sample.provenance.cutout for sample in samples if sample.provenance.cutout}
    return Origin(
        recipe=without_paths(msgspec.to_builtins(started.recipe)),
        seed=started.seed,
        built_with=started.made_with,
        scenes=scene_terms(started.source, {sample.scene for sample in samples}),
        objects=tuple(sorted(used, key=lambda terms: terms.name)),
        objects_hash=started.materials.objects_hash,
        models=started.materials.models,
        planned=len(workspace.extent.samples),
        search=workspace.extent.search,
    )


def _counts(
    workspace: Workspace,
    samples: Sequence[Sample],
    rejections: Sequence[Rejection],
    scenes: Sequence[Scene],
) -> Counts:
    return Counts(
        samples=len(samples),
        scenes=len(scenes),
        drives=len({scene.group for scene in scenes}),
        concepts=tally(label.concept for sample in samples for label in sample.objects),
        rejected=tally(each.reason for each in rejections),
        skipped_scenes=tally(each.reason for each in workspace.extent.skipped),
        controls=tally(sample.control.kind for sample in samples if sample.control),
    )
