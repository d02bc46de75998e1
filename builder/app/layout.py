"""The review's dataset: its fields, saved views and panels."""

from typing import Any

import fiftyone as fo
from fiftyone import ViewField

from ..curation.review import UNREVIEWED
from .datasets import new_dataset

PAGE, WORKSPACE = "page", "review"

_ABOUT = ("prompt", "concept", "scene", "painting")
_REVIEW = ("state", "triage", "kept", "rejected", "decided_by")
_FIELDS = {
    **dict.fromkeys(("label", "target"), fo.Detections),
    **dict.fromkeys((*_ABOUT, *_REVIEW, "mirrored"), fo.StringField),
    "doubt": fo.FloatField,
    "on_page": fo.IntField,
    "mirrored_at": fo.DateTimeField,
}
_COLOURS = {
    "label": "#e69f00",
    "target": "#56b4e9",
    "triage": "#8a6400",
    "kept": "#0072b2",
    "rejected": "#d55e00",
    "prompt": "#555555",
}
_VIEWS = {
    "unreviewed": list(UNREVIEWED),
    "doubtful": ["doubtful"],
    "kept": ["kept"],
    "rejected": ["rejected"],
    "conflicts": ["conflict"],
}


def open_dataset(name: str) -> Any:
    """The last visit's, with whatever the user added to it, or else a new one."""
    if fo.dataset_exists(name) and (known := fo.load_dataset(name)).persistent:
        _add_views(known)
        return known
    dataset: Any = new_dataset(name, _FIELDS, _COLOURS)
    dataset.app_config.sidebar_groups = [
        fo.SidebarGroupDocument(name="tags", paths=["tags", "_label_tags"]),
        fo.SidebarGroupDocument(name="labels", paths=["label", "target"]),
        fo.SidebarGroupDocument(name="review", paths=[*_REVIEW, "doubt", *_ABOUT]),
        fo.SidebarGroupDocument(name="bookkeeping", paths=_bookkeeping(dataset), expanded=False),
    ]
    dataset.set_label_schemas(dataset.generate_label_schemas(["label"], scan_samples=False))
    dataset.activate_label_schemas()

    dataset.save_view(PAGE, dataset.exists("on_page").sort_by("on_page"))
    _add_views(dataset)
    panels = fo.Panel(type="Samples", pinned=True), fo.Panel(type=WORKSPACE)
    halves = [fo.Space(children=[each], active_child=each.component_id) for each in panels]
    dataset.save_workspace(
        WORKSPACE, fo.Space(children=halves, orientation="horizontal", sizes=[0.8, 0.2])
    )
    dataset.persistent = True  # last, so that one left half made is made again
    return dataset


def _add_views(dataset: Any) -> None:
    for title, states in _VIEWS.items():
        if not dataset.has_saved_view(title):
            view = dataset.match(ViewField("state").is_in(states))
            dataset.save_view(title, view.sort_by("doubt", reverse=True))


def _bookkeeping(dataset: Any) -> list[str]:
    own = {"tags", "metadata", "label", "target", "doubt", *_REVIEW, *_ABOUT}
    metadata = [
        path for path in dataset.get_field_schema(flat=True) if path.startswith("metadata.")
    ]
    return [*(field for field in dataset.get_field_schema() if field not in own), *metadata]
