"""The console alone on one box: what its pages say, and what its actions do."""

import csv
import io
import re
import subprocess
import time
from html import unescape
from xml.etree import ElementTree

import psutil
import pytest

from spanpulse.exchange.logbook import Cause, EntryKind
from spanpulse.exchange.messages import EventReport, Heartbeat, JudgedObservation, SensorReport, VerdictReport
from spanpulse.incidents import Detectable, IncidentKind, NotJudged, State, Trend
from spanpulse.influx import Connection
from spanpulse.simulator import Bridge
from spanpulse.times import DAY_S, HOUR_S, iso, parse_time
from spanpulse.writers import write_record
from spanpulse_cloud.console import cache, incident_page
from spanpulse_cloud.monthly import review_month
from spanpulse_cloud.monthly.page import report_page
from spanpulse_cloud.pages.palette import STATE_COLOURS
from spanpulse_cloud.publishing import read_ledger
from support.commands import command_line, refusal
from support.console import MARKUP, Visitor, bridge_site, recent_history, running_console, upload, words
from support.gateway import incident, server_section
from support.influx import running_influx
from support.service import commit

INCIDENT = "/structures/a/incidents/S1"


@pytest.fixture
def sites(tmp_path):
    changed, quiet = bridge_site(tmp_path / "a", MARKUP), bridge_site(tmp_path / "b", "Quiet viaduct")
    commit(changed, recent_history())
    commit(quiet, recent_history(changed=False))
    return changed, quiet


@pytest.fixture
def visitor(sites):
    with running_console(sites) as address:
        yield Visitor(address)


def shows_green(answer):
    return STATE_COLOURS["normal"] in answer.text or "✓" in answer.text


def pictures(visitor, path):
    sources = map(unescape, re.findall(r'src="/console([^"]+)"', visitor.get(path).text))
    return [" ".join(ElementTree.fromstring(visitor.get(source).content).itertext()) for source in sources]


def test_the_fleet_says_who_needs_someone_and_can_be_searched(sites, visitor):
    commit(sites[1], [incident(time.time(), id="N1", kind=IncidentKind.NOTICE, evidence="The pier creeps.")])
    page = visitor.read("/")
    assert "1 of 2 needs someone" in page and page.index(MARKUP) < page.index("Quiet viaduct")
    assert "f1 (Span no. 2) is 4.00 ± 0.10 % below what is expected. Since" in page
    assert "Not acknowledged" in page and "The pier creeps." in page
    for query in ("q=VIADUCT", "q=pier+creeps", "show=notice", "show=normal"):
        assert "Quiet viaduct" in (page := visitor.read(f"/?{query}")) and MARKUP not in page
    assert "No structure matches" in visitor.read("/?q=viaduct&show=alarm")
    assert "Quiet viaduct" in visitor.read("/?q=span+no.+2"), "a place at which nothing has changed"


def test_a_drift_that_is_near_its_limit_cannot_wait_for_the_next_inspection(sites, visitor):
    now_s = time.time()
    commit(sites[1], [incident(now_s, id="N1", kind=IncidentKind.NOTICE, channels=("f1",))])
    for days, advice in ((900, "Nothing is urgent"), (60, "Have it looked at soon")):
        trend = Trend("f1", -0.01, 0.002, -0.02, limit=-0.05, limit_s=now_s + days * DAY_S)
        commit(sites[1], [VerdictReport(now_s, 1, trends=(trend,))])
        assert advice in visitor.read("/structures/b/incidents/N1")


