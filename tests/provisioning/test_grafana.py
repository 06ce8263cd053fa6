"""Grafana's files, checked as far as they can be without Grafana."""

import json
import os
import re
import subprocess
import time
from pathlib import Path

import pytest
import yaml

from spanpulse.channels import Channel, Quantity
from spanpulse.exchange.messages import EventReport, Heartbeat, JudgedObservation, SensorReport, VerdictReport
from spanpulse.incidents import IncidentKind, NotJudged, State, Trend
from spanpulse.influx import Connection
from spanpulse.influx.client import InfluxClient
from spanpulse.influx.points import to_lines
from spanpulse.influx.schema import LEVELS
from spanpulse_cloud.fleet import worklist
from spanpulse_cloud.service.summaries import write_fleet_summary
from spanpulse_provisioning.grafana.alerts import alert_rules
from spanpulse_provisioning.grafana.dashboards import dashboards
from spanpulse_provisioning.grafana.sources import source_uid
from support.commands import run
from support.gateway import fill_journal, incident, write_site
from support.server import provisioned_server

SCHEMA_PACKAGES = Path(__file__).with_name("grafana_schema") / "node_modules"
DESCRIBED = {
    "T1": Channel("T1", Quantity.TILT, "mrad", label="Bearing", place="Pier 2"),
    "deck (top)": Channel("deck (top)", Quantity.TEMPERATURE, "°C"),
    **{name: Channel(name, name, "mm") for name in ("strain", "displacement", "crack")},
}
SITE = """
[structure]
name = "Pont \\"d'Arc\\", 1; DROP"
id = "pont"
[analysis]
window = "3min"
every = "2h"
[[sensors]]
name = "deck"
driver = "simulator"
start = "2024-06-01"
accelerometers = 4
tiltmeters = 2
rate_hz = 30
damage = [{ day = 9, mode = 2, drop = 0.1 }]
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A gateway that has learnt its bridge and seen it damaged."""
    folder = tmp_path_factory.mktemp("grafana")
    (folder / "site.toml").write_text(SITE)
    with provisioned_server(folder / "server", folder / "site.toml") as server:
        for windows in (8 * 12, 3 * 12):
            run("spanpulse-edge", "run", server.gateway_site("pont"), "--windows", windows)
            run("spanpulse", "serve", folder, "--once", env=os.environ | server.environment)
        now_s = time.time() - 1
        unsimulated = (
            EventReport(now_s, {"deck_a1": 0.4}, file="e.npz"),
            JudgedObservation(
                now_s,
                State.ALARM,
                dict.fromkeys(
                    ["proxy_1", "f2_total_change", "f2_detectable", "tilt_battery", *DESCRIBED], 1.0
                ),
            ),
            Heartbeat(now_s - 600, sensors={"chip": SensorReport(rate_hz=124.1)}, channels=DESCRIBED),
            incident(now_s, id="N1", kind=IncidentKind.NOTICE),
            VerdictReport(
                now_s, not_judged=(NotJudged("f9", "it is new"),), trends=(Trend("f2", 1, 1, 1, limit=2),)
            ),
        )
        client(server, "spanpulse.service").write(
            "pont", [line for message in unsimulated for line in to_lines(message)]
        )
        yield server


def client(server, username):
    return InfluxClient(Connection(server.influx_url, username, server.password(username)))


def board(server, name):
    return json.loads((server.folder / f"grafana/dashboards/json/{name}.json").read_text())


def answer(server, source, query, target=""):
    for variable in board(server, "structure")["templating"]["list"]:
        if (mark := f"${{{variable['name']}:regex}}") in query:
            names = [re.escape(row["value"]) for row in answer(server, source, variable["query"])]
            query = query.replace(mark, f"({'|'.join(names)})")
    for variable, value in {
        "$timeFilter": "time > '2024-05-01'",
        "$__interval": "7d",
        "${target:raw}": target,
        "${structure}": "pont",
    }.items():
        query = query.replace(variable, value)
    return client(server, "spanpulse.grafana").rows("fleet" if source == "spanpulse-fleet" else "pont", query)


@pytest.mark.parametrize("name", ["fleet", "structure", "gateway", "models"])
def test_every_column_of_every_panel_has_data(server, name):
    for panel in board(server, name)["panels"]:
        [query] = panel["targets"]
        rows = answer(server, panel["datasource"]["uid"], query["query"], "f2")
        assert rows, panel["title"]
        assert [column for column in rows[0] if all(row[column] is None for row in rows)] == [], panel[
            "title"
        ]


