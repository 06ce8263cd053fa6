"""The console's addresses, what each needs of a visitor, and the server that answers them."""

from __future__ import annotations

import logging
import secrets
import socket
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.middleware.sessions import SessionMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from spanpulse.errors import InputError, SpanpulseError
from spanpulse_cloud.console import actions, downloads
from spanpulse_cloud.console import login_pages as login_pages
from spanpulse_cloud.console.cache import FleetCache
from spanpulse_cloud.console.fleet_page import fleet_page
from spanpulse_cloud.console.incident_page import incident_page
from spanpulse_cloud.console.logins import SESSION_S, Logins, Person
from spanpulse_cloud.console.page_request import (
    Access,
    ConsoleState,
    PageRequest,
    View,
    endpoint,
    page_request,
)
from spanpulse_cloud.console.security import LoginThrottle, SameOriginOnly
from spanpulse_cloud.console.structure_page import structure_page
from spanpulse_provisioning.addresses import CONSOLE_PATH
from spanpulse_provisioning.deployment import LOOPBACK

log = logging.getLogger(__name__)

_LARGEST_FORM_BYTES = 200_000
_STRUCTURE = "/structures/{structure}"
ROUTES: list[tuple[str, str, View, Access]] = [
    ("GET", "/login", login_pages.login_page, Access.NOTHING),
    ("POST", "/login", login_pages.log_in, Access.NOTHING),
    ("GET", "/may-use-grafana", login_pages.may_use_grafana, Access.NOTHING),
    ("POST", "/logout", login_pages.log_out, Access.LOGIN),
    ("GET", "/", fleet_page, Access.LOGIN),
    ("GET", _STRUCTURE, structure_page, Access.LOGIN),
    ("GET", _STRUCTURE + "/incidents/{incident:path}", incident_page, Access.LOGIN),
    ("GET", _STRUCTURE + "/plot.svg", downloads.plot, Access.LOGIN),
    ("GET", _STRUCTURE + "/spectra.svg", downloads.spectra, Access.LOGIN),
    ("GET", _STRUCTURE + "/trace.svg", downloads.trace, Access.LOGIN),
    ("GET", _STRUCTURE + "/raw/{name}", downloads.raw_file, Access.LOGIN),
    ("GET", _STRUCTURE + "/events/{name}", downloads.event_report, Access.LOGIN),
    ("GET", _STRUCTURE + "/history.csv", downloads.history_file, Access.LOGIN),
    ("GET", _STRUCTURE + "/reports/{month}", downloads.monthly_report, Access.LOGIN),
    ("GET", _STRUCTURE + "/drill", actions.drill_page, Access.LOGIN),
    ("POST", _STRUCTURE + "/drill", actions.drill_action, Access.ENGINEER),
    ("GET", _STRUCTURE + "/actions/{action}", actions.action_page, Access.ENGINEER),
    ("POST", _STRUCTURE + "/actions/{action}", actions.act, Access.ENGINEER),
]


def build_app(fleet: FleetCache, people: Logins | Person) -> Starlette:
    """With logins it stands behind the front, and answers to the front's names. Alone, to loopback's."""

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        stopping = threading.Event()
        threading.Thread(target=fleet.keep_fresh, args=(stopping,), daemon=True).start()
        yield
        stopping.set()

    routes = [
        Route(CONSOLE_PATH + path, endpoint(view, needs), methods=[method])
        for method, path, view, needs in ROUTES
    ]
    app = Starlette(
        routes=[Route("/", RedirectResponse(f"{CONSOLE_PATH}/")), *routes],
        middleware=_middleware(people),
        exception_handlers=dict.fromkeys((HTTPException, SpanpulseError, OSError), _problem_page),
        lifespan=lifespan,
        max_body_size=_LARGEST_FORM_BYTES,
    )
    app.state.console = ConsoleState(fleet, people, LoginThrottle())
    return app


def listen(port: int) -> socket.socket:
    """On loopback alone: other machines come through the front."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"Port {port} cannot be used: {error.strerror}. Choose another with --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)  # or each answer waits 40 ms
    return listener


def web_server(app: Starlette) -> uvicorn.Server:
    """Only the front may say where a request came from."""
    behind_front = app.state.console.server is not None
    options = {"log_level": "warning", "ws": "none", "server_header": False, "timeout_graceful_shutdown": 5}
    return uvicorn.Server(uvicorn.Config(app, proxy_headers=behind_front, **options))  # type: ignore[arg-type]


def _middleware(people: Logins | Person) -> list[Middleware]:
    if isinstance(people, Logins):
        hosts, key = people.hosts(), (people.folder / "session.key").read_text()
        cookie = "__Host-spanpulse"  # browsers then keep it to this host, and to TLS
    else:
        hosts, key, cookie = list(LOOPBACK), secrets.token_urlsafe(32), "spanpulse"
    secure = isinstance(people, Logins)
    return [
        Middleware(TrustedHostMiddleware, allowed_hosts=hosts, www_redirect=False),
        Middleware(SameOriginOnly),
        Middleware(GZipMiddleware, compresslevel=5),
        Middleware(SessionMiddleware, key, cookie, max_age=int(SESSION_S), https_only=secure),
    ]


def _problem_page(http: Request, error: Exception) -> Response:
    """A stranger is not told what is wrong with the server."""
    try:
        request = page_request(http)
    except (SpanpulseError, OSError):
        request = PageRequest(http, http.app.state.console, None, FormData())
    if isinstance(error, HTTPException):
        return request.page(
            "problem.html", error.status_code, problem=error.detail, unknown=error.status_code == 503
        )
    if request.person is None:
        log.error("%s", error)
        return request.page("problem.html", 503, problem="The console cannot read its logins.", unknown=True)
    refused = isinstance(error, InputError)
    return request.page("problem.html", 400 if refused else 503, problem=str(error), unknown=not refused)
