"""A review as a FiftyOne dataset. It is only a view: edits are read back, and it can be rebuilt."""

from collections.abc import Iterable, Mapping
from typing import get_args

import msgspec
from bson import ObjectId
from pymongo import UpdateOne

from ...benchmark.samples import NOTHING_FOUND
from ..curation.decisions import Decision, Opinion
from ..curation.review import ALL_REASONS, Review, State, painting_of
from .close_ups import SIDE, CloseUp
from .datasets import Row, detections, object_id, picture_row
from .layout import open_dataset

_VERDICT_TAGS = ("keep", "reject", *ALL_REASONS)


class Mirror:
    """A row's `mirrored` is the opinion that was shown in it. What differs is a person's edit."""

    def __init__(self, name: str, review: Review) -> None:
        self.review = review
        self.dataset = open_dataset(name)
        self._rows = rows = self.dataset._sample_collection
        # After a kill, MongoDB's quick count is wrong, and the App may think itself empty.
        if rows.estimated_document_count() != rows.count_documents({}):
            rows.database.validate_collection(rows)

    def key(self, name: str) -> ObjectId:
        return object_id(*painting_of(self.review.samples[name]))

    def close_up(self, name: str) -> CloseUp:
        sample = self.review.samples[name]
        return CloseUp(sample.objects[0], self.review.scenes[sample.scene].frame)

    def take_edits(self, page: Mapping[str, int], by: str | None = None) -> list[Decision]:
        """Turn tags and dragged boxes into decisions."""
        touched = self._rows.find({"$expr": {"$ne": ["$last_modified_at", "$mirrored_at"]}})
        rows = {
            name: row
            for row in touched
            if (name := row.get("painting")) in self.review.samples and row["_id"] == self.key(name)
        }
        edited = {name: self._edited(name, row) for name, row in rows.items()}
        decisions = self.review.record(edited, by)
        self._write(self._update(name, row, page) for name, row in rows.items())
        return decisions

    def take_over(self) -> None:
        """What the last sitting's end left in the database is signed with that sitting's name."""
        self.take_edits({}, self.dataset.info.get("curator"))
        self.dataset.info["curator"] = self.review.by
        self.dataset.save()

    def lacks_rows(self) -> bool:
        return self._rows.estimated_document_count() < len(self.review.samples)

    def match_samples(self, page: Mapping[str, int]) -> list[str]:
        """Give each sample a row, and remove all others. Return those that were on a page."""
        names = {self.key(name): name for name in self.review.in_state(*get_args(State))}
        rows = {row["_id"]: row.get("on_page") for row in self._rows.find({}, {"on_page": 1})}
        self._rows.delete_many({"_id": {"$in": list(rows.keys() - names.keys())}})
        if new := [self._new_row(name, page) for key, name in names.items() if key not in rows]:
            self._rows.insert_many(new)
        return [name for key, name in names.items() if rows.get(key) is not None]

    def show(self, names: Iterable[str], page: Mapping[str, int]) -> None:
        """Bring these rows up to date. `page` gives the places on the current page."""
        keys = {self.key(name): name for name in names if name in self.review.samples}
        rows = self._rows.find({"_id": {"$in": list(keys)}}) if keys else ()
        # A row with an edit that is not taken yet waits for `take_edits`.
        settled = (row for row in rows if row["last_modified_at"] == row.get("mirrored_at"))
        self._write(self._update(keys[row["_id"]], row, page) for row in settled)

    def _edited(self, name: str, row: Row) -> Opinion:
        shown = msgspec.json.decode(row["mirrored"], type=Opinion)
        opinion = self.review.standing(name).opinion
        boxes = _boxes(row)
        tags = {
            it.strip().lower()
            for each in (row, *boxes, *_boxes(row, "target"))
            for it in each.get("tags") or ()
        }
        added = tags - {shown.verdict}
        if reason := next((it for it in ALL_REASONS if it in added), None):
            opinion = opinion._replace(verdict="reject", reason=reason)
        elif verdict := next((it for it in ("reject", "keep") if it in added), None):
            opinion = opinion._replace(verdict=verdict, reason=None)
        elif shown.verdict and shown.verdict not in tags:
            opinion = opinion._replace(verdict=None, reason=None)

        sample, close_up = self.review.samples[name], self.close_up(name)
        drawn = boxes[-1].get("bounding_box") if boxes else None
        if drawn and not close_up.shows(drawn, shown.box or sample.objects[0].box):
            box = close_up.in_frame(drawn).within(self.review.scenes[sample.scene].frame)
            opinion = opinion._replace(box=box if box.area else opinion.box)
        return opinion

    def _new_row(self, name: str, page: Mapping[str, int]) -> Row:
        sample, key = self.review.samples[name], self.key(name)
        row = picture_row(self.dataset, key, f"/oddroad/close-up/{key}.jpg", 2 * SIDE, SIDE)
        target = self.close_up(name).shown(sample.objects[0].target, after=False)
        row |= {
            "_id": key,
            "painting": name,
            "scene": sample.scene,
            "concept": sample.objects[0].concept,
            "prompt": sample.provenance.prompt or sample.objects[0].concept,
            "target": detections({"bounding_box": target}),
            "mirrored_at": row["last_modified_at"],
        }
        return row | self._changing(name, row, page)

    def _changing(self, name: str, row: Row, page: Mapping[str, int]) -> Row:
        """The fields that decisions and triage change. The user's other tags stay."""
        review = self.review
        standing, doubt, state = review.standing(name), review.doubts.get(name), review.state(name)
        verdict, reason, box = standing.opinion
        box = box or review.samples[name].objects[0].box
        fields = {
            "tags": [*_other_tags(row), *filter(None, [verdict])],
            "state": state,
            "triage": _note(review, name),
            "kept": "kept" if verdict == "keep" else None,
            "rejected": reason and f"rejected: {reason}",
            "doubt": doubt and round(doubt.probability, 3),
            "decided_by": standing.by,
            "on_page": page.get(name),
            "mirrored": msgspec.json.encode(standing.opinion).decode(),
        }
        close_up, drawn = self.close_up(name), _boxes(row)
        last = drawn[-1] if drawn else {}
        is_right = close_up.shows(last.get("bounding_box"), box)
        if not (is_right and len(drawn) == 1 and _other_tags(last) == last.get("tags", [])):
            label = {**last, "tags": _other_tags(last), "bounding_box": close_up.shown(box, True)}
            fields["label"] = detections(label)
        if any(each.get("tags") for each in _boxes(row, "target")):
            targets = ({**each, "tags": _other_tags(each)} for each in _boxes(row, "target"))
            fields["target"] = detections(*targets)
        return fields

    def _update(self, name: str, row: Row, page: Mapping[str, int]) -> UpdateOne | None:
        """It lapses if the row is edited meanwhile, and leaves the time that the App goes by."""
        fields = self._changing(name, row, page) | {"mirrored_at": row["last_modified_at"]}
        changes = {field: value for field, value in fields.items() if row.get(field) != value}
        unedited = {"_id": row["_id"], "last_modified_at": row["last_modified_at"]}
        return UpdateOne(unedited, {"$set": changes}) if changes else None

    def _write(self, updates: Iterable[UpdateOne | None]) -> None:
        if wanted := [each for each in updates if each]:
            self._rows.bulk_write(wanted, ordered=False)


def _note(review: Review, name: str) -> str | None:
    state, doubt = review.state(name), review.doubts.get(name)
    if state == "conflict":
        opinions = review.standing(name).conflict
        return "; ".join(f"{each.by}: {each.reason or each.verdict or 'box'}" for each in opinions)
    if state == "doubtful":
        guess = doubt and f"{doubt.reason}? {doubt.probability:.0%}"
        why = review.samples[name].review
        return ", ".join(filter(None, [guess, "no SAM mask" if why == NOTHING_FOUND else why]))
    return "audit" if state == "audit" else None


def _boxes(row: Row, field: str = "label") -> list[Row]:
    return (row.get(field) or {}).get("detections") or []


def _other_tags(row: Row) -> list[str]:
    return [tag for tag in row.get("tags") or () if tag.strip().lower() not in _VERDICT_TAGS]