def test_a_structure_says_what_is_covered_and_what_it_would_see(sites, visitor):
    now_s, reason = time.time(), NotJudged("strain", "no bundle has learnt it")
    trend = Trend("f2", -0.01, 0.002, -0.02, limit=-0.05, limit_s=parse_time("2040-03-15"))
    commit(sites[1], [VerdictReport(now_s, 1, (reason,), {"f2": Detectable(0.05, 0.025)}, (trend,))])
    page = visitor.read("/structures/b").replace("\N{NO-BREAK SPACE}", " ")
    assert "2 of 3 channels judged" in page and "strain is not judged: no bundle has learnt it" in page
    assert "1.0 % in a day 0.50 % in 30 days" in page
    assert "Falling: -0.200 ± 0.040 % a year" in page and "its limit of 1.0 % in 2040-03" in page
    first, _, absent = pictures(visitor, "/structures/b")
    assert all(word in first for word in ("measured", "expected", "Hz", "°C", "Europe/Zurich"))
    assert "No values" in absent


def test_the_history_and_the_monthly_report_can_be_fetched(visitor):
    rows = list(csv.DictReader(io.StringIO(visitor.get("/structures/a/history.csv").text)))
    assert len(rows) == 240 and float(rows[-1]["f1"]) == pytest.approx(1.92, rel=0.01)
    report = visitor.get(re.search(r"/structures/a/reports/[\d-]+", visitor.get("/structures/a").text)[0])
    assert "A change was found" in report.text
    assert report.headers["Content-Security-Policy"].startswith("sandbox allow-scripts")


def test_an_incident_weighs_structure_sensor_and_weather_in_local_time(sites, visitor):
    page = visitor.read(INCIDENT)
    assert (
        "10 hours ago Where Span no. 2 Is it the structure? Probably." in page
        and "Is it a sensor? Probably not." in page
    )
    assert "12 °C at the last reading" in page and "inspected, starting there" in page
    assert "It began at 2024-07-01 12:00 CEST" in page and "UTC" not in page
    now_s = time.time()
    frost = JudgedObservation(now_s, State.ALARM, {"air_temperature": -4.0})
    commit(sites[0], [frost, Heartbeat(now_s, sensors={"deck": SensorReport("It does not answer.")})])
    page = visitor.read(INCIDENT)
    assert (
        "Is it a sensor? Possibly. deck: It does not answer." in page
        and "Is it the weather? Possibly. It was -4 °C" in page
    )


def test_the_first_screen_has_the_size_of_a_drift_and_where_shapes_changed(sites, visitor):
    evidence = "f2 (Span 1) has drifted. Falling: -0.9 % a year. It is past its limit."
    commit(
        sites[0], [incident(time.time(), id="S2", channels=("f2",), evidence=evidence, places=("deck_z",))]
    )
    page = visitor.read("/structures/a/incidents/S2")
    assert "has drifted. Falling: -0.9 % a year. Since" in page and "Where near deck_z" in page


def test_a_static_channel_is_placed_on_the_structure_and_its_sensor_is_not_cleared(tmp_path):
    sensors = [
        {"name": name, "driver": "scl3300", "label": f"{name} pier", "position_m": [x, 0, 0]}
        for name, x in (("west", 0), ("east", 40))
    ]
    site, now_s = bridge_site(tmp_path / "a", sensors=sensors), time.time()
    rows = [
        JudgedObservation(now_s - age * HOUR_S, State.ALARM, {"east_x": 0.25 + (age < 3)})
        for age in range(9, -1, -1)
    ]
    commit(site, [*rows, incident(now_s, onset_s=now_s - 2 * HOUR_S, channels=("east_x",)), Heartbeat(now_s)])
    commit(site, [incident(now_s + 1, id="axes", channels=("east_x", "east_y"))])
    commit(site, [incident(now_s + 2, id="piers", channels=("east_x", "west_x"))])
    with running_console([site]) as address:
        answer = Visitor(address).get(INCIDENT)
        axes, piers = (Visitor(address).read(f"/structures/a/incidents/{name}") for name in ("axes", "piers"))
    assert (
        "Is it the structure? It is hard to say." in axes
        and "Is it a sensor? It is hard to say." in axes
        and "Is it the structure? Probably." in piers
    )
    assert (
        "Where east pier, at 40, 0, 0 m Is it the structure? It is hard to say." in (page := words(answer))
        and "Is it a sensor? It is hard to say." in page
    )
    assert 'class="structure"' in answer.text and re.search(r"0\.25000 [^.]+ began 1\.2500", page)


