"""The web service: its routes, its error pages, and the server that runs it."""

import socket
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from offchart._base.errors import InputError, option
from offchart._base.notes import logger
from offchart._study.database import open_database
from offchart._study.favorites import Favorites
from offchart._study.folder import DEFAULT_URL, INVITATIONS, check_media, read_study, read_token
from offchart._study.lastfm import LastFm
from offchart._study.storage import Storage
from offchart._study.web import admin, joining, listening
from offchart._study.web.pages import HEADERS
from offchart._study.web.signing_in import NotSignedInError
from offchart._study.web.visit import Service, Visit

_LARGEST_BODY = 16_384


def _open_service(folder: Path, database: str | None) -> Service:
    """Load a study and open its database."""
    study, token = read_study(folder), read_token(folder)
    check_media(study, folder)
    storage = Storage(open_database(folder, database, study.manifest.id, create=True))
    return Service(folder, study, storage, Favorites(study), token, LastFm.from_environment())


def _create_app(service: Service) -> ASGIApp:
    app = FastAPI(openapi_url=None, redirect_slashes=False, max_body_size=_LARGEST_BODY)
    app.state.service = service
    for module in (joining, listening, admin):
        app.include_router(module.router)
    for kind in (HTTPException, RequestValidationError, OperationalError, PoolTimeoutError):
        app.add_exception_handler(kind, _error_page)
    app.add_exception_handler(NotSignedInError, _sign_in_page)

    # Outside the framework, so that its own error responses get the headers too.
    async def with_headers(scope: Scope, receive: Receive, send: Send) -> None:
        async def add(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        await app(scope, receive, add)

    return with_headers


def prepare(
    folder: Path, *, host: str, port: int, database: str | None
) -> tuple[str, Callable[[], None], Callable[[], None]]:
    """Open a study and its port. Return its address, a function that serves, and one that stops."""
    with ExitStack() as on_failure:
        service = _open_service(folder, database)
        on_failure.callback(service.storage.close)
        listener = on_failure.enter_context(_listen(host, port))
        if service.lastfm:
            on_failure.callback(service.lastfm.close)
            service.lastfm.check_key()
        opened = on_failure.pop_all()
    # No access log: it would hold participants' addresses, searches and invitation codes.
    config = uvicorn.Config(
        _create_app(service),
        access_log=False,
        log_config=None,  # uvicorn's own would close the log files of the program that calls this
        log_level="warning",
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=5,
    )
    server = uvicorn.Server(config)

    def run() -> None:
        with opened:
            server.run([listener])

    def stop() -> None:
        server.should_exit = True

    url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
    if len(service.study.codes) and service.study.manifest.url == DEFAULT_URL != url:
        logger.warning(
            f"The links in {folder / INVITATIONS} lead to {DEFAULT_URL}, and this is {url}. "
            "Download the right ones from the organiser's Invitations page."
        )
    return url, run, stop


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {getattr(error, 'strerror', error)}. "
            f"Choose another {option('host')} or {option('port')}."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


async def _sign_in_page(request: Request, _: Exception) -> Response:
    return Visit(request).page("sign_in", status=403, wrong=False)


async def _error_page(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        error = HTTPException(400, "Something in that form was missing or not valid.")
    elif not isinstance(error, HTTPException):
        logger.warning(f"The database did not answer: {str(error).splitlines()[0]}")
        error = HTTPException(503, "The study is unavailable just now.", {"Retry-After": "5"})
    heading = "Not found" if error.status_code == 404 else "That did not work"
    text = "There is nothing at this address." if error.detail == "Not Found" else error.detail
    response = Visit(request).message(heading, text, status=error.status_code, back=True)
    response.headers.update(error.headers or {})
    return response
