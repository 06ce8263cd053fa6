"""People, through the real nginx and from the real InfluxDB; and one of them in Chromium, on a phone."""

import json
import re
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from playwright.sync_api import sync_playwright

from spanpulse.influx import Connection
from spanpulse.influx.client import InfluxClient
from spanpulse_cloud.console.actions import ACTIONS
from spanpulse_cloud.console.app import ROUTES
from spanpulse_cloud.console.logins import LoginRole, Logins, Person
from spanpulse_cloud.publishing import read_ledger
from spanpulse_cloud.service.passes import watch
from support.commands import refusal, run
from support.console import Visitor, bridge_site, recent_history, running_console, upload, words
from support.influx import free_port
from support.server import provisioned_server
from support.service import receiver

PASSWORD = "correct horse battery"
PEOPLE = {
    "engineer": (LoginRole.ENGINEER, None),
    "viewer": (LoginRole.VIEWER, None),
    "engineer of a": (LoginRole.ENGINEER, ("a",)),
    "viewer of a": (LoginRole.VIEWER, ("a",)),
}
FORMS = {
    "acknowledge": {"incident": "S1"},
    "note": {"note": "Seen."},
    "works": {"until": "2090-01-01T00:00"},
    "end-works": {},
    "close": {"incident": "S1", "cause": "works"},
    "replace": {"channels": "f2"},
    "rebaseline": {"channels": "f2"},
}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("people")
    with receiver() as inbox, pytest.MonkeyPatch.context() as patch:
        sites = {
            name: bridge_site(folder / name, f"Bridge {name}", notifications={"urls": [inbox.url]})
            for name in "abc"
        }
        with provisioned_server(folder / "server", *(site.path for site in sites.values())) as server:
            for name, value in re.findall(r"export (\w+)=(\S+)", (server.folder / "service.env").read_text()):
                patch.setenv(name, value)
            for site in sites.values():
                upload(Connection.of_environment(), site, recent_history())
            logins, hashed = Logins(server.folder), Person(name="").with_password(PASSWORD).password_hash
            for name, (role, structures) in PEOPLE.items():
                logins.keep(Person(name=name, role=role, structures=structures, password_hash=hashed))
            with running_console(sites.values(), logins, server.console_port):
                yield SimpleNamespace(server=server, sites=sites, inbox=inbox)


def arrive(world, name=None, password=PASSWORD):
    authority = world.server.gateway_site("a").with_name("authority.crt")
    visitor = Visitor(f"{world.server.url}/console", str(authority))
    if name:
        assert "Log out" in visitor.log_in(name, password).text
    return visitor


def is_outside(visitor):
    return "/console/login" in visitor.get("/structures/a").url


def test_from_a_message_to_an_acknowledged_incident_in_three_taps(world):
    site = world.sites["c"]
    assert watch([site]) == {"c": ""}
    link = re.search(r"https://\S+", world.inbox.messages[-1]["message"])[0]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        phone = {"viewport": {"width": 390, "height": 664}, "ignore_https_errors": True, "has_touch": True}
        page, loaded = browser.new_context(**phone, java_script_enabled=False).new_page(), []
        page.on("requestfinished", lambda request: loaded.append(request))
        page.goto(link)  # the first tap
        page.get_by_label("Name").fill("Engineer ")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Log in").tap()
        page.wait_for_url(link, wait_until="networkidle")
        for text in (
            "4.00 ± 0.10 % below",
            "10 hours ago",
            "No sensor reports",
            "12 °C at",
            "starting there",
            "I have it",
        ):
            box = page.locator("#summary").get_by_text(text).bounding_box()
            assert box["y"] + box["height"] <= 664 and box["x"] + box["width"] <= 390, text
        assert any("plot.svg" in request.url for request in loaded)
        assert all(request.url.startswith(world.server.url) for request in loaded)
        assert sum(request.sizes()["responseBodySize"] for request in loaded) < 600_000
        page.get_by_role("button", name="Acknowledge").tap()
        assert "Acknowledged by engineer" in page.get_by_role("status").inner_text()

        second = browser.new_context(**phone).new_page()  # with the keyboard alone
        second.goto(link)
        second.wait_for_selector("input[name=name]:focus")
        second.keyboard.type("viewer")
        second.keyboard.press("Tab")
        second.keyboard.type(f"{PASSWORD}\n")
        assert "Acknowledged by engineer" in second.get_by_role("status").inner_text()
        for path in ("/structures/c", "/"):
            second.goto(f"{world.server.url}/console{path}")
            assert second.evaluate("document.documentElement.scrollWidth") <= 390
        reached = {
            second.keyboard.press("Tab") or second.evaluate("document.activeElement.href") for _ in range(16)
        }
        assert link in reached

    watch([site])
    assert world.inbox.messages[-1]["title"] == "Bridge c: incident acknowledged by engineer"
    influx = InfluxClient(Connection.of_environment())
    (row,) = influx.rows("c", 'SELECT "kind", "by", "incident" FROM "decision"')
    assert (row["kind"], row["by"], row["incident"]) == ("acknowledged", "engineer", "S1")
    summary = influx.rows("fleet", """SELECT "unacknowledged" FROM "structure" WHERE "id" = 'c'""")
    assert [row["unacknowledged"] for row in summary] == [1, 0]