def test_raw_records_of_incidents_and_events_are_drawn_and_can_be_fetched(sites, visitor):
    names = []
    for reason, hours in (("structure", 12), ("structure", 7), ("event", 11), ("structure", 200)):
        names.append(time.strftime(f"{reason}-%Y%m%dT%H%M%SZ.npz", time.gmtime(time.time() - hours * HOUR_S)))
        write_record(Bridge(channels=2).record(duration_s=60), sites[0].data_folder / "raw/kept" / names[-1])
    commit(sites[0], [EventReport(time.time() - 11 * HOUR_S, {"a1": 2.5}, file=names[2])])
    assert (
        "2 raw windows" in (page := visitor.read(INCIDENT)) and "The structure was shaken (2.5 m/s²)" in page
    )
    series, spectra = pictures(visitor, INCIDENT)
    assert "began" in series and "before" in spectra and "after" in spectra
    assert "m/s²" in pictures(visitor, "/structures/a")[-1]
    assert "response spectrum" in visitor.get(f"/structures/a/events/{names[2]}").text
    stored = (sites[0].data_folder / "raw/kept" / names[0]).read_bytes()
    assert visitor.get(f"/structures/a/raw/{names[0]}").content == stored
    for path in (f"b/raw/{names[0]}", "a/raw/journal.sqlite", "a/trace.svg?file=../../journal.sqlite"):
        assert visitor.get(f"/structures/{path}").status_code == 404


def test_names_and_notes_stay_text(visitor):
    visitor.submit("/structures/a/actions/note", incident="S1", note=MARKUP)
    confirming = visitor.submit("/structures/a/actions/rebaseline", note=MARKUP, channels=MARKUP)
    pages = [visitor.get(path) for path in ("/", f"/?q={MARKUP}", "/structures/a", INCIDENT)]
    for answer in (*pages, confirming):
        assert (
            "<script" not in answer.text and "<b>Pont" not in answer.text and MARKUP in unescape(answer.text)
        )
        assert not re.search(r'(src|href|action)="(\w+:)?//', answer.text)
        assert answer.headers["Content-Security-Policy"].startswith("default-src 'none'")


@pytest.mark.parametrize(
    "action, fields, kind",
    [
        ("close", {"incident": "S1", "cause": "damage"}, EntryKind.CLOSED),
        ("works", {"until": "2090-07-01T12:00"}, EntryKind.WORKS),
        ("replace", {"channels": "f2"}, EntryKind.REPLACED),
        ("rebaseline", {"channels": "f2"}, EntryKind.REBASELINE),
    ],
)
def test_what_cannot_be_undone_is_confirmed_logged_and_followed_to_the_gateway(
    sites, visitor, action, fields, kind
):
    path = f"/structures/a/actions/{action}"
    assert "This cannot be undone" in words(visitor.submit(path, **fields))
    assert not read_ledger(sites[0]).log
    assert "The gateway does not have it yet" in words(visitor.submit(path, confirmed="yes", **fields))
    (entry,) = read_ledger(sites[0]).log
    assert (entry.kind, entry.by) == (kind, "On call")
    assert entry.cause == (Cause.DAMAGE if action == "close" else None)
    assert entry.until_s == (parse_time("2090-07-01T10:00") if action == "works" else None)
    commit(sites[0], [Heartbeat(time.time(), orders_serial=entry.serial)])
    assert "The gateway has it" in visitor.read("/structures/a")


