"""Our operators and panel in FiftyOne's App. keys.js binds keys to the operators."""

from typing import Any

import fiftyone.operators as foo
from fiftyone.operators import types
from fiftyone.server.view import get_view
from msgspec.structs import asdict

from ...cards.rendering import render
from ...core.errors import plural
from ..curation.review import ALL_REASONS
from ..curation.stocktaking import take_stock
from .backend import PLUGIN
from .desk import Desk
from .layout import PAGE, WORKSPACE


def register(plugin: Any) -> None:
    for each in (Keep, Reject, Undo, AcceptPage, Step, WholeFrame, ReviewPanel):
        plugin.register(each)


def _desk(ctx: Any) -> Desk | None:
    """None where the App shows another dataset."""
    desk = getattr(Desk, "open", None)
    return desk if desk and ctx.dataset_name == desk.mirror.dataset.name else None


class _Action(foo.Operator):
    key: str
    title: str
    icon: str
    place: Any = types.Places.SAMPLES_VIEWER_ACTIONS

    @property
    def config(self) -> Any:
        return foo.OperatorConfig(name=self.key, label=self.title, icon=self.icon)

    def resolve_placement(self, ctx: Any) -> Any:
        button = types.Button(label=self.title, icon=self.icon, prompt=False)
        return types.Placement(self.place, button) if self.place and _desk(ctx) else None

    def execute(self, ctx: Any) -> Any:
        return self.act(ctx, desk) if (desk := _desk(ctx)) else None

    def act(self, ctx: Any, desk: Desk) -> Any:
        raise NotImplementedError


def _decide(ctx: Any, desk: Desk, verdict: Any, reason: str | None = None) -> None:
    """About the open sample, or else the selected ones. Never about the whole view."""
    opened = ctx.params.get("opened", ctx.current_sample)  # as it was when the key was pressed
    if not (rows := [opened] if opened else ctx.selected):
        ctx.ops.notify("Open or select a painting first.")
        return
    following = _neighbour(ctx, opened, 1)  # first: the decision may take it out of the view
    desk.decide(rows, verdict, reason)
    if following:
        ctx.ops.open_sample(following)
    else:
        _back_to_grid(ctx)


def _visible(ctx: Any) -> list[str]:
    """In a saved view, `ctx.view` overlooks the sidebar's filters."""
    stages, filters, extended = map(ctx.request_params.get, ("view", "filters", "extended"))
    view: Any = get_view(ctx.dataset, stages=stages, filters=filters, extended_stages=extended)
    return view.values("id")


def _neighbour(ctx: Any, row: str | None, offset: int) -> str | None:
    order = _visible(ctx) if row else []
    if row is None or row not in order:
        return None
    place = order.index(row) + offset
    return order[place] if 0 <= place < len(order) else None


def _back_to_grid(ctx: Any) -> None:
    ctx.ops.close_sample()
    ctx.ops.clear_selected_samples()
    ctx.ops.reload_dataset()


class Keep(_Action):
    key, title, icon = "keep", "Keep (K)", "check"

    def act(self, ctx: Any, desk: Desk) -> None:
        _decide(ctx, desk, "keep")


class Reject(_Action):
    key, title, icon, place = "reject", "Reject (1 to 6)", "close", None

    def resolve_input(self, ctx: Any) -> Any:
        form = types.Object()
        form.enum("reason", list(ALL_REASONS), required="number" not in ctx.params)
        return types.Property(form)

    def act(self, ctx: Any, desk: Desk) -> None:
        _decide(
            ctx, desk, "reject", ctx.params.get("reason") or ALL_REASONS[ctx.params["number"] - 1]
        )


class Undo(_Action):
    key, title, icon, place = "undo", "Undo (U)", "undo", None

    def act(self, ctx: Any, desk: Desk) -> None:
        if not (rows := desk.undo()):
            ctx.ops.notify("There is nothing to undo.")
        elif ctx.current_sample and len(rows) == 1 and rows[0] != ctx.current_sample:
            ctx.ops.open_sample(rows[0])
        else:
            _back_to_grid(ctx)


class AcceptPage(_Action):
    key, title, icon, place = "accept_page", "Keep the rest of the page (A)", "done_all", None

    def act(self, ctx: Any, desk: Desk) -> None:
        if ctx.current_sample or ctx.request_params.get("view_name") != PAGE:
            ctx.ops.notify(f"A page is accepted in the grid of the saved view '{PAGE}'.")
            return
        if ctx.selected:
            ctx.ops.notify("Keep or reject the selected paintings first.")
            return
        if left := desk.accept_page(_visible(ctx), ctx.params.get("shown_for", 0)):
            ctx.ops.notify(f"{plural(left, 'painting')} of this page had not been shown yet.")
        _back_to_grid(ctx)


class Step(_Action):
    """The App's own arrows stop working once an operator has opened a sample."""

    key, title, icon, place = "step", "Skip (arrow keys)", "skip_next", None

    def act(self, ctx: Any, desk: Desk) -> None:
        if row := _neighbour(ctx, ctx.current_sample, ctx.params.get("offset", 1)):
            ctx.ops.open_sample(row)


class WholeFrame(_Action):
    key, title, icon = "whole_frame", "Whole frame (F)", "panorama"

    def act(self, ctx: Any, desk: Desk) -> None:
        for row in [ctx.current_sample] if ctx.current_sample else ctx.selected[-1:]:
            ctx.trigger(f"{PLUGIN}/show_picture", {"path": f"/oddroad/frame/{row}.jpg"})


class ReviewPanel(foo.Panel):
    @property
    def config(self) -> Any:
        return foo.PanelConfig(
            name=WORKSPACE, label="Review", icon="fact_check", surfaces="grid modal"
        )

    def on_load(self, ctx: Any) -> None:
        if desk := _desk(ctx):
            with desk.lock:
                stock = take_stock(desk.review)
            ctx.panel.state.text = render("review.md", **asdict(stock) | {"reasons": ALL_REASONS})

    on_change_ctx = on_change_current_sample = on_change_selected = on_load

    def render(self, ctx: Any) -> Any:
        panel = types.Object()
        panel.str("text", view=types.MarkdownView())
        return types.Property(panel, view=types.GridView(px=1))