def test_the_panels_show_what_they_are_named_for(server):
    queries = {panel["title"]: panel["targets"][0]["query"] for panel in board(server, "structure")["panels"]}
    for title, names in (
        ("Tilt", {"deck_tilt1", "deck_tilt2", "T1"}),
        ("Temperature", {"deck_temperature", "deck (top)"}),
    ):
        assert set(answer(server, "", queries[title])[0]) == {"time", *(f"mean_{name}" for name in names)}
    [worst] = answer(server, "spanpulse-fleet", board(server, "fleet")["panels"][0]["targets"][0]["query"])
    assert (worst["name"], worst["state"]) == ('Pont "d\'Arc", 1; DROP', "alarm")


def test_the_target_variable_lists_each_target_and_nothing_else(server):
    variable = board(server, "structure")["templating"]["list"][1]
    keys = [row["fieldKey"] for row in answer(server, "", variable["query"])]
    targets = {match[1] for key in keys if (match := re.match(variable["regex"].strip("/"), key))}
    assert {"f1", "f2", "deck_tilt1"} <= targets
    assert all(re.fullmatch(r"f\d+|deck_tilt\d", target) for target in targets)


def test_only_the_alarm_rule_fires(server):
    [group] = yaml.safe_load((server.folder / "grafana/alerting/spanpulse.yaml").read_text())["groups"]
    firing = []
    for rule in group["rules"]:
        query, _, condition = (step["model"] for step in rule["data"])
        [row] = answer(server, "spanpulse-fleet", query["query"])
        firing += [rule["uid"]] * (condition["expression"] == f"$B == {row.get('last', row.get('count'))}")
    assert firing == ["spanpulse-alarm"]


@pytest.mark.parametrize(("name", "hours", "state"), [("a", 2.5, "normal"), ("b" * 50, 3.5, "silent")])
def test_grafana_waits_as_long_for_an_hourly_logger_as_the_service_does(server, tmp_path, name, hours, state):
    logger = {"name": "log", "driver": "folder", "folder": "in", "contents": "table"}
    site, now_s = write_site(tmp_path, logger, structure={"name": "A", "id": name}, analysis={}), time.time()
    rows = [JudgedObservation(now_s - 3600 * (hours + ago), State.NORMAL) for ago in range(30, -1, -1)]
    fill_journal(site.data_folder, [*rows, Heartbeat(now_s)])
    with pytest.MonkeyPatch.context() as patch:
        tasks = worklist([site])
        for variable, value in server.environment.items():
            patch.setenv(variable, value)
        write_fleet_summary(tasks)
    query = dashboards([site])["structure"]["panels"][0]["targets"][0]["query"]
    [panel] = answer(server, "", query.replace("${structure}", source_uid(name)))
    assert answer(server, "", query.replace("${structure}", "another")) == []
    alerted = answer(
        server, "spanpulse-fleet", alert_rules()["groups"][0]["rules"][0]["data"][0]["model"]["query"]
    )
    client(server, "spanpulse.admin").rows("fleet", f"DROP SERIES WHERE id = '{name}'")
    assert [panel["last"]] == [row["last"] for row in alerted if row["id"] == name] == [LEVELS[state]]


def test_the_dashboards_pass_grafanas_schema(server, tmp_path):
    assert SCHEMA_PACKAGES.is_dir(), "@grafana/schema is not installed; `make test` installs it"
    (tmp_path / "node_modules").symlink_to(SCHEMA_PACKAGES)
    lines = [
        "import type { Dashboard } from '@grafana/schema';",
        "// In JSON, a member of an enumeration is its string.",
        "type Json<T> = T extends string ? `${T}` : T extends object ? { [K in keyof T]: Json<T[K]> } : T;",
        *(
            f"export const {path.stem}: Json<Dashboard> = {path.read_text()};"
            for path in server.folder.glob("grafana/dashboards/json/*")
        ),
    ]
    assert len(lines) == 7
    (tmp_path / "dashboards.ts").write_text("\n".join(lines))
    check = [SCHEMA_PACKAGES / ".bin/tsc", "--noEmit", "--skipLibCheck", "--strict", "dashboards.ts"]
    done = subprocess.run(check, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
