import json
import time

from spanpulse.exchange.messages import Heartbeat, JudgedObservation
from spanpulse.incidents import IncidentKind, State
from spanpulse.times import DAY_S
from spanpulse_cloud.fleet import differences
from spanpulse_cloud.publishing import read_ledger
from spanpulse_cloud.service.decisions import acknowledge
from support.commands import run
from support.gateway import incident
from support.service import AWKWARD_NAME, commit, quick_site


def test_the_most_urgent_comes_first_and_silence_is_never_normal(tmp_path):
    now_s = time.time()
    beat, earlier_s = Heartbeat(now_s), now_s - DAY_S

    def row(state=State.NORMAL, time_s=now_s):
        return JudgedObservation(time_s, state, {"f1": 1.0})

    expected = [
        ("alarm", AWKWARD_NAME, [row(time_s=earlier_s), incident(earlier_s)]),
        ("alarm", "Acknowledged", [row(State.ALARM), beat, incident(now_s)]),
        ("silent", "a: never reported", []),
        ("silent", "b: gone", [row(time_s=earlier_s), Heartbeat(earlier_s)]),
        ("silent", "c: alive, but measures nothing", [row(time_s=earlier_s), beat]),
        (
            "silent",
            "d: gone, with a clock that ran ahead",
            [row(time_s=earlier_s), row(time_s=now_s + 900 * DAY_S)],
        ),
        ("silent", "e: unreadable", [row(), beat]),
        ("instrument", "Faulty", [row(), beat, incident(now_s, kind=IncidentKind.INSTRUMENT)]),
        ("unverified", "Unverified", [row(State.UNVERIFIED), beat]),
        ("learning", "New", [row(State.LEARNING), beat]),
        ("normal", "With a remark", [row(), Heartbeat(now_s, update_problem="Update not installed.")]),
        ("normal", "All is well", [row(), beat]),
    ]
    sites = {}
    for number, (_, name, messages) in enumerate(expected):
        sensor = {"name": "deck", "driver": "adxl355"}
        sites[name] = quick_site(tmp_path / str(number), sensor=sensor, structure={"name": name})
        commit(sites[name], messages)
    (sites["e: unreadable"].data_folder / "journal.sqlite").write_text("rot")
    acknowledge(sites["Acknowledged"], None, by="me")

    files = [site.path for site in reversed(sites.values())]
    lines = json.loads(run("spanpulse", "status", *files, "--json").stdout)["structures"]
    assert [(line["state"], line["name"]) for line in lines] == [line[:2] for line in expected]
    assert lines[0]["silent"] and lines[1]["incidents"][0]["acknowledgements"][0]["by"] == "me"
    text = run("spanpulse", "status", *files).stdout
    assert AWKWARD_NAME in text and "S1 (not yet acknowledged)" in text and "Update not installed." in text
    assert "S1 (acknowledged by me, " in text and max(map(len, text.splitlines())) <= 80


def test_status_says_why_a_gateway_of_the_first_release_gets_no_bundle(tmp_path):
    site, problem = quick_site(tmp_path), "Update not installed: The orders has format 2; upgrade Spanpulse."
    heartbeat = Heartbeat(time.time(), software="0.1.0", update_problem=problem)
    (sentence,) = differences(site, read_ledger(site), heartbeat, None)
    assert "(0.1.0) is older than this server's" in sentence and "goes on monitoring" in sentence


def test_all_clears_notices_and_long_names_fit_80_columns(tmp_path):
    now_s, site = time.time(), quick_site(tmp_path, structure={"name": "Viaduct" * 25})
    notice = incident(now_s, id="N1", kind=IncidentKind.NOTICE, evidence="The pier creeps. " * 20)
    commit(site, [JudgedObservation(now_s, State.NORMAL), incident(now_s - DAY_S, closed_s=now_s), notice])
    text = run("spanpulse", "status", site.path).stdout
    assert "S1 ended at" in text and "Notice: The pier" in text and "normal" in text
    assert max(map(len, text.splitlines())) <= 80