@pytest.mark.parametrize("name", PEOPLE)
def test_each_role_against_each_action_and_structure(world, name):
    (role, structures), visitor = PEOPLE[name], arrive(world, name)
    assert FORMS.keys() == ACTIONS.keys()
    for structure in "ab":
        sees, site = structures is None or structure in structures, world.sites[structure]
        status = 404 if not sees else 200 if role == LoginRole.ENGINEER else 403
        assert (f"Bridge {structure}" in visitor.read("/")) == sees
        for page in ("", "/incidents/S1", "/history.csv", "/drill", "/plot.svg?channel=f1&start=0&end=1e9"):
            assert visitor.get(f"/structures/{structure}{page}").status_code == (200 if sees else 404), page
        forms = {f"actions/{action}": fields for action, fields in FORMS.items()} | {
            "drill": {"start": "yes"}
        }
        for path, fields in forms.items():
            before = len(read_ledger(site).log)
            answer = visitor.submit(f"/structures/{structure}/{path}", "/", confirmed="yes", **fields)
            assert answer.status_code == status, (path, words(answer))
            assert {entry.by for entry in read_ledger(site).log[before:]} == (
                {name} if status == 200 else set()
            )


def test_no_address_opens_to_a_stranger_a_gateway_or_the_engineer_of_another_structure(world):
    gateway, other = arrive(world), arrive(world, "engineer of a")
    gateway.auth = "b", world.server.password("b")
    assert gateway.log_in(*gateway.auth).status_code == 403
    for method, template, _, _ in (route for route in ROUTES if "{structure}" in route[1]):
        path = re.sub(r"\{.*?\}", "b", template)
        for visitor in (arrive(world), gateway):
            answer = visitor.request(method, path, allow_redirects=False)
            assert answer.status_code == 303 and answer.headers["Location"].startswith("/console/login")
        assert "not one of yours" in other.request(method, path).text
    assert "Bridge" not in gateway.read("/")
    assert other.post(f"{world.server.url}/write?db=a", "observation f1=1").status_code == 401
    assert other.get("/", headers={"Host": "elsewhere.example"}).status_code == 400


def test_grafana_gets_those_who_see_everything_and_no_header_of_theirs(world):
    class Grafana(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"path": self.path, **self.headers}).encode())

    settings = dict(re.findall(r"(\w+)=(.*)", (world.server.folder / "secrets/grafana.env").read_text()))
    header, address = settings["GF_AUTH_PROXY_HEADER_NAME"], settings["GF_SERVER_ROOT_URL"] + "d/x?a=1&b=2"
    with HTTPServer(("127.0.0.1", int(settings["GF_SERVER_HTTP_PORT"])), Grafana) as grafana:
        threading.Thread(target=grafana.serve_forever, args=(0.01,), daemon=True).start()
        try:
            visitor = arrive(world)
            asked = visitor.get(address, auth=("a", world.server.password("a")), headers={header: "admin"})
            assert asked.url.endswith("/console/login?next=%2Fgrafana%2Fd%2Fx%3Fa%3D1%26b%3D2")
            assert visitor.log_in("viewer", PASSWORD, next="/grafana/d/x?a=1&b=2").url == address
            seen = visitor.get(address, auth=("admin", "guess"), headers={header: "admin"}).json()
            assert (seen["path"], seen[header]) == ("/grafana/d/x?a=1&b=2", "spanpulse-viewer")
            assert not {"Authorization", "Cookie"} & seen.keys()
            assert arrive(world, "engineer of a").get(address).status_code == 403
        finally:
            grafana.shutdown()


