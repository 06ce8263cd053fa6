"""Logging in and out, and telling the front who may use Grafana."""

import logging
import math
import re
import secrets
from urllib.parse import quote

from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response

from spanpulse_cloud.console.logins import LONGEST_NAME, Logins, login_key
from spanpulse_cloud.console.page_request import PageRequest, login_path
from spanpulse_provisioning.addresses import CONSOLE_PATH

log = logging.getLogger(__name__)


def login_page(request: PageRequest) -> Response:
    return RedirectResponse(_destination(request), 303) if request.person else _form(request)


def log_in(request: PageRequest) -> Response:
    name, client, throttle = request.value("name"), request.http.client, request.console.throttle
    guesser = login_key(name)[:LONGEST_NAME], client.host if client else ""
    if wait_s := math.ceil(throttle.wait_s(*guesser)):
        refusal = _form(request, 429, f"There were too many wrong passwords. Try again in {wait_s} seconds.")
        refusal.headers["Retry-After"] = str(wait_s)
        return refusal
    person = _logins(request).check(name, str(request.form.get("password", "")))
    if person is None:
        log.warning("A login from %s failed.", guesser[1])
        return _form(request, 403, "The name or the password is wrong.")
    throttle.forgive(*guesser)
    request.http.session.update(name=person.name, stamp=person.stamp, token=secrets.token_urlsafe(24))
    return RedirectResponse(_destination(request), 303)


def log_out(request: PageRequest) -> Response:
    _logins(request).end_session(request.http.session["token"])
    request.http.session.clear()
    return RedirectResponse(login_path(""), 303)


def may_use_grafana(request: PageRequest) -> Response:
    """Any user of Grafana can query every data source, so it is for those who may see every structure."""
    if request.person is None:
        return Response(
            status_code=401, headers={"Location": login_path(request.http.headers.get("x-original-uri", ""))}
        )
    if request.person.structures is not None:
        return Response(status_code=403)
    # The prefix keeps a person called "admin" from being Grafana's own administrator.
    return Response(
        status_code=204, headers={"X-Person": f"spanpulse-{quote(login_key(request.person.name))}"}
    )


def _logins(request: PageRequest) -> Logins:
    if not isinstance(request.console.people, Logins):
        raise HTTPException(404, "A console that runs alone has no logins.")
    return request.console.people


def _form(request: PageRequest, code: int = 200, problem: str = "") -> Response:
    name = request.value("name")
    return request.page("login.html", code, problem=problem, name=name, destination=_destination(request))


def _destination(request: PageRequest) -> str:
    """Only a page of this server, so that no link leads someone elsewhere after they log in."""
    path = request.value("next")
    return path if re.fullmatch(rf"({CONSOLE_PATH}|/grafana)/[!-\[\]-~]*", path) else f"{CONSOLE_PATH}/"
