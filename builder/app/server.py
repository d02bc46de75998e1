"""FiftyOne's own App, served from this process behind a gate that supplies its pictures."""

import asyncio
import io
import signal
import threading
import webbrowser
from contextlib import suppress
from typing import Any, Protocol
from urllib.parse import urlsplit

import hypercorn.asyncio
from fiftyone.server.app import app as fiftyone_app
from fiftyone.server.events import set_port
from PIL import Image
from pymongo.errors import ConnectionFailure
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import Message, Receive, Scope, Send

from ...core.errors import UserError, log
from ...core.pictures import Pixels
from .backend import HOST, Address

_POLL_SECONDS = 0.3
_OURS = (HOST, "localhost")
# FiftyOne's page would fetch fonts from Google.
_NOTHING_OUTSIDE = (
    b"content-security-policy",
    b"default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:",
)


class Subject(Protocol):
    """What the App shows."""

    start_page: str
    read_only: bool

    def picture(self, path: str) -> Pixels | None:
        """Pictures are made when they are asked for, so that opening waits for none."""
        ...

    def catch_up(self) -> None:
        """Store what changed in the database, and show what changed on disk."""
        ...


class Gate:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await fiftyone_app(scope, receive, send)
        request = Request(scope)
        edits = request.method in ("PATCH", "PUT", "DELETE") or scope["path"] == "/tag"

        async def answer(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), _NOTHING_OUTSIDE]
                if edits:  # the App reports an edit as done only once the workspace has it
                    await asyncio.to_thread(self._subject.catch_up)
            await send(message)

        own = await asyncio.to_thread(self._own_answer, request, edits)
        return await (own or fiftyone_app)(scope, receive, answer)

    def _own_answer(self, request: Request, edits: bool) -> Response | None:
        path, origin = request.scope["path"], request.headers.get("origin", f"//{HOST}")
        # The App has no login, so pages of other sites must not reach it.
        if request.url.hostname not in _OURS or urlsplit(origin).hostname not in _OURS:
            return PlainTextResponse(f"Open this as {HOST}.", 403)
        if self._subject.read_only and (edits or path.startswith("/operators/execute")):
            return PlainTextResponse("This view is read-only.", 403)
        if self._subject.read_only and path.startswith("/operators"):  # any of them may edit
            return JSONResponse({"operators": [], "placements": [], "errors": []})
        if path == "/":
            return RedirectResponse(self._subject.start_page)
        wanted = request.query_params.get("filepath", "") if path == "/media" else ""
        if wanted and (pixels := self._subject.picture(wanted)) is not None:
            buffer = io.BytesIO()
            Image.fromarray(pixels).save(buffer, "JPEG", quality=92, subsampling=0)
            return Response(buffer.getvalue(), media_type="image/jpeg")
        return None


def serve(subject: Subject, address: Address, browser: bool) -> None:
    """Until Ctrl-C."""
    config = hypercorn.Config()
    config.bind, config.graceful_timeout, config.errorlog = [str(address)], 0.2, None
    set_port(address.port)
    stop, faults = threading.Event(), list[Exception]()

    async def watch() -> None:
        url = f"http://{address}/"
        log.info(f"The App is at {url} until Ctrl-C.")
        if browser:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        try:
            while not await asyncio.to_thread(stop.wait, _POLL_SECONDS):
                await asyncio.to_thread(subject.catch_up)
            subject.catch_up()
        except Exception as error:  # it must not go on looking as if decisions were stored
            faults.append(error)

    signals = [signal.SIGINT, signal.SIGTERM]
    earlier = [signal.signal(each, lambda *_: stop.set()) for each in signals]
    gate: Any = Gate(subject)
    try:
        with suppress(asyncio.CancelledError):
            asyncio.run(hypercorn.asyncio.serve(gate, config, shutdown_trigger=watch))
    finally:
        for each, handler in zip(signals, earlier, strict=True):
            signal.signal(each, handler)
    for fault in faults:
        if isinstance(fault, ConnectionFailure):
            raise UserError("The database has stopped. No decision is lost: repeat the command.")
        raise fault
