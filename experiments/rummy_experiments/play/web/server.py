"""Serves the table to this machine's own browser, and to nobody else.

Uvicorn runs on a thread of its own, and hands each command to the main thread. So commands are
played one at a time, and Ctrl-C stops even an agent that hangs.
"""

import asyncio
import queue
import secrets
import socket
import threading
import webbrowser
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from rummy_env import InputError
from rummy_experiments.play.web.sitting import Command, Sitting
from rummy_experiments.reporting.figures import house_rules
from rummy_experiments.reporting.pages import render_page

HOST = "127.0.0.1"
MOST_BYTES = 2000  # in a command
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; connect-src 'self'; img-src data:; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
}


class Server:
    """It takes its port at once. Port 0 is any that is free."""

    def __init__(self, port: int) -> None:
        try:
            self._listener = socket.create_server((HOST, port))
        except OSError as error:
            raise InputError(f"Cannot use port {port}: {error.strerror}. Try another.") from None
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # saves 40 ms a reply
        self._token = secrets.token_urlsafe(24)
        self.address = f"http://{HOST}:{self._listener.getsockname()[1]}/?token={self._token}"
        self._commands: queue.Queue[tuple[Command, Future[Any]] | None] = queue.Queue()

    def run(self, sitting: Sitting, opens_browser: bool) -> None:
        """Until Ctrl-C, or `stop`."""
        page, rules = Path(__file__).with_name("page.html"), sitting.rules
        self._page = render_page(page, rules=rules, house_rules=house_rules(rules))
        app = Starlette(
            routes=[Route("/", self._answer, methods=["GET", "POST"])],
            middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"])],
            max_body_size=MOST_BYTES,
        )
        config = uvicorn.Config(app, log_config=None, access_log=False, lifespan="off", ws="none")
        server = uvicorn.Server(config)
        threading.Thread(target=server.run, args=([self._listener],), daemon=True).start()
        if opens_browser:  # some browsers do not return until they are closed
            threading.Thread(target=webbrowser.open, args=(self.address,), daemon=True).start()
        try:
            while job := self._next_command():
                command, reply = job
                try:
                    reply.set_result(sitting.answer(command))
                except Exception as error:  # a fault of ours must not end the game
                    reply.set_exception(error)
                sitting.save()
        finally:
            server.should_exit = True

    def stop(self) -> None:
        self._commands.put(None)

    def _next_command(self) -> tuple[Command, Future[Any]] | None:
        while True:  # on Windows, Ctrl-C cannot end a wait that has no limit
            with suppress(queue.Empty):
                return self._commands.get(timeout=0.5)

    async def _answer(self, request: Request) -> Response:
        own = f"http://{request.headers['host']}"
        if request.headers.get("origin", own) != own:
            return PlainTextResponse("Only the table's own page may ask this.", 403)
        token = request.query_params.get("token", "")
        if not secrets.compare_digest(token.encode(), self._token.encode()):
            return PlainTextResponse("Open the whole address that rummy play printed.", 403)
        if request.method != "POST":
            return HTMLResponse(self._page, headers=HEADERS)
        try:
            command = msgspec.json.decode(await request.body(), type=Command)
        except (msgspec.MsgspecError, UnicodeError) as error:
            return PlainTextResponse(f"That is no command: {error}", 400)
        reply: Future[Any] = Future()
        self._commands.put((command, reply))
        state = msgspec.json.encode(await asyncio.wrap_future(reply))
        return Response(state, headers=HEADERS, media_type="application/json")