def test_a_login_is_added_changed_and_taken_away_while_the_console_runs(world):
    def logins(*arguments, **options):
        return run("spanpulse", "logins", world.server.folder, *arguments, **options).stdout

    password = logins("night shift", "--structures", "a").split()[-1]
    stored = world.server.folder / "secrets/console/logins.json"
    assert password not in stored.read_text() and "$argon2id$" in stored.read_text()
    assert stored.stat().st_mode & 0o077 == 0
    visitor = arrive(world, "night shift", password)
    (cookie,) = visitor.cookies
    assert cookie.secure and cookie.has_nonstandard_attr("httponly")
    assert visitor.get("/structures/a/actions/note").status_code == 403
    logins("night shift", "--role", "engineer")
    assert visitor.get("/structures/a/actions/note").status_code == 200
    logins("night shift", "--ask-password", input=PASSWORD)
    assert is_outside(visitor)
    visitor = arrive(world, "night shift")
    assert re.search(r"night shift +engineer +a\b", logins())
    logins("night shift", "--remove")
    assert is_outside(visitor)
    assert "no structure" in refusal("spanpulse", "logins", world.server.folder, "x", "--structures", "z")
    assert "12 characters" in refusal(
        "spanpulse", "logins", world.server.folder, "x", "--ask-password", input="1"
    )


def test_logging_out_ends_that_session_alone_and_logging_in_leads_nowhere_else(world):
    phone, desk, copy = arrive(world, "viewer"), arrive(world, "viewer"), arrive(world)
    copy.cookies.update(desk.cookies)
    assert not is_outside(copy)
    desk.submit("/logout", "/")
    assert is_outside(desk) and is_outside(copy) and not is_outside(phone)
    for elsewhere in ("//elsewhere.example/console/", "https://elsewhere.example", "/console/\\elsewhere"):
        answer = phone.get("/login", params={"next": elsewhere}, allow_redirects=False)
        assert answer.headers["Location"] == "/console/"


def test_guesses_are_slowed_whatever_address_they_claim(world):
    visitor, statuses = arrive(world), []
    for number in range(6):
        visitor.headers["X-Forwarded-For"] = f"192.0.2.{number}"
        statuses.append(visitor.log_in("viewer of a", "wrong" if number < 5 else PASSWORD).status_code)
    assert statuses == [403] * 5 + [429] and is_outside(visitor)


def test_the_console_can_have_its_own_name_and_certificate(tmp_path):
    site, (certificate, key) = bridge_site(tmp_path / "a"), (tmp_path / "own.crt", tmp_path / "own.key")
    run("spanpulse", "provision", site.path, "-o", tmp_path / "first")
    shutil.copy(tmp_path / "first/nginx/front.crt", certificate)
    shutil.copy(tmp_path / "first/nginx/front.key", key)
    own = "--console-host", "console.example.org", "--console-certificate", certificate, "--console-key", key
    run("spanpulse", "provision", site.path, "-o", tmp_path / "out", *own)
    assert "=https://console.example.org:8443/console\n" in (tmp_path / "out/service.env").read_text()
    assert Logins(tmp_path / "out").hosts() == ["console.example.org", "localhost"]
    assert "together" in refusal("spanpulse", "provision", site.path, "-o", tmp_path / "out", *own[:4])
    configuration = tmp_path / "out/nginx/nginx.conf"  # checked on a port of this test's own
    configuration.write_text(
        configuration.read_text().replace("listen 8443", f"listen 127.0.0.1:{free_port()}")
    )
    nginx = shutil.which("nginx") or "/usr/sbin/nginx"
    subprocess.run([nginx, "-e", "stderr", "-t", "-c", configuration], check=True)
