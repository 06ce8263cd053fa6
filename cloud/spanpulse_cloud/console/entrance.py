"""Logging in and out, and telling the front who may use Grafana."""

import logging
import math
import re
import secrets
from urllib.parse import quote

from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response

from spanpulse_cloud.console.logins import LONGEST_NAME, Logins, login_key
from spanpulse_cloud.console.visit import Visit, login_path
from spanpulse_provisioning.addresses import CONSOLE_PATH

log = logging.getLogger(__name__)


def login_page(visit: Visit) -> Response:
    return RedirectResponse(_destination(visit), 303) if visit.person else _form(visit)


def log_in(visit: Visit) -> Response:
    name, client, guesses = visit.value("name"), visit.request.client, visit.setting.guesses
    guesser = login_key(name)[:LONGEST_NAME], client.host if client else ""
    if wait_s := math.ceil(guesses.wait_s(*guesser)):
        refusal = _form(visit, 429, f"There were too many wrong passwords. Try again in {wait_s} seconds.")
        refusal.headers["Retry-After"] = str(wait_s)
        return refusal
    person = _logins(visit).check(name, str(visit.form.get("password", "")))
    if person is None:
        log.warning("A login from %s failed.", guesser[1])
        return _form(visit, 403, "The name or the password is wrong.")
    guesses.forgive(*guesser)
    visit.request.session.update(name=person.name, stamp=person.stamp, token=secrets.token_urlsafe(24))
    return RedirectResponse(_destination(visit), 303)


def log_out(visit: Visit) -> Response:
    _logins(visit).end_session(visit.request.session["token"])
    visit.request.session.clear()
    return RedirectResponse(login_path(""), 303)


def may_use_grafana(visit: Visit) -> Response:
    """Any user of Grafana can query every data source, so it is for those who may see every structure."""
    if visit.person is None:
        return Response(
            status_code=401, headers={"Location": login_path(visit.request.headers.get("x-original-uri", ""))}
        )
    if visit.person.structures is not None:
        return Response(status_code=403)
    # The prefix keeps a person called "admin" from being Grafana's own administrator.
    return Response(status_code=204, headers={"X-Person": f"spanpulse-{quote(login_key(visit.person.name))}"})


def _logins(visit: Visit) -> Logins:
    if not isinstance(visit.setting.people, Logins):
        raise HTTPException(404, "A console that runs alone has no logins.")
    return visit.setting.people


def _form(visit: Visit, status: int = 200, problem: str = "") -> Response:
    name = visit.value("name")
    return visit.page("login.html", status, problem=problem, name=name, destination=_destination(visit))


def _destination(visit: Visit) -> str:
    """Only a page of this server, so that no link leads someone elsewhere after they log in."""
    asked = visit.value("next")
    return asked if re.fullmatch(rf"({CONSOLE_PATH}|/grafana)/[!-\[\]-~]*", asked) else f"{CONSOLE_PATH}/"