@pytest.mark.parametrize(
    "action, fields, cause",
    [
        ("acknowledge", {"incident": "S9"}, "no incident 'S9'"),
        ("note", {"note": " "}, "needs some text"),
        ("close", {"incident": "S1", "cause": "gremlins"}, "Choose a cause"),
        ("works", {"until": "soon"}, "not a date"),
        ("works", {"until": "2001-01-01T00:00"}, "end before they start"),
        ("works", {}, "Say when the works end"),
        ("works", {"since": "0001-01-01T00:00", "until": "2090-01-01T00:00"}, "cannot be meant"),
        ("rebaseline", {"since": "0027-01-01T00:00"}, "cannot be meant"),
        ("replace", {}, "Choose the channels"),
        ("rebaseline", {"channels": "f9"}, "no channel 'f9'"),
    ],
)
def test_a_form_that_makes_no_sense_changes_nothing(sites, visitor, action, fields, cause):
    answer = visitor.submit(f"/structures/a/actions/{action}", confirmed="yes", **fields)
    assert answer.status_code == 400 and cause in words(answer) and not read_ledger(sites[0]).log


def test_a_confirmation_names_the_incidents_that_it_closes(visitor):
    def closes(action, **fields):
        page = words(visitor.submit(f"/structures/a/actions/{action}", **fields))
        return "Closes The structure has changed: f1 (Span no. 2) is 4.00" in page

    assert closes("close", incident="S1", cause="damage") and closes("rebaseline")
    assert closes("rebaseline", channels="f1") and not closes("rebaseline", channels="f2")


def test_no_mode_is_offered_as_a_replaced_sensor_and_the_faulty_one_is_proposed(sites, visitor):
    fault = incident(time.time(), id="I1", kind=IncidentKind.INSTRUMENT, channels=("air_temperature",))
    commit(sites[0], [fault])
    link = re.search(r'/structures/a/actions/replace[^"]*', visitor.get("/structures/a/incidents/I1").text)[0]
    assert re.findall(r'name="channels" (.*?)>', visitor.get(link).text) == [
        'value="air_temperature" checked'
    ]


def test_works_say_how_long_nothing_is_watched_and_stay_on_the_fleets_page(visitor):
    path, until = "/structures/b/actions/works", iso(time.time() + 400 * DAY_S)
    assert "Not watched for 400 days" in words(visitor.submit(path, until=until))
    visitor.submit(path, until=until, confirmed="yes")
    assert all("Works are under way until" in visitor.read(page) for page in ("/", "/structures/b"))
    visitor.submit("/structures/b/actions/end-works")
    assert "Works are under way" not in visitor.read("/")


def test_a_page_that_fails_says_so(visitor, monkeypatch):
    monkeypatch.setattr(incident_page, "brief", None)
    assert (answer := visitor.get(INCIDENT)).status_code == 500 and "its log says why" in words(answer)


def test_addresses_that_make_no_sense_are_refused_in_words(visitor):
    for path, status in {
        "/structures/c": 404,
        "/structures/a/incidents/S9": 404,
        "/structures/a/actions/demolish": 404,
        "/structures/a/reports/13-2024": 400,
        "/structures/a/plot.svg?channel=f1&start=nan&end=1e99": 400,
        "/structures/a/history.csv?start=1&end=2": 400,
    }.items():
        assert (answer := visitor.get(path)).status_code == status and "That did not work" in answer.text


