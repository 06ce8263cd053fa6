"""One request with all that a page needs of it: who asks, for which structure, and with what form."""

from __future__ import annotations

import hmac
import logging
import secrets
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from spanpulse.errors import SpanpulseError
from spanpulse.settings.site import Site
from spanpulse_cloud.console.cache import FleetCache
from spanpulse_cloud.console.logins import Logins, Person
from spanpulse_cloud.console.rendering import TEMPLATES
from spanpulse_cloud.console.security import LoginThrottle
from spanpulse_provisioning.addresses import CONSOLE_PATH

log = logging.getLogger(__name__)

_FAILED = "The console failed on this page, and its log says why. `spanpulse status` works without it."


@dataclass(frozen=True)
class ConsoleState:
    """``people`` is a server's logins, or the one person who runs the console alone."""

    fleet: FleetCache
    people: Logins | Person
    throttle: LoginThrottle

    @property
    def server(self) -> Path | None:
        return self.people.server if isinstance(self.people, Logins) else None


class Access(Enum):
    NOTHING = auto()
    LOGIN = auto()
    ENGINEER = auto()


@dataclass(frozen=True)
class PageRequest:
    http: Request
    console: ConsoleState
    person: Person | None
    form: FormData

    @property
    def sites(self) -> list[Site]:
        """Those that this person may see."""
        sites = self.console.fleet.sites.values()
        return [site for site in sites if self.person and self.person.may_see(site.id)]

    @property
    def site(self) -> Site:
        """One that the person may not see looks like one that does not exist."""
        site = self.console.fleet.sites.get(self.http.path_params["structure"])
        if site is None or not (self.person and self.person.may_see(site.id)):
            raise HTTPException(404, "There is no such structure, or it is not one of yours.")
        return site

    @property
    def by(self) -> str:
        assert self.person
        return self.person.name

    def value(self, name: str) -> str:
        """From the form, or else from the address."""
        return str(self.form.get(name, self.http.query_params.get(name, "")))

    def page(self, template: str, code: int = 200, **values: Any) -> HTMLResponse:
        session, behind_front = self.http.session, self.console.server is not None
        if "token" not in session:
            session["token"] = secrets.token_urlsafe(24)
        common = {
            "person": self.person,
            "may_act": bool(self.person and self.person.may_act),
            "behind_front": behind_front,
            "has_grafana": behind_front and self.person and self.person.structures is None,
            "token": session["token"],
            "now_s": time.time(),
        }
        return HTMLResponse(TEMPLATES.get_template(template).render(common | values), code)


View = Callable[[PageRequest], Response]


def endpoint(view: View, needs: Access) -> Callable[[Request], Awaitable[Response]]:
    """Check who asks, and then run the view in a thread, since it reads files and databases."""

    async def respond(http: Request) -> Response:
        form = await http.form(max_files=0) if http.method == "POST" else FormData()
        return await run_in_threadpool(checked, http, form)

    def checked(http: Request, form: FormData) -> Response:
        request = page_request(http, form)
        if needs != Access.NOTHING and request.person is None:
            here = http.scope["raw_path"].decode("latin-1") + (http.url.query and f"?{http.url.query}")
            return RedirectResponse(login_path(here if http.method == "GET" else ""), 303)
        if "structure" in http.path_params:
            _ = request.site
        if needs == Access.ENGINEER and not (request.person and request.person.may_act):
            raise HTTPException(403, "Only an engineer can do this, and you are logged in as a viewer.")
        if http.method == "POST" and not _has_token(request):
            raise HTTPException(403, "Nothing was done: the form was out of date. Go back, and reload it.")
        try:
            return view(request)
        except (HTTPException, SpanpulseError, OSError):
            raise
        except Exception as error:
            log.exception("%s failed.", http.url.path)
            raise HTTPException(500, _FAILED) from error

    return respond


def page_request(http: Request, form: FormData | None = None) -> PageRequest:
    console: ConsoleState = http.app.state.console
    person = console.people if isinstance(console.people, Person) else None
    if isinstance(console.people, Logins) and "name" in http.session:
        person = console.people.of_session(*(http.session[key] for key in ("name", "stamp", "token")))
    return PageRequest(http, console, person, form or FormData())


def login_path(destination: str) -> str:
    return f"{CONSOLE_PATH}/login" + (destination and f"?{urlencode({'next': destination})}")


def _has_token(request: PageRequest) -> bool:
    token = request.http.session.get("token")
    return bool(token) and hmac.compare_digest(
        str(request.form.get("token", "")).encode(), str(token).encode()
    )
