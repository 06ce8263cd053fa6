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


def login_page(asked: PageRequest) -> Response:
    return RedirectResponse(_destination(asked), 303) if asked.person else _form(asked)


def log_in(asked: PageRequest) -> Response:
    name, client, guesses = asked.value("name"), asked.http.client, asked.setting.guesses
    guesser = login_key(name)[:LONGEST_NAME], client.host if client else ""
    if wait_s := math.ceil(guesses.wait_s(*guesser)):
        refusal = _form(asked, 429, f"There were too many wrong passwords. Try again in {wait_s} seconds.")
        refusal.headers["Retry-After"] = str(wait_s)
        return refusal
    person = _logins(asked).check(name, str(asked.form.get("password", "")))
    if person is None:
        log.warning("A login from %s failed.", guesser[1])
        return _form(asked, 403, "The name or the password is wrong.")
    guesses.forgive(*guesser)
    asked.http.session.update(name=person.name, stamp=person.stamp, token=secrets.token_urlsafe(24))
    return RedirectResponse(_destination(asked), 303)


def log_out(asked: PageRequest) -> Response:
    _logins(asked).end_session(asked.http.session["token"])
    asked.http.session.clear()
    return RedirectResponse(login_path(""), 303)


def may_use_grafana(asked: PageRequest) -> Response:
    """Any user of Grafana can query every data source, so it is for those who may see every structure."""
    if asked.person is None:
        return Response(
            status_code=401, headers={"Location": login_path(asked.http.headers.get("x-original-uri", ""))}
        )
    if asked.person.structures is not None:
        return Response(status_code=403)
    # The prefix keeps a person called "admin" from being Grafana's own administrator.
    return Response(status_code=204, headers={"X-Person": f"spanpulse-{quote(login_key(asked.person.name))}"})


def _logins(asked: PageRequest) -> Logins:
    if not isinstance(asked.setting.people, Logins):
        raise HTTPException(404, "A console that runs alone has no logins.")
    return asked.setting.people


def _form(asked: PageRequest, status: int = 200, problem: str = "") -> Response:
    name = asked.value("name")
    return asked.page("login.html", status, problem=problem, name=name, destination=_destination(asked))


def _destination(asked: PageRequest) -> str:
    """Only a page of this server, so that no link leads someone elsewhere after they log in."""
    path = asked.value("next")
    return path if re.fullmatch(rf"({CONSOLE_PATH}|/grafana)/[!-\[\]-~]*", path) else f"{CONSOLE_PATH}/"