def test_alone_it_refuses_other_host_names_and_other_sites(sites, visitor):
    assert visitor.get("/", headers={"Host": "elsewhere.example"}).status_code == 400
    linked = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert visitor.get(INCIDENT, headers=linked).status_code == 200
    assert visitor.get(INCIDENT, headers=linked | {"Sec-Fetch-Dest": "iframe"}).status_code == 403
    path, token = (
        "/structures/a/actions/acknowledge",
        re.search(r'"token" value="(.+?)"', visitor.get(INCIDENT).text)[1],
    )
    for headers in (
        linked,
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert visitor.post(path, {"incident": "S1", "token": token}, headers=headers).status_code == 403
    assert visitor.post(path, {"incident": "S1"}).status_code == 403
    assert visitor.get(f"{path}?incident=S1&token={token}").status_code == 200
    assert visitor.post(path, {"token": token, "note": "x" * 300_000}).status_code == 413
    assert not read_ledger(sites[0]).log


def test_stale_and_absent_data_are_never_green(tmp_path):
    stale, new = bridge_site(tmp_path / "a"), bridge_site(tmp_path / "b")
    commit(stale, recent_history(changed=False, end_s=time.time() - DAY_S))
    with running_console([stale, new]) as address:
        for path in ("/", "/structures/a", "/structures/b"):
            answer = Visitor(address).get(path)
            assert answer.status_code == 200 and "silent" in words(answer).lower() and not shows_green(answer)


def test_a_running_month_is_not_green_once_its_gateway_is_silent(tmp_path, monkeypatch):
    site, end_s = bridge_site(tmp_path / "a"), parse_time("2024-07-20")
    commit(site, recent_history(changed=False, end_s=end_s))
    for later_s, green in ((60, True), (DAY_S, False)):
        monkeypatch.setattr(time, "time", lambda now_s=end_s + later_s: now_s)
        report_page(review_month(site)).write(tmp_path / "month.html")
        banner = re.search(r'class="verdict".*?</section>', (tmp_path / "month.html").read_text(), re.S)[0]
        assert (STATE_COLOURS["normal"] in banner) == green


def test_when_influxdb_goes_down_every_page_says_so_at_once(tmp_path, monkeypatch):
    with running_influx(tmp_path / "influx") as influx:
        sites = [bridge_site(tmp_path / name, server=server_section(influx)) for name in "ab"]
        for site in sites:
            upload(Connection.of_gateway(site), site, recent_history(changed=site.id == "a"))
        with running_console(sites) as address:
            visitor = Visitor(address)
            assert shows_green(visitor.get("/")) and "expected" in pictures(visitor, INCIDENT)[0]
            monkeypatch.setattr(cache, "_PAGE_READING_S", 0)  # as in a fleet too large to read afresh
            influx.stop()
            for path in ("/", "/structures/a", "/structures/b", INCIDENT):
                assert "is not known" in words(answer := visitor.get(path)) and not shows_green(answer)
            assert "4.00 ± 0.10 %" in visitor.read("/") and "4.00 ± 0.10 %" in visitor.read(INCIDENT)


def test_an_old_reading_of_the_fleet_is_not_believed(sites, monkeypatch):
    fleet = cache.FleetCache([sites[1].path])
    fleet.refresh()
    monkeypatch.setattr(cache, "_PAGE_READING_S", 0)
    assert fleet.tasks([sites[1]])[0].status.state == "normal"
    monkeypatch.setattr(cache, "_BELIEVED_S", 0)
    assert fleet.tasks([sites[1]])[0].status.state == "silent"


def test_the_demo_needs_no_set_up_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    command = command_line("spanpulse", "console", "--demo", "--port", 0)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as console:
        try:
            visitor = Visitor(console.stdout.readline().split()[-1].rstrip("/"))
            page = visitor.read("/")
            listening = psutil.Process(console.pid).net_connections()
            assert {one.laddr.ip for one in listening} == {"127.0.0.1"}
        finally:
            console.terminate()
    for shown in (
        "viaduct ▲ alarm f2",
        "overpass ◆ instrument pier1",
        "road bridge ■ silent",
        "footbridge ✓ normal",
    ):
        assert shown in page
    assert re.search(
        r"Harbour bridge ✓ normal pier2 \(East pier\).* \+0\.2\d+ ± \S+ a year.* notice since", page
    )
    assert not list(tmp_path.glob("spanpulse-demo-*"))


def test_the_command_says_what_it_lacks(tmp_path, visitor):
    assert "--demo" in refusal("spanpulse", "console")
    port = re.search(r":(\d+)/", visitor.address)[1]
    assert "Choose another with --port" in refusal("spanpulse", "console", tmp_path / "a", "--port", port)
